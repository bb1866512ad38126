"""Every subset: the equation that should predict best, and the paper's sieve."""

from fitsieve.method import Method
from fitsieve.methods.evidence_scores import evidence_scores
from fitsieve.methods.search.fitting import fit, search_pool, shuffled_scores, warm_up
from fitsieve.methods.search.planning import plan

METHOD = Method(
    name="search",
    plan=plan,
    fit=fit,
    shuffled_scores=shuffled_scores,
    evidence_scores=evidence_scores,
    warm_up=warm_up,
)

__all__ = ["METHOD", "search_pool"]
