"""What honesty costs: the luck test beside complete searches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from harness import DATA, THREADS, Row, show, timed

from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.validation.luck import run_luck_test
from fitsieve.workflow.run import prepare

TABLE, SIGNS = DATA / "bench" / "lakes_29x48.csv", DATA / "bench" / "signs.csv"
TARGET = "log_chloride"


def measure() -> Iterator[Row]:
    prepared = prepare(Study.from_settings(data=TABLE, target=TARGET, signs=SIGNS), {})
    method, job, context = prepared.method, prepared.jobs[0], Context(THREADS)
    complete = replace(job.plan.study, top="all", rank="adj-r2", transforms=("none",))
    search_seconds, _ = timed(lambda: method.fit(job.data, complete, context))
    outcome = method.fit(job.data, job.plan.study, context)
    seconds, luck = timed(lambda: run_luck_test(method, job.plan, job.data, outcome, 199, context))
    yield Row(
        "Luck test, 199 shuffles, 29 x 48",
        seconds,
        "30 searches with --top all",
        30 * search_seconds,
        target=1,
        remark=f"p = {luck.p:.2g}",
    )


if __name__ == "__main__":
    show(measure())
