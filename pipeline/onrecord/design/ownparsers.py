"""The parsers that an author writes: a regular expression, or a Python function."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import dumps
from onrecord.base.values import typed
from onrecord.design.code import Code, blame
from onrecord.design.readings import Invalid, ParsedAnswer, Parser, agreed

_PATTERN_SECONDS = 5


@dataclass(frozen=True)
class Pattern(Parser):
    """Picks words out with a regular expression. `then` reads them, if it is given."""

    expression: Any  # compiled by the regex package, which can give up on a match that takes too long
    then: Parser | None
    example: str

    def read(
        self, answer: str, refusals: Sequence[str] = (), lenient: bool = False, code: Code | None = None
    ) -> ParsedAnswer:
        if answer.strip() in refusals:
            return ParsedAnswer(answer.strip(), "strict")
        try:
            matches = list(self.expression.finditer(answer, timeout=_PATTERN_SECONDS))
        except TimeoutError:
            raise UserError(
                f"the pattern {self.expression.pattern} took over {_PATTERN_SECONDS} seconds on one reply. "
                "Simplify it: a repeat inside a repeat, as in (a+)+, is the usual cause."
            ) from None
        readings = (self._reading(match, refusals, lenient) for match in matches if match[0])
        return agreed(readings, "the pattern does not match")

    def _reading(self, match: Any, refusals: Sequence[str], lenient: bool) -> ParsedAnswer:
        if self.keys() and not self.then:
            return ParsedAnswer(
                {key: match[key] and typed(match[key]) for key in self.keys()}, "pattern", match.span()
            )
        groups = [number for number, words in enumerate(match.groups(), 1) if words is not None]
        if len(groups) > 1 or (match.groups() and not groups):
            raise Invalid(f"{len(groups)} groups of the pattern match, where one should")
        group = groups[0] if groups else 0
        words = match[group].strip()
        if not words:
            raise Invalid("the pattern's group is empty")
        if self.then:
            return ParsedAnswer(self.then.read(words, refusals, lenient).value, "pattern", match.span(group))
        return ParsedAnswer(words if words in refusals else typed(words), "pattern", match.span(group))

    @property
    def can_be_lenient(self) -> bool:
        return self.then is not None

    def options(self, key: str | None = None) -> tuple[Any, ...] | None:
        return self.then.options(key) if self.then else None

    def keys(self) -> tuple[str, ...]:
        if self.then:
            return self.then.keys()
        return tuple(self.expression.groupindex) if len(self.expression.groupindex) > 1 else ()

    def examples(self) -> list[str]:
        return [self.example] if self.example else super().examples()


@dataclass(frozen=True)
class CallParser(Parser):
    """Has a function of the study's own Python read the answer."""

    function: str
    example: str

    def read(
        self, answer: str, refusals: Sequence[str] = (), lenient: bool = False, code: Code | None = None
    ) -> ParsedAnswer:
        assert code is not None
        if answer.strip() in refusals:
            return ParsedAnswer(answer.strip(), "strict")
        function = code.lookup(self.function)
        try:
            value = json.loads(dumps(function(answer)))
        except ValueError as error:
            raise Invalid(f"{self.function}: {error}") from None
        except Exception as error:
            advice = f"As a parser, {self.function} should return None for an answer that it cannot read."
            raise blame(error, code.folder, advice).with_traceback(error.__traceback__) from None
        if value is None:
            raise Invalid(f"{self.function} found no answer")
        return ParsedAnswer(value, "call")

    def examples(self) -> list[str]:
        return [self.example] if self.example else super().examples()
