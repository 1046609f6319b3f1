"""Values that do not come from the trials' columns: from a study's own Python, or stated by the author."""

import math
import re
from fractions import Fraction
from numbers import Real
from typing import Any

from onrecord.base.errors import UserError, require_known
from onrecord.base.values import text_of
from onrecord.design.code import blame
from onrecord.evidence.kinds import Computed, Given, Group, TrialSet
from onrecord.evidence.macros.base import Context, Selection, macro, selected
from onrecord.evidence.macros.expect import check_expected, check_expected_range, percentage, written
from onrecord.evidence.macros.rates import side_by_side
from onrecord.evidence.wording import Words, sentences
from onrecord.score.selection import Trials
from onrecord.score.stats import Estimate
from onrecord.score.study import Study

_STYLES = ("decimal", "fraction", "percent")
_WITH_INTERVAL = re.compile(r"(.+?)\s*([(\[].+[)\]])")


def call_python(study: Study, name: str, *args: Any, **kwargs: Any) -> Any:
    found = study.code.lookup(name)
    try:
        return found(*args, **kwargs) if callable(found) else found
    except Exception as error:
        raise blame(error, study.folder, f"It was raised by {name}.") from None


@macro
def value(
    context: Context,
    study: str,
    name: str,
    /,
    *args: Any,
    digits: int | None = None,
    style: str = "decimal",
    expect: Any = None,
    **kwargs: Any,
) -> Computed:
    """What a function or a constant in the study's own Python gives: a number, text or an `Estimate`.

    Further arguments go to the function, and a selection among them arrives as `Trials`. `style` is decimal,
    fraction or percent. An estimate prints with its interval, and has `.estimate`, `.low`, `.high` and
    `.interval`. Its `expect` is the estimate alone, or all three, as in "0.6 (0.3 to 0.8)".
    """
    given = [selected(arg, may_be_empty=True) if isinstance(arg, Selection) else arg for arg in args]
    opened = context.library.study(study)
    result = call_python(opened, name, *given, **kwargs)
    source = f"{name}({', '.join(map(repr, given))}) in the Python of {study}"
    method = f"It was computed by the study's own code, as {Words(Trials([], [opened])).named(name)}."
    if isinstance(result, Estimate):
        method = sentences(method, result.method)
    behind = _behind([arg for arg in given if isinstance(arg, Trials)], method)
    if isinstance(result, str | bool):
        if expect is not None and expect != result:
            raise UserError(f"expected {expect!r}, but {name} gives {result!r}.")
        return Computed(math.nan, text_of(result), behind, source=source)
    require_known("style", [style], _STYLES)
    if isinstance(result, Estimate):
        return _estimate(result, name, style, digits, expect, behind, source)
    exact = _exact(result, name)
    typed = check_expected(exact, expect, percent=style == "percent")
    return Computed(float(exact), _styled(exact, style, typed if digits is None else digits), behind, source)


def _behind(selections: list[Trials], method: str) -> TrialSet | None:
    if len(selections) > 1:
        return side_by_side("The trials", [(side, [Group("Counted", side)]) for side in selections], method)
    return TrialSet.plain(selections[0], method) if selections else None


def _exact(number: Any, name: str) -> Fraction:
    if not isinstance(number, Real) or not math.isfinite(number):
        raise UserError(
            f"{name} gives {number!r}, which is not a number or text. "
            "For an estimate with an interval, return onrecord.Estimate(value, low, high)."
        )
    return Fraction(str(number))


def _styled(number: Fraction, style: str, digits: int | None) -> str:
    if style == "fraction":
        return str(number).replace("-", "−")
    if style != "percent":
        return written(number, digits)
    typed = len(written(number * 100).partition(".")[2]) if digits is None else digits
    return percentage(number, typed)


def _estimate(
    result: Estimate,
    name: str,
    style: str,
    digits: int | None,
    expect: Any,
    behind: TrialSet | None,
    source: str,
) -> Computed:
    middle, low, high = (_exact(number, name) for number in (result.value, result.low, result.high))
    if low > high:
        raise UserError(f"{name} gives an interval whose low end, {result.low}, is above its high end.")
    if expect is not None and (both := _WITH_INTERVAL.fullmatch(str(expect).strip())):
        expect = both[1]
        check_expected_range(low, high, both[2], "%" if style == "percent" else "")
    typed = check_expected(middle, expect, percent=style == "percent")
    texts = [_styled(number, style, typed if digits is None else digits) for number in (middle, low, high)]
    figure = Computed(float(middle), f"{texts[0]} ({texts[1]} to {texts[2]})", behind, source)
    for part, number, text in zip(("estimate", "low", "high"), (middle, low, high), texts, strict=True):
        figure.parts[part] = Computed(float(number), text, figure.trials, source)
    figure.parts["interval"] = Computed(float(middle), f"{texts[1]} to {texts[2]}", figure.trials, source)
    return figure


@macro
def given(context: Context, text: Any) -> Given:
    """Marks a figure as your own statement of the design or the literature, and not as a result."""
    return Given(str(text))
