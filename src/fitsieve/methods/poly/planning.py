"""Settles the defaults, counts the candidates and refuses what cannot run, before any work."""

from __future__ import annotations

import math
from dataclasses import replace

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError, suggestion
from fitsieve.method import Plan
from fitsieve.methods.poly.grammar import Grammar
from fitsieve.methods.poly.groups import whole
from fitsieve.methods.poly.notation import parse_term
from fitsieve.methods.poly.screen import KEPT_TERMS
from fitsieve.methods.poly.split import Split
from fitsieve.methods.response import first_scale
from fitsieve.models.sieve import required_checks, smallest_gq_group
from fitsieve.study import Study
from fitsieve.wording import counted, duration, flag_of, listed

MOST_CANDIDATES = 2_000_000_000
FEWEST_FIT_ROWS = 6
FEWEST_CROSS_ROWS = 3

_EXPONENTS = (-1.0, -0.25, 0.25, 0.5, 1.0, 2.0)
_PAPER_EXPONENTS = (-3.0, -2.0, -1.0, 1.0, 2.0, 3.0)
_PAPER_SPLIT = (0.7, 0.15, 0.15)
_QUICK_SWEEP = 0.03  # nominal seconds; the default number of factors keeps a sweep under it


def plan(data: Dataset, study: Study) -> Plan:
    given = study
    _check_names(data, study)
    first_scale(data, study)
    required_checks(data, study)
    study = _with_ranges(data, _with_rule(study))
    split = Split.of(data, study)
    _check_split(split, study)
    fit_data = data.take(split.fit)
    smallest_gq_group(study, len(fit_data))
    study, grammar = _with_size(fit_data, study)
    forced = {parse_term(text, data, study) for text in study.force}
    study = replace(study, max_terms=_most_terms(study, len(fit_data), len(forced)))
    if len(forced) == study.max_terms:  # there is nothing to search for
        grammar = replace(grammar, max_factors=0)
    work, work_on_noise = _work(grammar, study, len(fit_data))
    _check_count(grammar, work)
    share = len(fit_data) / len(data)
    is_quick = grammar.max_factors <= 1 or _sweep(grammar.count, len(fit_data)) <= _QUICK_SWEEP
    return Plan(
        study=study,
        work=work,
        shuffle_work=work_on_noise,
        is_frugal=is_quick and study.preset != "paper",
        min_rows=max(
            math.ceil(max(FEWEST_FIT_ROWS, len(forced) + 3) / share),
            math.ceil(FEWEST_CROSS_ROWS * len(data) / len(split.cross)) if len(split.cross) else 0,
        ),
        announcements=_announcements(given, study, grammar, work) if grammar.count else (),
    )


def _check_names(data: Dataset, study: Study) -> None:
    named = {
        "reaches_zero": study.reaches_zero,
        "crosses_zero": study.crosses_zero,
        "exclusive": [name for names in study.exclusive for name in names],
    }
    for setting, names in named.items():
        if unknown := [name for name in names if name not in data.candidates]:
            raise InputError(
                f"{flag_of(setting)} names {unknown[0]!r}, which is not a candidate. "
                + suggestion(unknown[0], data.candidates),
                setting,
            )


def _with_rule(study: Study) -> Study:
    is_paper = study.preset == "paper"
    entry = study.entry or ("paper" if is_paper else "penalised")
    needs_split = entry == "paper" and not study.split_column
    return replace(
        study,
        entry=entry,
        exponents=study.exponents or (_PAPER_EXPONENTS if is_paper else _EXPONENTS),
        max_factors=study.max_factors or (4 if is_paper else None),
        row_shares=study.row_shares or (_PAPER_SPLIT if needs_split else ()),
        # The preset must not bring in the checks of another method's paper.
        test_intercept=bool(study.test_intercept) if is_paper else study.test_intercept,
        order_by=study.order_by or ("fitted" if is_paper else None),
    )


def _with_ranges(data: Dataset, study: Study) -> Study:
    """Note where each variable meets zero in the whole table. A fold or a split that lacks such
    a row would otherwise be offered a term that has no value on it."""
    numeric = [n for n in data.candidates if n not in data.levels and n not in data.periods]
    values = data.matrix(numeric)
    ranges = list(zip(numeric, values.min(axis=0), values.max(axis=0), strict=True))
    reaching = [name for name, low, high in ranges if low == 0 or high == 0]
    crossing = [name for name, low, high in ranges if low < 0 < high]
    return replace(
        study,
        reaches_zero=tuple(dict.fromkeys([*study.reaches_zero, *reaching])),
        crosses_zero=tuple(dict.fromkeys([*study.crosses_zero, *crossing])),
    )


def _check_split(split: Split, study: Study) -> None:
    setting = "split_column" if study.split_column else "row_shares"
    if len(split.fit) < FEWEST_FIT_ROWS:
        raise InputError(
            f"A polynomial needs at least {FEWEST_FIT_ROWS} fit rows, and there "
            f"{'is' if len(split.fit) == 1 else 'are'} {len(split.fit)}. Give it more rows.",
            setting,
        )
    if study.entry == "paper" and len(split.cross) < FEWEST_CROSS_ROWS:
        raise InputError(
            f"The paper's entry rule needs at least {FEWEST_CROSS_ROWS} cross rows, and this "
            f"split has {len(split.cross)}. Give it more, or use --entry penalised.",
            setting,
        )


def _with_size(fit_data: Dataset, study: Study) -> tuple[Study, Grammar]:
    grammar = Grammar.of(fit_data, replace(study, max_factors=study.max_factors or 3))
    if not grammar.count:
        raise InputError(
            "No term can be offered: every candidate is constant, or has no value for these "
            "exponents somewhere in its range. Add 1 to --exponents, or give other candidates.",
            "exponents",
        )
    if study.max_factors is None:
        while grammar.max_factors > 1 and _sweep(grammar.count, len(fit_data)) > _QUICK_SWEEP:
            grammar = replace(grammar, max_factors=grammar.max_factors - 1)
    return replace(study, max_factors=study.max_factors or grammar.max_factors), grammar


def _most_terms(study: Study, fit_rows: int, forced: int) -> int:
    if study.max_terms is None:
        return max(min(30, max(fit_rows // 5, 2)), forced + 1)
    if study.max_terms < forced:
        raise InputError(
            f"--max-terms {study.max_terms} leaves no room for the {forced} forced terms.",
            "max_terms",
        )
    return study.max_terms


def _sweep(candidates: int, rows: int) -> float:
    """Nominal seconds to score every candidate once."""
    return candidates * (4e-9 + 6e-11 * rows)


def _work(grammar: Grammar, study: Study, rows: int) -> tuple[float, float]:
    """Nominal seconds for a whole fit, and for one whose target is noise."""
    assert study.max_terms is not None
    most = min(study.max_terms, rows)
    terms = most if study.entry == "paper" else min(most, max(3, math.isqrt(rows) // 2))
    # Past the kept sums, each step starts again from the model's first term.
    redone = max(0, grammar.count - KEPT_TERMS) * terms // 2
    step = _sweep(grammar.count + redone, rows) + 1e-3 + 1e-6 * rows
    levels = [len(forms) for forms in grammar.forms if whole(forms[0]) != forms[0]]
    step += max(levels, default=0) * (3e-3 + 1e-6 * rows)  # groups are fitted a column at a time
    if study.entry == "paper":
        return 3 * terms * step, 3 * terms * step
    return (terms**2 + 4 * terms) * step, 4 * step


def _check_count(grammar: Grammar, work: float) -> None:
    if grammar.count > MOST_CANDIDATES:
        raise InputError(
            f"These settings give {grammar.count:,} candidate terms, which would take "
            f"{duration(work)} on one core; the limit is {MOST_CANDIDATES:,}. Lower "
            "--max-factors, or give fewer --exponents or --candidates.",
            "max_factors",
        )


def _announcements(given: Study, study: Study, grammar: Grammar, work: float) -> tuple[str, ...]:
    powers = listed((f"{power:g}" for power in sorted(set(study.exponents) - {0})), 20)
    sentences = [
        f"{counted(grammar.count, 'candidate term')} at each step: products of up to "
        f"{grammar.max_factors} of {counted(len(grammar.forms), 'variable')}, with exponents "
        f"{powers}{', and logs' * study.logs}. The search takes {duration(work)} on one core."
    ]
    if given.max_terms is None:
        sentences.append(f"The model may have up to {study.max_terms} terms (--max-terms).")
    if study.reaches_zero and (study.logs or min(study.exponents) < 0):
        sentences.append(
            f"No negative power or log is offered where 0 can occur: {listed(study.reaches_zero)}."
        )
    if study.crosses_zero and (study.logs or any(p < 0 or p % 1 for p in study.exponents)):
        sentences.append(
            "Only positive whole powers are offered where both signs occur: "
            f"{listed(study.crosses_zero)}."
        )
    return tuple(sentences)
