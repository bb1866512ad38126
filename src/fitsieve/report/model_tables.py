"""Lists of linear models as tables: models.csv and the workbook's summaries."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any

import numpy as np
import pandas as pd

from fitsieve.dataset import Indices
from fitsieve.kernels import layout
from fitsieve.method import ListsModels
from fitsieve.methods.search.details import SearchDetails
from fitsieve.models.sieve import names_in
from fitsieve.models.table import ModelTable
from fitsieve.result import Result

_HETEROSCEDASTICITY = layout.VARIANCE | layout.bits(layout.HARVEY_COLLIER)  # as the paper has it


def search_details(result: Result) -> SearchDetails | None:
    details = result.outcome.details
    return details if isinstance(details, SearchDetails) else None


def model_frame(
    result: Result,
    models: ModelTable,
    first_rank: int = 1,
    columns: Indices | None = None,
    listing: ModelTable | None = None,
) -> pd.DataFrame:
    """One row a model. Coefficients are given for `columns`: by default, the terms in use.

    If `models` are part of a `listing`, each gets its Akaike weight in that.
    """
    regression, details = models.regression, search_details(result)
    rules = regression.sieve.rules

    def least_p(family: int) -> Any:
        counted = family & (rules.required if rules.required & family else rules.reported)
        return np.min([models.p_value(name) for name in names_in(counted)], axis=0)

    frame: dict[str, Any] = {"rank": np.arange(first_rank, first_rank + len(models))}
    if details:
        numbers = details.space.numbers(models.subsets)
        is_exact = details.space.total < 1e15 and max(numbers, default=0) < 1e15  # in a spreadsheet
        frame["combination"] = numbers if is_exact else list(map(str, numbers))
    frame |= {
        "terms": [" + ".join(names) for names in models.names],
        "n_terms": models.sizes,
        "r2": models.r2,
        "r2_adj": models.r2_adj,
        "aicc": models.criterion("aicc"),
        "bic": models.criterion("bic"),
        "press": models.press,
        "residual_sd": models.residual_sd,
        "max_vif": models.statistic("vif"),
        "f": models.statistic("f"),
        "f_p": models.p_value("f"),
        "max_t_p": models.p_value("t"),
        "min_normality_p": least_p(layout.NORMALITY),
        "min_heteroscedasticity_p": least_p(_HETEROSCEDASTICITY),
        "wrong_signs": np.nan_to_num(models.statistic("signs")).astype(int),
        "failed_checks": [", ".join(failed) for failed in models.failed_checks],
    }
    if listing is not None:
        frame["akaike_weight"] = listing.akaike_weights[first_rank - 1 :][: len(models)]
    if models.has_expected_errors:
        frame["expected_error"] = models.expected_errors
    for name in names_in(rules.reported & layout.RESIDUAL_TESTS):
        frame[f"{name}_p"] = models.p_value(name)
    intercepts, coefficients = models.estimates
    frame["intercept"] = intercepts
    spread = np.full((len(models), len(regression.terms) + 1), np.nan)
    np.put_along_axis(spread, models.columns, coefficients, axis=1)
    label = "{} (censored ML)" if regression.data.is_censored else "{}"
    for column in _in_use(models) if columns is None else columns:
        frame[_free(label.format(regression.terms[column].name), frame)] = spread[:, column]
    return pd.DataFrame(frame)


def own_models(result: Result) -> pd.DataFrame | None:
    """The models of a method that lists its own, with a column for each term's coefficient."""
    details = result.outcome.details
    if not isinstance(details, ListsModels) or not (records := details.records()):
        return None
    rows, headings = [], dict[str, str]()
    taken = {"rank", *(key for record in records for key in record)}
    for term in dict.fromkeys(term for record in records for term in record["terms"]):
        headings[term] = _free(term, taken)
        taken.add(headings[term])
    for rank, record in enumerate(records, 1):
        own = {key: value for key, value in record.items() if key != "coefficients"}
        row = {"rank": rank} | {
            key: " + ".join(value) if isinstance(value, list) else value
            for key, value in own.items()
        }
        for term, slope in zip(record["terms"], record["coefficients"], strict=False):
            row[headings[term]] = slope
        rows.append(row)
    return pd.DataFrame(rows)


def model_frames(result: Result) -> Iterator[pd.DataFrame]:
    """The whole of models.csv, in blocks with the same columns."""
    models, details = result.ranked_models, search_details(result)
    if (own := own_models(result)) is not None:
        yield own
    elif models is None:
        yield pd.DataFrame({"rank": [], "terms": []})
    elif details and models is details.passing:
        yield from sieve_frames(result, details, layout.PASSING)
    else:
        yield model_frame(result, models, listing=models)


def sieve_frames(result: Result, details: SearchDetails, place: int) -> Iterator[pd.DataFrame]:
    """The same for the whole of the passing list, or of Summary_2."""
    models = details.passing
    is_whole = place == layout.PASSING and details.listed == len(models)
    columns = _in_use(models) if is_whole else np.arange(len(models.regression.terms))
    rank = 1
    for block in details.blocks(place):
        yield model_frame(result, block, rank, columns, models if is_whole else None)
        rank += len(block)


def _free(term: str, taken: Container[str]) -> str:
    """The heading of a term's coefficients, which must not be that of another column."""
    return _free(f"{term} (coefficient)", taken) if term in taken else term


def _in_use(models: ModelTable) -> Indices:
    return np.unique(models.columns[models.columns >= 0])
