"""Writes the macro that computes a value of a study."""

import inspect
from collections.abc import Sequence
from typing import Any

import jmespath

from onrecord.base.values import text_of
from onrecord.evidence.macros import MACROS
from onrecord.verify.numbers.addresses import STUDY, ValueLookup, parse_address
from onrecord.verify.numbers.records import TiedValue
from onrecord.verify.numbers.sources import conjuncts
from onrecord.verify.spans import Notation, Typed
from onrecord.verify.templating import literal


def macro_for(typed: Typed, matches: Sequence[TiedValue]) -> str | None:
    """Gives the call that would print a number, or None if it is from a file or no one macro gives it."""
    address, *others = (parse_address(match.address) for match in matches)
    if not (isinstance(address, ValueLookup) and address.source.startswith(STUDY) and address.statistic):
        return None
    name, rows, measure = address.statistic
    selected, scale = _conditions(rows), matches[0].scale
    outcome = _conditions(f"[?{measure}]") if measure and name in ("count", "share") else {}
    if selected is None or outcome is None:
        return None
    is_of_valid = any(selected.get(column) is _PRESENT for column in outcome)
    if typed.notation is Notation.FRACTION and name == "count" and outcome:
        total = others[0].statistic if isinstance(others[0], ValueLookup) else None
        among = _conditions(total[1]) if total and total[0] == "count" and not total[2] else None
        if among not in (selected, {**selected, **dict.fromkeys(outcome, _PRESENT)}):
            return None
        name, is_of_valid = "rate", among != selected
    elif name == "share" and not others:
        name = "percent" if scale == 100 else "rate"
    elif others or name not in MACROS or scale != 1:
        return None
    selected = {column: level for column, level in selected.items() if level is not _PRESENT}
    selecting = [literal(address.source.removeprefix(STUDY)), *_arguments("trials", selected)]
    arguments = [f"trials({', '.join(selecting)})", *_arguments(name, outcome)]
    if name in ("mean", "median", "total"):
        column = jmespath.compile(measure).parsed
        if column["type"] != "field":
            return None
        arguments.append(literal(column["value"]))
    expected = "/".join(f"{numeral.value.scaleb(numeral.scale):f}" for numeral in typed.numerals)
    arguments += ['of="valid"'] * is_of_valid
    return f'{{{{ {name}({", ".join(arguments)}, expect="{expected}{"%" * (name == "percent")}") }}}}'


_PRESENT = object()  # stands for the condition that a column has a value


def _conditions(rows: str) -> dict[str, Any] | None:
    """Reads a selection as a level for each column, or gives None if it tests anything else."""
    node = jmespath.compile(rows).parsed
    if node["type"] != "filter_projection":
        return {} if node["type"] == "current" else None
    levels = {}
    for term in conjuncts(node["children"][2]):
        if [child["type"] for child in term["children"]] != ["field", "literal"]:
            return None
        column, level = (child["value"] for child in term["children"])
        if term.get("value") != ("ne" if level is None else "eq"):
            return None
        levels[column] = _PRESENT if level is None else level
    return levels


def _arguments(macro: str, levels: dict[str, Any]) -> list[str]:
    """Writes conditions as keywords. A column whose name cannot be a keyword goes in a mapping."""
    taken = {"caller", *inspect.getfullargspec(inspect.unwrap(MACROS[macro])).kwonlyargs}
    keywords, mapping = [], []
    for name, level in levels.items():
        value = text_of(level) if isinstance(level, int | float) else literal(text_of(level))
        keyword = name if "__" in name else name.replace(".", "__")
        if keyword.isidentifier() and keyword not in taken:
            keywords.append(f"{keyword}={value}")
        else:
            mapping.append(f"{literal(name)}: {value}")
    return [f"{{{', '.join(mapping)}}}", *keywords] if mapping else keywords
