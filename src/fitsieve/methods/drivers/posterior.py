"""What the data say of every candidate's slope, with the doubt about which belong in the model."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.engine.draws import Draws
from fitsieve.engine.evidence import Evidence
from fitsieve.methods.candidates import Pool
from fitsieve.methods.dependence import Dependence, Whitening
from fitsieve.methods.drivers.nearness import nearnesses
from fitsieve.methods.linear_average import Averager, averaged_terms, whitened_log_evidence
from fitsieve.models.fit import LinearFit
from fitsieve.spatial.distances import as_points
from fitsieve.study import Study
from fitsieve.terms import Candidate, design_matrix
from fitsieve.validation.layout import times_of
from fitsieve.validation.shuffles import cycles_of
from fitsieve.validation.structure import value_order
from fitsieve.wording import listed

_DRAWS, _DRAWS_IF_DEAR = 2000, 600
_DEAR = 450  # columns times the terms of the largest model
_LOTS = 8
_TAILS = (0.02, 0.98)  # the prior shrinks slopes a little, so it takes these to cover 95%


@dataclass(frozen=True)
class Effect:
    """A coefficient, with the 95% interval of what the same terms would give without noise."""

    name: str
    estimate: float
    lower: float
    upper: float
    standardised: float
    standardised_lower: float
    standardised_upper: float


@dataclass(frozen=True, eq=False)
class Posterior:
    """Columns and slopes are standardised."""

    candidates: tuple[Candidate, ...]
    columns: Array  # columns by rows
    starts: Indices  # each candidate's first column, and then the number of columns
    draws: Draws
    response_length: float
    allows_for: tuple[str, ...]  # the ways in which rows are alike, in words

    @classmethod
    def of(cls, data: Dataset, study: Study, pool: Pool, response: Array) -> Posterior:
        averager = Averager(data, pool, True, averaged_terms(data, study, pool))
        evidence, kept = averager.evidence(response)
        columns, allows_for = evidence.design.columns, []
        if cycles := cycles_of(data, response):
            evidence, allows_for = evidence.beside(cycles.axes.T), [cycles.name]
        ways = _likely_dependences(evidence, data)
        is_dear = len(columns) * evidence.most_terms > _DEAR
        count = (_DRAWS_IF_DEAR if is_dear else _DRAWS) // _LOTS
        parts = [
            Draws.of(
                (evidence.whitened(way.whiten) if way else evidence).tuned()[0], lots * count, seed
            )
            for seed, (way, lots) in enumerate(ways.items(), study.seed)
        ]
        if alike := sorted({words for way in ways if way for words in way.likenesses}):
            allows_for.append(f"the likeness of {listed(alike)}")
        return cls(
            tuple(pool.candidates[place] for place in kept),
            columns,
            evidence.design.starts,
            Draws(np.vstack([p.held for p in parts]), np.vstack([p.slopes for p in parts])),
            float(np.linalg.norm(response - response.mean())),
            tuple(allows_for),
        )

    def effects(self, fit: LinearFit) -> tuple[Effect, ...]:
        """Each draw's fitted values are regressed on the fit's terms (Piironen and others 2020).

        The draws have an intercept and fill in non-detects, so they suit no fit that differs there.
        """
        if not fit.terms or fit.data.is_censored or fit.model.intercept is None:
            return ()
        terms = design_matrix(fit.terms, fit.data)
        units = terms.std(axis=0) / fit.observed.std()
        terms = terms - terms.mean(axis=0)
        lengths = np.linalg.norm(terms, axis=0)
        to_terms = np.linalg.pinv(terms / lengths) @ self.columns.T / lengths[:, None]
        lower, upper = interval_of(self.response_length * self.draws.slopes @ to_terms.T)
        rows = zip(
            fit.coefficients[1:],
            lower.tolist(),
            upper.tolist(),
            units.tolist(),
            strict=True,
        )
        return tuple(
            Effect(row.name, row.estimate, low, high, row.standardised, low * unit, high * unit)
            for row, low, high, unit in rows
        )


def interval_of(draws: Array) -> Array:
    return np.quantile(draws, _TAILS, axis=0)


def _likely_dependences(evidence: Evidence, data: Dataset) -> Counter[Whitening | None]:
    """Lots of the draws, by the evidence for each way in which the errors may be alike.

    A few rows seldom show which it is, and taking only the likeliest gives too narrow intervals.
    """
    logs: dict[Whitening, float] = {}

    def weigh(way: Whitening) -> float:
        logs[way] = whitened_log_evidence(evidence, way)
        return logs[way]

    if by_site_and_step := Dependence.of(data):
        by_site_and_step.likeliest(weigh)
    order = value_order(data)[np.random.default_rng(0).permutation(len(data))]
    spaces = {} if data.coords is None else {"places": as_points(data.coords, data.geographic)}
    spaces |= {} if data.time is None else {"times": times_of(data)[:, None]}
    for what, points in spaces.items():
        for way in nearnesses(points, order, what):
            weigh(way)
    if not logs:
        return Counter({None: _LOTS})
    ways = [None, *logs]
    weights = softmax([evidence.tuned()[1] + evidence.log_null_evidence, *logs.values()])
    lots = np.searchsorted(np.cumsum(weights), (np.arange(_LOTS) + 0.5) / _LOTS)
    return Counter(ways[lot] for lot in lots)
