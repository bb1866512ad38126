"""Streaming, cancelling and checkpoints all end in the same answer."""

import gc
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from search.stepping import At, everything, small_steps  # noqa: F401
from search.support import BY_FIT, correlated, search, subsets

import fitsieve
from fitsieve.engine import checkpoint
from fitsieve.runtime import Context

DATA = correlated(7, 30, 22)
ASKED = {"checks": "f,signs", "max_terms": 4}


def crash():
    raise SystemError


def test_a_list_too_long_for_memory_streams_in_order(monkeypatch, tmp_path):
    expected = subsets(search(DATA, top=50_000, **ASKED).models)
    monkeypatch.setattr("fitsieve.methods.search.sieving.MOST_LISTED", 40)
    outcome = search(DATA, 2, top="all", **ASKED)
    assert outcome.details.archive.runs > 3
    assert subsets(outcome.models) == expected[:8]
    assert everything(outcome) == expected
    assert outcome.details.passed == len(expected)
    del outcome
    gc.collect()
    assert not list(tmp_path.rglob("*.bin"))


@pytest.mark.parametrize("top", [25, "all"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_cancel_keeps_what_was_found_and_the_next_run_resumes(top, threads, tmp_path):
    expected = everything(search(DATA, top=top, **ASKED))
    cancel = threading.Event()
    partial = search(DATA, context=Context(threads, At(0.3, cancel.set), cancel), top=top, **ASKED)
    assert not partial.complete
    assert len(partial.models) > 0
    assert partial.details.passed is None
    assert "Incomplete" in partial.warnings[0]

    listener = At(2, None)
    resumed = search(DATA, context=Context(threads, listener), top=top, **ASKED)
    assert "Resuming" in listener.said[0]
    assert resumed.complete
    assert everything(resumed) == expected
    assert not list(tmp_path.rglob("state.json"))


@pytest.mark.parametrize("top", [25, "all"])
def test_a_crash_resumes_from_the_last_checkpoint(top):
    expected = everything(search(DATA, top=top, **ASKED))
    with pytest.raises(SystemError):
        search(DATA, context=Context(2, At(0.5, crash)), top=top, **ASKED)
    listener = At(2, None)
    assert everything(search(DATA, context=Context(1, listener), top=top, **ASKED)) == expected
    assert listener.said


@pytest.mark.parametrize("change", ["data", "settings", "damage"])
def test_a_checkpoint_serves_only_its_own_search(change, tmp_path):
    with pytest.raises(SystemError):
        search(DATA, context=Context(1, At(0.5, crash)), **ASKED)
    if change == "damage":
        next(tmp_path.rglob("state.json")).write_text('{"pending": [["Pre')
    data = replace(DATA, y=DATA.y[::-1]) if change == "data" else DATA
    listener = At(2, None)
    more = {"alpha": 0.04} if change == "settings" else {}
    assert search(data, context=Context(1, listener), **ASKED, **more).complete
    assert not listener.said


def test_a_full_disk_loses_neither_the_search_nor_its_checkpoint(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    expected = everything(search(DATA, **ASKED))
    with pytest.raises(OSError), ExitStack() as saving:
        search(DATA, context=Context(1, after_saving=saving), **ASKED)
        full()
    monkeypatch.setattr(checkpoint, "write_text", full)
    listener = At(2, None)
    assert everything(search(DATA, context=Context(1, listener), **ASKED)) == expected
    assert "over 99% done" in listener.said[0]


def test_the_same_search_can_run_twice_at_once():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: search(DATA, top="all", **ASKED), range(2))
    assert everything(first) == everything(second)


def stopped_at(share, data=DATA, **asked):
    cancel = threading.Event()
    listener = At(share, cancel.set)
    return search(data, context=Context(1, listener, cancel), **asked), listener.said


def test_a_checkpoint_that_cannot_be_saved_is_not_promised(tmp_path):
    assert "carries on" in stopped_at(0.3, **ASKED)[0].warnings[0]
    shutil.rmtree(tmp_path / "checkpoints")
    (tmp_path / "checkpoints").touch()
    outcome, (said,) = stopped_at(0.3, **ASKED)
    assert said.startswith("No checkpoint could be saved")
    assert "starts again" in outcome.warnings[0]


def test_checkpoints_go_on_after_the_cache_is_cleared(tmp_path):
    listener = At(0.2, lambda: shutil.rmtree(tmp_path / "checkpoints"))
    with pytest.raises(SystemError), ExitStack() as saving:
        search(DATA, context=Context(1, listener, after_saving=saving), **ASKED)
        crash()
    assert listener.share == 2
    assert "over 99% done" in stopped_at(2, **ASKED)[1][0]


def test_a_finished_search_removes_its_own_checkpoint_and_long_abandoned_ones(tmp_path):
    for name, days in (("old", 100), ("recent", 80)):
        (tmp_path / "checkpoints" / name).mkdir(parents=True)
        os.utime(tmp_path / "checkpoints" / name, (time.time() - days * 86_400,) * 2)
    search(DATA, **ASKED)
    gc.collect()
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["recent"]


def test_a_stop_in_the_search_for_near_misses_is_incomplete_and_resumes():
    data = correlated(3, 400, 14)
    data = replace(data, y=9 * data.y + np.exp(2 * np.random.default_rng(0).normal(size=400)))
    expected = subsets(search(data).details.fallback_of_size)
    stopped, _ = stopped_at(1 - 1e-9, data)
    assert (stopped.complete, stopped.details.passed) == (False, 0)
    assert "near miss" in stopped.warnings[0]
    assert subsets(search(data).details.fallback_of_size) == expected != []


def test_a_stopped_listing_writes_only_its_best(monkeypatch):
    monkeypatch.setattr("fitsieve.methods.search.sieving.MOST_LISTED", 40)
    assert len(everything(stopped_at(0.6, top="all", **ASKED)[0])) == 8


def test_files_left_by_a_crash_while_writing_go_with_the_next_run(tmp_path, monkeypatch):
    frame = pd.DataFrame(DATA.values[:, :3]).add_prefix("x").assign(y=DATA.y)
    result, out = fitsieve.search(frame, target="y", validate=False, **BY_FIT), tmp_path / "out"
    with monkeypatch.context() as killed, pytest.raises(SystemError):
        killed.setattr("fitsieve.workflow.folder.files_in", lambda _: crash())
        result.save(out)
    assert len(list(out.glob(".writing-*"))) == 1
    result.save(out)
    assert not list(out.glob(".writing-*"))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of a file")
def test_kernels_run_when_their_cache_cannot_be_written(tmp_path):
    code = (
        "import resource, numpy; from fitsieve.kernels import jit, vectors\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "assert jit.kernel(vectors.mean.py_func)(numpy.arange(5.0)) == 2"
    )
    environment = os.environ | {"FITSIEVE_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-Bc", code], env=environment, check=True)
