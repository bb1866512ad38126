"""What the methods that use every candidate at once have in common."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.methods.candidates import Pool, candidate_pool
from fitsieve.methods.stepwise.paths import Walker
from fitsieve.models.regression import Regression
from fitsieve.models.scale import TargetScale
from fitsieve.study import Study
from fitsieve.terms import Term
from fitsieve.validation.folds import Folds, FoldsError, make_folds


def full_pool(data: Dataset, study: Study, scale: TargetScale) -> Pool:
    """Every candidate, but of rival forms and exclusive variables only the best correlated."""
    pool = candidate_pool(data, study, scale.forward(data.y))
    if not pool.candidates:
        raise InputError("No candidate varies. Name others with --candidates.", "candidates")
    if not pool.cliques():
        return pool
    design = Regression.prepare(data, study, pool.candidates, scale, 1).design
    kept = Walker(design, pool, study).compatible
    return replace(pool, candidates=tuple(pool.candidates[position] for position in kept))


def input_terms(data: Dataset, study: Study, scale: TargetScale) -> tuple[Term, ...]:
    return tuple(term for c in full_pool(data, study, scale).candidates for term in c.terms)


def inner_folds(data: Dataset, study: Study, count: int) -> Folds:
    """Folds of the training rows for tuning, by group, time or place where there are enough."""
    inner = replace(study, test_from=None, split=None, folds=count)
    if study.split not in ("kfold", "loo"):
        with suppress(FoldsError):
            return make_folds(data, inner, max(3, len(data) // 4))
    return make_folds(data, replace(inner, split="kfold"), 3)
