"""Everything that a run found for one target, as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib import metadata
from platform import python_version
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from fitsieve.dataset import Dataset, Rows
from fitsieve.method import Outcome
from fitsieve.methods.drivers import Drivers
from fitsieve.methods.drivers.posterior import Effect
from fitsieve.methods.response import first_scale
from fitsieve.methods.trend import Trend
from fitsieve.models.base import Model
from fitsieve.models.fit import TEXTBOOK, LinearFit
from fitsieve.models.importance import Importance, importance_of
from fitsieve.models.table import ModelTable
from fitsieve.study import Study
from fitsieve.validation.findings import Validation
from fitsieve.validation.saved import SavedModel
from fitsieve.version import __version__

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "fitsieve result"
FORMAT_VERSION = 2
_FIND_DRIVERS = ("search", "average", "stepwise", "pcr", "vote")


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """`model` and `fit` are the chosen ones: the outcome's own, unless the user picked another."""

    study: Study  # with the defaults that depend on the data settled
    data: Dataset  # the fitted rows
    outcome: Outcome
    model: Model | None
    fit: LinearFit | None
    seconds: Mapping[str, float]
    notes: tuple[str, ...] = ()  # of reading, planning and the method
    warnings: tuple[str, ...] = ()
    part: str | None = None  # the value of --by that these rows share
    new_rows: Rows | None = None  # those of --predict
    validation: Validation = field(default_factory=Validation)
    saved: SavedModel | None = None  # `model`, as model.json holds it
    predictions: pd.DataFrame | None = None  # for `new_rows`, or else for the fitted rows

    @property
    def title(self) -> str:
        target = self.data.target
        return target if self.part is None else f"{target}, {self.study.by} = {self.part}"

    @property
    def complete(self) -> bool:
        return self.outcome.complete and self.validation.complete

    @property
    def listed_models(self) -> ModelTable | None:
        """The method's list of linear models; for one that has no list, its one fit."""
        outcome = self.outcome
        return outcome.fit.table if outcome.models is None and outcome.fit else outcome.models

    @property
    def ranked_models(self) -> ModelTable | None:
        """Those of models.csv: the listed models or, if a sieve left none, the best that fail."""
        return self.outcome.ranked_models or self.listed_models

    @property
    def fitted_data(self) -> Dataset:
        """The rows behind the chosen model, which may be fewer than the method was given."""
        return self.fit.data if self.fit else self.data

    @cached_property
    def importance(self) -> Importance | None:
        """The chosen model's importance ratios on its fitted rows."""
        return importance_of(self.model, self.fitted_data) if self.model else None

    @cached_property
    def trend(self) -> Trend | None:
        """The test of a trend, if the chosen model has a variable that follows time."""
        return Trend.of(self.model, self.fitted_data) if self.model else None

    @cached_property
    def drivers(self) -> Drivers | None:
        """Which candidates matter, for the methods that choose among straight-line models."""
        if (
            self.model is None
            or self.study.command not in _FIND_DRIVERS
            or not self.outcome.complete
        ):
            return None
        data, study = self.fitted_data, self.study
        with threadpool_limits(1, "blas"):
            # The mean is always in the target's own units.
            scale = self.model.scale if self.model.variables else first_scale(data, study)
            return Drivers.of(data, study, scale, self.validation.luck, self.trend)

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        """The chosen equation's coefficients, with intervals that allow for the search."""
        return self.drivers.posterior.effects(self.fit) if self.drivers and self.fit else ()

    def to_json(self, stream: bool = False) -> dict[str, Any]:
        """The content of result.json. With `stream`, its models come as an iterator."""
        outcome, models = self.outcome, self.listed_models
        content = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "command": self.study.command,
            "target": self.data.target,
            "part": self.part,
            "unit": self.data.units.get(self.data.target),
            "scale": asdict(self.model.scale) if self.model else None,
            "complete": self.complete,
            "exact": outcome.exact,
            "rows": len(self.data),
            "counts": {"models": len(models or ()), "passed": None},
            "equation": self.model.describe() if self.model else None,
            "chosen": _describe(self.fit, self.effects) if self.fit else None,
            "importance": self.importance.to_json() if self.importance else None,
            "drivers": self.drivers.to_json() if self.drivers else None,
            "trend": self.trend.to_json() if self.trend else None,
            "validation": self.validation.to_json(),
            "warnings": self.warnings,
            "notes": self.notes,
            "seconds": self.seconds,
            "provenance": self.provenance(),
        }
        own = outcome.details.to_json() if outcome.details else {}
        weighed = zip(models.each_record(), models.akaike_weights, strict=True) if models else ()
        records = (record | {"akaike_weight": float(weight)} for record, weight in weighed)
        return content | {"models": records if stream else list(records)} | own

    def provenance(self) -> dict[str, Any]:
        versions = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "pandas")}
        return {
            "source": self.data.source,
            "sha256": self.data.checksum,
            "seed": self.study.seed,
            "versions": {"fitsieve": __version__, "python": python_version(), **versions},
        }


def _describe(fit: LinearFit, effects: tuple[Effect, ...]) -> dict[str, Any]:
    return fit.table.records()[0] | {
        "errors": fit.errors,
        "effects": [vars(effect) for effect in effects],
        "table": [vars(row) for row in fit.coefficients],
        "table_note": TEXTBOOK,
        "checks": [vars(check) for check in fit.checks],
        "failed_checks": [check.name for check in fit.failed_checks],
    }
