"""The automatic forms: a variable as it is or as log10(x + c).

Skewness sets the prior odds of a form, and the response then has its say. The offset c is one of
the column's own values, or a fixed share of it, so that no choice depends on the units.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.engine.evidence import Evidence
from fitsieve.methods.prior import evidence_for, most_averaged, sampler_steps
from fitsieve.models.regression import design_of, standardise
from fitsieve.terms import Candidate, Term, design_matrix

# Offsets as shares of the median above zero, with their log prior odds. The last is at most a tenth
# of the least value, if that is above zero. None is zero, so a new row of zero has a prediction.
_OFFSETS = {1.0: 0.0, 0.1: -0.3, 0.01: -2.0}
_SKEW_PENALTY = 2.5  # in log odds, for each unit of a form's skewness
# A widely spread amount may have a long tail that few rows do not show. This is in log odds
# against its raw form, for each unit of its coefficient of variation past a plain one.
_SPREAD_PENALTY, _PLAIN_SPREAD = 1.5, 0.6
LEAST_SKEW, _SYMMETRIC_PENALTY = 0.3, 3.0  # below that skewness, a log needs this much evidence
_CLEARANCE = 10.0  # an offset is at least so many times any negative value
_STRAIGHT = 0.995  # a form that correlates this well with a milder one adds nothing
_MOST_WEIGHED = 200  # variables whose form the response has a say in
_FEWEST_CHANNELS, _MOST_CHANNELS_SEEN, _ALIKE_CHANNELS = 30, 2000, 0.9
_ALL_BUT_CERTAIN = 30.0  # in log odds


@dataclass(frozen=True, eq=False)
class Forms:
    """Candidates, each followed by the other forms of its variable."""

    candidates: tuple[Candidate, ...]
    owners: Indices  # by form: the place of the candidate that it came from
    log_odds: Array  # by form: its share of its variable's odds

    @classmethod
    def of(cls, data: Dataset, candidates: Sequence[Candidate], with_logs: bool = True) -> Forms:
        """Only a candidate that is one raw column gains forms."""
        places = [
            place
            for place, candidate in enumerate(candidates if with_logs else ())
            if len(candidate.terms) == 1 and candidate.terms[0].is_raw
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
        return tuple(self.candidates[place] for place in self.places_of_best(merits))

    def places_of_best(self, merits: Array) -> Indices:
        order = np.lexsort((-merits, self.owners))
        return order[np.unique(self.owners[order], return_index=True)[1]]

    def likeliest(self, data: Dataset, response: Array, seed: int) -> tuple[Candidate, ...]:
        """Each variable's form with the most weight, in an average over subsets of all forms."""
        if self.owners[-1] + 1 == len(self.owners):
            return self.candidates
        evidence, weighed = self.evidence(data, response)
        merits = np.exp(self.log_odds)
        inclusion = evidence.tuned()[0].sample(sampler_steps(len(data)) // 3, seed).inclusion
        merits[weighed] = inclusion + 1e-12 * merits[weighed]
        return self.best_by(merits)

    def evidence(self, data: Dataset, response: Array) -> tuple[Evidence, Indices]:
        """On the forms of the variables that go best with the response, and those forms' places."""
        unit = standardise(response[None], True)[0][0]
        variables, places = int(self.owners[-1]) + 1, np.arange(len(self.owners))
        if variables > _MOST_WEIGHED:
            leads = self.best_by(self.log_odds)
            columns = standardise(design_matrix([c.terms[0] for c in leads], data).T, True)[0]
            links = np.abs(columns @ unit) + [candidate.forced for candidate in leads]
            places = places[np.isin(self.owners, np.argsort(-links, kind="stable")[:_MOST_WEIGHED])]
        # A forced variable with forms to choose from is weighed as free, but all but certain.
        is_forced = np.array([self.candidates[place].forced for place in places])
        is_freed = is_forced & (np.bincount(self.owners)[self.owners[places]] > 1)
        candidates = [
            replace(self.candidates[place], forced=False) if freed else self.candidates[place]
            for place, freed in zip(places, is_freed, strict=True)
        ]
        design = design_of(data, candidates, True)[0]._replace(response=unit)
        ends = np.flatnonzero(np.diff(self.owners[places])) + 1
        cliques = [
            part.tolist() for part in np.split(np.arange(len(places)), ends) if len(part) > 1
        ]
        freed = len(set(self.owners[places[is_freed]]))
        most = most_averaged(len(data)) + freed
        odds = self.log_odds[places] + is_freed * _ALL_BUT_CERTAIN / max(freed, 1) ** 0.5
        return evidence_for(design, candidates, cliques, most, odds, variables), places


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
    medians = ordered[np.arange(len(values)), count - 1 - (ordered > 0).sum(axis=1) // 2]
    offsets, least = medians[:, None] * np.array(list(_OFFSETS)), ordered[:, 0]
    offsets[:, -1] = np.where(least > 0, np.minimum(offsets[:, -1], least / 10), offsets[:, -1])
    # An instrument's noise may take an amount a little below zero.
    is_clear = (offsets > 0) & (offsets >= -_CLEARANCE * least[:, None])
    is_amount = is_clear[:, 0] & ((np.diff(ordered, axis=1) > 0).sum(axis=1) >= 2)
    odds = np.full((len(values), 1 + len(_OFFSETS)), -np.inf)
    odds[:, 0] = 0
    amounts = ordered[is_amount]
    raw, means, lengths = standardise(amounts, True)
    skews, spread = skewness(raw), lengths / np.sqrt(count) / np.maximum(means, lengths / count)
    excess = np.maximum(spread - _PLAIN_SPREAD, 0)
    odds[is_amount, 0] = -_SKEW_PENALTY * np.abs(skews) - _SPREAD_PENALTY * excess
    milder = raw
    for kind, own in enumerate(_OFFSETS.values()):
        is_offered = is_clear[is_amount, kind]
        shifted = np.where(is_offered[:, None], amounts + offsets[is_amount, kind, None], 1.0)
        logs = standardise(np.log(shifted), True)[0]
        found = own - _SKEW_PENALTY * np.abs(skewness(logs))
        found -= _SYMMETRIC_PENALTY * (skews < LEAST_SKEW)
        is_offered &= (np.einsum("ij,ij->i", milder, logs) < _STRAIGHT) | (spread > 1)
        odds[is_amount, 1 + kind] = np.where(is_offered, found, -np.inf)
        milder = np.where(is_offered[:, None], logs, milder)
    return offsets, odds


def _logged(candidate: Candidate, offset: float) -> Candidate:
    term = Term.of(candidate.variables[0], "log10plus", float(f"{offset:.12g}"))
    return replace(candidate, name=term.name, terms=(term,))


def skewness(rows: Array) -> Array:
    """Of each row; NaN for a constant one."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    squares = centred * centred
    with np.errstate(all="ignore"):
        return (squares * centred).mean(axis=1) / squares.mean(axis=1) ** 1.5
