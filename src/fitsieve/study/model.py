"""What a model may be made of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from fitsieve.errors import InputError
from fitsieve.study.fields import ByTarget, Settings, setting, split_list

TransformName = Literal[
    "auto", "none", "paper", "square", "sqrt", "log10p1", "inverse1p", "log10", "ln", "inverse"
]
ScaleName = Literal["auto", "none", "log10", "ln", "sqrt", "boxcox"]


@dataclass(frozen=True, kw_only=True)
class ResponseSettings(Settings):
    """Response"""

    target_transform: ScaleName | ByTarget | None = setting(
        None,
        "Model the target on this scale, or each on its own, as in TP=log10,pH=none (default: auto "
        "for search and average, else none). Errors and predictions stay in its own units.",
    )
    preset: Literal["paper"] | None = setting(
        None, "Use the settings of the method's published paper, except where a flag is given."
    )

    def check(self) -> None:
        self.named_scales()

    def named_scales(self) -> dict[str, str]:
        """The scale that was asked for each target; that for all the others is under ''."""
        scales = {}
        for entry in split_list(self.target_transform or ""):
            target, _, kind = (part.strip() for part in entry.rpartition("="))
            if kind.lower() not in get_args(ScaleName) or target in scales:
                raise InputError(
                    f"--target-transform takes one of {', '.join(get_args(ScaleName))}, or one for "
                    f"each target, as in TP=log10,pH=none; not {self.target_transform!r}.",
                    "target_transform",
                )
            scales[target] = kind.lower()
        return scales


@dataclass(frozen=True, kw_only=True)
class TermSettings(Settings):
    """Terms"""

    min_terms: int = setting(1, "Fewest terms in a model, forced ones included.", least=1)
    max_terms: int | None = setting(
        None, "Most terms in a model (default: chosen from the data, and announced).", least=1
    )
    intercept: bool = setting(True, "Fit an intercept.")
    transforms: tuple[TransformName, ...] = setting(
        (),
        "Forms of each variable. 'auto' (the default) takes x or log10(x + c). Others are offered "
        "beside x; 'paper' is x^2, sqrt, log10(x+1), 1/(1+x).",
    )
    best_form: bool = setting(
        False, "Keep only each variable's best-correlated form that has the expected sign."
    )
    force: tuple[str, ...] = setting(
        (), "Terms that every model holds. They skip the t check.", columns=True
    )
    exclusive: tuple[tuple[str, ...], ...] = setting(
        (), "At most one of these variables in a model. Repeat for more sets.", columns=True
    )
    together: tuple[tuple[str, ...], ...] = setting(
        (), "These variables enter or leave as one term. Repeat for more sets.", columns=True
    )
    circular: tuple[str, ...] = setting(
        (), "Angles in degrees, such as wind direction: a sine and cosine pair.", columns=True
    )

    def check(self) -> None:
        if len(set(self.transforms)) > 1 and {"auto", "none"} & set(self.transforms):
            raise InputError(
                "--transforms auto and none each stand alone. Leave out the other forms.",
                "transforms",
            )
        if self.max_terms is not None and self.min_terms > self.max_terms:
            raise InputError(
                f"--min-terms {self.min_terms} is above --max-terms {self.max_terms}. "
                "Lower the first or raise the second.",
                "min_terms",
            )
