import re

import numpy as np
import pandas as pd
import pytest

import fitsieve
from fitsieve.report.transfer import transfer_sentences


@pytest.fixture(scope="module")
def plants():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"plant": ["A", "B"] * 15, "x": random.normal(size=30)})
    slopes = np.where(table["plant"] == "A", 2, -2)
    return table.assign(**{y: slopes * table["x"] + random.normal(size=30) for y in "yz"})


def left_out_errors(rows):
    fits = (np.polyfit(rows.x.drop(row), rows.y.drop(row), 1) for row in rows.index)
    return [np.polyval(fit, x) for fit, x in zip(fits, rows.x, strict=True)] - rows.y


def test_the_sentence_gives_the_pooled_errors_of_plain_refits(plants):
    results = fitsieve.vote(
        plants, target="y", candidates="x", by="plant", split="loo", shuffles=0, rank="adj-r2"
    )
    (text,) = transfer_sentences(results)
    local = pd.concat(left_out_errors(rows) for _, rows in plants.groupby("plant"))
    expected = [np.sqrt(np.mean(errors**2)) for errors in (local, left_out_errors(plants))]
    said = re.match(r"On the same .* RMSE of (\S+), .* all rows gives (\S+)\. ", text).groups()
    assert list(map(float, said)) == pytest.approx(expected, rel=0.005)


def test_transfer_csv_is_the_table_that_python_gets(plants, tmp_path, monkeypatch):
    monkeypatch.setattr("fitsieve.report.page.write_report", lambda *_: None)
    results = fitsieve.vote(plants, target="y", by="plant", validate=False, out=tmp_path)
    written = pd.read_csv(tmp_path / "transfer.csv")
    np.testing.assert_allclose(written["rmse"], results.transfer["rmse"])
    assert len(written) == 3 * 2


def test_each_of_several_targets_is_named_and_without_by_nothing_is_said(plants):
    settings = {"target": "y,z", "candidates": "x", "validate": False}
    texts = transfer_sentences(fitsieve.vote(plants, by="plant", **settings))
    assert [text[:12] for text in texts] == ["y: In-sample", "z: In-sample"]
    assert transfer_sentences(fitsieve.vote(plants, **settings)) == []
