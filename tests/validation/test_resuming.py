"""A stopped validation carries on where it was, and ends in the same answer."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from validation.toy import BEST_ONE, make_data, run

from fitsieve import journal
from fitsieve.files import plain
from fitsieve.methods import method_named
from fitsieve.runtime import Context, Listener

DATA = make_data(coords=np.random.default_rng(0).random((30, 2)))


@pytest.fixture(autouse=True)
def every_answer_is_saved(monkeypatch, tmp_path):
    monkeypatch.setattr("fitsieve.cache.cache_root", lambda: tmp_path)
    monkeypatch.setattr(journal, "SAVE_SECONDS", 0)


class Crashing(Listener):
    """Fails after the third answer of a stage, and counts the answers before that."""

    def __init__(self, stage=None):
        self.stage, self.answers = stage, {}

    def progress(self, stage, done, total):
        self.answers[stage] = done
        if (stage, done) == (self.stage, 3):
            raise SystemError


def attempt(listener, data=DATA, method=BEST_ONE, threads=1, **settings):
    with ExitStack() as saving:
        context = Context(threads, listener, after_saving=saving)
        return run(data, method, context=context, **{"shuffles": 99} | settings)


def crash(stage, **asked):
    with pytest.raises(SystemError):
        attempt(Crashing(stage), **asked)


def findings(result):
    return plain([result.validation.to_json(), result.saved.to_json(), result.notes])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("stage", "left"),
    [("Validating", {"Validating": 7, "Testing luck": 4}), ("Testing luck", {"Testing luck": 1})],
)
def test_only_the_unfinished_repeats_run_again(stage, left, threads, tmp_path):
    expected = findings(attempt(Crashing()))
    crash(stage, threads=threads)
    assert findings(attempt(listener := Crashing())) == expected
    assert listener.answers == left
    assert not list(tmp_path.rglob("*.json"))


@pytest.mark.parametrize("name", ["gwr", "stepwise", "pcr", "gpr"])
def test_every_kind_of_fold_comes_back_as_it_was(name):
    asked = {"method": method_named(name), "shuffles": 0, "folds": 4, "target_transform": "ln"}
    expected = findings(attempt(Crashing(), **asked))
    crash("Validating", **asked)
    assert findings(attempt(listener := Crashing(), **asked)) == expected
    assert listener.answers["Validating"] == 1


@pytest.mark.parametrize(
    "change",
    [
        {"data": replace(DATA, y=DATA.y + np.eye(30)[0])},
        {"data": replace(DATA, signs={"x0": 1})},
        {"method": replace(BEST_ONE, name="other")},
        {"target_transform": "ln"},
    ],
)
def test_answers_serve_only_the_same_data_and_settings(change):
    crash("Testing luck")
    attempt(listener := Crashing(), **change)
    assert listener.answers == {"Validating": 10, "Testing luck": 4}


@pytest.mark.parametrize("text", ['[{"trained": {"mod', "[{}]", "[1]", ""])
def test_a_damaged_file_is_worked_out_again(text, tmp_path):
    expected = findings(attempt(Crashing()))
    crash("Validating")
    next(tmp_path.rglob("from-1.json")).write_text(text)
    assert findings(attempt(listener := Crashing())) == expected
    assert listener.answers["Validating"] == 9


def test_a_full_disk_stops_nothing_and_a_later_save_catches_up(monkeypatch):
    refusals, write_text = [OSError(28, "No space left on device")] * 2, journal.write_text

    def full_at_first(path, text):
        if refusals:
            raise refusals.pop()
        write_text(path, text)

    monkeypatch.setattr(journal, "write_text", full_at_first)
    crash("Validating")
    attempt(listener := Crashing())
    assert listener.answers["Validating"] == 7


def test_a_short_run_writes_nothing_even_if_it_fails(monkeypatch, tmp_path):
    monkeypatch.setattr(journal, "SAVE_SECONDS", np.inf)
    crash("Testing luck")
    assert not list(tmp_path.iterdir())
