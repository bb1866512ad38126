"""Names cut and wrapped to fit a figure, without changing what they seem to say."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import takewhile

# What a form puts before a variable, the variable, and what it puts after.
_FACTOR = re.compile(
    r"((?:sqrt|ln|log10|sin|cos)\(|1/\(1\+|)(.*?)((?:\+[\d.]+(?:e[+-]\d+)?)?\)|\^-?[\d.]+|)"
)
_LONG_OFFSET = re.compile(r"^\+.{2,}\)")
_BREAK = re.compile(r"[ _…]|[^ *](?=[(\[])")
_FEWEST_LETTERS = 5

_Factors = list[tuple[str, ...]]


def short(name: str, most: int = 28) -> str:
    """`name` on one line. In a term only the variables are cut, never a power or a function."""
    return short_names([name], most)[0]


def short_names(names: Sequence[str], most: int = 28) -> list[str]:
    """Short names that stay apart: those that would look alike keep the part that differs."""
    terms = [_factors(name) for name in names]
    variables = list(dict.fromkeys(variable for term in terms for _, variable, _ in term))
    cut_to = cache(lambda letters: _cut_apart(variables, letters))
    return [_fitted(term, most, cut_to) for term in terms]


def _factors(name: str) -> _Factors:
    name = " ".join(re.sub(r"[\x00-\x1f]", " ", name).split())  # an SVG cannot hold those
    return [found.groups() for part in name.split("*") if (found := _FACTOR.fullmatch(part))]


def _fitted(term: _Factors, most: int, cut_to: Callable[[int], Mapping[str, str]]) -> str:
    """A long offset goes first. If cutting the variables is not enough, the last factors go."""
    if len("*".join(map("".join, term))) > most:
        term = [(start, name, _LONG_OFFSET.sub("+c)", end)) for start, name, end in term]
    for kept in range(len(term), 0, -1):
        for letters in range(max(most, _FEWEST_LETTERS), _FEWEST_LETTERS - 1, -1):
            factors = [start + cut_to(letters)[name] + end for start, name, end in term[:kept]]
            text = "*".join(factors + ["…"] * (kept < len(term)))
            if len(text) <= most:
                return text
    return text


def _cut_apart(names: Sequence[str], most: int) -> dict[str, str]:
    shorts = {name: _cut(name, most) for name in names}
    for text in [text for text, copies in Counter(shorts.values()).items() if copies > 1]:
        alike = [name for name, other in shorts.items() if other == text]
        letters = takewhile(lambda same: len(set(same)) == 1, zip(*alike, strict=False))
        shared = "".join(same[0] for same in letters)
        start = max(len(re.sub(r"[^\W_]*$", "", shared)), len(shared) - most // 4)
        for name in alike:
            kept = " ".join(f"{name[: most // 4]}…{name[start:]}".split())
            shorts[name] = kept if len(kept) <= most else kept[: most - 1] + "…"
    return shorts


def _cut(name: str, most: int) -> str:
    """A long name loses its middle, since names often differ at the end."""
    if len(name) <= most:
        return name
    head = _whole_words(name, most // 2)
    return f"{head}…{_whole_words(name[::-1], most - 1 - len(head))[::-1]}"


def _whole_words(text: str, most: int) -> str:
    """The start of `text`, up to the end of a word unless that would lose too much."""
    end = text.rfind(" ", 0, most + 1)
    return text[: end if end > most // 2 else most]


def wrapped(text: str, width: int, most_lines: int = 2) -> str:
    """`text` on a few lines, shortened if they cannot hold it."""
    capitals = sum(map(str.isupper, text)) / max(len(text), 1)
    width = max(12, round(width * (1 - 0.2 * capitals)))  # they are wider
    for most in range(most_lines * width, 0, -2):
        if len(lines := _lines(short(text, most), width)) <= most_lines:
            break
    return "\n".join(lines)


def _lines(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    end = text.rfind("*", 0, width) + 1 or _end_of_line(text, width)
    return [text[:end].rstrip(), *_lines(text[end:].lstrip(), width)]


def _end_of_line(text: str, width: int) -> int:
    """After a word or before a bracket. A word that no line can hold breaks near its middle."""
    breaks = [found.end() for found in _BREAK.finditer(text.partition("*")[0])]
    last = max((end for end in breaks if len(text[:end].rstrip()) <= width), default=0)
    following = min((end for end in breaks if end > last), default=text.find("*") + 1 or len(text))
    if last > width // 3 or (last and following - last <= width):
        return last
    halfway = min(width, (following + 1) // 2)
    return len(re.sub(r"(?<=.).\^[-\d.]*$", "", text[:halfway]))  # a power stays by its variable
