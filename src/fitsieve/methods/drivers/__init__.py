"""Which candidates matter, judged over every model and not by the chosen one."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.special import expit

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.methods.candidates import candidate_pool
from fitsieve.methods.drivers.families import families_of
from fitsieve.methods.drivers.posterior import Posterior, interval_of
from fitsieve.methods.trend import Trend
from fitsieve.models.scale import TargetScale
from fitsieve.study import Study
from fitsieve.terms import Candidate
from fitsieve.validation.luck import SIGNIFICANCE, Luck
from fitsieve.wording import listed, share

if TYPE_CHECKING:
    import pandas as pd

# The least probability for each verdict. Among few rows, chance likenesses raise the probabilities.
_FIRM, _FIRM_IF_FEW, _FEW_ROWS, POSSIBLE = 0.8, 0.9, 50, 0.5
_MOST_NAMED = 6
_HIGH_LIMIT = 0.9  # a quantile of the non-detects' limits

Verdict = Literal["firm", "possible", "unsupported"]


@dataclass(frozen=True, kw_only=True)
class Driver:
    """A family of near-duplicates. A group of terms has no sign or effect."""

    variables: tuple[str, ...]  # the likeliest first
    term: str  # the likeliest, which the sign and the effect refer to
    probability: float  # that the family has any effect
    sign: int
    # In standard deviations of the response, for one of `term` as its family moves with it.
    effect: float
    lower: float
    upper: float
    verdict: Verdict
    forced: bool

    @property
    def name(self) -> str:
        """It starts with what the sign belongs to: a variable, a factor's level or a group."""
        is_form = self.sign and not self.term.endswith("]")
        first = self.variables[0] if is_form else self.term
        others = self.others if len(self.others) < 2 else [f"{len(self.others)} like it"]
        return " or ".join([first, *others])

    @property
    def others(self) -> list[str]:
        """The variables beside those of `term`."""
        return [name for name in self.variables[1:] if name not in self.term.split(" & ")]

    def describe(self) -> str:
        direction = ("negative, ", "", "positive, ")[self.sign + 1]
        return f"{self.name} ({direction}{share(self.probability)})"


@dataclass(frozen=True, eq=False)
class Drivers:
    families: tuple[Driver, ...]  # the firmest first
    posterior: Posterior
    scale: TargetScale
    firm_from: float  # the least probability of a firm driver

    @classmethod
    def of(
        cls, data: Dataset, study: Study, scale: TargetScale, luck: Luck | None, trend: Trend | None
    ) -> Drivers | None:
        """Nothing is firm that could be luck, unless it is forced, or time itself with a trend."""
        study = replace(study, intercept=True)  # what goes with the target has no fixed zero
        response = scale.forward(_at_one_limit(data))
        if not np.ptp(response) or not (pool := candidate_pool(data, study, response)).candidates:
            return None
        posterior = Posterior.of(data, study, pool, response)
        beats_luck = luck is None or luck.p <= SIGNIFICANCE

        firm_from = _FIRM_IF_FEW if len(data) < _FEW_ROWS else _FIRM

        def needed(lead: Candidate) -> float:
            if trend and lead.variables[0] in trend.clocks:
                return firm_from if trend.p <= SIGNIFICANCE else math.inf
            return firm_from if beats_luck or lead.forced else math.inf

        families, is_needed = [], posterior.draws.held.mean(axis=0) >= firm_from
        for members in families_of(posterior, is_needed):
            ranked = members[np.argsort(-_merits(posterior, members), kind="stable")]
            families.append(_driver(posterior, ranked, needed(posterior.candidates[ranked[0]])))
        families.sort(key=lambda d: (d.verdict != "firm", -d.probability, -abs(d.effect)))
        return cls(tuple(families), posterior, scale, firm_from)

    def with_verdict(self, verdict: Verdict) -> list[Driver]:
        return [driver for driver in self.families if driver.verdict == verdict]

    @property
    def sentence(self) -> str:
        firm, possible = (
            listed((driver.describe() for driver in self.with_verdict(verdict)), _MOST_NAMED)
            for verdict in ("firm", "possible")
        )
        if firm:
            text = f"Firm drivers, with the sign of the first named and the probability: {firm}."
        else:
            text = "No driver is firm: these rows do not show which variables matter."
        return f"{text} Possible: {possible}." if possible else text

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(driver) for driver in self.families]

    def table(self) -> pd.DataFrame:
        """As in drivers.csv."""
        import pandas as pd

        frame = pd.DataFrame(self.to_json())
        return frame.assign(variables=frame["variables"].map(", ".join))


def _at_one_limit(data: Dataset) -> Array:
    """The target, censored at one high detection limit, since a falling one would fake a driver.

    It is not the very highest, which may be that of one diluted sample.
    """
    if data.detection_limit is None or not data.is_censored:
        return data.y
    limit = np.quantile(data.detection_limit[data.non_detects], _HIGH_LIMIT, method="lower")
    return np.where(data.non_detects | (data.y < limit), limit / 2, data.y)


def _merits(posterior: Posterior, members: Indices) -> Array:
    """How often each is held. Between those that always are, the stronger leads."""
    slopes = posterior.draws.slopes[:, posterior.starts[members]]
    return posterior.draws.held[:, members].mean(axis=0) + 0.01 * np.abs(slopes.mean(axis=0))


def _driver(posterior: Posterior, members: Indices, firm_from: float) -> Driver:
    """`members` come with the likeliest first."""
    draws, starts = posterior.draws, posterior.starts
    candidates = [posterior.candidates[place] for place in members]
    own = np.concatenate([np.arange(starts[place], starts[place + 1]) for place in members])
    lead, slopes = candidates[0], draws.slopes[:, own]
    if lead.forced:
        probability = _probability_if_free(slopes, posterior.columns.shape[1])
    else:
        probability = float(draws.held[:, members].any(axis=1).mean())
    effect = lower = upper = math.nan
    if len(lead.terms) == 1:
        effects = slopes @ (posterior.columns[own] @ posterior.columns[own[0]])
        effect, (lower, upper) = float(effects.mean()), interval_of(effects).tolist()
    verdict: Verdict = "possible" if probability >= POSSIBLE else "unsupported"
    return Driver(
        variables=tuple(dict.fromkeys(name for c in candidates for name in c.variables)),
        term=lead.terms[0].name if len(lead.terms) == 1 else lead.name,
        probability=probability,
        sign=(effect > 0) - (effect < 0),
        effect=effect,
        lower=lower,
        upper=upper,
        verdict="firm" if probability >= firm_from else verdict,
        forced=lead.forced,
    )


def _probability_if_free(slopes: Array, rows: int) -> float:
    """Every model holds a forced term, so it is judged by BIC, from even odds."""
    centre = slopes.mean(axis=0)
    distance = centre @ np.linalg.pinv(np.atleast_2d(np.cov(slopes.T))) @ centre
    return float(expit((rows * math.log1p(distance / rows) - len(centre) * math.log(rows)) / 2))
