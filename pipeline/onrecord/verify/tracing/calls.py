"""A typed number, the macros that could give it, and how a call to one is written."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from onrecord.base.values import text_of
from onrecord.design.titles import column_title, value_title
from onrecord.evidence.macros import MACROS
from onrecord.evidence.macros.expect import Typed, ratio_in, written
from onrecord.verify.templating import literal
from onrecord.verify.tracing.table import Filter, Mask, Quantity, Table, Totals


class Way(NamedTuple):
    """A macro, with its denominator."""

    macro: str
    of: str = "assigned"

    def value(self, totals: Totals) -> Totals:
        """Not a number where it has nothing to go on."""
        total, size = totals[0], self.denominator(totals)
        if self.macro in ("count", "total"):
            return np.where(size > 0, total, np.nan)
        share: Totals = total / np.where(size > 0, size, np.nan)
        return share * 100 if self.macro == "percent" else share

    def denominator(self, totals: Totals) -> Totals:
        size: Totals = totals[1 if self.of == "valid" else 2]
        return size


_RATES = [Way("rate"), Way("rate", "valid")]
_PERCENTS = [Way("percent"), Way("percent", "valid")]
_MEAN, _TOTAL, _COUNT = Way("mean", "valid"), Way("total", "valid"), Way("count")


@dataclass(frozen=True)
class Target:
    """The number to trace: two counts, or a decimal at its typed precision."""

    text: str
    ratio: tuple[int, int] | None = None
    decimal: Typed | None = None

    @classmethod
    def read(cls, text: str) -> Target | None:
        text = re.sub(r"\s?(?:per\s?cent|％|%)$", "%", " ".join(text.split()), flags=re.IGNORECASE)
        text = re.sub(r" of (?:the|its|those|these) ", " of ", text)
        if ratio := ratio_in(text):
            return cls(f"{ratio[0]}/{ratio[1]}", ratio)
        text = re.sub(r",(?=\d\d?%?$)", ".", text)  # a decimal comma
        decimal = Typed.read(text)
        return cls(text, None, decimal) if decimal and not (decimal.bound or decimal.tolerance) else None

    @property
    def is_share(self) -> bool:
        return self.decimal is None or self.decimal.percent

    def ways(self, table: Table, quantity: Quantity, header: str) -> list[Way]:
        """Likeliest first. `header` is its column's, in a table, where a cell may leave out its % sign."""
        if self.is_share or "%" in header:
            shares = _RATES if self.ratio else _PERCENTS
            return shares if quantity.outcome else []
        assert self.decimal is not None
        if quantity.column:
            return [_MEAN, _TOTAL]
        if self.decimal.places <= 0:
            return [_COUNT]
        if not quantity.outcome:
            return []
        (name, levels), *more = quantity.outcome
        coded = table.columns[name]
        is_a_mean = not more and coded.is_numeric and coded.yes_and_no and levels == coded.yes_and_no[:1]
        if is_a_mean and self.decimal.number <= 1:
            return [_MEAN]
        return _PERCENTS if header else []

    def equals(self, way: Way, totals: Totals) -> Mask:
        if self.decimal is None:
            assert self.ratio is not None
            same: Mask = (totals[0] == self.ratio[0]) & (way.denominator(totals) == self.ratio[1])
            return same & (self.ratio[1] > 0)
        half = 10.0**-self.decimal.places / 2
        return np.abs(way.value(totals) - float(self.decimal.number)) <= half + 1e-12

    def like(self, way: Way, totals: Totals) -> str:
        """One selection's value, written as this number was."""
        if self.decimal is None:
            return f"{totals[0]:,.0f}/{float(way.denominator(totals)):,.0f}"
        exact = Fraction(str(round(float(way.value(totals)), 12)))
        return written(exact, max(0, self.decimal.places)) + ("%" if way.macro == "percent" else "")


def call_for(table: Table, filters: tuple[Filter, ...], quantity: Quantity, way: Way, target: Target) -> str:
    """The call, without its braces."""
    selecting = [literal(table.study.name), *_arguments(table, "trials", (*filters, *quantity.given))]
    arguments = [f"trials({', '.join(selecting)})"]
    if way in (_MEAN, _TOTAL):
        arguments.append(literal(quantity.column or quantity.outcome[0].column))
    else:
        arguments += _arguments(table, way.macro, quantity.outcome)
        if way.of == "valid":
            arguments.append('of="valid"')
    return f"{way.macro}({', '.join(arguments)}, expect={literal(target.text)})"


def _arguments(table: Table, macro: str, filters: tuple[Filter, ...]) -> list[str]:
    """A column whose name cannot be a keyword goes in a mapping."""
    parameters = inspect.signature(MACROS[macro]).parameters.values()
    taken = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY} | {"caller"}
    keywords, mapping = [], []
    for name, levels in filters:
        coded = table.columns[name]
        values = [_literal(coded.values[coded.levels[lv]]) if lv in coded.levels else lv for lv in levels]
        value = values[0] if len(values) == 1 else f"[{', '.join(values)}]"
        keyword = name if "__" in name else name.replace(".", "__")
        if keyword.isidentifier() and keyword not in taken:
            keywords.append(f"{keyword}={value}")
        else:
            mapping.append(f"{literal(name)}: {value}")
    return [f"{{{', '.join(mapping)}}}", *keywords] if mapping else keywords


def _literal(value: Any) -> str:
    return text_of(value) if isinstance(value, int | float) else literal(text_of(value))


def in_words(table: Table, filters: tuple[Filter, ...], quantity: Quantity) -> str:
    """Such as "heron, refused"."""
    design, words = table.view.design, []
    for name, levels in (*filters, *quantity.given, *quantity.outcome):
        if name == "study":
            continue
        title, pair = column_title(design, name), table.columns[name].yes_and_no
        level = " or ".join(value_title(design, name, each) for each in levels)
        if pair and len(levels) == 1:
            words.append(title if levels[0] == pair[0] else f"not {title}")
        else:
            words.append(level if re.search(r"[^\W\d]{2}", level) else f"{title} {level}")
    if quantity.column:
        words.append(column_title(design, quantity.column))
    return ", ".join(words)
