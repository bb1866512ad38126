"""From raw columns and what the user knows of them to the candidates that a method may use."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fitsieve.dataset import Array, Dataset, Mask, is_constant
from fitsieve.errors import InputError, suggestion
from fitsieve.methods.forms import Forms
from fitsieve.study import Study
from fitsieve.terms import Candidate, Term, design_matrix
from fitsieve.wording import listed

BLOCK = 500  # columns worked on at once, where that takes several copies of them

_FORMS: dict[str, tuple[str, float]] = {
    "square": ("power", 2),
    "sqrt": ("power", 0.5),
    "log10p1": ("log10p1", 1),
    "inverse1p": ("inverse1p", 1),
    "log10": ("log10", 1),
    "ln": ("ln", 1),
    "inverse": ("power", -1),
}
_PAPER_FORMS = ("square", "sqrt", "log10p1", "inverse1p")
_OFFSET_LOG = re.compile(r"(?s)log10\((.+?) ?\+ ?(\d+\.?\d*(?:e[+-]?\d+)?)\)")
_POLES: dict[tuple[str, float], float] = {("inverse1p", 1): -1.0, ("power", -1): 0.0}


@dataclass(frozen=True)
class Pool:
    """Candidates, and the sets of variables of which a model may hold only one.

    A model also holds at most one form of a variable. Rivals of a forced term are gone already.
    """

    candidates: tuple[Candidate, ...]
    exclusive: tuple[frozenset[str], ...] = ()
    notes: tuple[str, ...] = ()
    among: int = 0  # if the response has narrowed the variables down: how many there were
    log_odds: tuple[float, ...] = ()  # by candidate, if some are likelier to matter than others

    @property
    def forced(self) -> tuple[int, ...]:
        return tuple(i for i, candidate in enumerate(self.candidates) if candidate.forced)

    def cliques(self) -> list[list[int]]:
        """Sets of positions of which a model may hold only one."""
        users: dict[str, list[int]] = {}
        for position, candidate in enumerate(self.candidates):
            for variable in candidate.variables:
                users.setdefault(variable, []).append(position)
        rivals = [{i for name in names for i in users.get(name, ())} for names in self.exclusive]
        return [sorted(clique) for clique in (*users.values(), *rivals) if len(clique) > 1]

    def conflicts(self) -> Mask:
        """Candidates by candidates: True where two may not meet."""
        matrix = np.zeros((len(self.candidates),) * 2, dtype=bool)
        for clique in self.cliques():
            matrix[np.ix_(clique, clique)] = True
        np.fill_diagonal(matrix, False)
        return matrix


def candidate_pool(data: Dataset, study: Study, response: Array) -> Pool:
    """`response` is the target on its modelled scale, which has a say in each variable's form."""
    pool = offered_pool(data, study)
    candidates, notes = pool.candidates, list(pool.notes)
    if study.has_automatic_forms and candidates:
        candidates = Forms.of(data, candidates).likeliest(data, response, study.seed)
    if study.best_form:
        candidates = _best_forms(data, candidates, response, notes)
    return replace(pool, candidates=candidates, notes=tuple(notes))


def offered_pool(data: Dataset, study: Study) -> Pool:
    """The pool before the response has had any say."""
    notes: list[str] = []
    grouped = {name: names for names in study.together for name in names}
    forms = _chosen_forms(study.named_forms)
    offered: list[Candidate] = []
    for variable in data.candidates:
        if variable in grouped:
            if variable == grouped[variable][0]:
                offered.append(_together(data, grouped[variable]))
        else:
            offered.extend(_forms_of(data, variable, forms, notes))
    offered = _without_constants(data, offered, notes)
    forced = [
        replace(c, forced=True) for c in named_candidates(data, study.force, "force", offered)
    ]
    pool = _with_forced(Pool(tuple(offered), tuple(map(frozenset, study.exclusive))), forced)
    return replace(pool, notes=tuple(notes))


def named_candidates(
    data: Dataset, names: Sequence[str], setting: str, offered: Sequence[Candidate] = ()
) -> list[Candidate]:
    """The candidates that a user names: columns, members of a group, or forms like 'sqrt(x)'."""
    if not names:
        return []
    known = {
        candidate.name: candidate
        for variable in data.names
        if any(variable in name for name in names)
        for candidate in _forms_of(data, variable, list(_FORMS.values()), [])
    }
    known |= {name: c for c in offered if len(c.variables) > 1 for name in (c.name, *c.variables)}
    known |= {name: c for name in names if name not in known and (c := _offset_log(data, name))}
    for name in names:
        if name not in known:
            raise InputError(
                f"--{setting} names {name!r}, which is neither a usable column nor a form of one "
                f"that is defined on every row. {suggestion(name, [*known, *data.names])}",
                setting,
            )
    return list(dict.fromkeys(known[name] for name in names))


def _offset_log(data: Dataset, name: str) -> Candidate | None:
    """The candidate that a name such as 'log10(x + 2)' stands for, if it is one."""
    parts = _OFFSET_LOG.fullmatch(name)
    if not parts or parts[1] not in data.names:
        return None
    forms = _forms_of(data, parts[1], [("log10plus", float(parts[2]))], [])
    return next((form for form in forms if form.terms[0].factors[0].form == "log10plus"), None)


def _chosen_forms(names: Sequence[str]) -> list[tuple[str, float]]:
    spelled_out = (form for name in names for form in (_PAPER_FORMS if name == "paper" else [name]))
    return [_FORMS[name] for name in dict.fromkeys(spelled_out)]


def _forms_of(
    data: Dataset, variable: str, forms: Sequence[tuple[str, float]], notes: list[str]
) -> Iterator[Candidate]:
    if variable in data.levels or variable in data.periods:
        if terms := _plain_terms(data, variable):
            yield Candidate(variable, terms)
        return
    sign, raw = data.signs.get(variable, 0), data.column(variable)
    yield Candidate.of(Term.of(variable), sign)
    if not forms or len(np.unique(raw)) <= 2:  # every form of a 0/1 column is the same term
        return
    undefined = []
    for form in forms:
        term = Term.of(variable, *form)
        if np.isnan(term.values(data)).any() or raw.min() < _POLES.get(form, np.inf) < raw.max():
            undefined.append(term.name)
        else:
            yield Candidate.of(term, term.expected_sign(data, sign))
    if undefined:
        notes.append(f"Left out as undefined within the data's range: {listed(undefined)}.")


def _plain_terms(data: Dataset, variable: str) -> tuple[Term, ...]:
    """A column as it is, an angle as its sine and cosine, or a factor against its first level."""
    if variable in data.periods:
        return tuple(Term.of(variable, form, data.periods[variable]) for form in ("sin", "cos"))
    if variable in data.levels:
        present = np.unique(data.column(variable)).astype(int)
        return tuple(Term.of(variable, "level", data.levels[variable][i]) for i in present[1:])
    return (Term.of(variable),)


def _together(data: Dataset, variables: Sequence[str]) -> Candidate:
    terms = tuple(
        term for name in variables if name in data.names for term in _plain_terms(data, name)
    )
    return Candidate(" & ".join(variables), terms)


def _without_constants(
    data: Dataset, candidates: Sequence[Candidate], notes: list[str]
) -> list[Candidate]:
    terms = [term for candidate in candidates for term in candidate.terms]
    flat: set[Term] = set()
    for start in range(0, len(terms), BLOCK):
        block = terms[start : start + BLOCK]
        flat.update(compress(block, is_constant(design_matrix(block, data))))
    if not flat:
        return list(candidates)
    notes.append(f"Left out as constant: {listed(term.name for term in terms if term in flat)}.")
    trimmed = (replace(c, terms=tuple(t for t in c.terms if t not in flat)) for c in candidates)
    return [candidate for candidate in trimmed if candidate.terms]


def _with_forced(pool: Pool, forced: Sequence[Candidate]) -> Pool:
    """The forced candidates first, then the others that may stand beside them."""
    if not forced:
        return pool
    joined = replace(pool, candidates=(*forced, *pool.candidates))
    clashes = joined.conflicts()[: len(forced)]
    if len(pairs := np.argwhere(clashes[:, : len(forced)])):
        first, second = (forced[i].name for i in pairs[0])
        raise InputError(
            f"{first!r} and {second!r} are both forced, but they are exclusive or forms of one "
            "variable. Force only one of them.",
            "force",
        )
    kept = np.flatnonzero(~clashes.any(axis=0))
    return replace(joined, candidates=tuple(joined.candidates[i] for i in kept))


def _best_forms(
    data: Dataset, candidates: Sequence[Candidate], response: Array, notes: list[str]
) -> tuple[Candidate, ...]:
    screened = [c for c in candidates if len(c.terms) == 1 and not c.forced]
    values = design_matrix([candidate.terms[0] for candidate in screened], data)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    best: dict[str, tuple[float, Candidate]] = {}
    for candidate, link in zip(screened, (response - response.mean()) @ values, strict=True):
        variable = candidate.variables[0]
        if candidate.sign * link >= 0 and abs(link) > best.get(variable, (-1.0,))[0] * (1 + 1e-12):
            best[variable] = abs(link), candidate
    if wrong := [
        name for name in dict.fromkeys(c.variables[0] for c in screened) if name not in best
    ]:
        notes.append(
            f"Left out, as no form correlates with the expected sign: {listed(wrong, 30)}."
        )
    beaten = set(screened) - {candidate for _, candidate in best.values()}
    return tuple(candidate for candidate in candidates if candidate not in beaten)
