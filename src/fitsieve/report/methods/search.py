"""The search: its best models, and what the sieve did to all the others."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fitsieve.engine.census import Census
from fitsieve.engine.space import Space
from fitsieve.methods.search.details import SearchDetails
from fitsieve.methods.search.ranking import Ranking
from fitsieve.models.checks import title_of
from fitsieve.report.blocks import Block, Bullets, Folded, Heading, Paragraph, Section, Table
from fitsieve.report.listing import inclusion_chart, model_table
from fitsieve.report.numbers import fixed, number, percent
from fitsieve.report.paragraph import RANKINGS, averaging_sentences, check_rules
from fitsieve.result import Result
from fitsieve.wording import counted, listed


def sections(result: Result) -> list[Section]:
    details = result.outcome.details
    if not isinstance(details, SearchDetails):
        return []
    if details.ranking:
        ranked = Section("The best models", list(_ranked_models(result, details.ranking)))
        return [ranked, Section("The paper's sieve", list(_beside_ranking(result, details)))]
    sieve = Section("The sieve", list(_sieve(result, details)), leads=not details.passing)
    if not details.passing:
        return [sieve]
    return [Section("The best models", list(_best_models(result, details))), sieve]


def methods_sentences(result: Result) -> list[str]:
    details, study = result.outcome.details, result.study
    if not isinstance(details, SearchDetails):
        return []
    space, candidates = details.space, details.passing.regression.candidates
    extent = "all" if result.complete else f"{details.share_done:.0%} of the"
    sentences = [
        f"We searched {extent} {space.total:,} least-squares regressions with {_sizes(space)}"
        f"{'' if study.intercept else ' and no intercept'}, and ranked those that passed by "
        f"{RANKINGS[study.ranking]}."
    ]
    if details.ranking:
        sentences = _ranking_sentences(details.ranking, study.intercept)
    if study.named_forms:
        offered = "only its best-correlated form" if study.best_form else "one form at a time"
        sentences.append(
            f"Transformed forms gave {counted(len(candidates), 'candidate term')}, and a variable "
            f"could enter in {offered}."
        )
    if space.forced:
        sentences.append(f"Every model held {listed(candidates[i].name for i in space.forced)}.")
    sentences += [f"A model could hold only one of {listed(names)}." for names in study.exclusive]
    return sentences


def _sizes(space: Space) -> str:
    least, most = space.sizes[0], space.sizes[-1]
    return counted(most, "term") if least == most else f"{least} to {most} terms"


def _ranking_sentences(ranking: Ranking, intercept: bool) -> list[str]:
    among = "" if ranking.is_exhaustive else f" among the {ranking.searched} most probable terms"
    return [
        averaging_sentences(ranking.average, ranking.most_averaged),
        f"Of the least-squares regressions with {_sizes(ranking.space)}"
        f"{'' if intercept else ' and no intercept'}{among} that met the checks on their terms, we "
        "sought the one whose fit lay nearest that average, and so had the least expected error.",
        "None was expected to predict better than the mean, so we kept the mean."
        if ranking.chosen and not ranking.chosen.terms
        else "The residual tests decided only between models whose expected squared errors "
        "differed by less than one part in the number of rows.",
    ]


def _ranked_models(result: Result, ranking: Ranking) -> Iterator[Block]:
    if not ranking.models:
        yield Paragraph("No model meets the VIF, F, t and sign checks.")
        return
    yield _size_table(result, ranking)
    caption = (
        "The models that meet the checks on their terms. A chosen one is shaded. Expected "
        "error is the RMSE that the average expects on new rows, as a share of the mean's. It "
        "ranks the models, but is not validated. models.csv has the coefficients and checks."
    )
    yield model_table(ranking.models, caption, result.fit)
    if len(ranking.models) > 1:
        yield inclusion_chart(ranking.models, "models")


def _size_table(result: Result, ranking: Ranking) -> Table:
    rows, chosen = ranking.by_size(), len(result.fit.candidates) if result.fit else 0
    on_scale = f"For {ranking.models.regression.scale.label(result.data.target)}"
    headings = ["Size", "Terms", "Adj. R²", "Validated RMSE", on_scale]
    frame = pd.DataFrame(rows).set_axis(headings, axis=1)
    caption = "The best model of each size. In-sample fit rises with size"
    if held_out := result.validation.held_out:
        caption += (
            "; validated error need not. It is that of always taking this many terms, or as many "
            f"as pass. The mean's is {number(held_out.baseline_scores.rmse)}"
        )
    return Table(
        frame.dropna(axis="columns", how="all"),
        f"{caption}.",
        {"Adj. R²": fixed, "Validated RMSE": number, on_scale: number},
        marked=[place for place, row in enumerate(rows) if row["size"] == chosen],
    )


def _beside_ranking(result: Result, details: SearchDetails) -> Iterator[Block]:
    yield Paragraph(
        "The brute-force paper keeps only the models that pass every check, and ranks them by "
        "adjusted R². That list is here for comparison, and in passing.csv; it has no say in the "
        f"chosen model. {_counts(result, details)}"
    )
    folded = list(_what_checks_remove(result, details))
    if details.passing:
        caption = "The best passing models by adjusted R², which is in-sample."
        folded.insert(0, model_table(details.passing, caption, result.fit, most_rows=20))
    if details.advice:
        yield from (Heading("What to try next"), Bullets(details.advice))
    yield Folded("The passing models, and what each check removes", folded)


def _best_models(result: Result, details: SearchDetails) -> Iterator[Block]:
    passing, ranking = details.passing, RANKINGS[result.study.ranking]
    kind = "passing models" if passing.regression.sieve.required else "models"
    caption = (
        f"The best {kind} by {ranking}, with the chosen one shaded. Max p is that of the weakest "
        "term. All figures are in-sample; models.csv has the coefficients and every check."
    )
    yield model_table(passing, caption, result.fit)
    if len(passing) > 1:
        yield inclusion_chart(passing, kind)
    if len(details.best_of_size) > 1:
        caption = f"The best of the {kind} at each size."
        if empty := sorted(set(details.space.sizes) - set(details.best_of_size.sizes.tolist())):
            caption += f" There is none with {listed(empty).replace(' and ', ' or ')} terms."
        yield model_table(details.best_of_size, caption, result.fit, by_size=True)


def _sieve(result: Result, details: SearchDetails) -> Iterator[Block]:
    yield Paragraph(_counts(result, details))
    if details.advice:
        yield from (Heading("What to try next"), Bullets(details.advice))
    yield from _what_checks_remove(result, details)


def _what_checks_remove(result: Result, details: SearchDetails) -> Iterator[Block]:
    census = details.census
    if census.pass_rates:
        yield Heading("What each check removes")
        yield _check_table(census, details.space.total)
        if details.passing and not min(census.funnel.values()):
            yield Paragraph("Passing models are too rare for the sample to hold one.", "note")
    if details.nearest_misses:
        yield Heading("Nearest misses")
        caption = "Of the failing models that were examined, the best that fail the fewest checks."
        yield model_table(details.nearest_misses, caption, result.fit)
    if not (details.passing or details.ranking) and len(details.fallbacks) > 1:
        yield Heading("The best models whose terms pass")
        caption = "The best models that meet the checks on their terms, whatever their residuals."
        yield model_table(details.fallbacks, caption, result.fit)
        yield inclusion_chart(details.fallbacks, "such models")
    if len(details.fallback_of_size) > 1:
        caption = "The best such model of each size."
        yield model_table(details.fallback_of_size, caption, result.fit, by_size=True)
    yield Heading("How each variable fares")
    yield _variable_table(result, census)


def _counts(result: Result, details: SearchDetails) -> str:
    total, census = details.space.total, details.census
    text = f"There are {counted(total, 'model')} with {_sizes(details.space)}. "
    if not result.complete:
        text += f"The search was stopped after {details.share_done:.0%} of them."
    elif details.passed == 0:
        text += "None passes every required check."
    elif details.passed is not None:
        text += f"Of them, {details.passed:,} ({percent(details.passed / total)}) passed."
    else:
        text += (
            f"The search proved which {len(details.passing):,} are the best that pass, without "
            "counting the rest; --top all counts them."
        )
    if census.exact:
        return text + " All counts and shares here are exact."
    return (
        f"{text} Those figures are exact. The counts and shares below are sampled, from "
        f"{len(census):,} models drawn at random, so a pass rate is good to within "
        f"{percent(0.98 / math.sqrt(len(census)))} (95% confidence)."
    )


def _check_table(census: Census, total: int) -> Table:
    rates, left = census.pass_rates, np.array(list(census.funnel.values()))
    frame = pd.DataFrame(
        {
            "Check": map(title_of, rates),
            "To pass": [check.rule for check in check_rules(census.models.regression.sieve)],
            "Pass it, taken alone": rates.values(),
            "Removed in turn": -np.diff(left, prepend=len(census)),
            "Left": left,
            "Share left": left / len(census),
        }
    )
    lowest = min(rates.values())
    basis = (
        f"Exact counts of all {total:,}"
        if census.exact
        else f"Sampled: {len(census):,} of the {total:,}"
    )
    return Table(
        frame,
        f"{basis} models. Each check is shown alone, and then applied in turn from the top."
        + " The strictest are shaded." * (lowest < 1),
        dict.fromkeys(["Removed in turn", "Left"], "{:,}".format),
        bars=["Pass it, taken alone", "Share left"],
        marked=[place for place, rate in enumerate(rates.values()) if rate == lowest < 1],
    )


def _variable_table(result: Result, census: Census) -> Table:
    records, used = census.variables, result.model.variables if result.model else ()
    frame = pd.DataFrame(
        {
            "Variable": [record.name for record in records],
            "Sign": [{1: "+", -1: "−"}.get(record.expected_sign) for record in records],
            "Significant": [record.significant for record in records],
            "Positive": [record.positive for record in records],
            "Negative": [record.negative for record in records],
            "VIF too high": [record.above_vif_limit for record in records],
            "Collinear with (r)": [
                ", ".join(f"{name} ({fixed(r, 2)})" for name, r in record.partners) or None
                for record in records
            ],
        }
    ).dropna(axis="columns", how="all")
    basis = "Exact shares of the" if census.exact else "Sampled shares of the"
    caption = f"{basis} models that hold each variable, passing or not."
    caption += " Those in the chosen model are shaded." * bool(used)
    if not census.exact:
        held = np.median([record.models for record in records])
        caption += f" A typical share rests on {held:,.0f} models."
    if "Sign" in frame:
        caption += " The sign is the expected one."
    return Table(
        frame,
        caption,
        bars=["Significant", "Positive", "Negative", "VIF too high"],
        marked=[place for place, record in enumerate(records) if record.name in used],
        most_rows=500,
    )
