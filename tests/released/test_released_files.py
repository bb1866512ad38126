"""Files that a release wrote. They stand for users' own, so never make them again."""

from pathlib import Path

import pandas as pd
import pytest

import fitsieve

FILES = Path(__file__).parent / "files"
RUNS = sorted(path.parent for path in FILES.glob("v*/*/study.toml"))
each_run = pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")


def assert_as_released(table, run, tolerance):
    released = pd.read_csv(run / "predictions.csv")
    for column in {"prediction", "mean", "lower", "upper"} & set(released):
        assert list(table[column]) == pytest.approx(list(released[column]), rel=tolerance)


def test_every_released_method_has_its_files():
    methods = {"search", "stepwise", "pcr", "poly", "vote", "gwr", "compare", "gpr", "ann"}
    assert methods <= {run.name for run in RUNS}


@each_run
def test_a_released_model_predicts_what_it_did(run):
    assert_as_released(fitsieve.predict(run / "model.json", run.parent / "new.csv"), run, 1e-9)


@each_run
def test_a_released_study_repeats(run):
    result, released = fitsieve.run(run / "study.toml"), fitsieve.load_model(run / "model.json")
    assert result.model.variables == released.model.variables
    is_optimised = result.model.kind in ("gpr", "ann")  # so it ends elsewhere on another processor
    assert_as_released(result.predictions, run, 2e-2 if is_optimised else 1e-6)
