"""What the benchmarks share. Each module defines `measure() -> Iterator[Row]`.

Run one with `python benchmarks/NAME.py`, or all with `python benchmarks/run.py`.
"""

from __future__ import annotations

import inspect
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
THREADS = 2
# The sieve decides, on the raw columns: the job that the peers do.
BY_FIT = {"rank": "adj-r2", "transforms": "none", "target_transform": "none"}

# A process inherits its parent's peak memory, so a small parent stands between.
_SMALL_PARENT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class Row:
    """One job, timed beside its peer. `target` is the least `peer_seconds / seconds` wanted."""

    job: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    limit_seconds: float | None = None  # for a job that has no peer
    remark: str = ""

    def markdown(self) -> str:
        ratio = self.peer_seconds / self.seconds if self.peer_seconds else None
        goal = ""
        if self.target and ratio:
            goal = f"{_number(self.target)}x: {'met' if ratio >= self.target else '**missed**'}"
        elif self.limit_seconds:
            verdict = "met" if self.seconds <= self.limit_seconds else "**missed**"
            goal = f"{_number(self.limit_seconds)} s: {verdict}"
        cells = [
            self.job + (f" ({self.remark})" if self.remark else ""),
            f"{_number(self.seconds)} s",
            f"{self.peer}: {_number(self.peer_seconds)} s" if self.peer_seconds else "",
            f"{_number(ratio)}x" if ratio else "",
            goal,
        ]
        return f"| {' | '.join(cells)} |"


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 1000 else f"{value:.3g}"


def timed(job: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The shortest wall time of `repeats` calls, and the last call's value."""
    shortest = float("inf")
    for _ in range(repeats):
        started = time.perf_counter()
        value = job()
        shortest = min(shortest, time.perf_counter() - started)
    return shortest, value


def _run_python(*arguments: object) -> tuple[list[str], float]:
    """The lines that a new process prints, and its peak memory in MB."""
    command = [sys.executable, "-c", _SMALL_PARENT, sys.executable, *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parent)
    if ran.returncode:
        sys.exit(ran.stderr)
    *lines, peak = ran.stdout.splitlines()
    return lines, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def peak_of_command(*words: object) -> float:
    """The peak memory in MB of a whole fitsieve command."""
    return _run_python("-m", "fitsieve", *words)[1]


def with_peak(function: Callable[[Any], Any], argument: object) -> tuple[Any, float]:
    """A benchmark function's value, as plain data, and the peak MB of a process that runs it."""
    module = Path(inspect.getfile(function)).stem
    call = f"{module}.{function.__name__}({argument!r})"
    lines, peak = _run_python("-c", f"import json, {module}; print(json.dumps({call}))")
    return json.loads(lines[-1]), peak


def memory_remark(megabytes: float, most: float) -> str:
    verdict = "met" if megabytes <= most else "**missed**"
    return f"peak memory {megabytes:,.0f} MB, target {most:,.0f}: {verdict}"


def run_r(code: str, *arguments: object) -> list[str]:
    """The lines that R prints for `code`, which reads `commandArgs(TRUE)`."""
    command = ["Rscript", "-e", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def show(rows: Iterable[Row]) -> None:
    for row in rows:
        print(row.markdown(), flush=True)
