"""A whole study: read, plan, fit each target and part, and save."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fitsieve.cluster import connected
from fitsieve.dataset import Dataset, Rows
from fitsieve.errors import CancelledError, InputError
from fitsieve.kernels.jit import watching_compiler
from fitsieve.method import Method, Plan
from fitsieve.methods import method_named
from fitsieve.readers import Tables, load_datasets, load_rows
from fitsieve.result import Result
from fitsieve.runtime import Context, Listener, available_threads
from fitsieve.study import Study
from fitsieve.wording import duration
from fitsieve.workflow.folder import check_folder
from fitsieve.workflow.output import save_results
from fitsieve.workflow.pipeline import analyse, plan_for, total_work
from fitsieve.workflow.prediction import check_units

LONG_RUN_SECONDS = 3600
_MOST_PARTS = 200
_WHOLE_TABLE = "Counts from reading, such as rows left out, are of the whole table."


@dataclass(frozen=True, eq=False)
class Job:
    """One target on one set of rows."""

    data: Dataset
    plan: Plan
    new_rows: Rows | None
    part: str | None = None


@dataclass(frozen=True, eq=False)
class Prepared:
    """A study whose input has been read and checked, with nothing fitted yet."""

    study: Study
    method: Method
    jobs: tuple[Job, ...]
    skipped: tuple[str, ...]  # why some values of --by get no model

    def seconds(self, threads: int) -> float:
        """The estimated time of fitting and validation together."""
        return sum(total_work(self.method, job.plan, job.data) for job in self.jobs) / threads


@dataclass(frozen=True, eq=False)
class Run:
    study: Study
    results: tuple[Result, ...]
    complete: bool
    folder: Path | None = None


def prepare(study: Study, tables: Tables) -> Prepared:
    """Everything that can be refused is refused here, before any work."""
    study, datasets = load_datasets(study, tables)
    method = method_named(study.command)
    jobs, skipped = [], []
    source = tables.get("predict", study.predict)
    for data in datasets:
        plan, parts, new_rows = plan_for(method, data, study), _parts_of(data, study), None
        if source is not None:
            variables = data.candidates if plan.variables is None else plan.variables
            levels = {**({study.by: parts} if study.by else {}), **data.levels}
            new_rows = load_rows(
                source, study, variables, tables=tables, levels=levels, skip_unreadable=True
            ).rows
            check_units(data.units, new_rows.units)
        jobs.append(Job(data, plan, new_rows))
        for part in parts:
            rows = data.take(np.asarray(data.by == part))
            rows = replace(rows, notes=(_WHOLE_TABLE, *rows.notes))
            try:
                jobs.append(
                    Job(rows, plan_for(method, rows, study), _rows_of(new_rows, part), part)
                )
            except InputError as error:
                skipped.append(f"No model of {data.target} for {study.by} = {part}. {error}")
    return Prepared(study, method, tuple(jobs), tuple(skipped))


def run_study(
    study: Study,
    tables: Tables | None = None,
    listener: Listener | None = None,
    cancel: threading.Event | None = None,
    client: Any = None,
    on_fitted: Callable[[Run], None] | None = None,
) -> Run:
    """Results are saved if `study.out` is set. `client` is a Dask client to use.

    `on_fitted` gets the run before it is saved, which may fail.
    """
    tables, listener, cancel = tables or {}, listener or Listener(), cancel or threading.Event()
    if study.out:
        check_folder(study.out, study)
    with suppress(_UnfinishedError), ExitStack() as after_saving:
        context = Context(
            study.threads or available_threads(), listener, cancel, after_saving=after_saving
        )
        run = _fit_study(study, tables, context, client)
        if on_fitted:
            on_fitted(run)
        if study.out:
            listener.progress("Writing", 0, 1)
            save_results(run.study, run.results, study.out, tables, run.complete)
            listener.progress("Writing", 1, 1)
        if not run.complete:
            raise _UnfinishedError
    return replace(run, folder=study.out)


class _UnfinishedError(Exception):
    """Tells the checkpoints of the finished stages that they are still needed."""


def _fit_study(study: Study, tables: Tables, context: Context, client: Any) -> Run:
    listener = context.listener
    with threadpool_limits(1, "blas"):  # our own threads do the sharing out
        with watching_compiler(listener.announce):
            prepared = prepare(study, tables)
        with connected(client or study.cluster, listener.announce) as cluster:
            _confirm_length(prepared, (cluster or context).threads, listener)
            with _interrupt_sets(context.cancel):
                results = _fit_all(prepared, replace(context, cluster=cluster))
    complete = len(results) == len(prepared.jobs) and all(result.complete for result in results)
    return Run(prepared.study, results, complete)


def _fit_all(prepared: Prepared, context: Context) -> tuple[Result, ...]:
    results: list[Result] = []
    for job in prepared.jobs:
        if len(prepared.jobs) > 1:
            where = "" if job.part is None else f", {prepared.study.by} = {job.part}"
            context.listener.announce(f"{job.data.target}{where}:")
        try:
            result = analyse(prepared.method, job.plan, job.data, job.new_rows, context)
        except CancelledError:
            if not results:
                raise
            break
        skipped = prepared.skipped if job.part is None else ()
        results.append(replace(result, part=job.part, warnings=(*result.warnings, *skipped)))
        if context.cancel.is_set():
            break
    return tuple(results)


def _parts_of(data: Dataset, study: Study) -> list[str]:
    parts = [] if data.by is None else np.unique(data.by).tolist()
    if len(parts) > _MOST_PARTS:
        raise InputError(
            f"--by {study.by} has {len(parts):,} values, and at most {_MOST_PARTS} can each get a "
            "model. For rows that depend on each other, use --group.",
            "by",
        )
    return parts


def _rows_of(new_rows: Rows | None, part: str) -> Rows | None:
    """The rows that a part's model predicts: its own, or all if they name no part."""
    if new_rows is None or new_rows.by is None:
        return new_rows
    return new_rows.take(new_rows.by == part) if part in new_rows.by else None


def _confirm_length(prepared: Prepared, threads: int, listener: Listener) -> None:
    seconds, study = prepared.seconds(threads), prepared.study
    if seconds <= LONG_RUN_SECONDS or study.yes:
        return
    plan = prepared.jobs[0].plan
    for sentence in plan.announcements:
        listener.announce(sentence)
    smaller = ["fewer --candidates"]
    if plan.study.max_terms and plan.study.max_terms > 1:
        smaller.insert(0, f"a --max-terms below {plan.study.max_terms}")
    smaller += ["--best-form"] * bool(study.named_forms and not study.best_form)
    smaller += ["no --exact"] * study.exact
    smaller += ["--top 100"] * (study.top == "all") + ["--no-validate"] * bool(study.validate)
    raise InputError(
        f"This run would take {duration(seconds)} on {threads} threads. Add --yes to go ahead, "
        f"or make it smaller: {', or '.join(smaller)}.",
        "yes",
    )


@contextmanager
def _interrupt_sets(cancel: threading.Event) -> Iterator[None]:
    """The first Ctrl-C asks the work to stop and keep what it has; a second one insists."""
    # A host such as a GIS may have a handler from outside Python, which could not be put back.
    is_ours = signal.getsignal(signal.SIGINT) is not None
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return

    def ask_to_stop(*_: object) -> None:
        if cancel.is_set():
            raise KeyboardInterrupt
        cancel.set()

    previous = signal.signal(signal.SIGINT, ask_to_stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
