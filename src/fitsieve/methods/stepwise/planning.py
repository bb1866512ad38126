"""The defaults of the selection methods that depend on the data, and what a run will cost."""

from __future__ import annotations

from dataclasses import replace
from typing import get_args

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.method import Plan
from fitsieve.methods.candidates import Pool
from fitsieve.methods.evidence_scores import scoring_work
from fitsieve.methods.stepwise.exhaustive import size_and_work
from fitsieve.models.sieve import required_checks, smallest_gq_group
from fitsieve.study import Study
from fitsieve.study.stepwise import SelectionName
from fitsieve.wording import counted, flag_of

_ALL: tuple[SelectionName, ...] = get_args(SelectionName)
_SPARE_ROWS = 4  # the intercept, and the three that AICc needs


def plan_selection(data: Dataset, study: Study, pool: Pool, is_nested: bool = False) -> Plan:
    required_checks(data, study)
    smallest_gq_group(study, len(data))
    forced, count, rows = len(pool.forced), len(pool.candidates), len(data)
    least = max(study.min_terms, forced)
    min_rows = _check_sizes(study, pool, rows)
    width, announcements = sum(len(candidate.terms) for candidate in pool.candidates), []
    if study.max_terms is None and width + _SPARE_ROWS > rows:
        study = replace(study, max_terms=max(least, rows // 3))
        announcements.append(
            f"{counted(width, 'column')} could fit {rows} rows all but perfectly, so models stop "
            f"at {counted(max(least, rows // 3), 'term')}. Change this with --max-terms."
        )
    selections = study.selections or (_ALL[:5] if study.preset == "paper" else _ALL)
    study = replace(
        study,
        selections=tuple(dict.fromkeys(selections)),
        test_intercept=bool(study.test_intercept),  # the paper of this method tests slopes only
    )
    most = min(count, study.max_terms or count)
    work = 0.002 + 3e-4 * most + 1e-8 * rows * width * most
    is_expected = study.ranking == "expected"
    if "all-combinations" in selections and (is_expected or not is_nested):
        largest = min(most, study.combination_terms or most)
        sizes = range(largest if study.combination_terms else least, largest + 1)
        size, searching = size_and_work(data, study, pool, sizes)
        study = replace(study, combination_terms=size)
        work += 0.002 + searching
        if size < most:
            announcements.append(
                f"All-combinations tries up to {counted(size, 'term')} of the {count:,}. "
                "Change this with --combination-terms."
            )
    work *= 2 if study.scale_for(data.target) == "boxcox" else 1
    return Plan(
        study=study,
        work=work,
        shuffle_work=scoring_work(data, pool) if is_expected else None,
        is_frugal=is_expected and not study.exact,
        min_rows=min_rows,
        announcements=tuple(announcements),
    )


def _check_sizes(study: Study, pool: Pool, rows: int) -> int:
    """Refuse sizes that no model can have, and return the fewest rows that a fit needs."""
    forced, count = len(pool.forced), len(pool.candidates)
    least = max(study.min_terms, forced)
    if count < least:
        raise InputError(
            f"A model needs {counted(least, 'term')}, and there "
            f"{'is' if count == 1 else 'are'} {counted(count, 'usable candidate')}. "
            "Offer more with --candidates, or lower --min-terms.",
            "min_terms",
        )
    for name in ("max_terms", "combination_terms"):
        if (getattr(study, name) or least) < least:
            raise InputError(
                f"{flag_of(name)} must be at least {least}, to hold --min-terms and "
                "the forced terms.",
                name,
            )
    needed = sum(len(c.terms) for c in pool.candidates if c.forced) + least - forced + _SPARE_ROWS
    if rows < needed:
        raise InputError(
            f"Selecting {counted(least, 'term')} needs at least {needed} rows, and there are "
            f"{rows}. Add rows, or ask for fewer terms."
        )
    return needed
