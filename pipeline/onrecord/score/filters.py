"""Tests on a column. A value that the column cannot have is an error, never a silent zero."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

from onrecord.base.errors import UserError, listed, suggest
from onrecord.base.values import is_nan, meaning_of, text_of, typed
from onrecord.score.columns import Column, unique
from onrecord.score.study import Study
from onrecord.score.trial import Home, Trial

_BOUNDS = {"at_least": operator.ge, "at_most": operator.le, "above": operator.gt, "below": operator.lt}
_OPERATORS = ("not", "contains", *_BOUNDS)
_MANY = (list, tuple, set, frozenset, range)
_AS_TYPED = ("factor", "variable", "label")  # the kinds of column whose values no parser has read
Test = Callable[[Any], bool]
Use = tuple[tuple[Hashable, str | None], str]  # the study and imported file, if any, and a spelling in it
_AKIN: dict[Any, Fraction | str] = {"true": Fraction(1), "false": Fraction(0), 1: "true", 0: "false"}


class Spellings:
    """Counts a column's spellings of one value, such as 1 and 1.00 or True and TRUE, as one.

    `origins` finds where some spellings are used.
    """

    def __init__(
        self, column: str, values: Iterable[Any], origins: Callable[[set[str]], Iterable[Use]]
    ) -> None:
        self._column = column
        self._by_meaning: dict[Fraction | str, dict[str, Any]] = {}
        self._usual: dict[str, Any] = {}  # the one value that stands for each spelling
        for value in values:
            if is_nan(value):
                self._usual[text_of(value)] = None
            elif (meaning := meaning_of(value)) is not None:
                self._by_meaning.setdefault(meaning, {}).setdefault(text_of(value), value)
        several = {meaning: found for meaning, found in self._by_meaning.items() if len(found) > 1}
        if not several:
            return
        apart = _meant_apart(origins({text for found in several.values() for text in found}))
        for meaning, found in several.items():
            if meaning not in apart:
                usual = min(found.values(), key=lambda value: (isinstance(value, str), len(text_of(value))))
                self._usual |= dict.fromkeys(found, usual)
                self._by_meaning[meaning] = {text_of(usual): usual}

    def usual(self, value: Any) -> Any:
        """The value in the column's one spelling of it. NaN is no value."""
        return self._usual.get(text_of(value), value) if self._usual else value

    def meant(self, wanted: Any) -> Any:
        """The column's spelling of a value that a filter asks for."""
        meaning = meaning_of(wanted)
        found = self._by_meaning.get(meaning, {}) if meaning is not None else {}
        if isinstance(wanted, str) and wanted in found:
            return wanted
        clash = [*found, *self._by_meaning.get(_AKIN.get(meaning, ""), ())]
        if found and len(clash) > 1:
            texts = [f'"{text}"' for text in clash]
            raise UserError(
                f'"{self._column}" holds {listed(texts)}, which may or may not be one value. Say which you '
                f"mean, in quotes, or list them all, as in [{', '.join(texts)}]."
            )
        return next(iter(found.values()), wanted)


def _meant_apart(uses: Iterable[Use]) -> set[Fraction | str | None]:
    """A design's levels differ on purpose. So may 1.1 and 1.10 in one file, as questions' numbers do."""
    first: dict[tuple[Hashable, Fraction | str | None], str] = {}
    apart = set()
    for origin, text in set(uses):
        meaning = meaning_of(text)
        like_numbering = isinstance(meaning, Fraction) and meaning > 1 and meaning.denominator > 1
        if first.setdefault((origin, meaning), text) != text and (origin[1] is None or like_numbering):
            apart.add(meaning)
    return apart


@dataclass(frozen=True)
class Field:
    """One column across the studies of a selection. A study that lacks it gives no value."""

    name: str
    columns: dict[Home, Column]
    studies: Sequence[Study]

    @classmethod
    def of(cls, studies: Sequence[Study], name: Any) -> Field:
        if not isinstance(name, str):
            raise UserError(f"a column is named by text in quotes, not by {name!r}.")
        found: dict[Home, Column] = {
            study: column for study in studies if (column := study.columns.find(name))
        }
        if not found:
            studies[0].columns[name]  # raises, with a suggestion
        codebooks = {c.audit.identity for c in found.values() if c.audit}
        if len(codebooks) > 1:
            raise UserError(f'"{name}" comes from different audits in these studies. Report each by itself.')
        return cls(next(iter(found.values())).name, found, studies)

    @property
    def first(self) -> Column:
        return next(iter(self.columns.values()))

    def get(self, trial: Trial) -> Any:
        column = self.columns.get(trial.study)
        return self._spellings.usual(column.get(trial)) if column else None

    @functools.cached_property
    def _spellings(self) -> Spellings:
        values: list[Any] = []
        for study, column in self._as_typed():
            values += map(column.get, study.trials) if column.options is None else column.options
        return Spellings(self.name, values, self._origins)

    def _as_typed(self) -> Iterator[tuple[Study, Column]]:
        for study in self.studies:
            if (column := self.columns.get(study)) and column.kind in _AS_TYPED:
                yield study, column

    def _origins(self, spellings: set[str]) -> Iterator[Use]:
        for study, column in self._as_typed():
            for trial in study.trials:
                if (text := text_of(column.get(trial))) in spellings:
                    yield (study, (trial.source or {}).get("sha256")), text

    def why_missing(self, trial: Trial) -> str:
        column = self.columns.get(trial.study)
        return column.why_missing(trial) if column else "no value"

    def options(self) -> tuple[Any, ...] | None:
        known = [column.options for column in self.columns.values()]
        if None in known:
            return None
        return unique(self._spellings.usual(value) for options in known for value in options or ())

    def require_coverage(self, trials: Sequence[Trial]) -> None:
        for study, column in self.columns.items():
            if column.audit:
                column.audit.require_coverage([t for t in trials if t.study is study], column.name)

    def test(self, wanted: Any) -> Test:
        if callable(wanted):
            return lambda value: bool(wanted(value))
        if wanted is None or (isinstance(wanted, float) and is_nan(wanted)):
            return lambda value: value is None
        if isinstance(wanted, Mapping):
            tests = [self._operator(name, operand) for name, operand in wanted.items()]
            return lambda value: value is not None and all(test(value) for test in tests)
        values = list(wanted) if isinstance(wanted, _MANY) else [wanted]
        if not values:
            raise UserError(f'the list of values for "{self.name}" is empty.')
        texts = {self._known(self._spellings.meant(value)) for value in values if value is not None}
        return lambda value: None in values if value is None else text_of(value) in texts

    def _operator(self, name: str, operand: Any) -> Test:
        if name == "not":
            inner = self.test(operand)
            return lambda value: not inner(value)
        if name == "contains":
            return lambda value: str(operand) in text_of(value)
        if name not in _BOUNDS:
            raise UserError(f'unknown test "{name}" on "{self.name}". {suggest(name, _OPERATORS)}')
        bound = self.number(operand)
        return lambda value: bool(_BOUNDS[name](self.number(value), bound))

    def number(self, value: Any) -> float:
        try:
            return float(value)
        except (TypeError, ValueError):
            raise UserError(
                f'"{self.name}" is used as a number, but {text_of(value)[:40]!r} is not one.'
            ) from None

    def _known(self, value: Any) -> str:
        text, options, hint = text_of(value), self.options(), ""
        if options is None:
            found: dict[str, Any] = {}
            for trial in (trial for study in self.studies for trial in study.trials):
                seen = self.get(trial)
                if seen is not None and (key := text_of(seen)) == text:
                    return text
                # The few trials of a try say nothing of which values cannot occur.
                if seen is not None and len(found) < 1000 and not trial.design.only:
                    found[key[:80]] = seen
            kinds = {_kind(seen) for seen in found.values()}
            kind = _kind(typed(text) if isinstance(value, str) else value)
            if not found or (kinds == {kind} and kind is not str):
                return text  # any number is a possible number, and a study not yet run has no values
            options = tuple(found)
            if self.first.kind == "measure":
                hint = " If it is a possible value that never occurred, annotate the measure with a Literal."
        names = list(map(text_of, options))
        if text not in names:
            if self.first.kind == "value" and text in self._refusals():
                hint = f' A refusal has no value: filter on {self.first.stage}__status="refused".'
            raise UserError(f'"{self.name}" has no value "{text}". {suggest(text, names)}{hint}')
        return text

    def _refusals(self) -> list[str]:
        rules = (rule for study in self.studies for rule in study.stage_rules.get(self.first.stage or "", ()))
        return [word for rule in rules for word in rule.refuse]


def _kind(value: Any) -> type:
    return next((kind for kind in (bool, Real) if isinstance(value, kind)), str)


def describe(conditions: Mapping[str, Any]) -> str:
    def words(wanted: Any) -> str:
        if isinstance(wanted, Mapping):
            return " and ".join(
                f"{name.replace('_', ' ')} {words(operand)}" for name, operand in wanted.items()
            )
        if isinstance(wanted, _MANY):
            return " or ".join(map(words, wanted))
        if wanted is None:
            return "missing"
        return "as computed" if callable(wanted) else text_of(wanted)

    return ", ".join(f"{name.replace('__', '.')}: {words(wanted)}" for name, wanted in conditions.items())
