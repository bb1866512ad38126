"""Random-subset voting: a heuristic for far more variables than rows."""

from fitsieve.method import Method
from fitsieve.methods.evidence_scores import evidence_scores
from fitsieve.methods.vote.fitting import fit
from fitsieve.methods.vote.planning import plan

METHOD = Method(name="vote", plan=plan, fit=fit, evidence_scores=evidence_scores, table_copies=3)
