"""Which rows are held out together. Rows that depend on each other are never separated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices, Mask
from fitsieve.errors import InputError
from fitsieve.spatial.distances import compact_blocks
from fitsieve.study import Study
from fitsieve.validation.repeats import repeats_in, sites_of
from fitsieve.validation.structure import locations, numbered, positions_in, value_order
from fitsieve.wording import counted

DEFAULT_FOLDS = 10
# Random folds of a small table make the error depend on the seed. A fit by the sieve costs more.
_LOO_MOST_ROWS, _LOO_MOST_SIEVED = 60, 40
_FORWARD_LEAST_TESTED = 19  # the fewest errors that give a 95% interval
_UNITS = {"site": "groups", "spatial": "locations", "forward": "times", "period": "times"}


class FoldsError(InputError):
    """These rows cannot be split so that every fold can be fitted."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions of the rows to predict, and of those to fit."""

    test: Indices
    rows: int
    fitted: Indices | None = None  # the rows to fit, unless they are all the others

    @property
    def train(self) -> Indices:
        return np.delete(np.arange(self.rows), self.test) if self.fitted is None else self.fitted

    @property
    def train_size(self) -> int:
        return self.rows - len(self.test) if self.fitted is None else len(self.fitted)


@dataclass(frozen=True, eq=False)
class Folds:
    """`kind` is a choice of --split, or 'holdout'. No row is tested twice."""

    kind: str
    description: str  # such as '10-fold cross-validation'
    folds: tuple[Fold, ...]

    def __len__(self) -> int:
        return len(self.folds)

    def __iter__(self) -> Iterator[Fold]:
        return iter(self.folds)

    @property
    def tests_every_row(self) -> bool:
        return self.kind not in ("forward", "holdout")


def make_folds(data: Dataset, study: Study, min_rows: int, most: int | None = None) -> Folds:
    """The folds that the study asks for, or else those that suit the data.

    Every fold keeps `min_rows` to fit on, which may take more folds than usual. `most` is the
    number that the caller can afford, and lowers only the default.
    """
    if study.test_from is not None:
        return _hold_out(data, study, min_rows)
    if study.split:
        return _split(data, study, study.split, min_rows, most)
    refusals = []
    for kind in _suitable_kinds(data, study, min_rows, most):
        try:
            return _split(data, study, kind, min_rows, most)
        except FoldsError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def later_rows(data: Dataset, study: Study) -> Mask:
    """The test rows of --test-from. Refuses a value that leaves either side empty."""
    if data.time is None:
        raise InputError("--test-from needs times. Name their column with --time.", "test_from")
    text, is_dated = str(study.test_from).strip(), data.time.dtype.kind == "M"
    try:
        if is_dated and text.isdecimal() and len(text) != 4:
            raise ValueError("NumPy would read 20190601 as a year")
        start = np.datetime64(text) if is_dated else float(text)
    except ValueError:
        form = "a year or a date such as 2019-06-01" if is_dated else "a number, as --time holds"
        raise InputError(f"--test-from takes {form}, not {text!r}.", "test_from") from None
    # In nanoseconds, a far year would overflow.
    later = (data.time.astype("datetime64[us]") if is_dated else data.time) >= start
    if later.all() or not later.any():
        first, last = (_time_text(end) for end in (data.time.min(), data.time.max()))
        raise InputError(
            f"--test-from {text} leaves no rows to {'fit' if later.any() else 'test'}: the times "
            f"run from {first} to {last}. Choose a value between them.",
            "test_from",
        )
    return later


def _time_text(time: np.datetime64 | float) -> str:
    is_date = isinstance(time, np.datetime64)
    return str(np.datetime_as_string(np.asarray(time), unit="auto")) if is_date else f"{time:g}"


def _hold_out(data: Dataset, study: Study, min_rows: int) -> Folds:
    later = later_rows(data, study)
    fold = Fold(np.flatnonzero(later), len(data))
    if fold.train_size < min_rows:
        raise FoldsError(
            f"--test-from {study.test_from} leaves {counted(fold.train_size, 'row')} to fit, and "
            f"these settings need {min_rows}. Choose a later value, or lower --max-terms.",
            "test_from",
        )
    words = f"a test on the {counted(len(fold.test), 'row')} from {study.test_from} on"
    return Folds("holdout", words, (fold,))


def _suitable_kinds(data: Dataset, study: Study, min_rows: int, most: int | None) -> list[str]:
    kinds = []
    is_grouped = data.groups is not None and _varies(data.groups)
    if is_grouped or (data.time is None and repeats_in(data)):
        kinds.append("site")
    if data.time is not None and _varies(data.time):
        fitted = max(min_rows + _usual_gap(len(data)), len(data) // 2)
        if len(data) - fitted >= _FORWARD_LEAST_TESTED:
            kinds.append("forward")
        kinds.append("period")
    if data.coords is not None and _varies(data.coords):
        kinds.append("spatial")
    limit = _LOO_MOST_ROWS if study.ranking == "expected" else _LOO_MOST_SIEVED
    is_small = len(data) <= min(limit, len(data) if most is None else most)
    return kinds or ["loo" if is_small and not study.folds else "kfold"]


def _varies(values: np.ndarray) -> bool:
    return bool((values != values[0]).any())


def _split(data: Dataset, study: Study, kind: str, min_rows: int, most: int | None) -> Folds:
    units = _units(data, kind)
    sizes, name = np.bincount(units), _UNITS.get(kind, "rows")
    if len(sizes) < (study.folds or 2):
        raise FoldsError(
            f"{study.folds or 2} folds need as many different {name}, and there "
            f"{'is' if len(sizes) == 1 else 'are'} {len(sizes):,}. Change --folds or --split.",
            "folds",
        )
    usual = min(DEFAULT_FOLDS, len(sizes), len(sizes) if most is None else max(most, 5))
    count = len(sizes) if kind == "loo" else study.folds or usual
    if kind == "forward":
        return _forward(units, count, min_rows)
    counts = [count] if study.folds else _growing(count, len(sizes))
    affordable = [n for n in counts if n == count or most is None or n <= most]
    for gap in range(_usual_gap(len(sizes)) if kind == "period" else 0, -1, -1):
        for tried in affordable if gap else counts:
            folds = _folds(_labels(data, kind, units, tried, study.seed), units, gap)
            left = min(fold.train_size for fold in folds)
            if left >= min_rows:
                kind = "loo" if kind == "kfold" and len(folds) == len(data) else kind
                words = _description(kind, len(folds), data, study) + _gap_words(gap)
                return Folds(kind, words, folds)
    remedy = "Raise --folds, or lower" if counts[-1] < len(sizes) else "Lower"
    raise FoldsError(
        f"Holding out {name} leaves as few as {counted(left, 'row')} to fit, and these "
        f"settings need {min_rows}. {remedy} --max-terms.",
        "folds",
    )


def _growing(first: int, last: int) -> list[int]:
    counts = [first]
    while counts[-1] < last:
        counts.append(min(last, counts[-1] + max(1, counts[-1] // 10)))
    return counts


def _usual_gap(times: int) -> int:
    """Times to leave unused beside a test period, whose neighbours would give it away."""
    return min(round(times ** (1 / 3)), times // 8)


def _gap_words(gap: int) -> str:
    return f", with gaps of {counted(gap, 'time step')}" if gap else ""


def _folds(labels: Indices, times: Indices, gap: int) -> tuple[Fold, ...]:
    def distant(test: Indices) -> Indices:
        return np.flatnonzero((times < times[test].min() - gap) | (times > times[test].max() + gap))

    tests = positions_in(labels)
    return tuple(Fold(test, len(labels), distant(test) if gap else None) for test in tests)


def _units(data: Dataset, kind: str) -> Indices:
    """A number for each row, shared by the rows that must stay together."""
    if kind in ("kfold", "loo"):
        return np.arange(len(data))
    values, flag = (data.coords, "coords") if kind == "spatial" else (data.time, "time")
    if kind == "site":
        values, flag = sites_of(data), "group"
    if values is None:
        raise InputError(f"--split {kind} needs --{flag}. Add it, or choose another.", "split")
    return numbered(values)


def _labels(data: Dataset, kind: str, units: Indices, count: int, seed: int) -> Indices:
    """The fold of each row."""
    sizes = np.bincount(units)
    if count == len(sizes):
        return units
    if kind == "period":
        return _runs(sizes, count)[units]
    if kind == "spatial":
        return compact_blocks(locations(data, units), sizes, count)[units]
    order = np.random.default_rng([seed, 1]).permutation(len(sizes))
    if kind == "kfold":
        labels = np.empty(len(data), np.int64)
        labels[value_order(data)] = order % count
        return labels
    labels, filled = np.empty(len(sizes), np.int64), np.zeros(count)
    for unit in order[np.argsort(-sizes[order], kind="stable")]:
        labels[unit] = filled.argmin()
        filled[labels[unit]] += sizes[unit]
    return labels[units]


def _runs(sizes: Indices, count: int) -> Indices:
    """Consecutive units in at most `count` runs of about equal numbers of rows."""
    middles: Array = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return numbered((middles * count).astype(np.int64))


def _forward(times: Indices, count: int, min_rows: int) -> Folds:
    """The first half is only fitted. Each later period is predicted from what came before."""
    sizes = np.bincount(times)
    before = np.cumsum(sizes) - sizes
    earliest = int(np.searchsorted(before, min_rows))
    if earliest == len(sizes):
        raise FoldsError(
            f"These settings need {min_rows} rows to fit, which leaves no later time to test. "
            "Lower --max-terms, or use --split period.",
            "split",
        )
    gap = min(_usual_gap(len(sizes)), (len(sizes) - earliest) // 4)
    first = max(earliest + gap, min(int(np.searchsorted(before, len(times) // 2)), len(sizes) - 1))
    labels = np.concatenate([np.full(first, -1), _runs(sizes[first:], count)])[times]
    folds = tuple(
        Fold(test, len(times), np.flatnonzero(times < times[test].min() - gap))
        for test in positions_in(labels)[1:]
    )
    words = f"validation forward in time over {counted(len(folds), 'period')}{_gap_words(gap)}"
    return Folds("forward", words, folds)


def _description(kind: str, count: int, data: Dataset, study: Study) -> str:
    if kind == "loo":
        return "leave-one-out cross-validation"
    unit = {"spatial": "spatial block", "period": "period of time"}.get(kind)
    if kind == "site":
        repeats = repeats_in(data)
        unit = repeats.name if repeats else study.group or "group"
    return f"{count}-fold cross-validation" + (f" by {unit}" if unit else "")
