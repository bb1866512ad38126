"""Every regression, sieved by its assumptions and tested against luck."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from fitsieve.errors import InputError
from fitsieve.version import __version__

if TYPE_CHECKING:
    from fitsieve.models.importance import importance_of
    from fitsieve.study import Study
    from fitsieve.workflow.api import (
        Analysis,
        average,
        compare,
        gwr,
        pcr,
        poly,
        run,
        search,
        stepwise,
        vote,
    )
    from fitsieve.workflow.inspection import inspect
    from fitsieve.workflow.prediction import evaluate, load_model, predict
    from fitsieve.workflow.steering import steer_poly

# Loaded on first use, so that `fitsieve --help` imports no NumPy.
_HOMES = {
    "study": ("Study",),
    "workflow.api": (
        "Analysis",
        "average",
        "compare",
        "gwr",
        "pcr",
        "poly",
        "run",
        "search",
        "stepwise",
        "vote",
    ),
    "workflow.steering": ("steer_poly",),
    "models.importance": ("importance_of",),
    "workflow.inspection": ("inspect",),
    "workflow.prediction": ("evaluate", "load_model", "predict"),
}

__all__ = [
    "Analysis", "InputError", "Study", "__version__", "average", "compare", "evaluate", "gwr",
    "importance_of", "inspect", "load_model", "pcr", "poly", "predict", "run", "search",
    "steer_poly", "stepwise", "vote",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "estimators":
        return importlib.import_module("fitsieve.estimators")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"fitsieve.{module}"), name)
    raise AttributeError(f"module 'fitsieve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
