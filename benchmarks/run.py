"""Run the benchmarks and rewrite their tables in docs/benchmarks.md.

    python benchmarks/run.py            all of them
    python benchmarks/run.py search     only those named

Use a quiet machine. They need the test extra, R with leaps and BMS, and ../shared/data.
"""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from harness import THREADS, run_r

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
HEADER = "| Job | fitsieve | Peer | Ratio | Target |\n|---|---|---|---|---|\n"
PACKAGES = ("numba", "numpy", "scipy", "pandas", "statsmodels", "scikit-learn", "mgwr")


def rows_of(module: str) -> str:
    """From a process of its own, so that no benchmark warms or crowds another."""
    command = [sys.executable, str(HERE / f"{module}.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        rows = []
        for line in process.stdout or ():
            print(line, end="", flush=True)
            rows += [line] * line.startswith("|")
    if process.returncode:
        sys.exit(f"{module}.py failed.")
    has_header = rows[1:] and rows[1].startswith("|---")
    return "".join(rows if has_header else [HEADER, *rows])


def machine() -> str:
    described = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    found = re.search(r"model name\s*: (.*)", described)
    processor = found[1] if found else platform.processor()
    vectors = " with AVX-512" * ("avx512f" in described)
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in PACKAGES)
    (r_versions,) = run_r(
        'cat("R ", format(getRversion()), ", leaps ", format(packageVersion("leaps")), sep="")'
    )
    return (
        f"Measured on {THREADS} threads of {os.cpu_count()} cores ({processor}{vectors}), under "
        f"{platform.system()}, with Python {platform.python_version()}, {versions}, {r_versions}.\n"
    )


def replace_section(name: str, content: str) -> None:
    before, start, rest = PAGE.read_text(encoding="utf-8").partition(f"<!-- {name} -->\n")
    after = rest[rest.index("<!-- end -->") :]
    PAGE.write_text(f"{before}{start}\n{content}\n{after}", encoding="utf-8")


if __name__ == "__main__":
    sections = re.findall(r"<!-- (\w+) -->", PAGE.read_text(encoding="utf-8"))
    for name in sys.argv[1:] or [name for name in sections if name not in ("end", "machine")]:
        replace_section(name, rows_of(name))
    replace_section("machine", machine())
