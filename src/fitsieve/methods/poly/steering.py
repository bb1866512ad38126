"""Building a polynomial by hand, a term at a time."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError, suggestion
from fitsieve.method import Outcome
from fitsieve.methods.poly.details import held_out_r2, path_frame, path_of, significance
from fitsieve.methods.poly.fitting import outcome_of
from fitsieve.methods.poly.notation import parse_term
from fitsieve.methods.poly.planning import plan
from fitsieve.methods.poly.problem import Problem, Terms
from fitsieve.methods.poly.rules import EXACT_FIT, SHORTLIST, Step, without
from fitsieve.methods.poly.split import Split
from fitsieve.methods.poly.walk import Walk, rule_for, walk
from fitsieve.methods.response import first_scale
from fitsieve.models.fit import LinearFit
from fitsieve.models.importance import importance_of
from fitsieve.models.linear import LinearModel
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.terms import Term
from fitsieve.wording import listed

if TYPE_CHECKING:
    import pandas as pd

_CANDIDATE_COLUMNS = ("term", "t", "p_value", "r2", "held_out_r2", "admitted")


class PolyBuilder:
    """A polynomial that you steer. Changes return the builder, so that they chain.

    Terms are written as the reports write them, such as 'depth^-1*sqrt(area)'. Nothing here
    looks at the validation rows until you ask for the `outcome`.
    """

    def __init__(self, data: Dataset, study: Study, context: Context | None = None) -> None:
        self.data, self.study = data, plan(data, study).study
        fit_data = data.take(Split.of(data, self.study).fit)
        scale = first_scale(fit_data, study)
        self._problem = Problem(data, self.study, scale, context or Context())
        self._rule = rule_for(self._problem)
        self._steps = [Step(self._problem.forced, "the start")]

    def __repr__(self) -> str:
        figures = self.statistics()
        return (
            f"{self.model.describe()}\n"
            f"R2 {figures['r2']:.3f}, held-out R2 {figures['held_out_r2']:.3f}"
        )

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(term.name for term in self._terms)

    @property
    def fit(self) -> LinearFit:
        """The present model on the fit rows, with its checks."""
        return self._problem.fit(self._terms)

    @property
    def model(self) -> LinearModel:
        return self.fit.model

    def candidates(self, count: int = 10) -> pd.DataFrame:
        """The best terms to add next, with the statistics that each would bring.

        The order is the entry rule's: by |t| under the paper's. `admitted` says whether the
        rule would let the term in.
        """
        import pandas as pd

        if count < 1:
            raise InputError(f"Ask for at least 1 candidate, not {count}.")
        rows = []
        for term, is_admitted in self._best(count):
            fit = self._problem.fit(terms := (*self._terms, term))
            test = significance(self._problem, terms, fit, term)
            rows.append((term.name, *test, fit.r2, held_out_r2(self._problem, terms), is_admitted))
        return pd.DataFrame(rows, columns=_CANDIDATE_COLUMNS)

    def add(self, term: str) -> Self:
        """Add any term that is defined on the data, whether or not it is a candidate."""
        new = parse_term(term, self.data, self.study)
        if new in self._terms:
            raise InputError(f"{new.name} is in the model already.")
        if names := self._problem.clash((*self._terms, new)):
            raise InputError(f"{listed(names)} are exclusive, so {new.name} cannot be added.")
        if not self._problem.can_join(self._terms, self._rule.span(self._terms), new):
            raise InputError(
                f"{new.name} adds nothing to this model: it is constant, or depends on the "
                "other terms, or is one too many for the rows. Remove a term first."
            )
        self._steps.append(Step((*self._terms, new), "by hand"))
        return self

    def remove(self, term: str) -> Self:
        old = parse_term(term, self.data, self.study)
        if old not in self._terms:
            hint = suggestion(old.name, self.terms) if self.terms else "It has no terms."
            raise InputError(f"{old.name} is not in the model. {hint}")
        if old in self._problem.forced:
            raise InputError(f"{old.name} is forced, so it cannot be removed.")
        self._steps.append(Step(without(self._terms, old), "by hand"))
        return self

    def undo(self) -> Self:
        """Take back the last step of the path."""
        if len(self._steps) == 1:
            raise InputError("There is no step to undo.")
        self._steps.pop()
        return self

    def auto(self) -> Self:
        """Let the entry rule carry on from here until no change helps."""
        self._steps += walk(self._rule, self._terms).steps[1:]
        return self

    def statistics(self) -> dict[str, Any]:
        """Figures on the modelled scale. Held-out R2 is on the cross rows, or cross-validated."""
        fit = self.fit
        return {
            "rows": len(fit.data),
            "terms": len(self._terms),
            **{name: getattr(fit, name) for name in ("r2", "r2_adj", "residual_sd", "aicc", "bic")},
            "held_out_r2": held_out_r2(self._problem, self._terms),
        }

    def table(self) -> pd.DataFrame:
        """Each coefficient with its standard error, t, p, interval and VIF."""
        import pandas as pd

        return pd.DataFrame(map(vars, self.fit.coefficients))

    def path(self) -> pd.DataFrame:
        return path_frame(path_of(self._problem, self._walk))

    def importance(self) -> pd.DataFrame:
        return importance_of(self.model, self._problem.fit_data).summary()

    def outcome(self) -> Outcome:
        """The finished model, scored on the validation rows too."""
        return outcome_of(self._problem, self._walk)

    @property
    def _terms(self) -> Terms:
        return self._steps[-1].terms

    @property
    def _walk(self) -> Walk:
        return Walk(tuple(self._steps), "by hand")

    def _best(self, count: int) -> list[tuple[Term, bool]]:
        rule, terms, grammar = self._rule, self._terms, self._problem.grammar
        span, found = rule.span(terms), []
        if span.rss <= EXACT_FIT or span.df < 2:
            return []
        batches = self._problem.candidates(terms, span, max(count, SHORTLIST), math.inf)
        for products, trials in batches:
            costs = grammar.costs(products)
            merits, admitted = rule.merits(terms, trials, costs), rule.admits(terms, trials, costs)
            usable = np.flatnonzero(~np.isnan(merits))
            found += [(merits[i], grammar.term(products[i]), bool(admitted[i])) for i in usable]
            if len(found) >= count:
                break
        return [entry[1:] for entry in sorted(found, key=lambda entry: entry[0])[:count]]
