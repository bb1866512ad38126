"""How much validation a run gets. Work is counted, never timed, so a seed repeats exactly."""

from __future__ import annotations

from dataclasses import dataclass, replace

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.method import Method, Plan
from fitsieve.study import Study
from fitsieve.validation.folds import Folds, FoldsError, later_rows, make_folds
from fitsieve.validation.luck import shuffle_work
from fitsieve.wording import counted, duration

BUDGET = 25.0  # nominal seconds of one core, for the folds and again for the shuffles
SHUFFLE_COUNTS = (199, 99, 39, 19)  # each lets p reach 0.05 exactly


@dataclass(frozen=True, kw_only=True)
class Effort:
    """`why_no_folds` and `why_no_shuffles` finish a sentence."""

    folds: Folds | None = None
    shuffles: int = 0
    work: float = 0.0
    why_no_folds: str = ""
    why_no_shuffles: str = ""


def training_rows(data: Dataset, study: Study) -> Dataset:
    """The rows that the final model may see."""
    return data if study.test_from is None else data.take(~later_rows(data, study))


def with_room_for_folds(method: Method, plan: Plan, data: Dataset, asked: Study) -> Plan:
    """Lower a default --max-terms that the whole table has rows for, but a fold has not."""
    if asked.max_terms is not None or asked.test_from is not None:
        return plan
    smaller = plan
    while not _can_split(smaller, data):
        most = (smaller.study.max_terms or 0) - 1
        if most < asked.min_terms:
            return plan
        try:
            smaller = method.plan(
                data, replace(asked, max_terms=most, sieve_terms=plan.study.sieve_terms)
            )
        except InputError:
            return plan
        reason = (
            f"Models have at most {counted(most, 'term')}, so that every fold of the validation "
            "has enough rows. --max-terms sets another limit."
        )
        smaller = replace(smaller, announcements=(reason, *smaller.announcements))
    return smaller


def _can_split(plan: Plan, data: Dataset) -> bool:
    try:
        make_folds(data, plan.study, plan.min_rows)
    except FoldsError:
        return False
    return True


def effort_for(method: Method, plan: Plan, data: Dataset) -> Effort:
    """Refuses validation that was asked for and cannot be done."""
    study = plan.study
    if method.validates_itself:
        return Effort()
    folds, why_no_folds = _folds(plan, data)
    fold_work = plan.work * len(folds) if folds and study.test_from is None else 0.0
    if method.scored_on_held_out and study.shuffles is None:
        why = f"for this method it is run only on request, with --shuffles {SHUFFLE_COUNTS[0]}"
        shuffles, each = 0, 0.0
    elif study.validate is False or study.shuffles == 0:
        why, shuffles, each = "it was turned off", 0, 0.0
    else:
        each = shuffle_work(method, plan, training_rows(data, study))
        affordable = (n for n in SHUFFLE_COUNTS if study.validate or n * each <= BUDGET)
        why, shuffles = "", study.shuffles or next(affordable, SHUFFLE_COUNTS[-1] * plan.is_frugal)
    if folds and fold_work > BUDGET and not (plan.is_frugal or _asks_for_folds(study)):
        full_work = plan.work * len(make_folds(data, study, plan.min_rows))
        why_no_folds = _too_costly(full_work + SHUFFLE_COUNTS[0] * each)
        folds, fold_work = None, 0.0
        why = why or "this run is too large to repeat by default"
    return Effort(
        folds=folds,
        shuffles=shuffles,
        work=fold_work + shuffles * each,
        why_no_folds=why_no_folds,
        why_no_shuffles=why or _too_costly(fold_work + SHUFFLE_COUNTS[0] * each),
    )


def _asks_for_folds(study: Study) -> bool:
    return bool(study.validate or study.split or study.folds or study.test_from is not None)


def _folds(plan: Plan, data: Dataset) -> tuple[Folds | None, str]:
    study = plan.study
    if study.validate is False and study.test_from is None:
        return None, "validation was turned off"
    most = None if study.validate else int(BUDGET / max(plan.work, 1e-9))
    try:
        return make_folds(data, study, plan.min_rows, most), ""
    except FoldsError as refusal:
        if _asks_for_folds(study):
            raise
        reason = str(refusal).rstrip(".")
        return None, reason[0].lower() + reason[1:]


def _too_costly(work: float) -> str:
    return (
        "this run is too large to repeat by default, and --validate would cost "
        f"{duration(work)} on one core"
    )
