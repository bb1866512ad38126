"""Wide, tall and long searches, threads and a cluster. It takes about five minutes."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from harness import DATA, THREADS, Row, memory_remark, peak_of_command, show, timed
from search import SIGNS, TARGET, agreement, lakes, leaps, ours, statsmodels_rate

from fitsieve.kernels.jit import inlined
from fitsieve.kernels.lanes import LANES, load, store
from fitsieve.runtime import Context
from fitsieve.terms import design_matrix

MOST_MEGABYTES = 500


def whole_command(*flags: object) -> tuple[dict[str, Any], str]:
    """The result.json of one search in a process of its own, and a remark on its memory."""
    with tempfile.TemporaryDirectory() as out:
        by_fit = ["--rank", "adj-r2", "--target-transform", "none"]
        peak = peak_of_command("search", "--out", out, "--threads", THREADS, *by_fit, *flags)
        return json.loads(Path(out, "result.json").read_text()), memory_remark(peak, MOST_MEGABYTES)


@inlined
def _advance(a: Any, b: Any, c: Any, d: Any, step: Any) -> tuple[Any, Any, Any, Any]:
    return a * step + step, b * step + step, c * step + step, d * step + step


@numba.njit(nogil=True)
def _multiply_adds(values: np.ndarray, rounds: int) -> None:
    """Twelve independent chains of single-precision vectors, enough to fill the pipelines."""
    step = load(values, 0)
    first = load(values, 1), load(values, 2), load(values, 3), load(values, 4)
    second = load(values, 5), load(values, 6), load(values, 7), load(values, 8)
    third = load(values, 9), load(values, 10), load(values, 11), load(values, 12)
    for _ in range(rounds):
        first = _advance(*first, step)
        second = _advance(*second, step)
        third = _advance(*third, step)
    for a, b, c, d in (first, second, third):
        store(values, 0, load(values, 0) + a + b + c + d)


def peak_multiplications() -> float:
    """How many single-precision multiply-adds the threads can do in a second."""
    rounds = 200_000_000

    def work(_: int) -> None:
        _multiply_adds(np.full(2 * LANES, 0.5, np.float32), rounds)

    seconds, _ = timed(lambda: Context(THREADS).map(work, range(THREADS)))
    return THREADS * rounds * 12 * LANES / seconds


def wide() -> Iterator[Row]:
    table = lakes("29x73")
    _, result = ours(table, 1, transforms="paper", max_terms=1)
    terms = result.models.regression.terms
    columns = pd.DataFrame(design_matrix(terms, result.data), columns=[t.name for t in terms])
    columns = pd.concat([table.iloc[:, :2], columns], axis=1)
    seconds, result = ours(columns, max_terms=4, checks="none", top=1)
    with tempfile.TemporaryDirectory() as folder:
        columns.to_csv(Path(folder, "wide.csv"), index=False)
        theirs, winners = leaps(Path(folder, "wide.csv"), 4)
    job = f"Search 29 x {len(terms)}, up to 4 terms, best fit"
    yield Row(job, seconds, "leaps", theirs, 1000, remark=agreement(result, winners))

    asked = {"transforms": "paper", "signs": SIGNS, "max_terms": 5}
    two, result = ours(table, 3, **asked)
    job, total = (
        "Search 29 x 73 with four transforms, all checks",
        result.outcome.details.space.total,
    )
    loop = total / statsmodels_rate()
    yield Row(
        f"{job}, up to 5 terms",
        two,
        "statsmodels loop (from its rate)",
        loop,
        5e6,
        remark=f"{total:.2g} models",
    )
    yield Row(
        "The same on two threads", two, "one thread", ours(table, 3, threads=1, **asked)[0], 1.8
    )

    found, memory = whole_command(
        DATA / "bench/lakes_29x73.csv", "--target", TARGET, "--signs", SIGNS,
        "--transforms", "paper", "--max-terms", 6, "--no-validate",
    )  # fmt: skip
    seconds, total = found["seconds"]["search"], found["counts"]["models"]
    share = 3 * total / seconds / peak_multiplications()
    remark = f"{total:.2g} models, {share:.0%} of peak arithmetic; {memory}"
    yield Row(f"{job}, up to 6 terms", seconds, limit_seconds=300, remark=remark)


def tall() -> Iterator[Row]:
    seconds, result = ours(lakes("450x40"), 3, max_terms=40, checks="none", top=1)
    theirs, winners = leaps(DATA / "bench/lakes_450x40.csv", 40)
    job = "Search 450 x 40, best fit of every size"
    yield Row(job, seconds, "leaps", theirs, 40, remark=agreement(result, winners))


def many_rows() -> Iterator[Row]:
    rivers = pd.read_csv(DATA / "gages2_nitrate/conus.csv").drop(columns="STAID")
    asked = {"target": "Cmean", "target_transform": "log10", "max_terms": 5}
    seconds, _ = ours(rivers, 2, **asked)
    yield Row("Search 2,056 x 52 rivers, up to 5 terms, all checks", seconds, limit_seconds=10)
    random = np.random.default_rng(0)
    larger = rivers.sample(10 * len(rivers), replace=True, random_state=0, ignore_index=True)
    larger["Cmean"] *= np.exp(0.1 * random.normal(size=len(larger)))
    job = "The same with ten times the rows, resampled"
    yield Row(job, ours(larger, 1, **asked)[0], "ten times the above", 10 * seconds, 1)


def streaming() -> Iterator[Row]:
    found, memory = whole_command(
        DATA / "bench/lakes_29x48.csv", "--target", TARGET, "--checks", "none", "--top", "all",
        "--transforms", "none", "--max-terms", 5, "--no-validate",
    )  # fmt: skip
    remark = f"{found['counts']['passed']:,} listed; {memory}"
    yield Row("Search 29 x 48, no checks, every model", found["seconds"]["search"], remark=remark)


def cluster() -> Iterator[Row]:
    table = lakes("29x73").iloc[:, :57]
    asked = {"transforms": "paper", "signs": SIGNS, "max_terms": 6}
    threads, here = ours(table, 1, **asked)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=THREADS, **options) as workers, Client(workers) as client:
        ours(table, 1, cluster=client, **asked | {"max_terms": 5})  # the workers load the kernels
        seconds, there = ours(table, 1, cluster=client, **asked)
        cpu = sum(os.times()[:2])
        tasks = 500
        for _ in range(tasks):
            client.get_executor(pure=False).submit(len, b"0" * 2000).result()
        overhead = (sum(os.times()[:2]) - cpu) / tasks
    same = "same models" if there.models.names == here.models.names else "**different models**"
    remark = f"{same}; {overhead * 1e3:.1f} ms of client and scheduler time a task"
    yield Row(
        "A long search on two Dask workers",
        seconds,
        "two threads",
        threads,
        1 / 1.15,
        remark=remark,
    )


def measure() -> Iterator[Row]:
    for part in (wide, tall, many_rows, streaming, cluster):
        yield from part()


if __name__ == "__main__":
    show(measure())
