"""A vote's own sections: where the chosen variables lie, and how the field narrowed to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fitsieve.dataset import Array
from fitsieve.methods.vote.details import VoteDetails
from fitsieve.report import plotting
from fitsieve.report.blocks import Block, Chart, Folded, Paragraph, Section, Table
from fitsieve.report.listing import model_table
from fitsieve.report.numbers import fixed, number
from fitsieve.report.paragraph import RANKINGS
from fitsieve.report.spectra import Spectrum
from fitsieve.result import Result
from fitsieve.wording import counted

_MOST_MODELS = 20
_SCORES = {
    "share": ("Share of good models", "the share of its models that were good"),
    "votes": ("Votes", "the number of good models that held it"),
    "weighted": ("Weighted R²", "its own R² times the mean R² of its models"),
}


def sections(result: Result) -> list[Section]:
    details = result.outcome.details
    if not isinstance(details, VoteDetails):
        return []
    spectrum = Spectrum.of(list(dict.fromkeys(c.variables[0] for c in details.entrants)))
    chosen = result.model.variables if result.model else ()
    where = [*_where_blocks(result, spectrum, chosen)] if spectrum.has_neighbours else []
    how = [*_vote_blocks(details, spectrum, chosen), *_final_blocks(result, details)]
    found = [Section("Where the chosen variables lie", where)] if where else []
    return [*found, Section("The vote", how)]


def methods_sentences(result: Result) -> list[str]:
    details, study = result.outcome.details, result.study
    if not isinstance(details, VoteDetails):
        return []
    sentences = []
    if study.blank:
        sentences.append("A blank was subtracted from each excitation-emission matrix.")
    if study.mask_scatter and not study.candidates and Spectrum.of(result.data.candidates).is_eem:
        sentences.append(
            f"Cells within {study.rayleigh_width:g} nm of first- or second-order Rayleigh scatter "
            f"or {study.raman_width:g} nm of water's Raman scatter, and those with emission below "
            "excitation, were masked."
        )
    if details.rounds:
        sentences.append(
            "Variables were screened by random-subset voting (after White and Christensen), a "
            f"heuristic. {_rule(details)}"
        )
    return [*sentences, _final_rule(details)]


def _rule(details: VoteDetails) -> str:
    study = details.study
    good = f", where a good model had an R² above the round's {study.quantile:g} quantile"
    safe = ", always including the variables of the best subset" * (study.preset != "paper")
    return (
        f"Each of {counted(len(details.rounds), 'round')} fitted {study.subsets:,} random subsets "
        f"of {study.subset_size} and scored each variable by {_SCORES[study.vote_score][1]}"
        f"{good * (study.vote_score != 'weighted')}. The best {study.keep:.0%} went on{safe}, "
        f"until {len(details.finalists)} remained."
    )


def _final_rule(details: VoteDetails) -> str:
    study = details.study
    return (
        f"Every subset of up to {study.max_terms} of the {len(details.finalists)} finalists was "
        f"ranked by {RANKINGS[study.ranking]}; the regression checks were reported, not required."
    )


def _where_blocks(result: Result, spectrum: Spectrum, chosen: Sequence[str]) -> Iterator[Block]:
    what, grey = "spectrum", ""
    if spectrum.is_eem:
        what, grey = "EEM", " Grey cells were masked or have no usable values."
    means = result.data.matrix(spectrum.names).mean(axis=0)
    yield Chart(
        f"mean_{what.lower()}",
        f"The mean {what} of {counted(len(result.data), 'sample')}, with dots on the chosen "
        f"variables.{grey}",
        partial(spectrum.draw, means, "Mean intensity" if spectrum.is_eem else "Mean", chosen),
    )
    held_out = result.validation.held_out
    if not held_out or len(held_out.fits) < 2:
        return
    choices = [fit.model.variables if fit.model else () for fit in held_out.fits]
    nearby = np.mean([spectrum.near(variables) for variables in choices], axis=0)
    yield Chart(
        "stable_regions",
        f"The share of the {len(choices)} validation folds that chose a variable "
        f"{spectrum.nearness}. Each fold held its own vote, but folds share training rows, so "
        "they can all agree on a variable that fits only noise.",
        partial(_draw_shares, spectrum, nearby, chosen),
    )
    names = [spectrum.names[at] for at in spectrum.positions_of(chosen)]
    shares = {
        "Folds that chose it": [np.mean([name in own for own in choices]) for name in names],
        "Folds that chose its region": nearby[spectrum.positions_of(names)],
    }
    yield Table(
        pd.DataFrame({"Variable": names} | shares),
        "Neighbours stand in for each other, so read the regions, not the single variables. One "
        "that few folds return to is likely to be noise.",
        dict.fromkeys(shares, "{:.0%}".format),
        bars=list(shares),
    )


def _draw_shares(spectrum: Spectrum, shares: Array, chosen: Sequence[str]) -> Figure:
    return spectrum.draw(100 * shares, "Folds (%)", chosen, limits=(0, 100))


def _vote_blocks(
    details: VoteDetails, spectrum: Spectrum, chosen: Sequence[str]
) -> Iterator[Block]:
    if not details.rounds:
        return
    yield Paragraph(_rule(details))
    standings, score = details.standings, _SCORES[details.study.vote_score][0]
    variables = [details.entrants[at].variables[0] for at in standings.index]
    # A variable with several forms is shown by its best.
    best = standings[["first_score", "rounds_survived"]].groupby(np.array(variables)).max()
    first, survived = (best[name][list(spectrum.names)].to_numpy() for name in best)
    yield Chart(
        "vote_scores",
        "Each variable's score in the first round, with dots on the chosen ones.",
        partial(spectrum.draw, first, score, chosen),
    )
    yield Chart(
        "vote_survival",
        f"How the field narrowed. The finalists survived all {len(details.rounds)} rounds.",
        partial(spectrum.draw, survived, "Rounds survived", chosen),
    )
    rounds = pd.DataFrame(details.round_records())
    yield Chart(
        "vote_rounds",
        "The in-sample R² of each round's random subsets. It rises as the field narrows, even "
        "where there is nothing to find.",
        partial(_draw_rounds, rounds, details.study.quantile),
    )
    finalists = standings[standings["finalist"]]
    frame = finalists[["variable", "first_score", "last_score", "own_r2"]]
    headings = ["Variable", "First score", "Last score", "R² alone"]
    names = np.array(variables)[: len(finalists)]
    table = Table(
        frame.set_axis(headings, axis=1),
        "Those in the chosen model are shaded. votes.csv lists every variable.",
        {"First score": number, "Last score": number, "R² alone": fixed},
        marked=np.flatnonzero(np.isin(names, chosen)).tolist(),
    )
    yield Folded(f"The {counted(len(finalists), 'finalist')}", [table])


def _draw_rounds(rounds: pd.DataFrame, quantile: float) -> Figure:
    figure, axes = plotting.single()
    names = {"best_r2": "Best", "good_r2": f"{quantile:g} quantile", "median_r2": "Median"}
    for marker, (column, name) in zip(plotting.MARKERS, names.items(), strict=False):
        axes.plot(rounds["round"], rounds[column], marker=marker, markersize=3.5, label=name)
    ticks = rounds.iloc[:: -(-len(rounds) // 7)]
    axes.set_xticks(ticks["round"], [f"{count:,}" for count in ticks["variables"]])
    axes.legend(loc="lower right")
    plotting.label(axes, "Variables in the round", "R² of random subsets")
    return figure


def _final_blocks(result: Result, details: VoteDetails) -> Iterator[Block]:
    yield Paragraph(_final_rule(details))
    if models := result.outcome.models:
        caption = (
            f"The best {min(len(models), _MOST_MODELS):,} of {counted(details.searched, 'model')}. "
            "Where they fit alike, the data cannot tell them apart."
        )
        yield model_table(models, caption, result.fit, most_rows=_MOST_MODELS)
