"""Looks up addresses in the files of results and in the studies."""

import contextlib
import functools
import json
import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import jmespath
from jmespath import functions, visitor

from onrecord.base.errors import RecordsError, UserError, plural
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.evidence.kinds import Group, TrialSet
from onrecord.publish.view import view_of
from onrecord.results import ResultFile, Results
from onrecord.score.library import Library
from onrecord.score.selection import Trials
from onrecord.score.study import Study
from onrecord.score.trial import Trial
from onrecord.verify.ledger import SourceRows
from onrecord.verify.numbers.addresses import OPERATIONS, STUDY, ValueAddress, ValueLookup

LONGEST_LABEL = 80
_LAST_FIELD = re.compile(r'(?:(.*)\.)?(\w+|"(?:\\.|[^"\\])*")(?:\[\d+\])?')
_SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {
    "total": math.fsum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "stdev": statistics.stdev,
    "pstdev": statistics.pstdev,
}


def is_plain_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


class _Functions(functions.Functions):
    """JMESPath's own functions, with `only` and the statistics of rows."""

    def call_function(self, name: str, arguments: Any) -> Any:
        if name not in ("only", "count", "share", *_SUMMARIES):
            return super().call_function(name, arguments)
        rows, *measures = arguments or [None]
        if not isinstance(rows, list) or not rows:
            raise UserError("it selects no rows.")
        if name == "only":
            return _only(rows)
        if name == "count" and not measures:
            return len(rows)
        if len(measures) != 1 or not hasattr(measures[0], "expression"):
            raise UserError(f"write it as {name}(ROWS, &FIELD).")
        measured = [measures[0].visit(measures[0].expression, row) for row in rows]
        if name in _SUMMARIES:
            return _SUMMARIES[name](list(filter(is_plain_number, measured)))
        if not any(_has_fields(measures[0], row) for row in rows):
            raise UserError("no row has the fields that it tests.")
        hits = sum(value is True for value in measured)
        return hits if name == "count" else hits / len(rows)


def _has_fields(test: Any, row: Any) -> bool:
    """Says whether a row has what a test compares, so that a column which is gone does not count as zero."""
    sides = test.expression["children"] if test.expression["type"] == "comparator" else [test.expression]
    return all(side["type"] == "literal" or test.visit(side, row) is not None for side in sides)


def _only(found: list[Any]) -> Any:
    if len(found) != 1:
        raise UserError(f"it selects {plural(len(found), 'row')}, and must select one.")
    return found[0]


class _Interpreter(visitor.TreeInterpreter):
    """Applies the conditions of a filter one by one, and remembers the rows that each leaves."""

    def __init__(self) -> None:
        super().__init__(jmespath.Options(custom_functions=_Functions()))
        self._kept: dict[tuple[int, str], tuple[list[Any], list[Any]]] = {}

    def visit_filter_projection(self, node: Any, value: Any) -> Any:
        table, projection, condition = node["children"]
        rows = self.visit(table, value)
        if not isinstance(rows, list):
            return None
        for term in conjuncts(condition):
            key = id(rows), repr(term)
            if key not in self._kept:  # the rows are held too, so that their id is not used again
                self._kept[key] = rows, [row for row in rows if self._is_true(self.visit(term, row))]  # type: ignore[attr-defined]
            rows = self._kept[key][1]
        return [found for row in rows if (found := self.visit(projection, row)) is not None]


def conjuncts(condition: Any) -> Iterator[Any]:
    """Yields the parts of a parsed condition that are joined by &&."""
    if condition["type"] == "and_expression":
        for child in condition["children"]:
            yield from conjuncts(child)
    else:
        yield condition


class Sources:
    """The files and studies that numbers may be tied to. Each is loaded when an address first needs it."""

    def __init__(self, library: Library, results: Results) -> None:
        self.library, self.results = library, results
        self._documents: dict[str, Any] = {}
        self._trials: dict[int, Trial] = {}  # by the id of its row
        self._interpreter = _Interpreter()

    def document(self, source: str) -> Any:
        if source not in self._documents and source.startswith(STUDY):
            self._documents[source] = self._rows_of(self.library.study(source.removeprefix(STUDY)))
        elif source not in self._documents:
            self._documents[source] = self._file(source).document()
        return self._documents[source]

    def studies(self) -> Iterator[tuple[str, list[Json]]]:
        """Yields the name and the rows of each study. The check of the records reports one at fault."""
        for name in self.library.studies:
            with contextlib.suppress(UserError, RecordsError):
                yield name, self.document(STUDY + name)

    def value(self, address: ValueAddress) -> float:
        """Gives the number at an address, or raises UserError with the reason that there is none."""
        try:
            if not isinstance(address, ValueLookup):
                return OPERATIONS[address.operation]([self.value(operand) for operand in address.operands])
            found = self._search(address.expression, self.document(address.source))
        except ZeroDivisionError:
            raise UserError("it divides by zero.") from None
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise UserError(f"it cannot be worked out ({str(error).splitlines()[0].rstrip(':.')}).") from None
        found = _only(found) if isinstance(found, list) else found
        if not is_plain_number(found):
            raise UserError("nothing is there." if found is None else "what is there is not a number.")
        return float(found)

    def evidence(self, addresses: Sequence[ValueAddress]) -> list[SourceRows | TrialSet]:
        """Gives the records, rows and trials behind some addresses."""
        lookups = dict.fromkeys(lookup for address in addresses for lookup in address.lookups())
        counted = {
            (found.source, found.statistic[1]) for found in lookups if found.statistic and found.statistic[2]
        }
        return [
            self._shown(lookup)
            for lookup in lookups
            # The total of "9 of 12" needs no list of its own.
            if not any(lookup == ValueLookup(source, f"count({rows})") for source, rows in counted)
        ]

    def _shown(self, lookup: ValueLookup) -> SourceRows | TrialSet:
        document, hits = self.document(lookup.source), None
        if lookup.statistic:
            name, table, measure = lookup.statistic
            rows = self._search(table, document)
            if measure and name in ("count", "share"):
                hits = [self._search(measure, row) is True for row in rows]
            marked = list(_fields_in(jmespath.compile(measure or "@").parsed))
        else:
            last = _LAST_FIELD.fullmatch(lookup.expression)
            found = self._search(last[1] or "@", document) if last else []
            rows = found if isinstance(found, list) else [found]
            marked = [(json.loads(last[2]) if last[2][0] == '"' else last[2],)] if last else []
        title = lookup.description[0].upper() + lookup.description[1:]
        if lookup.source.startswith(STUDY):
            return TrialSet(title, self._groups(rows, hits), f"{title}.")
        flat = [_flat(row, marked) for row in rows]
        names = tuple(".".join(keys) for keys in marked) or ("value",)
        return SourceRows(self._file(lookup.source), lookup.description, flat, names, hits)

    def _groups(self, rows: list[Any], hits: list[bool] | None) -> tuple[Group, ...]:
        counted: list[Trial] = []
        rest: list[Trial] = []
        for row, is_hit in zip(rows, hits or [True] * len(rows), strict=True):
            if trial := self._trials.get(id(row)):
                (counted if is_hit else rest).append(trial)
        return (Group("Counted", counted), *([Group("With another outcome", rest)] if hits else []))

    def _search(self, expression: str, document: Any) -> Any:
        return self._interpreter.visit(jmespath.compile(expression).parsed, document)

    def _file(self, name: str) -> ResultFile:
        file = self.results.at(self.results.base / name)
        if file is None:
            is_there = (self.results.base / name).exists()
            raise UserError(f"{name} is not among the results." if is_there else f"there is no file {name}.")
        return file

    def _rows_of(self, study: Study) -> list[Json]:
        """Gives a row for each trial that `trials` selects. What the study masks is left out."""
        view = view_of(study)
        is_public = functools.cache(lambda text: view.text(text) == text)

        def plain(value: Any) -> Any:
            if isinstance(value, dict):
                return {str(key): plain(inner) for key, inner in value.items() if is_public(str(key))}
            if value is None or isinstance(value, list | tuple):
                return None
            text = text_of(value)
            if len(text) > LONGEST_LABEL or not is_public(text):
                return None
            if isinstance(value, Fraction):
                return float(value)
            return value if type(value) in (bool, int, float) else text

        columns = [
            column for column in study.columns.everything().values() if column.kind not in ("text", "id")
        ]
        rows = []
        for trial in Trials.of([study]):
            rows.append({column.name: plain(column.get(trial)) for column in columns})
            self._trials[id(rows[-1])] = trial
        return rows


def _fields_in(node: Any) -> Iterator[tuple[str, ...]]:
    """Yields the keys of each field that a parsed expression reads."""
    if node["type"] == "field":
        yield (node["value"],)
    elif node["type"] == "subexpression":
        yield tuple(key for child in node["children"] for keys in _fields_in(child) for key in keys)
    else:
        for child in node["children"]:
            yield from _fields_in(child) if isinstance(child, dict) else ()


def _flat(row: Any, marked: Sequence[tuple[str, ...]]) -> Json:
    """Gives a row's numbers and short labels, and the nested fields that are marked."""
    if not isinstance(row, dict):
        return {"value": row}
    flat = {
        key: value
        for key, value in row.items()
        if not isinstance(value, dict | list) and len(text_of(value)) <= LONGEST_LABEL
    }
    for keys in marked:
        inner: Any = row
        for key in keys:
            inner = inner.get(key) if isinstance(inner, dict) else None
        flat[".".join(keys)] = inner
    return flat
