"""The luck test: the whole method again, on responses that have nothing to find."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitsieve.dataset import Array, Dataset
from fitsieve.errors import InputError
from fitsieve.method import Method, Outcome, Plan
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.terms import Candidate, Term
from fitsieve.validation.folds import Folds, make_folds
from fitsieve.validation.nested import refit, run_folds
from fitsieve.validation.repetition import Repetition
from fitsieve.validation.responses import NoSchemeError, Responses

SIGNIFICANCE = 0.05
_TIE = 1e-9  # a shuffle that repeats the real response may differ from it by rounding
_BATCH_MOST = 25
_BATCH_WORK = 1.0

Scorer = Callable[[Sequence[Array], Context], list[float]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Luck:
    """Scores are ranking keys: lower is better, and infinite where there was no model."""

    score: float
    shuffled: Array
    scheme: str
    smallest_p: float
    forced: tuple[str, ...] = ()  # terms whose part in the response every shuffle keeps
    cycle: str | None = None  # in words, if every shuffle keeps one too
    by_evidence: bool = False  # scores are minus log10 of a Bayes factor
    on_held_out: bool = False  # scores are held-out RMSE over that of the mean

    @property
    def as_good(self) -> int:
        return int((self.shuffled <= self.score + _TIE * abs(self.score)).sum())

    @property
    def p(self) -> float:
        return max(self.smallest_p, (1 + self.as_good) / (len(self.shuffled) + 1))

    def on_display_scale(self, rank: str) -> tuple[str, float, Array]:
        """An axis label, with the winner's score and the shuffles' as that label has them."""
        if self.on_held_out:
            return "Held-out RMSE as a share of the mean's", self.score, self.shuffled
        if self.by_evidence:
            return "Evidence for a relation (log10 Bayes factor)", -self.score, -self.shuffled
        labels = {
            "expected": "Expected R² on new rows",
            "adj-r2": "Adjusted R²",
            "press": "Predicted R² (from PRESS)",
        }
        if rank in labels:
            return labels[rank], 1 - self.score, 1 - self.shuffled
        label = f"Share unexplained, penalised by {'AICc' if rank == 'aicc' else 'BIC'}"
        return label, self.score, self.shuffled


def run_luck_test(
    method: Method, plan: Plan, data: Dataset, outcome: Outcome, count: int, context: Context
) -> Luck:
    """Raises NoSchemeError or CancelledError."""
    assert outcome.model is not None
    forced, scale = _forced(outcome, data, plan.study), outcome.model.scale
    if forced and outcome.fit and len(forced) == len(outcome.fit.candidates):
        raise NoSchemeError("the model holds only the forced terms, so no search chose them")
    responses = Responses.of(data, scale, forced, plan.study.seed)
    rarest = math.exp(-responses.scheme.log_arrangements)
    if rarest > SIGNIFICANCE:
        raise NoSchemeError(
            "the rows come from too few groups, places or times to be shuffled, so p could "
            f"not fall below {min(rarest, 1):.2g}"
        )
    scorer = _scorer(method, plan, data, outcome)
    size = int(np.clip(_BATCH_WORK / max(shuffle_work(method, plan, data), 1e-9), 1, _BATCH_MOST))
    batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
    drawn = [batches, responses.scale, responses.kept]
    repetition = Repetition[list[float]](
        "Testing luck", method, data, plan.study, drawn, list, list
    )
    scores = repetition.run(partial(_score_batch, scorer, responses), batches, context)
    on_held_out = method.scored_on_held_out
    own = None if on_held_out else outcome.score
    return Luck(
        score=scorer([data.y], context.inner())[0] if own is None else own,
        by_evidence=outcome.score is None and not on_held_out,
        shuffled=np.nan_to_num(np.concatenate(scores), nan=np.inf, posinf=np.inf),
        scheme=responses.scheme.description,
        smallest_p=max(1 / (count + 1), rarest),
        forced=tuple(candidate.name for candidate in forced),
        cycle=responses.scheme.cycle,
        on_held_out=on_held_out,
    )


def shuffle_work(method: Method, plan: Plan, data: Dataset) -> float:
    """The counted cost of one shuffle."""
    if method.scored_on_held_out:
        return plan.work * len(_scoring_folds(plan, data))
    return plan.work if plan.shuffle_work is None else plan.shuffle_work


def _forced(outcome: Outcome, data: Dataset, study: Study) -> list[Candidate]:
    if outcome.fit:
        return [candidate for candidate in outcome.fit.candidates if candidate.forced]
    names = set(study.force)
    terms = outcome.model and (outcome.model.baseline or outcome.model).input_terms
    return [
        Candidate.of(term)
        for term in terms or [Term.of(name) for name in study.force if name in data.names]
        if term.name in names or names.issuperset(term.variables)
    ]


def _scoring_folds(plan: Plan, data: Dataset) -> Folds:
    return make_folds(data, replace(plan.study, test_from=None), plan.min_rows, most=5)


def _scorer(method: Method, plan: Plan, data: Dataset, outcome: Outcome) -> Scorer:
    if method.scored_on_held_out:
        return partial(_held_out_scores, method, data, plan.study, _scoring_folds(plan, data))
    own = method.evidence_scores if outcome.score is None else method.shuffled_scores
    return partial(own or partial(_fitted_scores, method), data, plan.study)


def _score_batch(
    scorer: Scorer, responses: Responses, numbers: range, context: Context
) -> list[float]:
    return scorer([responses[number] for number in numbers], context)


def _fitted_scores(
    method: Method, data: Dataset, study: Study, responses: Sequence[Array], context: Context
) -> list[float]:
    scores = []
    for response in responses:
        context.check_cancelled()
        try:
            score = refit(method, data.with_response(response), study, context).score
            scores.append(math.inf if score is None else score)
        except InputError:
            scores.append(math.inf)
    return scores


def _held_out_scores(
    method: Method,
    data: Dataset,
    study: Study,
    folds: Folds,
    responses: Sequence[Array],
    context: Context,
) -> list[float]:
    runs = (run_folds(method, data.with_response(y), study, folds, context) for y in responses)
    return [run.scores.rmse / run.baseline_scores.rmse for run in runs]
