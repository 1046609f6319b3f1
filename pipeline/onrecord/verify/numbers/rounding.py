"""Decides whether a typed numeral is a rounding of a value, and writes the value as it would be typed."""

import math
import operator
import re
from collections.abc import Sequence
from fractions import Fraction

from onrecord.evidence.macros.expect import written
from onrecord.verify.spans import Numeral, Typed

# What a stored value may be multiplied by: for percent, thousands, and seconds or milliseconds as minutes.
SCALES = (1.0, 100.0, 1 / 1000, 1 / 60, 1 / 60_000)
# How far a rounding lies from its value at most, in units of its last digit: after one step, and after two.
ONE_STEP, TWO_STEPS = 0.5 + 1e-9, 0.55 + 1e-9
_BOUNDS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}


def amount(numeral: Numeral) -> float:
    """Gives the number that a numeral stands for: 282000 for "282K", and 69 for "69%"."""
    return float(numeral.value.scaleb(numeral.scale))


def last_digit(numeral: Numeral) -> float:
    """Gives the worth of a numeral's last digit: 1000 for "282K", and 0.01 for "4.46"."""
    return 10.0 ** (numeral.scale - numeral.decimals)


def scales_of(numeral: Numeral) -> tuple[float, ...]:
    """Gives the scales that a numeral may have, likeliest first."""
    return (100.0, 1.0) if numeral.percent else SCALES


def holds(numeral: Numeral, value: float, bound: str = "", reach: float = TWO_STEPS) -> bool:
    """Says whether a value, in the units that were typed, gives the numeral or lies within its bound."""
    if bound:
        return bool(_BOUNDS[bound](value, amount(numeral)))
    miss = (abs(value) - abs(amount(numeral))) / last_digit(numeral)
    if miss > ONE_STEP:  # by hand a half goes up, but a program may take 5.795 down to 5.79
        places = numeral.decimals - numeral.scale
        value = round(round(value, places + 1), places) if miss <= reach else math.inf
    return abs(value - amount(numeral)) <= reach * last_digit(numeral)


def due(typed: Typed, pinned: Typed | None, values: Sequence[float]) -> list[float]:
    """Gives the amounts that a pinned number must show, given what it was when it was pinned.

    Two neighbours may both be roundings of a value, as 0.87 and 0.88 are of 0.875, and a slip from one to the
    other must not pass. So a numeral must stay while its value gives it, and a new one must be the nearest.
    """
    if typed.bound:
        return list(values)
    former = dict(enumerate(pinned.numerals if pinned and not pinned.bound else ()))
    amounts = []
    for place, (numeral, value) in enumerate(zip(typed.numerals, values, strict=True)):
        old, step = former.get(place), last_digit(numeral)
        if old and last_digit(old) == step and holds(old, value):
            amounts.append(amount(old))
        elif holds(numeral, value, reach=ONE_STEP):
            amounts.append(amount(numeral))
        else:
            amounts.append(math.copysign((abs(value) / step + ONE_STEP) // 1 * step, value))
    return amounts


def all_hold(typed: Typed, values: Sequence[float]) -> bool:
    pairs = zip(typed.numerals, values, strict=True)
    return all(holds(numeral, value, typed.bound) for numeral, value in pairs)


def retyped(numeral: Numeral, value: float) -> str:
    """Writes a value in place of a numeral's sign and digits, with the same precision and separators."""
    text = written(Fraction(f"{value / 10.0**numeral.scale:.15g}"), numeral.decimals)
    whole, _, decimals = text.removeprefix("−").partition(".")
    typed_whole = numeral.text[: -numeral.decimals - 1] if numeral.decimals else numeral.text
    separator = re.search(r"(?<=\d)\D(?=\d)", typed_whole)
    digits = whole.replace(",", separator[0] if separator else "")
    if numeral.decimals:
        has_zero = digits != "0" or typed_whole[-1:].isdigit()
        digits = (digits if has_zero else "") + numeral.text[-numeral.decimals - 1] + decimals
    if text.startswith("−"):
        return ("−" if numeral.text.startswith("−") else "-") + digits
    return ("+" if numeral.text.startswith("+") else "") + digits


def with_right_values(typed: Typed, values: Sequence[float]) -> str:
    """Gives a number's text with each numeral that does not hold replaced by its value."""
    pieces, rest = [], typed.text
    for numeral, value in zip(typed.numerals, values, strict=True):
        before, own, rest = rest.partition(" ".join(numeral.text.split()))
        if not holds(numeral, value, typed.bound):
            if typed.bound:
                return f"{value:.3g}"
            own = retyped(numeral, value)
        pieces += [before, own]
    return "".join(pieces) + rest
