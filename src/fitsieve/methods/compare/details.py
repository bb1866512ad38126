"""The comparison as numbers, sentences and tables."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import fdtrc

from fitsieve.dataset import Dataset
from fitsieve.methods.compare.paired import Blocking, telling
from fitsieve.methods.compare.trial import ASSUMPTIONS, Trial
from fitsieve.methods.compare.verdict import WIDEST_TIE, Standing, error_after_choosing, recommended
from fitsieve.methods.stepwise.details import not_run
from fitsieve.study import Study
from fitsieve.validation.findings import lone_error
from fitsieve.validation.luck import Luck
from fitsieve.validation.nested import HeldOut
from fitsieve.validation.saved import SavedModel, package
from fitsieve.validation.structure import with_ids
from fitsieve.wording import counted, figure, listed

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = ("rmse", "mae", "mape", "r2")


@dataclass(frozen=True, eq=False)
class CompareDetails:
    study: Study
    training: Dataset
    standings: tuple[Standing, ...]  # best first
    blockings: tuple[Blocking, ...]
    refusals: Mapping[str, str]  # the entrants that could not run, with the reason

    @property
    def trials(self) -> list[Trial]:
        return [standing.trial for standing in self.standings]

    @cached_property
    def choice(self) -> Standing | None:
        return recommended(self.standings)

    @property
    def held_out(self) -> HeldOut:
        """Of the recommended model."""
        return (self.choice or self.standings[0]).trial.held_out

    @cached_property
    def rmse_after_choosing(self) -> float:
        """Never below the recommended model's own.

        A more intricate model wins only by being shown better, so it was no rival by luck.
        """
        chosen = (self.choice or self.standings[0]).trial
        rivals = [trial for trial in self.trials if trial.complexity <= chosen.complexity]
        blocks = telling(self.blockings)[0].labels
        corrected = error_after_choosing(rivals, blocks, self.study.seed)
        return float(np.fmax(corrected, self.held_out.scores.rmse))

    @property
    def luck(self) -> Luck | None:
        return self.choice.trial.luck if self.choice else None

    @cached_property
    def saved(self) -> dict[str, SavedModel]:
        """Each entrant's model, ready to write or to predict with."""
        return {
            trial.name: package(model, self.training, self.study, trial.held_out)
            for trial in self.trials
            if (model := trial.outcome.model)
        }

    @property
    def pairing(self) -> str:
        return " and ".join(way.description for way in telling(self.blockings))

    def test_of(self, standing: Standing) -> dict[str, Any]:
        difference = standing.difference
        found = {
            "verdict": standing.verdict,
            "rmse_gap": difference.estimate,
            "gap_lower": difference.lower,
            "gap_upper": difference.upper,
            "p_value": difference.p_value,
            "adjusted_p": standing.adjusted_p,
        }
        return found | (self._f_ratio(standing) if self.study.preset == "paper" else {})

    def _f_ratio(self, standing: Standing) -> dict[str, float]:
        """Held-out errors cost no degrees of freedom, so both are the number of test rows."""
        own, best = standing.trial.held_out.scores, self.trials[0].held_out.scores
        ratio = (own.rmse / best.rmse) ** 2 if best.rmse and own is not best else math.nan
        return {"f_ratio": ratio, "f_ratio_p": float(fdtrc(own.rows, own.rows, ratio))}

    def to_json(self) -> dict[str, Any]:
        scores = {
            trial.name: {
                "train": trial.training_scores.to_json(),
                "test": trial.test_scores.to_json(),
                "luck_p": trial.luck and trial.luck.p,
                "variables": trial.variables,
                "model": trial.outcome.model and trial.outcome.model.describe(),
                "checks": [asdict(check) for check in trial.checks],
            }
            for trial in self.trials
        }
        comparison = {
            "split": self.held_out.folds.description,
            "best": self.trials[0].name,
            "recommended": self.choice and self.choice.trial.name,
            "rmse_after_choosing": self.rmse_after_choosing,
            "paired_over": self.pairing,
            "tests": {s.trial.name: self.test_of(s) for s in self.standings},
        }
        models = self.records()
        return {
            "models": models,
            "counts": {"models": len(models), "passed": None},
            "scores": scores,
            "comparison": comparison,
            "not_run": self.refusals,
        }

    def records(self) -> list[dict[str, Any]]:
        """The recommended model, and then the others by test error."""
        ranked = sorted(self.standings, key=lambda standing: standing is not self.choice)
        return [standing.trial.record() for standing in ranked if standing.trial.outcome.model]

    def sentences(self) -> list[str]:
        best, held_out = self.trials[0], self.held_out
        tested = f"{held_out.folds.description} ({counted(len(held_out.rows), 'row')})"
        if len(self.trials) == 1:
            found = [f"Only {best.name} was scored, by {tested}."]
        else:
            found = [
                *self._recommendation(),
                f"Of {len(self.trials)} models scored by {tested}, {best.name} has the lowest "
                f"RMSE, {figure(best.held_out.scores.rmse)}.{lone_error(best.held_out)}",
                *self._on_the_modelled_scale(),
                *self._verdict_sentences(),
            ]
        return found + not_run(self.refusals)

    def _on_the_modelled_scale(self) -> list[str]:
        """In the target's own units, a few large values may decide the whole comparison."""
        models = (trial.outcome.model for trial in self.trials)
        scale = next((model.scale for model in models if model and model.scale.kind), None)
        if not (scale and self.study.named_scales() and scale.kind):
            return []
        errors = {trial.name: trial.held_out.scaled_rmse(scale) for trial in self.trials}
        best = min(errors, key=lambda name: np.nan_to_num(errors[name][0], nan=np.inf))
        rmse, of_mean = map(figure, errors[best])
        return [
            f"For {scale.label(self.training.target)}, {best} has the lowest: {rmse}, against "
            f"{of_mean} for predicting the mean."
        ]

    def _verdict_sentences(self) -> list[str]:
        def named(verdict: str) -> str:
            return listed((s.trial.name for s in self.standings if s.verdict == verdict), 20)

        found = [
            f"A paired test over {self.pairing} finds {named('worse') or 'none of the others'} "
            "really worse."
        ]
        if named("undecided"):
            found.append(
                f"It is too weak to judge {named('undecided')}, with an RMSE over "
                f"{WIDEST_TIE:.0%} higher."
            )
        return found

    def _recommendation(self) -> list[str]:
        if self.choice is None:
            return []
        trial, best = self.choice.trial, self.trials[0]
        if self.choice.verdict == "best":
            reason = "no simpler model does as well"
        elif self.choice.verdict == "tied":
            reason = f"it is the simplest model that cannot be told from the best, {best.name}"
        else:
            reason = "it is the best of the methods that gave a model"
        return [
            f"We recommend {trial.name}: {reason}.",
            f"On new rows, expect an RMSE of {figure(self.rmse_after_choosing)}.",
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        import pandas as pd

        scores = [
            {"method": s.trial.name, "verdict": s.verdict}
            | {f"test_{name}": getattr(s.trial.test_scores, name) for name in _SHOWN}
            | {f"train_{name}": getattr(s.trial.training_scores, name) for name in _SHOWN}
            | {"variables": len(s.trial.variables)}
            | ({"luck_p": s.trial.luck.p} if s.trial.luck else {})
            for s in self.standings
        ]
        tests = [{"method": s.trial.name} | self.test_of(s) for s in self.standings]
        checks = [
            {"method": trial.name}
            | dict.fromkeys((f"{name}_p" for name in ASSUMPTIONS), math.nan)
            | {f"{check.name}_p": check.p_value for check in trial.checks}
            for trial in self.trials
            if trial.checks
        ]
        tables = {"scores": scores, "paired_tests": tests, "residual_tests": checks}
        frames = {stem: pd.DataFrame(rows) for stem, rows in tables.items() if rows}
        return frames | {"test_predictions": self._test_predictions()}

    def _test_predictions(self) -> pd.DataFrame:
        held_out = self.held_out
        own = {"observed": held_out.observed, "fold": held_out.fold + 1}
        own |= {trial.name: trial.held_out.predicted for trial in self.trials}
        return with_ids(held_out.data.take(held_out.rows), own)
