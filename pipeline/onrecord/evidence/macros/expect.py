"""Writing a number, and checking it against what the author expects, at the precision that they typed."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.values import NUMBER

_BOUNDS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "≤": operator.le,
    "≥": operator.ge,
}
_PLUS_OR_MINUS = r"(?:±|\+/?-)"
_TYPED = re.compile(
    rf"(?P<bound>{'|'.join(_BOUNDS)})?\s*(?P<number>{NUMBER.pattern})\.?\s*(?P<percent>%)?"
    rf"(?:\s*{_PLUS_OR_MINUS}\s*(?P<tolerance>{NUMBER.pattern})\s*(?P<tolerance_percent>%)?)?"
)
_RATIO = re.compile(r"(-?\d+)\s*(?:/|of|out of)\s*(\d+)")
_COMMA_IN_NUMBER = re.compile(r"(?<=\d),(?=\d)")
_SHARED_TOLERANCE = re.compile(rf"\s*{_PLUS_OR_MINUS}[^±]*$")
_BETWEEN_ENDS = re.compile(r"\s+to\s+|,\s+|\s*–\s*")
_MOST_PLACES = 12  # a difference beyond these decimals is rounding error
Number = float | Fraction


def written(value: Number, digits: int | None = None) -> str:
    """Writes a number with `digits` decimals. Halves round away from zero, as people round.

    Without `digits` it has up to two decimals, and more where it would otherwise read as 0 or 1.
    """
    exact = Fraction(str(value))
    places = digits
    if places is None:
        places = next((n for n in range(2, _MOST_PLACES) if abs(exact) * 10**n >= 10), 2)
        places = places_for(exact, places)
    units = _rounded(exact, places)
    text = f"{units // 10**places:,}" + (f".{units % 10**places:0{places}}" if places else "")
    text = text.rstrip("0").rstrip(".") if digits is None else text
    return "−" + text if exact < 0 and units else text


def _rounded(exact: Fraction, places: int) -> int:
    return int(abs(exact) * 10**places + Fraction(1, 2))


def places_for(value: Number, least: int, whole: int = 1) -> int:
    """The fewest decimals, from `least`, at which a part of `whole` rounds to neither none nor all of it."""
    exact = Fraction(str(value))
    if abs(exact) >= whole:
        return least
    enough = (n for n in range(least, _MOST_PLACES) if 0 < _rounded(exact, n) < whole * 10**n)
    return next(enough, least)


def percentage(share: Number, digits: int | None = None) -> str:
    """Writes a share as a percentage. It gains decimals until some does not read as none or all: 0.4%."""
    exact = Fraction(str(share)) * 100
    return written(exact, places_for(exact, digits or 0, whole=100)) + "%"


def as_points(gap: Number, digits: int | None = None) -> str:
    """Writes a difference of two shares in percentage points, by the same rule and with no unit."""
    return percentage(round(float(gap), 12), digits).removesuffix("%")


@dataclass(frozen=True)
class ExpectedNumber:
    """A decimal as an author typed it, such as "4.47", "75%", "<0.05" or "0.31 ± 0.01"."""

    number: Fraction
    places: int
    percent: bool = False
    bound: str | None = None
    tolerance: Fraction = Fraction(0)

    @classmethod
    def read(cls, text: str) -> ExpectedNumber | None:
        found = _TYPED.fullmatch(_plain(text))
        if not found or (found["bound"] and found["tolerance"]):
            return None
        number = Decimal(found["number"])
        return cls(
            Fraction(number),
            -int(number.as_tuple().exponent),
            bool(found["percent"] or found["tolerance_percent"]),
            found["bound"],
            abs(Fraction(found["tolerance"] or 0)),
        )

    def admits(self, actual: Fraction) -> bool:
        """`actual` is in the units that were typed: 75 for "75%"."""
        if self.bound:
            return bool(_BOUNDS[self.bound](actual, self.number))
        rounding = Fraction(10) ** -self.places / 2
        return abs(actual - self.number) <= max(rounding, self.tolerance)


def ratio_in(text: str) -> tuple[int, int] | None:
    """The two counts of "12/16", "12 of 16" or "12 out of 16"."""
    found = _RATIO.fullmatch(_plain(text))
    return (int(found[1]), int(found[2])) if found else None


def _plain(text: str) -> str:
    return _COMMA_IN_NUMBER.sub("", text.strip().replace("−", "-"))


def check_expected(
    value: Number, expect: Any, ratio: tuple[int, int] | None = None, percent: bool = False
) -> int | None:
    """Raises unless `expect` holds. Gives the decimals that were typed, where it is a decimal.

    `ratio` is the value's own two counts, and `percent` says that it is printed as a percentage.
    """
    if expect is None:
        return None
    text = str(expect).strip()
    if counts := ratio_in(text):
        _check_counts(value, counts, ratio, text)
        return None
    typed = ExpectedNumber.read(text)
    if typed is None:
        raise UserError(
            f'expect="{text}" is not understood. '
            'Write it like "11/16", "69%", "18.5", "<0.05" or, with a tolerance, "0.31 ± 0.01".'
        )
    as_percent = typed.percent or percent
    actual = Fraction(str(value)) * (100 if as_percent else 1)
    is_whole = not (as_percent or typed.bound or typed.tolerance) and typed.places <= 0
    if ratio and is_whole and actual != typed.number:
        raise _drifted(text, f"{ratio[0]}/{ratio[1]}")  # expect=1 must not pass for 9/16
    places = None if typed.bound else max(0, typed.places)
    if not typed.admits(actual):
        raise _drifted(text, written(actual, places) + ("%" if as_percent else ""))
    return places if as_percent == percent else None


def _check_counts(value: Number, counts: tuple[int, int], ratio: tuple[int, int] | None, text: str) -> None:
    k, n = counts
    if ratio and counts != ratio:
        raise _drifted(text, f"{ratio[0]}/{ratio[1]}")
    if not ratio and (not n or abs(Fraction(k, n) - Fraction(value)) > 1e-12):
        raise _drifted(text, str(value))


def check_expected_range(low: Number, high: Number, expect: Any, unit: str = "") -> int | None:
    """Checks both ends of an interval, and gives the decimals with which to print them.

    `unit` is "%" for a rate, "points" for a difference of rates, or "" for a mean.
    """
    if expect is None:
        return None
    ends = _ends(expect)
    typed = [end for end in map(ExpectedNumber.read, ends) if end]
    # A rate's ends may be typed as shares, like [0.51, 0.9], or as percentages, like [51, 90].
    percent = unit == "points" or any(end.percent or (unit == "%" and end.number > 1) for end in typed)
    places = [
        check_expected(end, wanted, percent=percent) for end, wanted in zip((low, high), ends, strict=True)
    ]
    most = max((count for count in places if count is not None), default=None)
    if most is not None and unit == "%" and not percent:
        return max(0, most - 2)
    return most


def _ends(expect: Any) -> list[str]:
    """A tolerance that follows the second end alone covers both."""
    if isinstance(expect, str):
        expect = _BETWEEN_ENDS.split(expect.translate(dict.fromkeys(map(ord, "[]()"))).strip())
    if not isinstance(expect, list | tuple) or len(expect) != 2:
        raise UserError(
            'the `expect` of an interval has two ends, like "51% to 90%" or ["51%", "90%"]. '
            'A tolerance follows them, like "51% to 90% ± 1".'
        )
    low, high = map(str, expect)
    shared = _SHARED_TOLERANCE.search(high)
    if shared and not _SHARED_TOLERANCE.search(low):
        low += shared[0]
    return [low, high]


def _drifted(expected: str, actual: str) -> UserError:
    return UserError(
        f"expected {expected}, but the records give {actual}. "
        f"Check the sentence round it, then update `expect`."
    )
