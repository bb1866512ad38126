"""Every method through every interface, at default settings, on two simulated tables.

The command and the page include validation and every output; the command also includes
starting Python. The Python call includes validation. An estimator only fits.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import THREADS, timed
from playwright.sync_api import sync_playwright

import fitsieve
from fitsieve import estimators

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from app.driver import Server, User

SIZES, CANDIDATES = (50, 500), 12
ESTIMATORS = {
    "search": estimators.SearchRegressor,
    "average": estimators.AverageRegressor,
    "stepwise": estimators.StepwiseRegressor,
    "pcr": estimators.PcrRegressor,
    "poly": estimators.PolynomialRegressor,
    "vote": estimators.VoteRegressor,
    "gwr": None,
    "compare": None,
}


def simulated(rows: int, with_places: bool) -> pd.DataFrame:
    random = np.random.default_rng(rows)
    shared = random.normal(size=(rows, 3)) @ random.normal(size=(3, CANDIDATES))
    X = np.exp(0.25 * (shared + 2 * random.normal(size=(rows, CANDIDATES))))
    table = pd.DataFrame(X).add_prefix("v")
    table["y"] = 5 + 2 * table.v0 - table.v3 + np.sqrt(table.v7) + 0.5 * random.normal(size=rows)
    if with_places:
        table[["east", "north"]] = random.uniform(1e5, 2e5, (rows, 2))
    return table.round(4)


def command(*words: object) -> float:
    line = [sys.executable, "-m", "fitsieve", *map(str, words)]
    return timed(lambda: subprocess.run(line, check=True, capture_output=True), 1)[0]


def on_page(user: User, name: str, path: Path) -> float:
    user.open_study(path, "y")
    if name == "gwr":
        user.choose("coords-1", "east")
        user.choose("coords-2", "north")
    user.go("method")
    user.page.check(f"#method-{name}")
    user.settle()
    return timed(user.run, 1)[0]


def method_row(name: str, rows: int, folder: Path, user: User) -> list[float | None]:
    table, path = simulated(rows, name == "gwr"), folder / "table.csv"
    table.to_csv(path, index=False)
    settings: dict[str, Any] = {"target": "y", "threads": THREADS}
    settings |= {"coords": "east,north"} if name == "gwr" else {}
    call = partial(getattr(fitsieve, name), table, **settings)
    call(validate=None if name == "compare" else False)  # compiles, and loads the libraries
    flags = [f"--{key}={value}" for key, value in settings.items()]
    estimator = ESTIMATORS[name]
    return [
        command(name, path, *flags, "--out", folder / name, "--overwrite"),
        timed(call, 1)[0],
        timed(lambda: estimator().fit(table.drop(columns="y"), table.y))[0] if estimator else None,
        on_page(user, name, path),
    ]


def applying_rows(folder: Path) -> Iterator[tuple[str, int, list[float | None]]]:
    model = folder / "search" / "model.json"
    for rows in (10_000, 100_000):
        table, path = simulated(rows, False), folder / "new.csv"
        table.to_csv(path, index=False)
        out = ["--out", folder / "applied.csv", "--overwrite"]
        for name, first in (("predict", [model]), ("evaluate", [model]), ("inspect", [])):
            call = partial(getattr(fitsieve, name), *first, table)
            seconds = command(name, *first, path, *out * bool(first))
            yield name, rows, [seconds, timed(call, 2)[0], None, None]


def show(name: str, rows: int | str, seconds: list[float | None]) -> None:
    cells = ["" if value is None else f"{value:.2g} s" for value in seconds]
    print(f"| `{name}` | {rows and f'{rows:,}'} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", estimators.SieveWarning)
    print("| Command | Rows | Command line | Python | Estimator | Page |\n" + "|---" * 6 + "|")
    show("--help", "", [min(command("--help") for _ in range(3)), None, None, None])
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch, "page")) as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in ESTIMATORS:
            for rows in SIZES:
                with browser.new_page() as page:
                    show(name, rows, method_row(name, rows, Path(scratch), User(page, server)))
        for row in applying_rows(Path(scratch)):
            show(*row)
