"""The scale on which the target is modelled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.errors import InputError
from fitsieve.wording import counted, listed

_BOX_COX_POWERS = np.linspace(-2, 2, 401).round(2)


@dataclass(frozen=True)
class TargetScale:
    """A rising transform of the target: None, 'log10', 'ln', 'sqrt' or 'boxcox'.

    Box-Cox is ((y / unit)^power - 1) / power. `unit` is 1 unless the target is so large or
    small that the subtraction would wipe out its digits.
    """

    kind: str | None = None
    power: float = 0.0
    unit: float = 1.0

    def forward(self, y: Array) -> Array:
        """`y` on the modelled scale; not finite where the transform is undefined."""
        with np.errstate(all="ignore"):
            match self.kind:
                case None:
                    return y
                case "log10":
                    return np.log10(y)
                case "sqrt":
                    return np.sqrt(y)
            logs = np.log(y / self.unit)
            return np.expm1(self.power * logs) / self.power if self.power else logs

    def inverse(self, scaled: Array) -> Array:
        """Back to the target's units. Values beyond the transform's range go to its ends."""
        with np.errstate(all="ignore"):
            match self.kind:
                case None:
                    return scaled
                case "log10":
                    return 10.0**scaled
                case "sqrt":
                    return np.maximum(scaled, 0) ** 2
            if self.power:
                scaled = np.log1p(np.maximum(self.power * scaled, -1)) / self.power
            return self.unit * np.exp(scaled)

    def label(self, target: str) -> str:
        if self.kind == "boxcox":
            divided = target if self.unit == 1 else f"{target}/{self.unit:g}"
            return f"boxcox({divided}, {self.power:g})"
        return f"{self.kind}({target})" if self.kind else target

    def smearing_factor(self, residuals: Array) -> float | None:
        """Duan's ratio of mean to median. Only a logarithm has one factor for all rows."""
        if self.kind in (None, "sqrt") or self.power:
            return None
        return float(self.inverse(residuals).mean() / self.unit)


def named_scale(data: Dataset, kind: str | None) -> TargetScale:
    """The named scale, checked against the data. Box-Cox starts from the target's own shape."""
    undefined = data.y < 0 if kind == "sqrt" else data.y <= 0
    if kind and undefined.any():
        needs = "zero or more" if kind == "sqrt" else "above zero"
        raise InputError(
            f"--target-transform {kind} needs {data.target!r} to be {needs}, and it is not in "
            f"{counted(int(undefined.sum()), 'row')}: {listed(data.ids[undefined], 5)}. Write a "
            "non-detect as '<limit', remove those rows, or choose another transform.",
            "target_transform",
        )
    return box_cox(data.y, np.empty((len(data), 0))) if kind == "boxcox" else TargetScale(kind)


def box_cox(y: Array, design: Array) -> TargetScale:
    """The power of greatest likelihood, to two decimals, for a model with an intercept."""
    logs = np.log(y)
    centre = logs.mean()
    basis = np.linalg.qr(np.column_stack([np.ones(len(y)), design - design.mean(axis=0)]))[0]

    def unexplained(power: float) -> float:
        # Dividing by the geometric mean cancels the Jacobian.
        scaled = np.expm1(power * (logs - centre)) / power if power else logs - centre
        return float(np.sum((scaled - basis @ (basis.T @ scaled)) ** 2))

    coarse = min(_BOX_COX_POWERS[::20], key=unexplained)
    power = float(min(_BOX_COX_POWERS[np.abs(_BOX_COX_POWERS - coarse) < 0.2], key=unexplained))
    unit = 10.0 ** round(centre / np.log(10)) if power * centre < -10 else 1.0
    return TargetScale("boxcox", power + 0.0, unit)
