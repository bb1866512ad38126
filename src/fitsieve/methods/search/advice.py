"""What to try next when no model passes."""

from __future__ import annotations

from fitsieve.kernels import layout
from fitsieve.models.table import ModelTable

_MANY_ROWS = 200


def advice_for(fallbacks: ModelTable, summary_2: ModelTable) -> tuple[str, ...]:
    """Advice that fits the checks which the best near miss fails."""
    regression = fallbacks.regression
    data, study = regression.data, regression.sieve.study
    advice = []
    if not len(fallbacks):
        if len(summary_2):
            advice.append("Some models fail on their signs: see Summary_2, and review --signs.")
        if study.min_terms > 1:
            advice.append("Allow smaller models, with --min-terms 1.")
        if not study.named_forms:
            advice.append("The relation may be curved: try --transforms paper.")
        return (*advice, "These candidates may not explain the target: look for others.")

    failed = int(fallbacks.findings.failed[0]) & regression.sieve.rules.required
    if failed & (layout.NORMALITY | layout.VARIANCE):
        if regression.scale.kind is None and data.y.min() >= 0:
            kind = "log10" if data.y.min() > 0 else "sqrt"
            advice.append(f"Skewed or fanning residuals often yield to --target-transform {kind}.")
        elif regression.scale.kind not in (None, "boxcox") and data.y.min() > 0:
            advice.append("Let the data choose the scale, with --target-transform boxcox.")
        advice.append("Look at the influential rows in the report for errors in the data.")
    if failed & layout.bits(layout.HARVEY_COLLIER) and not study.named_forms:
        advice.append("The residuals are curved: try --transforms paper.")
    if failed & layout.bits(layout.MORAN):
        advice.append("Nearby residuals are alike: add a regional variable, or try fitsieve gwr.")
    if failed & layout.bits(layout.DURBIN_WATSON):
        advice.append("Successive residuals are alike: try --lags or --season.")
    if len(data) >= _MANY_ROWS:
        advice.append(
            f"With {len(data):,} rows the tests detect departures that are too small to matter. "
            "If the residual plots look sound, rank with --checks vif,f,t,signs."
        )
    else:
        advice.append("Even a true model fails one of nine tests a quarter of the time: try "
                      "--alpha-normality 0.01 --alpha-heteroscedasticity 0.01.")  # fmt: skip
    return tuple(advice)
