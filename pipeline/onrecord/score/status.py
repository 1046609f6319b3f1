"""The status that a reply gets under its stage's rule."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from onrecord.base.values import text_of
from onrecord.design.code import Code
from onrecord.design.parsers import ChoiceParser, Invalid
from onrecord.design.schema import Rule
from onrecord.dialects.protocol import CUT_OFF, Reply
from onrecord.text.words import Span

_TINY_CAP = 8  # tokens. A reply that ran longer was not capped in order to get a bare choice


class Status(StrEnum):
    """What came of a stage. Each member equals its name in lower case, as in `stage.status == "valid"`.

    A complete reply is `valid` if its parser reads it, and otherwise `invalid`. A reply may instead be
    `refused`, or `truncated` if it was cut off. A stage with no reply is `failed` after an error, and
    otherwise `unsent`.
    """

    VALID = "valid"
    INVALID = "invalid"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    FAILED = "failed"
    UNSENT = "unsent"


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    value: Any = None
    why: str = ""
    reading: str | None = None  # how a parser got the value: "strict", "lenient", "pattern" or "call"
    span: Span | None = None  # of the words in the stage's answer that were read, unless it was all of it
    refused_by: str | None = None  # "model", "provider" or "study"


def judge(reply: Reply, rule: Rule, code: Code | None = None) -> Verdict:
    """Gives a reply its status and value. `code` is the study's Python, which a `call` parser needs."""
    if reply.refusal:
        return Verdict(Status.REFUSED, why="the model refused", refused_by="model")
    if reply.blocked:
        why = f"the provider's filter or policy blocked it ({reply.blocked})"
        return Verdict(Status.REFUSED, why=why, refused_by="provider")
    cut_off = reply.finish in CUT_OFF
    if cut_off and not _is_capped_choice(reply, rule):
        return Verdict(Status.TRUNCATED, why=f"the reply was cut off ({reply.finish})")
    if reply.fault:
        return Verdict(Status.INVALID, why=reply.fault)
    answer = reply.answer if reply.whole_answer is None else reply.whole_answer
    try:
        value, reading, span = rule.parser.read(answer, rule.refuse, rule.lenient, code)
    except Invalid as invalid:
        return Verdict(Status.INVALID, why=str(invalid))
    if cut_off:
        reading, span = "lenient", span or (len(answer) - len(answer.lstrip()), len(answer.rstrip()))
    span = _in_generated(span, len(answer) - len(reply.answer))
    values = value.values() if isinstance(value, dict) else [value]
    if any(given in rule.refuse for given in values):
        why = "the study counts this answer as a refusal"
        return Verdict(Status.REFUSED, None, why, reading, span, "study")
    return Verdict(Status.VALID, value, "", reading if rule.parse else None, span)


def _is_capped_choice(reply: Reply, rule: Rule) -> bool:
    """Whether a tiny cap left a bare choice, which cannot be the start of another."""
    if not (rule.lenient and isinstance(rule.parser, ChoiceParser)):
        return False
    if reply.reasoning or reply.tokens_out > _TINY_CAP or reply.whole_answer is not None:
        return False
    words = reply.answer.strip().casefold()
    allowed = [text_of(choice).casefold() for choice in (*rule.parser.choices, *rule.refuse)]
    return [choice for choice in allowed if choice.startswith(words)] == [words]


def _in_generated(span: Span | None, supplied: int) -> Span | None:
    """A continuation is parsed with its supplied start, which is no part of the stage's answer."""
    if span is None or span[1] <= supplied:
        return None
    return max(0, span[0] - supplied), span[1] - supplied


def _awaits_results(reply: Reply) -> bool:
    """Whether the model has paused for its tools' results, and has not yet answered."""
    stopped = reply.refusal or reply.blocked or reply.fault or reply.finish in CUT_OFF
    return bool(reply.calls) and not stopped


def goes_on(reply: Reply, rule: Rule, number: int) -> bool:
    """Whether a stage runs the calls of this round's reply, and then asks again."""
    return bool(rule.tools) and not rule.by_hand and number < rule.max_rounds and _awaits_results(reply)


def judge_last_round(reply: Reply, rule: Rule, code: Code | None) -> Verdict:
    """A reply that only calls tools is no answer, unless the episode takes its calls by hand."""
    if _awaits_results(reply):
        if rule.by_hand:
            return Verdict(Status.VALID)
        if rule.tools:
            why = f"the model was still calling tools at max_rounds ({rule.max_rounds})"
            return Verdict(Status.TRUNCATED, why=why)
        if not reply.answer.strip():
            return Verdict(Status.INVALID, why="it only calls a tool, and this stage has no `tools`")
    return judge(reply, rule, code)
