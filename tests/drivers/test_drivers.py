import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fitsieve
from fitsieve.models.fit import TEXTBOOK

QUICK = {"target": "y", "validate": False}


def farmland(seed=0, rows=60):
    """Five measures of one thing, a driver of its own, and noise."""
    random = np.random.default_rng(seed)
    farms, slope = random.normal(size=(2, rows))
    table = {f"farm{i}": farms + 0.15 * random.normal(size=rows) for i in range(5)}
    table |= {f"noise{i}": random.normal(size=rows) for i in range(8)}
    return pd.DataFrame(table).assign(slope=slope, y=farms - slope + random.normal(size=rows))


def firm(result):
    return {frozenset(d.variables): d for d in result.drivers.with_verdict("firm")}


@pytest.mark.parametrize("command", ["search", "average", "stepwise", "vote", "pcr"])
def test_near_duplicates_share_one_firm_family(command):
    table = farmland()
    found = firm(getattr(fitsieve, command)(table, **QUICK))
    farms, slope = frozenset(f"farm{i}" for i in range(5)), frozenset(["slope"])
    assert set(found) == {farms, slope}
    assert (found[farms].sign, found[slope].sign) == (1, -1)
    for driver in found.values():
        assert driver.lower < driver.sign / table["y"].std() < driver.upper


def test_the_forms_of_a_variable_are_one_family():
    table = farmland().assign(slope=lambda t: t["slope"] + 5)
    result = fitsieve.search(table, candidates="slope,noise0", transforms="paper", **QUICK)
    assert sorted(d.variables for d in result.drivers.families) == [("noise0",), ("slope",)]


def test_a_forced_term_is_not_firm_for_being_forced():
    result = fitsieve.search(farmland(), force="noise0,slope", **QUICK)
    forced = {d.term: d.verdict for d in result.drivers.families if d.forced}
    assert forced == {"noise0": "unsupported", "slope": "firm"}


def test_a_factor_has_a_probability_but_no_sign():
    table = farmland().assign(soil=["clay", "sand", "peat"] * 20)
    table["y"] += 3 * (table["soil"] == "peat")
    driver = firm(fitsieve.search(table, include="soil", **QUICK))[frozenset(["soil"])]
    assert driver.sign == 0 and np.isnan(driver.effect)


def test_a_sign_names_its_level_and_a_group_is_named_whole():
    table = farmland().assign(era=["late", "pre"] * 30)
    table["y"] -= 3 * (table["era"] == "pre")
    text = str(fitsieve.search(table, include="era", together="slope,noise0", **QUICK))
    assert "era[pre] (negative" in text and "slope & noise0 (over 99%)" in text


def test_twins_that_are_both_needed_are_two_drivers():
    table = farmland().assign(y=lambda t: t["farm0"] - t["farm1"] + 0.05 * t["y"])
    found = firm(fitsieve.average(table, candidates="farm0,farm1,noise*", **QUICK))
    assert {d.variables: d.sign for d in found.values()} == {("farm0",): 1, ("farm1",): -1}


def test_the_zero_of_a_variable_does_not_make_it_a_driver():
    table = farmland() + 20
    assert set(firm(fitsieve.search(table, intercept=False, **QUICK))) == set(
        firm(fitsieve.search(table, **QUICK))
    )


def test_a_falling_detection_limit_is_no_driver():
    table = farmland(rows=120).assign(year=np.arange(120) // 10)
    amounts, limits = np.exp(table["y"] / 2), np.where(table["year"] < 6, 2.0, 0.1)
    table["y"] = [
        f"<{limit}" if y < limit else f"{y}" for y, limit in zip(amounts, limits, strict=True)
    ]
    drivers = fitsieve.search(table, target_transform="ln", **QUICK).drivers
    assert {d.verdict for d in drivers.families if "year" in d.variables} == {"unsupported"}


def test_nothing_is_firm_that_could_be_luck():
    result = fitsieve.search(farmland(), target="y", shuffles=9, folds=5)
    assert result.validation.luck.p == 0.1
    assert not firm(result)
    assert "No driver is firm" in str(result)


def sites(random):
    labels = np.repeat(np.arange(12), 6)
    return (labels[:, None] == labels) * 1.0, {"site": labels.astype(str)}, {"group": "site"}


def series(random):
    days = np.arange(72.0)
    return 0.9 ** np.abs(days[:, None] - days), {"day": days}, {"time": "day"}


def field(random):
    east, north = random.random((2, 72)) * 1e4
    apart = np.hypot(east[:, None] - east, north[:, None] - north)
    return np.exp(-apart / 5e3), {"east": east, "north": north}, {"coords": "east,north"}


@pytest.mark.parametrize("design", [sites, series, field])
def test_alike_rows_fake_few_drivers_once_they_are_named(design):
    named = unnamed = 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        likeness, columns, role = design(random)
        root = np.linalg.cholesky(0.9 * likeness + 0.1 * np.eye(72))
        table = pd.DataFrame(root @ random.normal(size=(72, 9)), columns=[*"abcdefgh", "y"])
        named += len(firm(fitsieve.average(table.assign(**columns), **role, **QUICK)))
        unnamed += len(firm(fitsieve.average(table, **QUICK)))
    assert named <= 2 and unnamed >= 10


def test_units_and_row_order_change_no_driver():
    table = farmland()
    other = table.sample(frac=1, random_state=0) * np.geomspace(1e-3, 1e3, table.shape[1])
    first, second = (fitsieve.search(t, **QUICK).drivers.table() for t in (table, other))
    pd.testing.assert_frame_equal(
        first.drop(columns="term"), second.drop(columns="term"), atol=1e-6
    )


def test_a_term_chosen_by_chance_has_an_interval_that_holds_zero():
    covered = {"effects": [], "textbook": []}
    for seed in range(12):
        values = np.random.default_rng(seed).normal(size=(30, 31))
        table = pd.DataFrame(values, columns=[*(f"x{i}" for i in range(30)), "y"])
        result = fitsieve.search(table, rank="adj-r2", max_terms=3, checks="t", **QUICK)
        for name, rows in (
            ("effects", result.effects),
            ("textbook", result.fit and result.fit.coefficients[1:]),
        ):
            covered[name] += [row.lower <= 0 <= row.upper for row in rows or ()]
    assert len(covered["effects"]) > 15
    assert np.mean(covered["effects"]) > 0.85 and not any(covered["textbook"])


def test_every_file_tells_the_same_story(tmp_path):
    result = fitsieve.search(farmland(), target="y", shuffles=19, folds=5, out=tmp_path)
    content = json.loads((tmp_path / "result.json").read_text())
    table = pd.read_csv(tmp_path / "drivers.csv")
    assert list(table["verdict"]) == [driver["verdict"] for driver in content["drivers"]]
    assert list(table["variables"]) == [", ".join(d["variables"]) for d in content["drivers"]]
    assert sum(len(driver["variables"]) for driver in content["drivers"]) == 14
    assert "slope (negative, over 99%)" in str(result)
    assert (tmp_path / "figures" / "drivers.png").exists()
    assert [row["name"] for row in content["chosen"]["effects"]] == content["chosen"]["terms"]
    notes = [cell.value for (cell,) in openpyxl.load_workbook(tmp_path / "models.xlsx")["Notes"]]
    assert TEXTBOOK in notes and content["chosen"]["table_note"] == TEXTBOOK
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count(TEXTBOOK) == 2

    models = pd.read_csv(tmp_path / "models.csv")
    odds = np.exp(-(models["aicc"] - models["aicc"].min()) / 2)
    assert list(models["akaike_weight"]) == pytest.approx(list(odds / odds.sum()))
    assert [m["akaike_weight"] for m in content["models"]] == pytest.approx(list(odds / odds.sum()))
