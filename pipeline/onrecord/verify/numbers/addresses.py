"""Reads and writes the address of a value.

results/summary.json#"heron-7".accuracy
results/scores.csv#mean([?model=='heron-7'], &score)
study:orchard#share([?model=='heron-7'], &decision=='PRUNE')
difference(results/new.json#accuracy; results/old.json#accuracy)
"""

from __future__ import annotations

import json
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError

STUDY = "study:"
OPERATIONS: dict[str, Callable[[Sequence[float]], float]] = {
    "difference": lambda values: values[0] - values[1],
    "ratio": lambda values: values[0] / values[1],
    "change": lambda values: values[0] / values[1] - 1,
    "average": statistics.fmean,
    "sum": sum,
}
OF_TWO = ("difference", "ratio", "change")
_DEEPEST = 10
_OPERATION = re.compile(rf"\s*({'|'.join(OPERATIONS)})\(")
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`"""
_STATISTIC = re.compile(
    rf"(count|share|total|mean|median|pstdev|stdev)\(((?:{_QUOTED}|[^'\"`])*?)(?:, ?&(.+))?\)"
)
_CONDITIONS = re.compile(rf"((?:{_QUOTED}|[^'\"`])*)\[\?((?:{_QUOTED}|[^'\"`\]])*)\]")
_STATISTIC_NAMES = {"stdev": "standard deviation", "pstdev": "population standard deviation"}
_IN_WORDS = {"==": " is ", "!=": " is not ", " && ": " and ", " || ": " or ", "[?": " [where ", "only(": "("}


@dataclass(frozen=True)
class ValueLookup:
    """A JMESPath expression over a file, or over the trials of a study."""

    source: str
    expression: str

    def __str__(self) -> str:
        return address_prefix(self.source) + self.expression

    def lookups(self) -> Iterator[ValueLookup]:
        yield self

    def moved(self, new_name: Callable[[str], str]) -> ValueLookup:
        """Gives the same address with its file under another name."""
        return self if self.source.startswith(STUDY) else ValueLookup(new_name(self.source), self.expression)

    @property
    def statistic(self) -> tuple[str, str, str] | None:
        """The name, the rows and the measure of an expression such as `mean(ROWS, &MEASURE)`."""
        found = _STATISTIC.fullmatch(self.expression)
        return (found[1], found[2], found[3] or "") if found else None

    @property
    def description(self) -> str:
        source = self.source.replace(STUDY, "the study ")
        if not self.statistic:
            return f"{_in_words(self.expression)} in {source}"
        name, rows, measure = self.statistic
        noun = "trials" if self.source.startswith(STUDY) else "rows"
        narrowed = _CONDITIONS.fullmatch(rows)
        table, where = (narrowed[1], f" where {_in_words(narrowed[2])}") if narrowed else (rows, "")
        place = source if table in ("", "@") else f"{_in_words(table)} in {source}"
        if name in ("count", "share"):
            counted = f"{', ' if where else ' '}in which {_in_words(measure)}" if measure else ""
            return f"the {'number' if name == 'count' else name} of {noun} of {place}{where}{counted}"
        of = "" if measure == "@" else f" of {_in_words(measure)}"
        return f"the {_STATISTIC_NAMES.get(name, name)}{of} over the {noun} of {place}{where}"


@dataclass(frozen=True)
class Combination:
    """Arithmetic on the values at other addresses."""

    operation: str
    operands: tuple[ValueLookup | Combination, ...]

    def __str__(self) -> str:
        return combined_address(self.operation, list(map(str, self.operands)))

    def lookups(self) -> Iterator[ValueLookup]:
        for operand in self.operands:
            yield from operand.lookups()

    def moved(self, new_name: Callable[[str], str]) -> Combination:
        return Combination(self.operation, tuple(operand.moved(new_name) for operand in self.operands))

    @property
    def description(self) -> str:
        parts = [f"({operand.description})" for operand in self.operands]
        if self.operation == "change":
            return f"the relative change from {parts[1]} to {parts[0]}"
        if self.operation in OF_TWO:
            return (" divided by " if self.operation == "ratio" else " less ").join(parts)
        return f"the {self.operation} of {', '.join(parts)}"


ValueAddress = ValueLookup | Combination


def address_prefix(source: str) -> str:
    """Writes the start of an address in a file or a study."""
    return ("./" if _OPERATION.match(source) else "") + source.replace("#", "%23") + "#"


def combined_address(operation: str, operands: Sequence[str]) -> str:
    return f"{operation}({'; '.join(operands)})"


def equals(column: str, level: Any) -> str:
    """Writes the JMESPath condition that a column has a level."""
    if isinstance(level, str) and level.isprintable() and not re.search(r"['\\]", level):
        return f"{column}=='{level}'"
    return f"{column}==`" + json.dumps(level).replace("`", "\\`") + "`"


def selection(rows: str, conditions: Sequence[str]) -> str:
    """Writes the rows of a table that meet some conditions. `rows` is empty for a whole file."""
    return f"{rows}[?{' && '.join(conditions)}]" if conditions else rows or "@"


def parse_address(text: str) -> ValueAddress:
    address, end = _parsed(text, 0, 0)
    if text[end:].strip():
        raise _malformed(text)
    return address


def _parsed(text: str, start: int, depth: int) -> tuple[ValueAddress, int]:
    """Reads one address from an offset, and gives the offset at which it ends."""
    if opening := _OPERATION.match(text, start):
        operands: list[ValueAddress] = []
        end = opening.end() - 1
        while depth < _DEEPEST and text[end : end + 1] == (";" if operands else "("):
            operand, end = _parsed(text, end + 1, depth + 1)
            operands.append(operand)
        if text[end : end + 1] != ")" or (opening[1] in OF_TWO and len(operands) != 2):
            raise _malformed(text)
        return Combination(opening[1], tuple(operands)), len(text) - len(text[end + 1 :].lstrip())
    mark = text.find("#", start)
    if mark <= start:
        raise _malformed(text)
    end, open_brackets = len(text), 0
    for token in re.compile(rf"{_QUOTED}|[();]").finditer(text, mark):
        if token[0] in (")", ";") and not open_brackets:
            end = token.start()
            break
        open_brackets += (token[0] == "(") - (token[0] == ")")
    return ValueLookup(text[start:mark].strip().replace("%23", "#"), text[mark + 1 : end].strip()), end


def _malformed(text: str) -> UserError:
    return UserError(
        f'"{text}" is not an address. Write FILE#EXPRESSION, such as results/summary.json#heron.accuracy, or '
        "study:NAME#EXPRESSION, or difference(ADDRESS; ADDRESS). `onrecord find NUMBER` prints addresses."
    )


def _in_words(expression: str) -> str:
    def plain(token: re.Match[str]) -> str:
        return _IN_WORDS.get(token[0], token[0][1:-1])

    return re.sub("|".join([_QUOTED, *map(re.escape, _IN_WORDS)]), plain, expression).strip()
