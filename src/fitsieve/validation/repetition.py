"""Running a whole method once for each fold or batch of shuffles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Generic

import numpy as np

from fitsieve.dataset import Dataset
from fitsieve.journal import resumable
from fitsieve.method import Method
from fitsieve.runtime import Answer, Context, Item
from fitsieve.study import Study

ROOM_BYTES = 250_000_000  # for the copies of the table in the repeats that run at once


@dataclass(frozen=True, eq=False)
class Repetition(Generic[Answer]):
    """One stage's repeats of a method: all that decides their answers, and how to store one."""

    stage: str
    method: Method
    data: Dataset
    study: Study
    layout: Sequence[Any]  # whatever else decides them, such as the folds' rows
    encode: Callable[[Answer], Any]
    decode: Callable[[Any], Answer]

    def run(
        self, function: Callable[[Item, Context], Answer], items: Sequence[Item], context: Context
    ) -> list[Answer]:
        """`Context.repeat`, less what an earlier run finished."""
        each = self.method.table_copies * self.data.values.nbytes
        if each * context.threads > ROOM_BYTES and not context.cluster:
            at_once = max(1, ROOM_BYTES // each)
            function = partial(_on_threads, function, context.threads // at_once)
            context = replace(context, threads=at_once)
        columns = (getattr(self.data, item.name) for item in fields(self.data))
        # NumPy does not promise a seed the same draws in another version.
        question = np.__version__, self.method.name, self.study.changed(), *columns, *self.layout
        return resumable(function, items, context, self.stage, question, self.encode, self.decode)


def _on_threads(
    function: Callable[[Item, Context], Answer], threads: int, item: Item, context: Context
) -> Answer:
    return function(item, replace(context, threads=threads))
