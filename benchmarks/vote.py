"""The vote: subsets against a NumPy loop, a run of the paper's size, and 20,000 variables."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import THREADS, Row, memory_remark, peak_of_command, show, timed
from threadpoolctl import threadpool_limits

from fitsieve.dataset import Array, Dataset
from fitsieve.methods.vote import METHOD
from fitsieve.methods.vote.rounds import Field, draw_subsets
from fitsieve.runtime import Context
from fitsieve.study import Study

_ROWS = 155
_LOOPED = 10_000  # of the round's subsets; the loop's time is scaled up from these
MOST_MEGABYTES = 1000


def _spectra(columns: int) -> Dataset:
    """Twelve overlapping peaks, three of which make the target."""
    random = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 11, columns) - np.arange(12)[:, None]) / 0.6) ** 2))
    amounts = random.lognormal(0, 0.4, (_ROWS, 12))
    values = amounts @ peaks + 0.05 * random.normal(size=(_ROWS, columns))
    return Dataset.from_arrays(
        values, amounts[:, 1::4].sum(axis=1) + 0.1 * random.normal(size=_ROWS)
    )


def _lstsq_loop(data: Dataset, subsets: Array) -> Array:
    columns, y = (data.values - data.values.mean(axis=0)).T.copy(), data.y - data.y.mean()
    rss = [np.linalg.lstsq(columns[subset].T, y)[1][0] for subset in subsets]
    return 1 - np.array(rss) / (y @ y)


def _one_round(data: Dataset, study: Study) -> Row:
    """The first round, which is the slowest. Ours includes drawing and the Gram matrix."""

    def ours(threads: int) -> tuple[Array, Array]:
        context = Context(threads)
        field = Field.of(data.values.T, data.y, np.empty((0, _ROWS)), True)
        subsets = draw_subsets(len(field), study, 1, context)
        return subsets, field.r2_of(subsets, context)

    seconds, (subsets, r2) = timed(lambda: ours(THREADS), 5)
    alone = f"{timed(lambda: ours(1), 5)[0]:.3g} s on one thread"
    looped, expected = timed(lambda: _lstsq_loop(data, subsets[:_LOOPED]))
    np.testing.assert_allclose(r2[:_LOOPED], expected, atol=1e-9)
    job = "Vote: 100,000 subsets of 10 from 155 x 1,200"
    return Row(
        job, seconds, "numpy.linalg.lstsq loop", looped * len(subsets) / _LOOPED, 100, remark=alone
    )


def _whole(data: Dataset, repeats: int) -> float:
    study = METHOD.plan(data, Study(command="vote")).study
    return timed(lambda: METHOD.fit(data, study, Context(THREADS)), repeats)[0]


def _peak_megabytes(data: Dataset) -> float:
    """Of the whole command, from the CSV file to the report, with two folds running at once."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "wide.csv")
        frame = pd.DataFrame(np.c_[data.y, data.values].round(4), columns=["y", *data.names])
        frame.to_csv(table, index=False)
        return peak_of_command(
            "vote", table, "--target", "y", "--folds", 4, "--shuffles", 0, "--threads", THREADS,
            "--out", Path(folder, "out"),
        )  # fmt: skip


def measure() -> Iterator[Row]:
    with threadpool_limits(1, "blas"):
        paper, wide = _spectra(1200), _spectra(20_000)
        yield _one_round(paper, METHOD.plan(paper, Study(command="vote")).study)
        job = "Vote: six rounds and the choice among the last 30, 155 x 1,200"
        yield Row(job, _whole(paper, 3), limit_seconds=1)
        remark = memory_remark(_peak_megabytes(wide), MOST_MEGABYTES)
        yield Row("Vote: 155 x 20,000", _whole(wide, 1), remark=remark)


if __name__ == "__main__":
    show(measure())
