"""What every fitted model can do."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from fitsieve.dataset import Array, Mask, Rows
from fitsieve.files import plain
from fitsieve.models.scale import TargetScale
from fitsieve.terms import Term

# A model file names its kind, so only these modules are ever imported for one.
_CLASSES = {
    "linear": "LinearModel",
    "average": "AverageModel",
    "gwr": "GwrModel",
    "gpr": "GprModel",
    "ann": "AnnModel",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Model(ABC):
    """A fitted model. It predicts from raw columns, and gives NaN for a row that it cannot."""

    kind: ClassVar[str]
    needs_coords: ClassVar[bool] = False
    target: str
    scale: TargetScale = field(default_factory=TargetScale)

    @property
    @abstractmethod
    def variables(self) -> tuple[str, ...]:
        """The raw columns that it needs."""

    @abstractmethod
    def predict_scaled(self, rows: Rows) -> Array:
        """Predictions on the modelled scale."""

    @abstractmethod
    def spread(self, rows: Rows) -> tuple[Array, float]:
        """The textbook standard error of a new observation, on the modelled scale, and the
        degrees of freedom of its t distribution (infinite for a normal one)."""

    @abstractmethod
    def describe(self) -> str:
        """The equation, or one line about a model that has none."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Everything but the target and scale, as JSON data or NumPy arrays."""

    @classmethod
    @abstractmethod
    def from_parameters(cls, content: dict[str, Any], target: str, scale: TargetScale) -> Self:
        """The inverse of `parameters`. Damage raises KeyError, TypeError or ValueError."""

    @property
    def baseline(self) -> Model | None:
        """The simpler model that this one must beat, if there is one."""
        return None

    @property
    def is_bulky(self) -> bool:
        """Whether a model file should do without a copy for each fold."""
        return False

    @property
    def input_terms(self) -> tuple[Term, ...]:
        """The terms that it is a function of, if it has any of its own."""
        return ()

    def term_slopes(self, rows: Rows) -> Array | None:
        """Rows by input terms: the slope along each, if that has a formula."""
        return None

    def far_from_samples(self, rows: Rows) -> Mask:
        """The rows whose place, whatever their values, makes them an extrapolation."""
        return np.zeros(len(rows), bool)

    def predict(self, rows: Rows) -> Array:
        """Predictions in the target's own units: the median, if the target was transformed."""
        return self.scale.inverse(self.predict_scaled(rows))

    def to_json(self) -> dict[str, Any]:
        common = {"kind": self.kind, "target": self.target, "scale": asdict(self.scale)}
        return plain(common | self.parameters())


def model_from_json(content: dict[str, Any]) -> Model:
    name = _CLASSES[content["kind"]]
    kind: type[Model] = getattr(importlib.import_module(f"fitsieve.models.{content['kind']}"), name)
    return kind.from_parameters(content, content["target"], TargetScale(**content["scale"]))
