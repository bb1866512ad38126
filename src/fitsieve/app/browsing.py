"""The list of models: filtering, sorting, and a close look at one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from fitsieve.app.background import Answer, Latest
from fitsieve.report import maps, markup
from fitsieve.report.blocks import Block, Chart, Table
from fitsieve.report.calibration import Calibration
from fitsieve.report.cells import Column, columns_of
from fitsieve.report.chosen import chosen_section
from fitsieve.report.diagnostics import diagnostics_section
from fitsieve.report.listing import model_table
from fitsieve.report.model_tables import search_details
from fitsieve.report.opening import equation_of
from fitsieve.result import Result
from fitsieve.workflow.picking import with_pick

_PAGE = 100


@dataclass(frozen=True)
class Query:
    holding: str = ""  # a term that a model must have
    lacking: str = ""
    most_terms: str = ""
    sort: str = "Rank"
    is_descending: bool = False
    pages: int = 1


@dataclass(frozen=True)
class Listing:
    columns: list[Column]
    ranks: list[int]  # of the rows shown
    matches: int
    total: int
    chosen: int | None  # its rank
    terms: list[str]
    sizes: list[str]


class Browser:
    """Looks through the models of one result."""

    def __init__(self, result: Result, changed: Callable[[], None]) -> None:
        self.result, self.query = result, Query()
        search = search_details(result)
        self.advice = search.advice if search else ()
        self.models = result.outcome.ranked_models
        if result.fit is None and result.model:  # what a local regression lists is only its start
            self.models = None
        self.rank, self.view = result.study.pick or 1, "Statistics"
        self._table: Table | None = None
        self._listing: Latest[Listing] = Latest(changed)
        self._close_up: Latest[str] = Latest(changed)

    @property
    def obstacle(self) -> str:
        """Why no model can be chosen, if its study file would not give that model again."""
        if self.result.part is not None:
            return "To choose a model for one part, run that part's rows alone."
        if not self.result.outcome.complete:
            return "The run was stopped before this list was final. To choose, run it to the end."
        return ""

    def sort_by(self, heading: str) -> None:
        """The first click puts the best first, and the next the worst."""
        query = self.query
        is_descending = not query.is_descending if query.sort == heading else "R²" in heading
        self.query = replace(query, sort=heading, is_descending=is_descending)

    def listing(self) -> Answer[Listing]:
        return self._listing.ask(self.query, partial(self._list, self.query))

    def close_up(self) -> Answer[str]:
        question = self.rank, self.view
        return self._close_up.ask(question, partial(self._describe, *question))

    @cached_property
    def views(self) -> list[str]:
        return ["Statistics", "Diagnostics", *["Maps"] * bool(maps.sections(self.result))]

    def _describe(self, rank: int, view: str) -> str:
        result = with_pick(self.result, rank)
        calibration = Calibration.of(result)
        assert calibration is not None
        own = chosen_section(calibration).blocks
        blocks: Sequence[Block] = [block for block in own if not isinstance(block, Chart)]
        if view == "Diagnostics":
            blocks = [*charts(own), *diagnostics_section(calibration, result.study.time).blocks]
        elif view == "Maps":
            blocks = charts(block for section in maps.sections(result) for block in section.blocks)
        return markup.fragment("", [equation_of(calibration.model), *blocks])

    def _list(self, query: Query) -> Listing:
        models = self.models
        assert models is not None
        table = self._table = self._table or model_table(
            models, "", self.result.fit, most_rows=len(models)
        )
        frame = table.frame[[_matches(terms, query) for terms in table.frame["Terms"]]]
        frame = frame.sort_values(
            query.sort,
            ascending=not query.is_descending,
            kind="stable",
            key=lambda column: column.map(len) if column.name == "Terms" else column,
        )
        shown = replace(table, frame=frame, most_rows=_PAGE * query.pages)
        return Listing(
            columns_of(shown),
            frame["Rank"][: shown.most_rows].tolist(),
            len(frame),
            len(models),
            next((place + 1 for place in table.marked), None),
            sorted({term for terms in table.frame["Terms"] for term in terms}, key=str.casefold),
            [str(size) for size in sorted(set(models.sizes.tolist()))],
        )


def _matches(terms: list[str], query: Query) -> bool:
    return (
        (not query.holding or query.holding in terms)
        and query.lacking not in terms
        and (not query.most_terms or len(terms) <= int(query.most_terms))
    )


def charts(blocks: Iterable[Block]) -> list[Chart]:
    return [block for block in blocks if isinstance(block, Chart)]
