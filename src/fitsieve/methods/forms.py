"""The automatic forms: a variable as it is or as log10(x + c), and the target's own scale.

Skewness sets the prior odds of a form, and the response then has its say. The offset c is one of
the column's own values, or a fixed share of it, so that no choice depends on the units.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.engine.evidence import Evidence
from fitsieve.methods.prior import evidence_for, most_averaged
from fitsieve.models.regression import design_of, standardise
from fitsieve.models.scale import TargetScale
from fitsieve.terms import Candidate, Term, design_matrix

# Offsets as shares of the median above zero, with their log prior odds. None is zero, so a new
# row of zero always has a prediction.
_OFFSETS = {1.0: 0.0, 0.1: -0.3, 0.01: -1.0}
_SKEW_PENALTY = 2.5  # in log odds, for each unit of a form's skewness
_SPREAD_PENALTY = 1.5  # the same for a raw column's coefficient of variation, past the next value
_PLAIN_SPREAD = 0.6
_LEAST_SKEW, _SYMMETRIC_PENALTY = 0.3, 3.0  # below that skewness, a log needs this much evidence
_STRAIGHT = 0.995  # a form that correlates this well with a milder one adds nothing
_MOST_WEIGHED = 200  # variables whose form the response has a say in
_FEWEST_CHANNELS, _MOST_CHANNELS_SEEN, _ALIKE_CHANNELS = 30, 2000, 0.9
_STEPS = 500
_RIDGE_SIGNALS = np.logspace(-2, 8, 21)

# The log evidence that a scale must gain over none: outright, and for each row. A logarithm needs
# the most, since its errors grow fastest when they are transformed back.
_SCALE_PENALTIES = {"sqrt": (1.0, 0.02), "log10": (5.0, 0.04)}
_OVERSHOOT_PENALTY = 15.0


@dataclass(frozen=True, eq=False)
class Forms:
    """Candidates, each followed by the other forms of its variable."""

    candidates: tuple[Candidate, ...]
    owners: Indices  # by form: the place of the candidate that it came from
    log_odds: Array  # by form: its share of its variable's odds

    @classmethod
    def of(cls, data: Dataset, candidates: Sequence[Candidate], with_logs: bool = True) -> Forms:
        """Only a free candidate that is one raw column gains forms."""
        places = [
            place
            for place, candidate in enumerate(candidates if with_logs else ())
            if not candidate.forced and len(candidate.terms) == 1 and candidate.terms[0].is_raw
        ]
        offsets = np.zeros((len(candidates), len(_OFFSETS)))
        odds = np.full((len(candidates), 1 + len(_OFFSETS)), -np.inf)
        odds[:, 0] = 0
        if places:
            values = design_matrix([candidates[place].terms[0] for place in places], data).T
            # A spectrum's signal lies in small differences, which mixed forms would bury.
            if not is_spectrum(values):
                offsets[places], odds[places] = _offers(values)
        owners, kinds = np.nonzero(np.isfinite(odds))
        forms = (
            _logged(candidates[owner], offsets[owner, kind - 1]) if kind else candidates[owner]
            for owner, kind in zip(owners.tolist(), kinds.tolist(), strict=True)
        )
        odds -= np.logaddexp.reduce(odds, axis=1, keepdims=True)
        return cls(tuple(forms), owners, odds[owners, kinds])

    def best_by(self, merits: Array) -> tuple[Candidate, ...]:
        """Each variable's form of most merit."""
        return tuple(self.candidates[place] for place in self._places_of_best(merits))

    def _places_of_best(self, merits: Array) -> Indices:
        order = np.lexsort((-merits, self.owners))
        return order[np.unique(self.owners[order], return_index=True)[1]]

    def likeliest(self, data: Dataset, response: Array, seed: int) -> tuple[Candidate, ...]:
        """Each variable's form with the most weight, in an average over subsets of all forms."""
        if self.owners[-1] + 1 == len(self.owners):
            return self.candidates
        evidence, weighed = self._evidence(data, response, True)
        merits = np.exp(self.log_odds)
        inclusion = evidence.tuned()[0].sample(_STEPS, seed).inclusion
        merits[weighed] = inclusion + 1e-12 * merits[weighed]
        return self.best_by(merits)

    def _evidence(
        self, data: Dataset, response: Array, intercept: bool
    ) -> tuple[Evidence, Indices]:
        """On the forms of the variables that go best with the response, and those forms' places."""
        unit = standardise(response[None], intercept)[0][0]
        variables, places = int(self.owners[-1]) + 1, np.arange(len(self.owners))
        if variables > _MOST_WEIGHED:
            leads = self.best_by(self.log_odds)
            columns = standardise(design_matrix([c.terms[0] for c in leads], data).T, intercept)[0]
            links = np.abs(columns @ unit) + [candidate.forced for candidate in leads]
            places = places[np.isin(self.owners, np.argsort(-links, kind="stable")[:_MOST_WEIGHED])]
        candidates = [self.candidates[place] for place in places]
        design = design_of(data, candidates, intercept)[0]._replace(response=unit)
        ends = np.flatnonzero(np.diff(self.owners[places])) + 1
        cliques = [
            part.tolist() for part in np.split(np.arange(len(places)), ends) if len(part) > 1
        ]
        most, odds = most_averaged(len(data)), self.log_odds[places]
        return evidence_for(design, candidates, cliques, most, odds, variables), places

    def likeliest_scale(self, data: Dataset) -> TargetScale:
        """The scale on which these candidates account best for the target's own values:
        a few of them, or a little of each."""
        evidence, places = self._evidence(data, np.sqrt(data.y), True)
        is_likeliest = np.isin(places, self._places_of_best(self.log_odds))
        columns = evidence.remainders[
            np.repeat(is_likeliest[evidence.terms], np.diff(evidence.prior.starts))
        ]
        _, lengths, axes = np.linalg.svd(columns, full_matrices=False)

        def merit(scale: TargetScale) -> float:
            (unit,), _, (length,) = standardise(scale.forward(data.y)[None], True)
            found = evidence.with_response(unit)
            of_all = _log_factor_of_ridge(
                lengths**2, (axes @ unit / found.length) ** 2, found.prior.df
            )
            return max(found.tuned()[1], of_all) + _merit_alone(
                data.y, scale, length * found.length
            )

        return max(scales_for(data.y), key=merit)


def scales_for(y: Array) -> list[TargetScale]:
    """The scales worth weighing. Only an amount that is skewed to the right has more than one."""
    if y.min() < 0 or not _skewness(y[None])[0] > _LEAST_SKEW or len(np.unique(y)) <= 2:
        return [TargetScale()]
    return [TargetScale(), TargetScale("sqrt"), *[TargetScale("log10")] * bool(y.min() > 0)]


def scale_by_shape(y: Array) -> TargetScale:
    """The scale that the target's values favour by themselves, whatever their order."""
    return max(scales_for(y), key=lambda scale: _merit_alone(y, scale, scale.forward(y).std()))


def _log_factor_of_ridge(variances: Array, explained: Array, df: int) -> float:
    """The Bayes factor of the best ridge regression, from the columns' principal components."""
    spreads = _RIDGE_SIGNALS[:, None] * variances
    rss = np.maximum(1 - (spreads / (1 + spreads)) @ explained, 1e-12)
    return float(np.max(-np.log1p(spreads).sum(axis=1) - df * np.log(rss))) / 2


def _merit_alone(y: Array, scale: TargetScale, spread: float) -> float:
    """The log evidence of a model with no free term, in the target's own units."""
    if scale.kind is None:
        return -(len(y) - 1) * float(np.log(spread))
    outright, each_row = _SCALE_PENALTIES[scale.kind]
    amounts = np.maximum(y, y[y > 0].min() / 2)
    if scale.kind == "log10":  # a few values near zero would dominate a fit to the logs
        of_logs, of_roots = _skewness(np.array([np.log(y), np.sqrt(y)]))
        outright += _OVERSHOOT_PENALTY * max(-of_logs - abs(of_roots), 0)
    slopes = 1 / (2 * np.sqrt(amounts) if scale.kind == "sqrt" else amounts * np.log(10))
    return (len(y) - 1) * float(np.log(slopes / spread).mean()) - outright - each_row * len(y)


def is_spectrum(values: Array) -> bool:
    """Whether these columns (one in each row) are many, and often much like the next three."""
    if len(values) < _FEWEST_CHANNELS:
        return False
    channels = standardise(values[:_MOST_CHANNELS_SEEN], True)[0]
    links = [
        np.einsum("ij,ij->i", channels[:-3], channels[step:][: len(channels) - 3])
        for step in (1, 2, 3)
    ]
    return bool(np.quantile(np.min(links, axis=0), 0.75) > _ALIKE_CHANNELS)


def _offers(values: Array) -> tuple[Array, Array]:
    """For each row of `values`: its offsets, and the log odds of itself and of each logarithm."""
    ordered, count = np.sort(values, axis=1), values.shape[1]
    is_amount = (ordered[:, 0] >= 0) & ((np.diff(ordered, axis=1) > 0).sum(axis=1) >= 2)
    above_zero = (ordered > 0).sum(axis=1)
    medians = ordered[np.arange(len(values)), count - 1 - above_zero // 2]
    offsets = medians[:, None] * np.array(list(_OFFSETS))
    odds = np.full((len(values), 1 + len(_OFFSETS)), -np.inf)
    odds[:, 0] = 0
    amounts = ordered[is_amount] / medians[is_amount, None]
    raw, means, lengths = standardise(amounts, True)
    skewness, spread = _skewness(raw), lengths / np.sqrt(count) / means
    odds[is_amount, 0] = -_SKEW_PENALTY * np.abs(skewness) - _SPREAD_PENALTY * np.maximum(
        spread - _PLAIN_SPREAD, 0
    )
    milder = raw
    for kind, (share, own) in enumerate(_OFFSETS.items(), 1):
        logs = standardise(np.log(amounts + share), True)[0]
        found = own - _SKEW_PENALTY * np.abs(_skewness(logs))
        found -= _SYMMETRIC_PENALTY * (skewness < _LEAST_SKEW)
        is_bent = np.einsum("ij,ij->i", milder, logs) < _STRAIGHT
        is_offered = is_bent | (spread > 1)
        odds[is_amount, kind] = np.where(is_offered, found, -np.inf)
        milder = np.where(is_offered[:, None], logs, milder)
    return offsets, odds


def _logged(candidate: Candidate, offset: float) -> Candidate:
    term = Term.of(candidate.variables[0], "log10plus", float(offset))
    return replace(candidate, name=term.name, terms=(term,))


def _skewness(rows: Array) -> Array:
    centred = rows - rows.mean(axis=1, keepdims=True)
    squares = centred * centred
    with np.errstate(all="ignore"):
        return (squares * centred).mean(axis=1) / squares.mean(axis=1) ** 1.5
