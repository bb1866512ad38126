"""Before a vote: settle its sizes, count its work, and refuse what cannot work."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fitsieve.dataset import Dataset
from fitsieve.engine.cost import Cost, cost_of
from fitsieve.errors import InputError
from fitsieve.method import Plan
from fitsieve.methods.candidates import Pool, candidate_pool
from fitsieve.methods.equation import CONTENDERS, ranking_work
from fitsieve.methods.evidence_scores import scoring_work
from fitsieve.methods.response import first_scale
from fitsieve.methods.search.planning import MOST_LISTED, space_of
from fitsieve.methods.vote.rounds import MOST_IN_GRAM, field_sizes
from fitsieve.models.regression import Regression
from fitsieve.models.sieve import rows_needed
from fitsieve.study import Study
from fitsieve.terms import Candidate
from fitsieve.wording import counted, flag_of, listed

PAPER_TERMS = 10  # in each random subset, and in the final model
_ROWS_PER_TERM = 10

# Nominal seconds of one core.
_PER_CANDIDATE = 5e-6
_PER_SUBSET = 3e-8
_PER_LOOKUP = 1e-9  # one product of two columns, from the Gram matrix
_PER_GRAM_TERM = 2e-11
_PER_PRODUCT_TERM = 2.5e-10  # the same from the columns, for each row


def standing(pool: Pool) -> list[Candidate]:
    """The candidates that are voted on. A group, such as a text factor, goes to the final."""
    return [c for c in pool.candidates if not c.forced and len(c.terms) == 1]


def final_pool(pool: Pool, finalists: Sequence[Candidate]) -> Pool:
    exempt = [c for c in pool.candidates if c.forced or len(c.terms) > 1]
    return replace(pool, candidates=(*exempt, *finalists))


def by_fit_alone(study: Study) -> Study:
    """Spectra are so collinear that no subset would meet the checks."""
    return replace(study, checks=("none",))


def plan(data: Dataset, study: Study) -> Plan:
    scale = first_scale(data, study)
    pool = candidate_pool(data, study, scale.forward(data.y))
    entrants = standing(pool)
    final = final_pool(pool, entrants[: study.finalists])  # stand-ins, for counting
    _check_settings(study, final)
    settled = replace(
        study,
        max_terms=min(study.max_terms or _default_terms(data, study, pool), len(final.candidates)),
        subset_size=study.subset_size or min(PAPER_TERMS, study.finalists, max(1, len(data) // 3)),
    )
    sizes = field_sizes(len(entrants), settled)
    min_rows = _rows_needed(data, settled, final, has_rounds=len(sizes) > 1)
    is_expected = study.ranking == "expected"
    if is_expected:
        whole = ranking_work(data, settled, final, int(study.top), False)
        search = Cost(whole, ranking_work(data, settled, final, CONTENDERS, True), 0)
    else:
        regression = Regression.prepare(
            data, by_fit_alone(settled), final.candidates, scale, settled.max_terms
        )
        space = space_of(replace(final, exclusive=()), settled)
        search = cost_of(regression, space, int(study.top), study.seed)
    shared = _voting_work(sizes, len(data), settled)
    passes = 2 if study.scale_for(data.target) == "boxcox" else 1
    return Plan(
        study=settled,
        work=passes * (shared + search.brief),
        whole_work=passes * (shared + search.whole),
        shuffle_work=scoring_work(data, pool) if is_expected else None,
        is_frugal=is_expected and not study.exact,
        min_rows=min_rows,
        announcements=_announcements(data, study, settled, final, sizes),
    )


def _default_terms(data: Dataset, study: Study, pool: Pool) -> int:
    suited = (
        PAPER_TERMS
        if study.preset == "paper"
        else max(len(data) // _ROWS_PER_TERM, 2 * (len(data) >= 12))
    )
    return max(min(suited, PAPER_TERMS), study.min_terms, len(pool.forced) + 1)


def _voting_work(sizes: Sequence[int], rows: int, study: Study) -> float:
    assert study.subset_size is not None
    products = study.subsets * study.subset_size * (study.subset_size + 1) / 2
    work = _PER_CANDIDATE * sizes[0]
    for size in sizes[:-1]:
        work += _PER_SUBSET * study.subsets + _PER_LOOKUP * products
        if size > MOST_IN_GRAM:
            work += _PER_PRODUCT_TERM * products * rows
        else:
            work += _PER_GRAM_TERM * size**2 * rows
    return work


def _announcements(
    data: Dataset, asked: Study, study: Study, final: Pool, sizes: Sequence[int]
) -> tuple[str, ...]:
    assert study.max_terms is not None
    search = f"every model of up to {counted(study.max_terms, 'term')}"
    if len(sizes) > 1:
        said = [
            f"Voting on {counted(sizes[0], 'variable')} and {len(data):,} rows: "
            f"{counted(len(sizes) - 1, 'round')} of {study.subsets:,} subsets of "
            f"{study.subset_size}, then {search} from the {sizes[-1]} that remain."
        ]
    else:
        said = [f"No vote is needed among {counted(sizes[0], 'variable')}: trying {search}."]
    if asked.max_terms is None and study.preset != "paper":
        said.append(
            f"--max-terms is {study.max_terms} by default: about one term for every "
            f"{_ROWS_PER_TERM} rows, and at most {PAPER_TERMS}."
        )
    if groups := [c.name for c in final.candidates if len(c.terms) > 1 and not c.forced]:
        said.append(f"Groups of terms go to the final search without a vote: {listed(groups)}.")
    if data.signs:
        said.append("The expected signs are reported, not required.")
    return tuple(said)


def _check_settings(study: Study, final: Pool) -> None:
    if study.top == "all" or study.top > MOST_LISTED:
        raise InputError(
            f"A vote lists at most {MOST_LISTED:,} models. Give --top a number up to that.", "top"
        )
    if study.min_terms > len(final.candidates):
        raise InputError(
            f"A model needs at least {counted(study.min_terms, 'term')}, and only "
            f"{len(final.candidates)} can reach the final search. Check --min-terms, --finalists "
            "and --candidates. " + " ".join(final.notes),
            "min_terms",
        )
    if study.max_terms and len(final.forced) > study.max_terms:
        raise InputError(
            f"--max-terms {study.max_terms} has no room for the {len(final.forced)} forced terms. "
            "Raise it.",
            "max_terms",
        )


def _rows_needed(data: Dataset, study: Study, final: Pool, has_rounds: bool) -> int:
    assert study.max_terms is not None and study.subset_size is not None
    forced = sum(len(c.terms) for c in final.candidates if c.forced)
    widths = {"max_terms": forced + study.max_terms - len(final.forced)}
    if has_rounds:
        widths["subset_size"] = forced + study.subset_size
    setting = max(widths, key=widths.__getitem__)
    # With one row to spare, some subset among so many always fits perfectly.
    needed = rows_needed(study, 0, widths[setting])[0] + 2
    if needed > len(data):
        flag, size = flag_of(setting), getattr(study, setting)
        remedy = f"Lower {flag}" if size > needed - len(data) else "Add rows"
        raise InputError(
            f"Too few rows: {flag} {size} needs at least {needed}, and there are {len(data)}. "
            f"{remedy}.",
            setting,
        )
    return needed
