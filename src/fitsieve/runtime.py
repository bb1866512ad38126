"""How a run executes: workers, progress and cancelling. None of it changes the answer."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from fitsieve.cluster import Cluster
from fitsieve.errors import CancelledError

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def available_threads() -> int:
    """The cores that this process may use, which on a shared node is fewer than it has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Listener:
    """Hears how a run is going, possibly from worker threads. This one stays silent."""

    def announce(self, message: str) -> None:
        """A sentence that the user should see now."""

    def progress(self, stage: str, done: float, total: float) -> None:
        """How far the named stage has come."""


@dataclass(frozen=True)
class Context:
    """What a method needs to know about the run that it is part of.

    `brief` is set inside folds and shuffles, where only the chosen model and its score
    are used, so a method should skip whatever serves only the report. `is_repeat` says that
    the fit is one of many, so that a method may approximate what is dear.
    """

    threads: int = field(default_factory=available_threads)
    listener: Listener = field(default_factory=Listener)
    cancel: threading.Event = field(default_factory=threading.Event)
    brief: bool = False
    is_repeat: bool = False
    cluster: Cluster | None = None
    after_saving: ExitStack | None = None  # closed once the results are safe on disk

    def check_cancelled(self) -> None:
        if self.cancel.is_set():
            raise CancelledError

    def inner(self) -> Context:
        """The context for one of many repeats that run side by side."""
        return replace(
            self, threads=1, listener=Listener(), brief=True, is_repeat=True, cluster=None
        )

    def map(
        self,
        function: Callable[[Item], Answer],
        items: Sequence[Item],
        stage: str | None = None,
        keep: Callable[[Answer], None] | None = None,
    ) -> list[Answer]:
        """Apply `function` on this run's threads, keeping the order of `items`.

        `keep` hears of each answer as it arrives, in that order and on the caller's thread.
        """

        def guarded(item: Item) -> Answer:
            self.check_cancelled()
            return function(item)

        pool = ThreadPoolExecutor(self.threads)
        try:
            apply = pool.map if self.threads > 1 and len(items) > 1 else map
            return self._gather(apply(guarded, items), len(items), stage, keep)
        finally:
            pool.shutdown(cancel_futures=True)

    def repeat(
        self,
        function: Callable[[Item, Context], Answer],
        items: Sequence[Item],
        stage: str,
        keep: Callable[[Answer], None] | None = None,
    ) -> list[Answer]:
        """Run a whole method once per item, such as a fold or a batch of shuffles.

        `function` must pickle (a module-level function, or a partial of one that holds the
        data), so that a cluster can run it.
        """
        if self.cluster:
            arriving = self.cluster.map(partial(_run_alone, function), items, self.cancel)
            return self._gather(arriving, len(items), stage, keep)
        inner = self.inner()
        if len(items) == 1:
            inner = replace(inner, threads=self.threads)
        return self.map(lambda item: function(item, inner), items, stage, keep)

    def _gather(
        self,
        arriving: Iterable[Answer],
        total: int,
        stage: str | None,
        keep: Callable[[Answer], None] | None,
    ) -> list[Answer]:
        answers = []
        for answer in arriving:
            answers.append(answer)
            if keep:
                keep(answer)
            if stage:
                self.listener.progress(stage, len(answers), total)
        return answers


def _run_alone(function: Callable[[Item, Context], Answer], item: Item) -> Answer:
    return function(item, Context().inner())
