"""Who takes part in a comparison, and with which settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError, suggestion
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods import method_named
from fitsieve.methods.baselines import BASELINES
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.study.compare import TAKE_EVERY_CANDIDATE, MethodName
from fitsieve.validation.effort import training_rows
from fitsieve.validation.folds import Folds, make_folds
from fitsieve.validation.luck import shuffle_work

_DEFAULT = ("mean", "mlr", "stepwise", "search", "average", "pcr", "gpr", "ann")
_PAPER = ("mlr", "stepwise", "ann", "gpr")
_EVERY = get_args(MethodName)[1:]
_SHARED_SETTINGS = ("force", "exclusive", "together", "target_transform", "checks")
_TYPICAL_SELECTION = 10
_DEFAULT_WORK = 120.0  # nominal seconds, past which there are fewer folds by default


@dataclass(frozen=True)
class Entrant:
    """`method.name` is the family, which a variant such as 'gpr-selected' shares."""

    name: str
    method: Method
    plan: Plan


@dataclass(frozen=True)
class Lineup:
    entrants: tuple[Entrant, ...]
    refusals: dict[str, str]  # those that cannot run, with the reason
    training: Dataset  # the rows that the saved models are fitted to
    folds: Folds

    @property
    def work(self) -> float:
        """In nominal seconds of one core."""
        fits = 1 if self.folds.kind == "holdout" else 1 + len(self.folds)
        work = fits * sum(entrant.plan.work for entrant in self.entrants)
        for entrant in self.entrants:
            if shuffles := entrant.plan.study.shuffles:
                work += shuffles * shuffle_work(entrant.method, entrant.plan, self.training)
        return work


def line_up(data: Dataset, study: Study) -> Lineup:
    """Plan each entrant on the training rows alone, and make folds that suit them all."""
    training = training_rows(data, study)
    usual = make_folds(data, study, 2)
    entrants, refusals, mistakes = [], {}, []
    for name, method in _methods(training, study).items():
        try:
            entrants.append(Entrant(name, method, _plan(method, training, study, usual)))
        except InputError as refusal:
            refusals[name] = str(refusal)
            mistakes += [refusal] * (refusal.setting in _SHARED_SETTINGS)
    # The mean takes no settings, so it must not hide a mistake in one.
    if mistakes and [entrant.name for entrant in entrants] == ["mean"]:
        raise mistakes[0]
    if not entrants:
        raise nobody_can_run(refusals)
    affordable = int(_DEFAULT_WORK / sum(entrant.plan.work for entrant in entrants))
    min_rows = max(entrant.plan.min_rows for entrant in entrants)
    is_dear = affordable < len(usual) and not study.validate
    folds = make_folds(data, study, min_rows, affordable) if is_dear else usual
    return Lineup(tuple(entrants), refusals, training, folds)


def nobody_can_run(refusals: Mapping[str, str]) -> InputError:
    reasons = {reason: name for name, reason in refusals.items()}
    if len(reasons) == 1:
        return InputError(next(iter(reasons)))
    each = " ".join(f"{name}: {reason}" for reason, name in reasons.items())
    return InputError(f"None of the methods can run. {each}", "methods")


def box_cox_refit(entrant: Entrant, training: Dataset) -> Entrant:
    """The same entrant, choosing a power for the target. Raises InputError if it cannot."""
    if (training.y <= 0).any():
        raise InputError(f"Box-Cox needs {training.target!r} to be above zero in every row.")
    study = replace(entrant.plan.study, target_transform="boxcox")
    plan = replace(entrant.plan, study=study, announcements=())
    return Entrant(f"{entrant.name}-boxcox", entrant.method, plan)


def _plan(method: Method, training: Dataset, study: Study, usual: Folds) -> Plan:
    """As the method's own command would plan it, but small enough for the usual folds.

    An entrant must not change the kind of split that the others are judged by.
    """
    own = replace(study, command=method.name, test_from=None)
    plan = method.plan(training, own)
    rows = min(fold.train_size for fold in usual)
    while plan.min_rows > rows and study.max_terms is None and (plan.study.max_terms or 0) > 1:
        try:
            plan = method.plan(training, replace(own, max_terms=(plan.study.max_terms or 0) - 1))
        except InputError:
            break
    if plan.min_rows > rows:
        raise InputError(
            f"It needs {plan.min_rows:,} rows, and {usual.description} leaves as few as {rows:,} "
            "to fit. Raise --folds, or use fewer terms."
        )
    return plan


def method_names(study: Study) -> tuple[Any, ...]:
    if "all" in study.methods:
        return _EVERY
    return study.methods or (_PAPER if study.preset == "paper" else _DEFAULT)


def _methods(training: Dataset, study: Study) -> dict[str, Method]:
    is_paper = study.preset == "paper"
    names = method_names(study)
    inputs = study.inputs or ("both" if is_paper or study.selected else "all")
    for name in study.selected:
        if name not in training.candidates:
            raise InputError(
                f"--selected names {name!r}, which is not a candidate. "
                f"{suggestion(name, training.candidates)}",
                "selected",
            )
    methods = {}
    for name in names:
        method = BASELINES.get(name) or method_named(name)
        if inputs != "selected" or name not in TAKE_EVERY_CANDIDATE:
            methods[name] = method
        if inputs == "all" or name not in TAKE_EVERY_CANDIDATE:
            continue
        if name == "mlr" and not study.selected:  # that is the selector's own model
            methods[study.selector] = method_named(study.selector)
        else:
            methods[f"{name}-selected"] = _on_selection(method)
    return methods


def _on_selection(method: Method) -> Method:
    selection = _Selection(method)
    return replace(method, plan=selection.plan, fit=selection.fit, shuffled_scores=None)


@dataclass(frozen=True)
class _Selection:
    """A method that sees only the selected variables. Selecting is part of every fit."""

    method: Method

    def plan(self, data: Dataset, study: Study) -> Plan:
        if study.selected:
            return self.method.plan(replace(data, candidates=study.selected), study)
        selector = method_named(study.selector).plan(data, replace(study, command=study.selector))
        # The selection is not known yet, so any columns stand in for it.
        count = selector.study.max_terms or _TYPICAL_SELECTION
        own = self.method.plan(replace(data, candidates=data.candidates[:count]), study)
        return Plan(
            study=replace(selector.study, command=study.command),
            work=own.work + selector.work,
            min_rows=max(own.min_rows, selector.min_rows),
        )

    def fit(self, data: Dataset, study: Study, context: Context) -> Outcome:
        variables = study.selected
        if not variables:
            selector = method_named(study.selector)
            found = selector.fit(data, replace(study, command=selector.name), context)
            if found.model is None or not (found.complete and found.model.variables):
                return Outcome(model=None, complete=found.complete)
            variables = found.model.variables
        narrowed = replace(data, candidates=tuple(c for c in data.candidates if c in variables))
        return self.method.fit(narrowed, self.method.plan(narrowed, study).study, context)
