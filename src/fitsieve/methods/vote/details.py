"""What a vote found, beyond its chosen model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fitsieve.dataset import Array
from fitsieve.methods.vote.rounds import Round
from fitsieve.study import Study
from fitsieve.terms import Candidate
from fitsieve.wording import counted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class VoteDetails:
    study: Study
    entrants: tuple[Candidate, ...]  # the first round's field
    own_r2: Array
    rounds: tuple[Round, ...]
    searched: int  # models in the final search

    @property
    def finalists(self) -> tuple[Candidate, ...]:
        if not self.rounds:
            return self.entrants
        return tuple(self.entrants[i] for i in self.rounds[-1].kept)

    @property
    def drawn(self) -> int:
        return self.study.subsets * len(self.rounds)

    @cached_property
    def standings(self) -> pd.DataFrame:
        """Every entrant, best first, indexed by its position. Scores compare within a round."""
        import pandas as pd

        survived, last = np.zeros(len(self.entrants), int), np.full(len(self.entrants), np.nan)
        for held in self.rounds:
            survived[held.kept] += 1
            last[held.entered] = held.scores
        frame = pd.DataFrame(
            {
                "variable": [candidate.name for candidate in self.entrants],
                "finalist": survived == len(self.rounds),
                "rounds_survived": survived,
                "first_score": self.rounds[0].scores if self.rounds else last,
                "last_score": last,
                "own_r2": self.own_r2,
            }
        )
        return frame.sort_values(["rounds_survived", "last_score", "own_r2"], ascending=False)

    def round_records(self) -> list[dict[str, Any]]:
        return [
            {
                "round": number,
                "variables": len(held.entered),
                "kept": len(held.kept),
                "median_r2": held.median_r2,
                "good_r2": held.good_r2,
                "best_r2": held.best_r2,
            }
            for number, held in enumerate(self.rounds, 1)
        ]

    def sentences(self) -> list[str]:
        variables = counted(len(self.entrants), "variable")
        searched = counted(self.searched, "model")
        if not self.rounds:
            return [
                f"With only {variables} no vote was needed: they make {searched} to choose from."
            ]
        return [
            f"Voting on {self.drawn:,} random subsets narrowed {variables} to "
            f"{len(self.finalists)}, which make {searched} to choose from.",
            "This is a heuristic: a better subset may exist, and after so much choosing the "
            "in-sample R² and p-values mean little.",
        ]

    def tables(self) -> Mapping[str, pd.DataFrame]:
        import pandas as pd

        if not self.rounds:
            return {}
        votes = self.standings.reset_index(drop=True)
        return {"votes": votes, "rounds": pd.DataFrame(self.round_records())}

    def to_json(self) -> dict[str, Any]:
        return {
            "counts": {"models": self.drawn + self.searched, "passed": None},
            "vote": {
                "score": self.study.vote_score,
                "subsets": self.drawn,
                "subset_size": self.study.subset_size,
                "searched": self.searched,
                "rounds": self.round_records(),
                "finalists": [candidate.name for candidate in self.finalists],
            },
        }
