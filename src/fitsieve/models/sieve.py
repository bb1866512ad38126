"""A study's check settings, made concrete for one set of rows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fitsieve.dataset import Array, Dataset, Indices
from fitsieve.errors import InputError
from fitsieve.kernels import layout
from fitsieve.kernels.layout import CHECKS, Links, Rules, bits
from fitsieve.models.checks import CHECK_TEXTS, Check
from fitsieve.models.normal_tables import lilliefors_table, shapiro_weights
from fitsieve.study import Study

SHAPIRO_MOST_ROWS = 5000
_STANDARD = bits(*range(layout.HARVEY))
_NO_INDICES = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Sieve:
    """The kernels' rules, and the words for them."""

    rules: Rules
    study: Study
    wording: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def for_data(cls, data: Dataset, study: Study, widest: int) -> Sieve:
        """`widest` is the most columns that a model will have."""
        n, notes = len(data), []
        required = required_checks(data, study)
        reported = required | _STANDARD | (data.coords is not None) << layout.MORAN
        if n > SHAPIRO_MOST_ROWS:
            if required & bits(layout.SHAPIRO_WILK):
                notes.append(
                    f"Shapiro-Wilk is not valid above {SHAPIRO_MOST_ROWS:,} rows, and is left out."
                )
            required &= ~bits(layout.SHAPIRO_WILK)
            reported &= ~bits(layout.SHAPIRO_WILK)
        if not any(data.signs.values()):  # passing it would mean nothing
            required &= ~bits(layout.SIGNS)
            reported &= ~bits(layout.SIGNS)
        order, order_values, order_words = _named_order(data, study)
        links, weights_words, weights_notes = _spatial_links(data, study)
        if not len(links.weights):  # the weights' notes say why there are none
            required &= ~bits(layout.MORAN)
            reported &= ~bits(layout.MORAN)
        rules = Rules(
            required,
            reported,
            _thresholds(study),
            int(study.intercept and _tests_intercept(study)),
            _key_factors(study, n, widest),
            int(study.ranking == "press"),
            order,
            order_values,
            _group_ends(study, n),
            shapiro_weights(n if n <= SHAPIRO_MOST_ROWS else 0),
            lilliefors_table(n),
            _NO_INDICES if data.time is None else np.argsort(data.time, kind="stable"),
            links,
        )
        wording = {"order": order_words, "weights": weights_words}
        return cls(rules, study, wording, (*notes, *weights_notes))

    @property
    def required(self) -> tuple[str, ...]:
        return names_in(self.rules.required)

    @property
    def reported(self) -> tuple[str, ...]:
        return names_in(self.rules.reported)

    @property
    def dearness(self) -> int:
        """The cost of testing a model, against the usual. Durbin-Watson's integral dominates."""
        return 50 if self.rules.reported >> layout.DURBIN_WATSON & 1 else 1

    def reporting(self, check: int) -> Sieve:
        reported = self.rules.reported | bits(check)
        return replace(self, rules=self.rules._replace(reported=reported))

    def check(self, name: str, statistics: Array, p_values: Array, failed: int) -> Check:
        """One check, from a subset's row of findings."""
        number = CHECKS.index(name)
        statistic, p_value = float(statistics[number]), float(p_values[number])
        variant = CHECK_TEXTS[name][1].format(**self.wording)
        if name == "t" and self.rules.test_intercept:
            variant += "; intercept included"
        if name == "harvey_collier" and np.isnan(statistic) and p_value == 1:
            variant = "waived: a saturated model cannot fail linearity"
        is_missing = np.isnan(statistic if name in ("vif", "signs") else p_value)
        return Check(
            name,
            variant,
            statistic,
            p_value,
            float(self.rules.thresholds[number]),
            "not computable" if is_missing else "fail" if failed >> number & 1 else "pass",
            bool(self.rules.required >> number & 1),
        )


def names_in(checks: int) -> tuple[str, ...]:
    """The checks whose bits are set, in the order in which they are shown."""
    return tuple(name for name in CHECK_TEXTS if checks >> CHECKS.index(name) & 1)


def required_checks(data: Dataset, study: Study) -> int:
    required = bits(*{CHECKS.index(name) for name in study.checks if name in CHECKS})
    if "all" in study.checks:
        required |= _STANDARD | (data.coords is not None) << layout.MORAN
    if "moran" in study.checks and data.coords is None:
        raise InputError("The moran check needs locations. Name them with --coords.", "checks")
    if "durbin_watson" in study.checks and not is_single_series(data):
        raise InputError(
            "The durbin_watson check needs one series: give --time, with no time repeated. "
            "For several sites, use --by to fit each one alone.",
            "checks",
        )
    return required


def rows_needed(study: Study, required: int, width: int) -> tuple[int, str]:
    """The fewest rows on which a model of `width` columns can be judged, and what sets that."""
    p = width + study.intercept
    needs = [(p + 1, "a fit")]
    if study.ranking == "aicc":
        needs.append((p + 3, "AICc"))
    if required & layout.RESIDUAL_TESTS & ~layout.NORMALITY:
        needs.append((p + 2, "the residual tests"))
    if required & layout.NORMALITY:
        needs.append((8, "the normality tests"))
    if required & bits(layout.GOLDFELD_QUANDT):
        groups = 2 if study.gq_rows or study.gq_ranges else 3
        needs.append((groups * (p + 1), "the Goldfeld-Quandt test"))
    return max(needs)


def smallest_gq_group(study: Study, n: int) -> int:
    """The rows in the smaller Goldfeld-Quandt group; refuses groups that these rows lack."""
    if study.gq_ranges and study.gq_positions()[3] > n:
        raise InputError(f"--gq-ranges goes past the last of the {n} rows.", "gq_ranges")
    if study.gq_rows and study.gq_rows > n // 2:
        raise InputError(f"--gq-rows can be at most {n // 2}, half of the {n} rows.", "gq_rows")
    a, b, c, d = _group_ends(study, n)
    return int(min(b - a, d - c) + 1)


def penalty(rank: str, n: int, parameters: Any) -> Any:
    """What AICc or BIC adds to -2 log likelihood. The variance counts as a parameter."""
    count = parameters + 1
    if rank == "bic":
        return count * np.log(n)
    return np.where(n > count + 1, 2 * count * n / np.maximum(n - count - 1, 1), np.inf)


def _key_factors(study: Study, n: int, widest: int) -> Array:
    """Every ranking is a rising function of RSS (or PRESS) times a factor for the size."""
    parameters = np.arange(widest + 1) + study.intercept
    if study.ranking in ("adj-r2", "expected"):  # the latter until the regression has its aim
        return (n - study.intercept) / np.maximum(n - parameters, 1)
    if study.ranking == "press":
        return np.ones(widest + 1)
    return np.exp(np.minimum(penalty(study.ranking, n, parameters) / n, 600))


def _thresholds(study: Study) -> Array:
    def level(own: float | None) -> float:
        return study.alpha if own is None else own

    thresholds = np.full(len(CHECKS), level(study.alpha_heteroscedasticity))
    normality = [check for check in range(len(CHECKS)) if layout.NORMALITY >> check & 1]
    thresholds[normality] = level(study.alpha_normality)
    thresholds[[layout.MORAN, layout.DURBIN_WATSON]] = study.alpha
    thresholds[: layout.JARQUE_BERA] = study.max_vif, level(study.alpha_f), level(study.alpha_t), 0
    return thresholds


def _tests_intercept(study: Study) -> bool:
    return study.preset == "paper" if study.test_intercept is None else study.test_intercept


def _named_order(data: Dataset, study: Study) -> tuple[Indices, Array, str]:
    name = study.order_by or ("file" if study.preset == "paper" else "fitted")
    if name == "fitted":
        return _NO_INDICES, np.empty(0), "by fitted value"
    values = np.arange(len(data), dtype=float) if name == "file" else data.column(name)
    order = np.argsort(values, kind="stable")
    return order, values[order], "in file order" if name == "file" else f"by {name}"


def _group_ends(study: Study, n: int) -> Indices:
    """A fold has fewer rows than the user counted on, so there the groups move or shrink."""
    if study.gq_ranges:
        a, b, c, d = (position - 1 for position in study.gq_positions())
        shift = max(0, d - (n - 1))
        if c - shift > b:
            return np.array([a, b, c - shift, d - shift])
    rows = n // 2 if study.gq_ranges else min(study.gq_rows or n // 3, n // 2)
    return np.array([0, rows - 1, n - rows, n - 1])


def is_single_series(data: Dataset) -> bool:
    return data.time is not None and len(np.unique(data.time)) == len(data)


def _spatial_links(data: Dataset, study: Study) -> tuple[Links, str, tuple[str, ...]]:
    if data.coords is None:
        return Links(_NO_INDICES, _NO_INDICES, np.empty(0), _NO_INDICES, np.empty(0)), "", ()
    from fitsieve.spatial.weights import weights_for

    weights = weights_for(data, study)
    return weights.links(), weights.description, weights.notes
