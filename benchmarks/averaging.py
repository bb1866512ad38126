"""The exact sum beside R's BMS, and the whole default command beside the first release's."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import DATA, THREADS, Row, memory_remark, peak_of_command, run_r, show, timed

from fitsieve.methods.candidates import offered_pool
from fitsieve.methods.linear_average import Averager
from fitsieve.readers import load_datasets
from fitsieve.runtime import Context
from fitsieve.study import Study

TABLE, SIGNS = DATA / "bench" / "lakes_29x48.csv", DATA / "bench" / "signs.csv"
TARGET = "log_chloride"
RELEASED = "47f5c78"
BMS = """
table <- read.csv(commandArgs(TRUE)[1])[, 2:18]
seconds <- system.time(BMS::bms(table, mcmc = "enumerate", nmodel = 0, user.int = FALSE))[3]
cat(2^16 / seconds, "\\n")
"""


def the_sum() -> Row:
    study, (data,) = load_datasets(Study.from_settings(data=TABLE, target=TARGET, signs=SIGNS), {})
    averager, context = Averager(data, offered_pool(data, study), True, 6), Context(THREADS)
    seconds, average = timed(lambda: averager.evidence(data.y)[0].tuned()[0].add_up(context), 9)
    with tempfile.TemporaryDirectory() as out:
        peak = peak_of_command("average", TABLE, "--target", TARGET, "--out", out)
    return Row(
        "The exact sum, 29 x 48, up to 6 terms, under four priors",
        seconds,
        "BMS, under one (from its rate)",
        average.subsets / float(run_r(BMS, TABLE)[0]),
        5000,
        remark=memory_remark(peak, 500),
    )


def the_command() -> Row:
    """The two take turns, so that a busy machine slows both alike."""
    with tempfile.TemporaryDirectory() as folder:
        source = subprocess.run(
            ["git", "archive", RELEASED, "src"],
            capture_output=True,
            check=True,
            cwd=Path(__file__).parents[1],
        )
        subprocess.run(["tar", "-x", "-C", folder], input=source.stdout, check=True)
        command = [sys.executable, "-m", "fitsieve", "search", TABLE, "--target", TARGET]
        command += ["--signs", SIGNS, "--threads", str(THREADS), "--out", f"{folder}/out"]

        def seconds(**more: str) -> float:
            settings = {"env": os.environ | more, "capture_output": True, "check": True}
            return timed(lambda: subprocess.run([*command, "--overwrite"], **settings), 1)[0]

        turns = [(seconds(), seconds(PYTHONPATH=f"{folder}/src")) for _ in range(8)]
    ours, theirs = map(min, zip(*turns, strict=True))
    return Row("The whole default command, 29 x 48", ours, f"fitsieve at {RELEASED}", theirs, 1)


def measure() -> Iterator[Row]:
    yield the_sum()
    yield the_command()


if __name__ == "__main__":
    show(measure())
