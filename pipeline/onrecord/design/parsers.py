"""Parsers: each turns an answer into a value, or finds it invalid. None of them guesses."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from onrecord.base.errors import UserError, suggest
from onrecord.base.jsonio import Json, dumps
from onrecord.base.values import NUMBER, text_of, typed
from onrecord.design.code import Code, blame
from onrecord.design.lenient import choice_statements, json_objects, number_statements, stated_scale
from onrecord.text.words import Span

_PATTERN_SECONDS = 5
_MINUS = "\N{MINUS SIGN}"
_TYPES: dict[str, tuple[str, tuple[type, ...], object]] = {
    "text": ("string", (str,), "Some text."),
    "texts": ("array", (list, str), ["Some text."]),  # a list of texts, or one by itself
    "number": ("number", (int, float), 1),
    "integer": ("integer", (int,), 1),
    "boolean": ("boolean", (bool,), True),
}


class Invalid(Exception):
    """Why a complete reply fails its parser."""


class ParsedAnswer(NamedTuple):
    value: Any
    how: str  # "strict", "lenient", "pattern" or "call"
    span: Span | None = None  # of the words that were read, where they are not the whole answer


@dataclass(frozen=True)
class Parser:
    """The base of all parsers. By itself it accepts any complete reply, whose value is its text."""

    def read(
        self, answer: str, refusals: Sequence[str] = (), lenient: bool = False, code: Code | None = None
    ) -> ParsedAnswer:
        """Reads an answer, or raises Invalid. A lenient reading is tried only where the strict one fails."""
        try:
            return ParsedAnswer(self.parse(answer, refusals), "strict")
        except Invalid:
            if not lenient:
                raise
        return _agreed(self.stated(answer, tuple(refusals)), "the reply does not plainly state an answer")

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


@dataclass(frozen=True)
class ChoiceParser(Parser):
    choices: tuple[Any, ...]
    can_be_lenient = True

    def parse(self, answer: str, refusals: Sequence[str] = ()) -> Any:
        for choice in (*self.choices, *refusals):
            if answer.strip() == text_of(choice):
                return choice
        raise Invalid(f"the answer is not exactly one of {', '.join(map(text_of, self.choices))}")

    def stated(self, answer: str, refusals: tuple[str, ...]) -> Iterable[ParsedAnswer]:
        allowed = (*self.choices, *refusals)
        for start, end in choice_statements(tuple(map(text_of, allowed))).find(answer):
            words = _respelt(answer[start:end], allowed)
            yield ParsedAnswer(self.parse(text_of(words), refusals), "lenient", (start, end))

    def options(self, key: str | None = None) -> tuple[Any, ...]:
        return self.choices

    def examples(self) -> list[str]:
        return [text_of(choice) for choice in self.choices]


@dataclass(frozen=True)
class NumberParser(Parser):
    low: float = -math.inf
    high: float = math.inf
    can_be_lenient = True

    def parse(self, answer: str, refusals: Sequence[str] = ()) -> Any:
        text = answer.strip()
        if text in refusals:
            return text
        text = text.replace(_MINUS, "-")
        if len(text) > 300 or not NUMBER.fullmatch(text) or not math.isfinite(float(text)):
            raise Invalid("the answer is not a number alone")
        value = int(text) if text.lstrip("+-").isdigit() else float(text)
        if not self.low <= value <= self.high:
            raise Invalid(f"{value} is outside {self.low:g} to {self.high:g}")
        return value

    def stated(self, answer: str, refusals: tuple[str, ...]) -> Iterable[ParsedAnswer]:
        for start, end in number_statements(self.high, refusals).find(answer.replace(_MINUS, "-")):
            if (top := stated_scale(answer, start, end)) not in (None, self.high):
                raise Invalid(f"the reply gives its number on a scale that ends at {top:g}")
            words = _respelt(answer[start:end], refusals)
            yield ParsedAnswer(self.parse(words, refusals), "lenient", (start, end))

    def examples(self) -> list[str]:
        return [text_of(min(max(1, self.low), self.high))]


@dataclass(frozen=True)
class JsonParser(Parser):
    fields: dict[str, str | tuple[Any, ...]]
    can_be_lenient = True

    def parse(self, answer: str, refusals: Sequence[str] = ()) -> Any:
        try:
            found = _DECODER.decode(answer)
        except (ValueError, RecursionError):
            fenced = answer.lstrip().startswith("```")
            why = "the JSON is inside a code fence" if fenced else "the answer is not JSON alone"
            raise Invalid(why) from None
        if not isinstance(found, dict):
            raise Invalid("the JSON is not an object")
        return self._value_of(found, refusals)

    def stated(self, answer: str, refusals: tuple[str, ...]) -> Iterable[ParsedAnswer]:
        for start, end in json_objects(answer):
            found = _DECODER.decode(answer[start:end])
            if wanted := {key: found[key] for key in self.fields if key in found}:
                for key, value in wanted.items():
                    if isinstance(value, str) and not isinstance(self.fields[key], str):
                        wanted[key] = _respelt(value, (*self.fields[key], *refusals))
                yield ParsedAnswer(self._value_of(wanted, refusals), "lenient", (start, end))

    def _value_of(self, found: Json, refusals: Sequence[str]) -> Any:
        if found.keys() != self.fields.keys():
            raise Invalid(f"the keys are {', '.join(found) or 'none'}, not {', '.join(self.fields)}")
        for key, wanted in self.fields.items():
            value = found[key]
            if isinstance(wanted, str):
                fits = type(value) in _TYPES[wanted][1] and value not in (math.inf, -math.inf)
            else:
                fits = any(value == c and isinstance(value, bool) == isinstance(c, bool) for c in wanted)
            if not fits and value not in refusals:
                kind = wanted if isinstance(wanted, str) else "one of " + ", ".join(map(text_of, wanted))
                raise Invalid(f'"{key}" is not {kind}')
        return next(iter(found.values())) if len(found) == 1 else found

    def options(self, key: str | None = None) -> tuple[Any, ...] | None:
        if key is None and len(self.fields) > 1:
            return None
        wanted = self.fields.get(key or next(iter(self.fields)))
        return (True, False) if wanted == "boolean" else wanted if isinstance(wanted, tuple) else None

    def keys(self) -> tuple[str, ...]:
        return tuple(self.fields) if len(self.fields) > 1 else ()

    def examples(self) -> list[str]:
        values = {k: (_TYPES[w][2],) if isinstance(w, str) else w for k, w in self.fields.items()}
        count = max(map(len, values.values()))
        return [json.dumps({k: v[index % len(v)] for k, v in values.items()}) for index in range(count)]

    def schema(self, reasoning_field: str | None, refusals: Sequence[str]) -> Json:
        """The JSON schema to which a server can hold its reply."""
        properties: Json = {reasoning_field: {"type": "string"}} if reasoning_field else {}
        for key, wanted in self.fields.items():
            if isinstance(wanted, str):
                items = {"items": {"type": "string"}} if wanted == "texts" else {}
                properties[key] = {"type": _TYPES[wanted][0], **items}
            else:
                choices = list(dict.fromkeys((*wanted, *refusals)))
                kind = {"type": "string"} if all(isinstance(choice, str) for choice in choices) else {}
                properties[key] = {**kind, "enum": choices}
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }


@dataclass(frozen=True)
class OwnParser(Parser):
    """A parser that the author wrote. No answer can be made up for it, so it may come with an example."""

    example: str

    def read(
        self, answer: str, refusals: Sequence[str] = (), lenient: bool = False, code: Code | None = None
    ) -> ParsedAnswer:
        if answer.strip() in refusals:
            return ParsedAnswer(answer.strip(), "strict")
        return self._find(answer, refusals, lenient, code)

    def _find(self, answer: str, refusals: Sequence[str], lenient: bool, code: Code | None) -> ParsedAnswer:
        raise NotImplementedError

    def examples(self) -> list[str]:
        return [self.example] if self.example else super().examples()


@dataclass(frozen=True)
class PatternParser(OwnParser):
    """Picks words out with a regular expression. `then` reads them, if it is given."""

    expression: Any  # compiled by the regex package, which can give up on a match that takes too long
    then: Parser | None

    def _find(self, answer: str, refusals: Sequence[str], lenient: bool, code: Code | None) -> ParsedAnswer:
        try:
            matches = list(self.expression.finditer(answer, timeout=_PATTERN_SECONDS))
        except TimeoutError:
            raise UserError(
                f"the pattern {self.expression.pattern} took over {_PATTERN_SECONDS} seconds on one reply. "
                "Simplify it: a repeat inside a repeat, as in (a+)+, is the usual cause."
            ) from None
        readings = (self._reading(match, refusals, lenient) for match in matches if match[0])
        return _agreed(readings, "the pattern does not match")

    def _reading(self, match: Any, refusals: Sequence[str], lenient: bool) -> ParsedAnswer:
        if self.keys() and not self.then:
            values = {key: match[key] and typed(match[key]) for key in self.keys()}
            return ParsedAnswer(values, "pattern", match.span())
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


@dataclass(frozen=True)
class CallParser(OwnParser):
    """Has a function of the study's own Python read the answer."""

    function: str

    def _find(self, answer: str, refusals: Sequence[str], lenient: bool, code: Code | None) -> ParsedAnswer:
        assert code is not None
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


def _agreed(readings: Iterable[ParsedAnswer], if_none: str) -> ParsedAnswer:
    """The last of the readings, if they all give one value."""
    found = list(readings)
    if not found:
        raise Invalid(if_none)
    for other in found:
        if other.value != found[-1].value:
            values = f"{text_of(other.value)[:40]} and {text_of(found[-1].value)[:40]}"
            raise Invalid(f"the reply gives more than one answer: {values}")
    return found[-1]


def _respelt(words: str, allowed: Sequence[Any]) -> Any:
    """The one allowed answer that differs from these words only in letter case, or else the words."""
    alike = {value for value in allowed if text_of(value).casefold() == words.casefold()}
    return alike.pop() if len(alike) == 1 else words


def _no_repeats(pairs: list[tuple[str, Any]]) -> Json:
    found = dict(pairs)
    if len(found) != len(pairs):
        raise Invalid("a key is repeated")
    return found


def _no_constant(name: str) -> None:
    raise Invalid(f"{name} is not JSON")


_DECODER = json.JSONDecoder(object_pairs_hook=_no_repeats, parse_constant=_no_constant)


def parser_for(spec: Any) -> Parser:
    """The parser that a stage's `parse` names. Raises ValueError, saying how to write it, if malformed."""
    if spec is None:
        return Parser()
    if spec == "number":
        return NumberParser()
    if isinstance(spec, dict) and "pattern" in spec:
        return _pattern(dict(spec))
    if isinstance(spec, dict) and "call" in spec:
        if not isinstance(spec["call"], str) or spec.keys() - {"call", "example"}:
            raise ValueError("call takes the name of a function in study.py, as in {call: read_move}.")
        return CallParser(text_of(spec.get("example")), spec["call"])
    if not isinstance(spec, dict) or len(spec) != 1:
        raise ValueError(
            "parse takes one of: {json: {key: [A, B]}}, {choice: [A, B]}, {number: {min: 0, max: 9}}, "
            "{pattern: REGEX}, {call: FUNCTION}."
        )
    [(kind, detail)] = spec.items()
    if kind == "choice":
        return ChoiceParser(_choices(detail, "choice"))
    if kind == "number":
        return _number(detail or {})
    if kind != "json":
        known = ("json", "choice", "number", "pattern", "call")
        raise ValueError(f'unknown parser "{kind}". {suggest(kind, known)}')
    if not isinstance(detail, dict) or not detail:
        raise ValueError("json takes the keys of the reply, as in {json: {decision: [VERIFY, SKIP]}}.")
    for key, wanted in detail.items():
        if isinstance(wanted, str) and wanted not in _TYPES:
            raise ValueError(
                f'"{key}" takes a list of values or a type, not "{wanted}". {suggest(wanted, _TYPES)}'
            )
    return JsonParser({k: w if isinstance(w, str) else _choices(w, k) for k, w in detail.items()})


def _pattern(spec: Json) -> PatternParser:
    import regex

    source, example = spec.pop("pattern"), text_of(spec.pop("example", None))
    if not isinstance(source, str) or not source:
        raise ValueError("pattern takes a regular expression in single quotes, as in 'Answer: (\\w)'.")
    try:
        expression = regex.compile(source)
    except regex.error as error:
        raise ValueError(f"the pattern is not a regular expression: {error}.") from None
    if spec and (len(expression.groupindex) > 1 or "call" in spec):
        raise ValueError("a pattern can hand one group on to choice, number or json, and nothing else.")
    return PatternParser(example, expression, parser_for(spec) if spec else None)


def _choices(values: Any, name: str) -> tuple[Any, ...]:
    is_list = isinstance(values, list | tuple) and values
    if not is_list or not all(isinstance(value, str | int | float) for value in values):
        raise ValueError(f'"{name}" takes a list of the allowed answers, as in [A, B].')
    return tuple(values)


def _number(bounds: Any) -> NumberParser:
    try:
        if bounds.keys() <= {"min", "max"}:
            return NumberParser(float(bounds.get("min", -math.inf)), float(bounds.get("max", math.inf)))
    except (AttributeError, TypeError, ValueError):
        pass
    raise ValueError("number takes optional bounds, as in {number: {min: 0, max: 100}}.")
