"""What a method is: one function from training rows to a model, with all its choices inside.

Validation and comparison only call that function again, so nothing can leak into it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from fitsieve.dataset import Array, Dataset
from fitsieve.models.base import Model
from fitsieve.models.fit import LinearFit
from fitsieve.models.table import ModelTable
from fitsieve.runtime import Context
from fitsieve.study import Study

if TYPE_CHECKING:
    import pandas as pd


class Details(Protocol):
    """What only one method has to say. The report has a section for each kind."""

    def to_json(self) -> dict[str, Any]:
        """Top-level keys for result.json."""

    def sentences(self) -> Sequence[str]:
        """The method's own findings in plain words, for the terminal and the report."""

    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Tables by file stem. Each is saved as CSV; the terminal shows the top of the first."""


@runtime_checkable
class ListsModels(Protocol):
    """Details that list models which are not least squares on the table's own columns."""

    def records(self) -> list[dict[str, Any]]:
        """The `models` of result.json, which models.csv then shows too."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    """What a method found. Under `Context.brief`, only the models and `score` are read."""

    model: Model | None  # the automatic choice; None if nothing was acceptable
    # Its ranking key: lower is better, and free of the target's units. None leaves the luck test
    # to ask `Method.evidence_scores`.
    score: float | None = math.inf
    fit: LinearFit | None = None  # the same model's statistics, if it is linear
    models: ModelTable | None = None  # the linear models to list, best first
    fallbacks: ModelTable | None = None  # the best that fail, if a sieve left `models` empty
    rivals: Mapping[str, Model | None] = field(default_factory=dict)  # validated beside `model`
    details: Details | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # what belongs in the headline
    complete: bool = True  # False after a cancel
    exact: bool = True  # False for a heuristic

    @property
    def ranked_models(self) -> ModelTable | None:
        """The models that a user may pick from."""
        return self.models or self.fallbacks or self.models


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a method says before it starts."""

    study: Study  # with the defaults that depend on the data settled, so folds use the same
    work: float  # one brief fit, in nominal seconds of one core: counted, never timed
    min_rows: int  # the fewest rows on which that study can run
    announcements: tuple[str, ...] = ()  # shown first, and kept as notes
    variables: tuple[str, ...] | None = None  # those that a model may use, if not all candidates
    whole_work: float | None = None  # the main fit, if it costs more than a brief one
    shuffle_work: float | None = None  # one score from `shuffled_scores`, if cheaper than `work`
    is_frugal: bool = False  # it has cut its own work to suit, so neither test may be dropped


ShuffledScores = Callable[[Dataset, Study, Sequence[Array], Context], list[float]]


@dataclass(frozen=True, kw_only=True)
class Method:
    """A method's functions. They are module-level, so that they pickle.

    `plan` refuses bad input before any work. `fit` also runs on folds, where columns may be
    constant and levels absent. `shuffled_scores` gives what `fit` would score for each of many
    responses, for a method that can share work between them.
    """

    name: str
    plan: Callable[[Dataset, Study], Plan]
    fit: Callable[[Dataset, Study, Context], Outcome]
    shuffled_scores: ShuffledScores | None = None
    evidence_scores: ShuffledScores | None = None  # for a fit that gives no score of its own
    # Loads the kernels of a ranking, so that this is not timed as work.
    warm_up: Callable[[str], None] | None = None
    scored_on_held_out: bool = False  # its in-sample score means nothing, so luck is opt-in
    validates_itself: bool = False
    table_copies: int = 0  # that one fit holds, if they should limit how many fits run at once
