import numpy as np
import pandas as pd
import pytest
from browser import chromium, tab  # noqa: F401

import fitsieve


@pytest.fixture(scope="session")
def awkward_table():
    """Six sites over ten dates, with names that each mean something to some program."""
    random = np.random.default_rng(5)
    names = ["<script>alert(1)</script>", "=1+1", "$x$", 'say "hi" \\frac', "noise"]
    table = pd.DataFrame(random.uniform(1, 9, (60, 5)).round(3), columns=names)
    signal = table.iloc[:, :4] @ [0.1, -0.08, 0.06, 0.05] + 0.05 * random.normal(size=60)
    table["P $a_{$ µg/L"] = (10**signal).round(4)
    table.loc[0, "$x$"] = 30  # an influential row
    table["<b>id</b>"] = ["$x$", "=1+1", "<script>", "µg/L", *(f"row {n}" for n in range(56))]
    table["site"] = np.repeat(["$x$", "=1+1", "<script>", "µg/L", "_under", "แม่น้ำ"], 10)
    table["date"] = np.tile(pd.date_range("2020-01-15", periods=10, freq="45D"), 6)
    return table


@pytest.fixture(scope="session")
def awkward_run(awkward_table, tmp_path_factory):
    """The result of searching that table, and the folder that the run wrote."""
    folder = tmp_path_factory.mktemp("report") / "awkward"
    result = fitsieve.search(
        awkward_table,
        target="P $a_{$ µg/L",
        id="<b>id</b>",
        group="site",
        time="date",
        target_transform="log10",
        min_terms=3,
        checks="vif,f",
        force=["$x$"],
        transforms="none",
        shuffles=19,
        out=folder,
    )
    return result, folder
