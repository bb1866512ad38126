"""Before a search: settle its size, count it, and refuse what cannot work."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from fitsieve.dataset import Dataset
from fitsieve.engine.cost import Cost, cost_of
from fitsieve.engine.problem import MOST_COLUMNS
from fitsieve.engine.space import Space
from fitsieve.errors import InputError
from fitsieve.kernels import layout
from fitsieve.method import Plan
from fitsieve.methods.average.curve import curve_work
from fitsieve.methods.candidates import Pool, candidate_pool
from fitsieve.methods.equation import CONTENDERS, is_shortlisted, longest_equation, ranking_work
from fitsieve.methods.evidence_scores import scoring_work
from fitsieve.methods.response import first_scale
from fitsieve.models.regression import Regression
from fitsieve.models.scale import TargetScale
from fitsieve.models.sieve import required_checks, rows_needed, smallest_gq_group
from fitsieve.runtime import available_threads
from fitsieve.study import Study
from fitsieve.wording import counted, duration

DEFAULT_MOST_TERMS = 6
MOST_LISTED = 100_000  # held in memory; `--top all` streams the rest
RIVAL_ANCHORS = 200  # of the average that each fold is compared with
_DEFAULT_WORK, _BESIDE_WORK, _MANY_ROWS = 8.0, 2.0, 1000
_LONG_WORK = 600.0
_ROW_BYTES = 600  # of models.csv, beside a comma for each candidate


def space_of(pool: Pool, study: Study) -> Space:
    most = min(study.max_terms or DEFAULT_MOST_TERMS, len(pool.candidates))
    return Space(
        pool.conflicts(), pool.forced, range(max(study.min_terms, len(pool.forced)), most + 1)
    )


def plan(data: Dataset, study: Study) -> Plan:
    scale = first_scale(data, study)
    pool = candidate_pool(data, study, scale.forward(data.y))
    _check_pool(pool, study)
    is_expected = study.ranking == "expected"
    least, most, reason = _sizes(data, study, pool, is_expected)
    sieved, cost, regression = _sieve_size(data, study, pool, scale, least, most)
    if sieved < most and not is_expected:
        most, reason = sieved, "so that the search takes seconds"
    settled = replace(study, max_terms=most)
    needs = required_checks(data, study)
    if is_expected:
        settled = replace(settled, sieve_terms=sieved if sieved < most else None)
        cost = _with_ranking(data, settled, pool, cost)
        needs = 0  # a residual test that a fold has too few rows for rejects nothing
    if scale.kind == "boxcox":
        cost = Cost(2 * cost.whole, 2 * cost.brief, 2 * cost.shuffled, cost.listed)

    sizes = counted(most, "term") if least == most else f"{least} to {most} terms"
    estimate = duration(cost.whole / (study.threads or available_threads()))
    space = space_of(pool, settled)
    extent = "the most promising of " * (is_expected and is_shortlisted(space, study))
    announcements = [
        f"Searching {extent}{counted(space.total, 'model')} of {sizes}, from "
        f"{counted(len(pool.candidates), 'candidate')} on {len(data):,} rows ({estimate})."
    ]
    if study.max_terms is None:
        announcements.append(f"--max-terms is {most} by default: {reason}.")
    announcements += _cautions(regression, study, cost)
    return Plan(
        study=settled,
        work=cost.brief,
        whole_work=cost.whole,
        shuffle_work=cost.shuffled,
        is_frugal=is_expected and not study.exact,
        min_rows=rows_needed(study, needs, _width(pool, most))[0] + 2 * is_expected,
        announcements=tuple(announcements),
    )


def _sizes(data: Dataset, study: Study, pool: Pool, is_expected: bool) -> tuple[int, int, str]:
    """The fewest and most terms that the settings and the rows allow, and what sets the most."""
    least, usual = max(study.min_terms, len(pool.forced)), DEFAULT_MOST_TERMS
    if is_expected:
        usual = longest_equation(len(data), len(pool.forced))
    most = min(study.max_terms or max(least, usual), len(pool.candidates))
    reason = "the usual limit" if most < len(pool.candidates) else "every candidate"
    if study.max_terms is None:
        while most > least and (limit := _row_limit(data, study, pool, most)):
            most, reason = most - 1, f"as many as {len(data):,} rows allow for {limit[1]}"
    _check_rows(data, study, pool, least, most)
    _check_space(space_of(pool, replace(study, max_terms=most)))
    return least, most, reason


def _sieve_size(
    data: Dataset, study: Study, pool: Pool, scale: TargetScale, least: int, most: int
) -> tuple[int, Cost, Regression]:
    """The most terms of a model in the sieve, and what the sieve then costs."""
    budget, asked = _DEFAULT_WORK, study.max_terms
    if study.ranking == "expected":
        # It is only a list beside the answer. Its time may grow with the rows, as reading's does.
        budget = _BESIDE_WORK * max(1, len(data) / _MANY_ROWS)
        asked = study.sieve_terms or asked
        most = max(least, min(most, asked or DEFAULT_MOST_TERMS))
    regression = Regression.prepare(data, study, pool.candidates, scale, most)
    top = None if study.top == "all" else study.top
    while True:
        cost = cost_of(regression, space_of(pool, replace(study, max_terms=most)), top, study.seed)
        if asked or most == least or cost.whole <= (budget if top else _DEFAULT_WORK):
            return most, cost, regression
        most -= 1


def _with_ranking(data: Dataset, study: Study, pool: Pool, sieve: Cost) -> Cost:
    """Folds and shuffles skip the sieve. A fold fits the average too, to compare with."""
    places = max(CONTENDERS, 100 if study.top == "all" else study.top)
    width = sum(len(candidate.terms) for candidate in pool.candidates)
    return Cost(
        sieve.whole + ranking_work(data, study, pool, places, False),
        ranking_work(data, study, pool, CONTENDERS, True)
        + curve_work(len(data), width, RIVAL_ANCHORS),
        scoring_work(data, pool),
        sieve.listed,
    )


def _cautions(regression: Regression, study: Study, cost: Cost) -> Iterator[str]:
    gigabytes = cost.listed * (_ROW_BYTES + len(regression.terms)) / 1e9
    if gigabytes >= 0.5:
        yield (
            f"--top all lists roughly {float(f'{cost.listed:.1g}'):,.0f} models, which need about "
            f"{float(f'{gigabytes:.1g}'):g} GB of disk."
        )
    if cost.whole > _LONG_WORK and not regression.sieve.required and study.top != "all":
        if study.ranking == "press":
            yield "Few models can be skipped under --rank press. Any other ranking is far quicker."
        if len(regression.terms) > len(regression.candidates):
            yield (
                "With groups among the candidates (factors, --together, --circular or --season), "
                "every subset is visited."
            )


def _width(pool: Pool, terms: int) -> int:
    """The fewest columns that a model of this many terms can have."""
    by_need = sorted(pool.candidates, key=lambda c: (not c.forced, len(c.terms)))
    return sum(len(candidate.terms) for candidate in by_need[:terms])


def _row_limit(data: Dataset, study: Study, pool: Pool, terms: int) -> tuple[str, str] | None:
    """What models of this many terms lack, and for which check; None if they lack nothing."""
    required, width = required_checks(data, study), _width(pool, terms)
    needed, check = rows_needed(study, required, width)
    if needed > len(data):
        return f"at least {needed} rows for {check}, and there are {len(data)}", check
    if required & layout.bits(layout.GOLDFELD_QUANDT):
        group, needed = smallest_gq_group(study, len(data)), width + study.intercept + 1
        if group < needed:
            check = "the Goldfeld-Quandt groups"
            return f"{needed} rows in each of {check}, which have {group}", check
    return None


def _check_rows(data: Dataset, study: Study, pool: Pool, least: int, most: int) -> None:
    if limit := _row_limit(data, study, pool, most):
        possible = [n for n in range(least, most) if not _row_limit(data, study, pool, n)]
        remedy = f"Use --max-terms {possible[-1]} or less" if possible else "Add rows"
        if limit[1] != "a fit":
            remedy += ", or require fewer checks, such as --checks vif,f,t,signs"
        raise InputError(
            f"Too few rows: models of {counted(most, 'term')} need {limit[0]}. {remedy}.",
            "max_terms",
        )


def _check_pool(pool: Pool, study: Study) -> None:
    count, forced = len(pool.candidates), len(pool.forced)
    columns = sum(len(candidate.terms) for candidate in pool.candidates)
    if count < study.min_terms:
        raise InputError(
            f"There are {counted(count, 'usable candidate')}, and a model needs at least "
            f"{study.min_terms}. Check --candidates, --exclude and --min-terms. "
            + " ".join(pool.notes),
            "candidates",
        )
    if columns > MOST_COLUMNS:
        raise InputError(
            f"A search takes at most {MOST_COLUMNS:,} candidate columns, and this one has "
            f"{columns:,}. Use 'fitsieve vote', or narrow them with --candidates or --best-form.",
            "candidates",
        )
    if study.max_terms and forced > study.max_terms:
        raise InputError(
            f"{forced} terms are forced, and they count towards --max-terms {study.max_terms}. "
            "Raise --max-terms.",
            "max_terms",
        )
    if study.top != "all" and study.top > MOST_LISTED:
        raise InputError(f"--top takes at most {MOST_LISTED:,}. For more, use --top all.", "top")


def _check_space(space: Space) -> None:
    if not space.total:
        raise InputError(
            f"No model of {space.sizes.start} or more terms obeys --exclusive and the rule of one "
            "form for each variable. Lower --min-terms.",
            "min_terms",
        )
