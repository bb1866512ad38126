"""Finished pieces of a stage on disk, so that the same command carries on after any stop.

Answers come in order, and each save adds a file named by the place of its first one. Two runs of
one command write the same answers, so they need no lock.
"""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic

from fitsieve.cache import checkpoint_folder
from fitsieve.files import write_text
from fitsieve.runtime import Answer, Context, Item
from fitsieve.wording import share

SAVE_SECONDS = 3.0


def resumable(
    function: Callable[[Item, Context], Answer],
    items: Sequence[Item],
    context: Context,
    stage: str,
    question: tuple[Any, ...],
    encode: Callable[[Answer], Any],
    decode: Callable[[Any], Answer],
) -> list[Answer]:
    """`Context.repeat`, less what an earlier run finished.

    `question` holds all that decides the answers. `encode` makes JSON data of one.
    """
    if context.brief or context.after_saving is None:  # not a stage of a whole run
        return context.repeat(function, items, stage)
    journal = _Journal(checkpoint_folder(stage, *question), encode, decode)
    context.after_saving.push(journal.close)
    if done := len(journal.answers):
        context.listener.announce(
            f"{stage}: resuming from a checkpoint, {share(done / len(items))} done."
        )
    if done < len(items):
        context.repeat(function, items[done:], stage, journal.add)
    return journal.answers


class _Journal(Generic[Answer]):
    """Nothing is written in the first few seconds, so a short run never touches the disk."""

    def __init__(
        self, folder: Path, encode: Callable[[Answer], Any], decode: Callable[[Any], Answer]
    ) -> None:
        self.answers: list[Answer] = []
        self._folder, self._encode = folder, encode
        with suppress(OSError, AttributeError, LookupError, TypeError, ValueError):
            while stored := json.loads(self._path(len(self.answers)).read_bytes()):
                self.answers += [decode(answer) for answer in stored]
        self._saved = self._restored = len(self.answers)
        self._started = time.perf_counter()

    def add(self, answer: Answer) -> None:
        self.answers.append(answer)
        # By the work at stake, not the time since the last save: workers finish in bursts.
        each = (time.perf_counter() - self._started) / (len(self.answers) - self._restored)
        if each * (len(self.answers) - self._saved) >= SAVE_SECONDS:
            self._save()

    def close(self, error: type[BaseException] | None, *_: object) -> None:
        """Once the results are safe the answers go. Otherwise the latest join them."""
        if error is None:
            shutil.rmtree(self._folder, ignore_errors=True)
        elif time.perf_counter() - self._started >= SAVE_SECONDS:
            self._save()

    def _save(self) -> None:
        if fresh := self.answers[self._saved :]:
            with suppress(OSError):  # a full disk must not stop the run: the next save tries again
                self._folder.mkdir(parents=True, exist_ok=True)
                write_text(self._path(self._saved), json.dumps(list(map(self._encode, fresh))))
                self._saved = len(self.answers)

    def _path(self, first: int) -> Path:
        return self._folder / f"from-{first}.json"
