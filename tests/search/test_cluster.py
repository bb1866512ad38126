"""A Dask cluster gives the answer of threads, whatever happens to its workers."""

import os
import signal
import socket
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from search.stepping import At, everything, small_steps  # noqa: F401
from search.support import correlated, search

import fitsieve
from fitsieve.cluster import _PACKAGES, Cluster, connected
from fitsieve.engine import schedule
from fitsieve.errors import InputError
from fitsieve.runtime import Context

distributed = pytest.importorskip("distributed")

DATA = correlated(7, 30, 22)
LONG, ASKED = correlated(3, 30, 40), {"max_terms": 5, "top": 50}
LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "silence_logs": 50,
    "threads_per_worker": 1,
}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, **LOCAL) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_gives_the_same_answer_though_a_worker_is_killed(client):
    expected = everything(search(LONG, **ASKED))
    victim = min(client.run(os.getpid).values())
    listener = At(0.3, lambda: os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM)))
    with connected(client.scheduler.address, print) as cluster:
        found = search(LONG, context=Context(1, listener, cluster=cluster), **ASKED)
    assert listener.share == 2
    assert everything(found) == expected


def test_folds_and_shuffles_on_a_cluster_match_those_on_threads(client):
    frame = pd.DataFrame(DATA.values[:, :8], columns=DATA.names[:8]).assign(y=DATA.y)
    asked = {"target": "y", "max_terms": 2, "shuffles": 19}
    here, there = (fitsieve.search(frame, cluster=place, **asked) for place in (None, client))
    assert np.array_equal(here.validation.luck.shuffled, there.validation.luck.shuffled)
    assert np.array_equal(here.validation.held_out.predicted, there.validation.held_out.predicted)


def test_the_exact_average_on_a_cluster_matches_that_on_threads(client):
    data = correlated(0, 30, 32)
    frame = pd.DataFrame(data.values, columns=data.names).assign(y=data.y)
    asked = {"target": "y", "validate": False}
    here, there = (fitsieve.average(frame, cluster=place, **asked) for place in (None, client))
    assert here.outcome.exact and here.to_json()["counts"]["models"] > 1e6
    assert here.to_json()["average"] == there.to_json()["average"]


def test_a_version_mismatch_is_named(client, monkeypatch):
    monkeypatch.setattr(client, "run", lambda *_, **__: {"tcp://127.0.0.1:1": "0.0.1"})
    with pytest.raises(InputError, match=r"has fitsieve 0\.0\.1"), connected(client, print):
        pass


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("fitsieve.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # bound but not listening, so that nothing else has the port
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler"), connected(address, print):
            pass


def test_a_scheduler_without_fitsieve_is_named(client, monkeypatch):
    def missing(_, package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(client, "run_on_scheduler", missing)
    with pytest.raises(InputError, match="The scheduler has no fitsieve"), connected(client, print):
        pass


def test_a_worker_that_missed_the_first_check_is_refused_at_its_first_task(client, monkeypatch):
    monkeypatch.setattr("fitsieve.cluster._versions", lambda: dict.fromkeys(_PACKAGES, "0.0.1"))
    with pytest.raises(InputError, match=r"The worker at .* this computer has 0\.0\.1"):
        search(LONG, context=Context(1, cluster=Cluster(client)), **ASKED)


@pytest.fixture
def small_cluster(monkeypatch):
    """One worker in this process, with work enough for many."""
    monkeypatch.setattr(schedule, "_LEAST_PORTION", 1)
    with (
        distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOCAL) as cluster,
        distributed.Client(cluster.scheduler_address, timeout=5, set_as_default=False) as client,
    ):
        yield cluster, client


def test_workers_that_join_late_are_kept_busy(small_cluster, monkeypatch):
    (cluster, client), in_flight = small_cluster, []

    def grow():
        cluster.scale(3)
        client.wait_for_workers(3)

    wait = schedule.wait
    monkeypatch.setattr(schedule, "wait", lambda *a: in_flight.append(len(a[0])) or wait(*a))
    context = Context(1, At(0.1, grow), cluster=Cluster(client))
    found = search(DATA, context=context, max_terms=4)
    assert max(in_flight) == 6
    assert everything(found) == everything(search(DATA, max_terms=4))


def test_a_lost_scheduler_is_named_and_the_search_resumes_without_it(small_cluster):
    cluster, client = small_cluster
    context = Context(1, At(0.3, cluster.close), cluster=Cluster(client))
    with pytest.raises(InputError, match="stopped answering"):
        search(DATA, context=context, max_terms=4)
    listener = At(2, None)
    assert search(DATA, context=Context(1, listener), max_terms=4).complete
    assert "Resuming" in listener.said[0]
