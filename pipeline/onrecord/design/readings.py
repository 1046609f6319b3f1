"""What every parser does: it turns an answer into a value, or finds it invalid. None of them guesses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.design.code import Code
from onrecord.design.lenient import Span


class Invalid(Exception):
    """Why a complete reply fails its parser."""


class ParsedAnswer(NamedTuple):
    value: Any
    how: str  # "strict", "lenient", "pattern" or "call"
    span: Span | None = None  # of the words that were read, where they are not the whole answer


@dataclass(frozen=True)
class Parser:
    """Without a `parse`, any complete reply is valid, and its value is its text."""

    def read(
        self, answer: str, refusals: Sequence[str] = (), lenient: bool = False, code: Code | None = None
    ) -> ParsedAnswer:
        """Raises Invalid. A lenient reading is tried only where the strict one fails."""
        try:
            return ParsedAnswer(self.parse(answer, refusals), "strict")
        except Invalid:
            if not lenient:
                raise
        return agreed(self.stated(answer, tuple(refusals)), "the reply does not plainly state an answer")

    def parse(self, answer: str, refusals: Sequence[str] = ()) -> Any:
        """The value of an answer that is exactly what was asked for."""
        return answer.strip()

    def stated(self, answer: str, refusals: tuple[str, ...]) -> Iterable[ParsedAnswer]:
        """Each answer that an ordinary reply states."""
        return ()

    @property
    def can_be_lenient(self) -> bool:
        return False

    def options(self, key: str | None = None) -> tuple[Any, ...] | None:
        """All values it can give, where they can be listed."""
        return None

    def keys(self) -> tuple[str, ...]:
        """The keys of its value, where that is an object."""
        return ()

    def examples(self) -> list[str]:
        """Answers that pass."""
        return ["A scripted reply."]

    def schema(self, reasoning_field: str | None, refusals: Sequence[str]) -> Json:
        raise NotImplementedError("only JSON parsers have a schema")


def agreed(readings: Iterable[ParsedAnswer], if_none: str) -> ParsedAnswer:
    """The last of the readings, if they all give one value."""
    found = list(readings)
    if not found:
        raise Invalid(if_none)
    for other in found:
        if other.value != found[-1].value:
            values = f"{text_of(other.value)[:40]} and {text_of(found[-1].value)[:40]}"
            raise Invalid(f"the reply gives more than one answer: {values}")
    return found[-1]
