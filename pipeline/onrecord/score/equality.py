"""Files spell one value in several ways, as 1 and 1.00 or True and TRUE. A column counts them as one."""

from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from typing import Any

from onrecord.base.errors import UserError, listed
from onrecord.base.values import is_nan, meaning_of, text_of

Use = tuple[tuple[Hashable, str | None], str]  # the study and imported file, if any, and a spelling in it
_AKIN: dict[Any, Fraction | str] = {"true": Fraction(1), "false": Fraction(0), 1: "true", 0: "false"}


class Spellings:
    """The numbers and truth values of one column, by what they mean. `origins` finds spellings' uses."""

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
