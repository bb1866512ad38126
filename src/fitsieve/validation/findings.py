"""What validation found, as plain data and as sentences."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fitsieve.dataset import Dataset
from fitsieve.models.base import Model
from fitsieve.models.scale import TargetScale
from fitsieve.validation.luck import SIGNIFICANCE, Luck
from fitsieve.validation.nested import BASELINE_MODEL, HeldOut
from fitsieve.validation.repeats import repeats_in, sites_of
from fitsieve.validation.scores import Scores
from fitsieve.validation.stability import Stability
from fitsieve.validation.structure import with_ids
from fitsieve.wording import counted, figure, listed

if TYPE_CHECKING:
    import pandas as pd

_RESULT_KEYS = (
    *Scores(rows=0).to_json(),
    "split", "folds", "folds_without_model", "folds_with_fallback", "rmse_of_mean", "mae_of_mean",
    "rmse_lower", "rmse_upper", "rival_rmse", "stability", "luck_p", "smallest_p", "shuffles",
    "scheme", "score", "shuffled_scores",
)  # fmt: skip
_INCOMPLETE = "Incomplete: validation was stopped. The same command finishes it."
_FEW_SITES = 8
_WORSE, _NO_BETTER = "worse than the mean", "no better than the mean"
_WORSE_WARNING = f"On held-out rows, the model predicts {_WORSE}"
_LEAST_LOSS = 0.005  # less would not show in three digits
_LEAST_GAIN = 0.05  # of the mean's RMSE, which is a tenth of the variance


@dataclass(frozen=True, kw_only=True, eq=False)
class Validation:
    """Held-out error, the luck test and stability, or why one of them is missing."""

    held_out: HeldOut | None = None
    luck: Luck | None = None
    stability: tuple[Stability, ...] = ()
    scale: TargetScale = field(default_factory=TargetScale)  # of the validated model
    why_no_folds: str = "validation was not run"
    why_no_luck: str = "it was not run"
    picked: int | None = None  # the rank of the reported model, if it is not the automatic one
    typed: tuple[str, ...] = ()  # terms that the user named, whose choice no fold could repeat
    after_choosing: float = 0.0  # the RMSE, allowing for the same rows having chosen the method
    follows_time: bool = False  # a variable of the model does, and the shuffles keep trends
    is_mean: bool = False  # the reported model has no variable
    complete: bool = True  # False after a cancel

    def for_model(self, model: Model) -> Validation:
        """The same findings, with this model's variables marked as the chosen ones."""
        rows = {row.variable: row for row in self.stability}
        for name in model.variables if rows else ():
            rows.setdefault(name, Stability(name, 0.0, 0.0, 0.0, True))
        marked = (replace(row, chosen=name in model.variables) for name, row in rows.items())
        return replace(self, stability=tuple(marked), is_mean=not model.variables)

    @property
    def rmse(self) -> float:
        """The figure to quote."""
        assert self.held_out is not None
        return max(self.held_out.scores.rmse, self.after_choosing)

    @property
    def rmse_range(self) -> tuple[float, float]:
        assert self.held_out is not None
        return self.rmse / self.held_out.rmse_doubt, self.rmse * self.held_out.rmse_doubt

    @property
    def shortfall(self) -> str:
        """Words for an error that is not clearly below the mean's, and none for one that is."""
        if self.held_out is None:
            return ""
        words = shortfall(self.rmse, self.held_out.baseline_scores.rmse)
        # Folds that chose terms may have done worse, but the mean cannot be worse than itself.
        return _NO_BETTER if self.is_mean and words == _WORSE else words

    @property
    def headline(self) -> tuple[str, ...]:
        return self.error_sentence, self.luck_sentence

    @property
    def error_sentence(self) -> str:
        if self.held_out is None:
            return f"The figures are in-sample and unvalidated: {self.why_no_folds}."
        held_out, data = self.held_out, self.held_out.data
        rmse, of_mean = self.rmse, held_out.baseline_scores.rmse
        amount = f"{figure(rmse)} {data.units.get(data.target, '')}".rstrip()
        text = (
            f"The validated RMSE is {amount}, against {figure(of_mean)} for predicting the mean "
            f"({held_out.folds.description}). Its likely range is "
            f"{' to '.join(map(figure, self.rmse_range))}."
        )
        if figure(rmse) != (own := figure(held_out.scores.rmse)):
            text += f" It allows for the choice among methods, without which it is {own}."
        verdict = self.shortfall
        if self.scale.kind:  # in the target's own units, a few large values may decide it
            label, scaled = self.scale.label(data.target), held_out.scaled_rmse(self.scale)
            text += f" For {label} it is {figure(scaled[0])}, against {figure(scaled[1])}."
            if verdict and not shortfall(*scaled):
                verdict += f" in the original units, though better for {label}"
        if verdict:
            text += f" So the model predicts {verdict}.{lone_error(held_out)}"
        if BASELINE_MODEL in held_out.rival_rmse:
            text += f" {_against_ordinary(held_out, self.scale)}"
        if self.typed:
            text += (
                f" Validation takes {listed(self.typed)} as given: if these same rows led you to "
                f"{'them' if len(self.typed) > 1 else 'it'}, the real error may be far larger, "
                "and any verdict or effect overstated."
            )
        if self.picked:
            text += (
                " This error and the luck test describe the automatic choice, not model "
                f"{self.picked}, which was picked."
            )
        return text

    @property
    def luck_sentence(self) -> str:
        if (luck := self.luck) is None:
            return f"There is no luck test: {self.why_no_luck}."
        is_least = luck.p <= luck.smallest_p
        p = f"p = {luck.p:.2g}" + (", the smallest attainable" if is_least else "")
        shuffles = counted(len(luck.shuffled), "shuffled response")
        tally = f"{luck.as_good or 'none'} of {shuffles} did as well"
        kept = [luck.cycle, luck.forced and f"that with {listed(luck.forced)}"]
        beyond = f" beyond {listed(filter(None, kept))}" if any(kept) else ""
        subject = "What the search added" if luck.forced else "The winner"
        if self.is_mean and luck.p <= SIGNIFICANCE:
            return (
                f"The evidence beats luck ({p}): {tally}. That shows some relation{beyond}, "
                "though no one equation captures it."
            )
        subject = "What the candidates seem to show" if self.is_mean else subject
        if luck.p <= SIGNIFICANCE:
            return (
                f"{subject} beats luck ({p}): {tally}. That shows some relation{beyond}, "
                "not that these terms are the true ones."
            )
        if luck.smallest_p > SIGNIFICANCE:
            return f"The luck test has too few shuffles to decide ({p}): {tally}. Use 19 or more."
        if self.follows_time:
            beyond = f" beyond {listed(filter(None, ['a trend', *kept]))}"
        return f"{subject} could be luck ({p}): {tally}, so no relation{beyond} is shown."

    @property
    def notes(self) -> tuple[str, ...]:
        notes = list(_fold_notes(self.held_out)) if self.held_out else []
        if luck := self.luck:
            parts = [luck.cycle, luck.forced and f"the fit of {listed(luck.forced)}"]
            kept = f", with {listed(filter(None, parts))} left in place" if any(parts) else ""
            notes.append(
                f"The luck test used {luck.scheme}{kept}. Its smallest attainable p is "
                f"{luck.smallest_p:.2g}."
            )
        return tuple(notes)

    def warnings(self, data: Dataset) -> list[str]:
        """A stop, and what was assumed about the fitted rows without being told."""
        found = [] if self.complete else [_INCOMPLETE]
        users = ["the folds"] * bool(self.held_out and self.held_out.folds.kind == "site")
        users += ["the luck test"] * bool(self.luck)
        if users and (repeats := repeats_in(data)):
            found.append(
                f"The {len(data):,} rows fall into {repeats.sets.max() + 1:,} sets with the same "
                f"{listed(repeats.columns, 4)}, as visits to a site do. They are not independent, "
                f"so {listed(users)} kept each set together. To name the groups, give --group."
            )
        return found

    @property
    def worse_than_the_mean(self) -> str | None:
        """A warning, with what to try."""
        if self.held_out is None or self.shortfall != _WORSE:
            return None
        if self.scale.kind and not shortfall(*self.held_out.scaled_rmse(self.scale)):
            label = self.scale.label(self.held_out.data.target)
            return (
                f"{_WORSE_WARNING} in the original units. Use it for {label} or for medians, or "
                "try --target-transform none."
            )
        return (
            f"{_WORSE_WARNING}, so do not use it to predict. Try 'fitsieve average', fewer "
            "candidates, expected signs (--signs) or more rows, and look for outliers."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        """Tables by file stem."""
        import pandas as pd

        tables = {}
        if held_out := self.held_out:
            columns = {"fold": held_out.fold + 1, "observed": held_out.observed}
            columns |= {"prediction": held_out.predicted, "training_mean": held_out.baseline}
            tables["held_out"] = with_ids(held_out.data.take(held_out.rows), columns)
        if any(row.share < 1 or row.positive or row.negative for row in self.stability):
            tables["stability"] = pd.DataFrame(self.stability)
        return tables

    def to_json(self) -> dict[str, Any]:
        """The `validation` key of result.json."""
        content: dict[str, Any] = dict.fromkeys(_RESULT_KEYS)  # the same keys in every file
        if held_out := self.held_out:
            content |= held_out.scores.to_json() | {
                "split": held_out.folds.kind,
                "folds": len(held_out.folds),
                "folds_without_model": sum(fit.model is None for fit in held_out.fits),
                "folds_with_fallback": sum(fit.failed_checks for fit in held_out.fits),
                "rmse_of_mean": held_out.baseline_scores.rmse,
                "mae_of_mean": held_out.baseline_scores.mae,
                "rmse": self.rmse,
                "rmse_lower": self.rmse_range[0],
                "rmse_upper": self.rmse_range[1],
                "rival_rmse": held_out.rival_rmse,
                "stability": [asdict(row) for row in self.stability],
            }
        if luck := self.luck:
            content |= {
                "luck_p": luck.p,
                "smallest_p": luck.smallest_p,
                "shuffles": len(luck.shuffled),
                "scheme": luck.scheme,
                "score": luck.score,
                "shuffled_scores": luck.shuffled,
            }
        return content | {"picked": self.picked, "sentences": self.headline}


def shortfall(rmse: float, of_mean: float) -> str:
    """Words for an error that is not clearly below the mean's, and none for one that is."""
    if rmse >= of_mean * (1 - 1e-9):  # the mean itself may differ from the baseline by rounding
        return _WORSE if rmse > of_mean * (1 + _LEAST_LOSS) else _NO_BETTER
    return "barely better than the mean" if rmse > (1 - _LEAST_GAIN) * of_mean else ""


def _against_ordinary(local: HeldOut, scale: TargetScale) -> str:
    """On both scales, since a few large values may decide the one and not the other."""
    ordinary = local.rival(BASELINE_MODEL)
    text = f"The RMSE of ordinary regression on the same terms is {figure(ordinary.scores.rmse)}"
    gains = [local.scores.rmse < (1 - _LEAST_LOSS) * ordinary.scores.rmse]
    if scale.kind:
        label, scaled = scale.label(local.data.target), ordinary.scaled_rmse(scale)[0]
        text += f", and {figure(scaled)} for {label}"
        gains.append(local.scaled_rmse(scale)[0] < (1 - _LEAST_LOSS) * scaled)
    if all(gains):
        return f"{text}."
    if any(gains):
        return f"{text}, so the local fit is better on one scale and worse on the other."
    return f"{text}, so the local fit adds nothing."


def lone_error(held_out: HeldOut) -> str:
    """A sentence on the row, if any, whose error outweighs all the others together."""
    squares = (held_out.observed - held_out.predicted) ** 2
    if len(squares) < 10 or not squares.max() > squares.sum() / 2:
        return ""
    data, share = held_out.data, squares.max() / squares.sum()
    row = f"{data.id_name} {data.ids[held_out.rows[squares.argmax()]]}"
    return f" One row ({row}) makes {share:.0%} of the squared error."


def _count_groups(data: Dataset) -> int:
    sites = sites_of(data)
    return len(data) if sites is None else int(sites.max()) + 1


def _fold_notes(held_out: HeldOut) -> Iterator[str]:
    fits, data = held_out.fits, held_out.data
    of_all = f"of {counted(len(fits), 'fold')}"
    if (fallbacks := sum(fit.failed_checks for fit in fits)) and len(fits) > 1:
        yield f"In {fallbacks:,} {of_all}, the model that was tested fails a check."
    if empty := [fit for fit in fits if fit.model is None]:
        reason = next((f" The first reason: {fit.refusal}" for fit in empty if fit.refusal), "")
        yield f"In {len(empty):,} {of_all} there was no model, so the mean stood in.{reason}"
    if undefined := sum(fit.unpredicted for fit in fits):
        yield (
            f"The mean stood in for {counted(undefined, 'held-out row')} that a fold's model "
            "cannot predict, as a term is undefined there."
        )
    if unseen := sum(fit.unseen for fit in fits):
        yield (
            f"For {counted(unseen, 'held-out row')}, no training row has the category, so the "
            "average effect of the other categories stood in."
        )
    if held_out.folds.kind == "site" and (groups := _count_groups(data)) < _FEW_SITES:
        yield (
            f"{groups} groups show little of how groups differ, so at a new one the error may "
            "be larger, and intervals may cover less than they state."
        )
    if len(held_out.rows) < len(data):
        yield f"The validated error covers the last {len(held_out.rows):,} of {len(data):,} rows."
    if data.non_detects[held_out.rows].any():
        yield "In the validated error, a non-detect counts as half its limit."
