"""A trial laid out as a conversation, for a terminal, a notebook or a judge."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from typing import NamedTuple

from onrecord.base.values import text_of
from onrecord.score.stage import Call, Delivery, Stage
from onrecord.store.messages import Origin

_TAGS = {
    "answer": "assistant",
    "remark": "assistant",
    "call": "tool_call",
    "result": "tool_result",
    "tool": "tool_result",
    "delivery": "environment",
}
_TAG_NAMES = "|".join(["system", "user", "reasoning", *_TAGS.values()])
TAG = re.compile(rf'</?(?:{_TAG_NAMES})(?: \w+="[^"]*")*>')  # as `as_text` writes them
_LABEL = "font-size:.85em;opacity:.75;text-align:left"
_TEXT = "white-space:pre-wrap;overflow-wrap:anywhere;font:inherit;margin:0;background:none;text-align:left"


class TranscriptBlock(NamedTuple):
    """One message, or one piece of a reply."""

    kind: str  # a message's role, or else reasoning, remark, answer, call, result or delivery
    text: str
    part: str | None  # the part of its stage that holds it, if any does
    origin: Origin = Origin.GENERATED
    note: str = ""

    @property
    def label(self) -> str:
        detail = self.note if self.part == "delivery" or self.origin is Origin.PROMPT else self.origin
        return f"{self.kind} ({detail})" if detail else self.kind


def heading_of(stage: Stage) -> str:
    who = f" (seat {stage.seat}, model {stage.model})" if stage.seat else ""
    result = stage.verdict.why or (text_of(stage.value) if stage.rule.parse else "")
    return f"{stage.name}{who}: {stage.status}" + (f" ({result})" if result else "")


def blocks_of(stage: Stage, before: Stage | None = None) -> Iterator[TranscriptBlock]:
    """A stage's texts in the order of events. What was delivered in the stage `before` is not repeated."""
    delivered = [delivery.text for delivery in before.deliveries] if before else []
    for message in stage.messages:
        if message.origin is Origin.ENVIRONMENT and message.content in delivered:
            delivered.remove(message.content)
            continue
        if message.content or not message.calls:
            yield TranscriptBlock(message.role, message.content, "prompt", message.origin)
        for earlier in message.calls:
            yield TranscriptBlock("call", Call.of(earlier).text, None, message.origin)
    for round_ in stage.rounds:
        if round_.reply.reasoning is not None:
            yield TranscriptBlock("reasoning", round_.reply.reasoning, "reasoning")
        if round_.reply.commentary:
            yield TranscriptBlock("remark", round_.reply.commentary, None)
        if round_.remark.strip():
            yield TranscriptBlock("remark", round_.remark, "calls")
        if round_.final and (stage.answer or not round_.calls):
            yield TranscriptBlock("answer", stage.answer or "", "answer")
        for call in round_.calls:
            yield TranscriptBlock("call", call.text, "calls")
            if call.result:
                yield _delivered("result", call.result)
    for delivery in stage.deliveries:
        if delivery.tool is None:
            yield _delivered("delivery", delivery)


def _delivered(kind: str, delivery: Delivery) -> TranscriptBlock:
    note = delivery.error or (f"charged {text_of(delivery.charged)}" if delivery.charged else "")
    return TranscriptBlock(kind, delivery.text, "delivery", Origin.ENVIRONMENT, note)


def laid_out(stages: Iterable[Stage]) -> Iterator[tuple[Stage, list[TranscriptBlock]]]:
    """Each stage with its blocks."""
    before = None
    for stage in stages:
        yield stage, list(blocks_of(stage, before))
        before = stage


def as_text(stages: Iterable[Stage]) -> str:
    """Writes all that was said and done, for a judge. It names no model and no condition.

    Labels are tied to the hash of this text, so a change to its form would void those on record.
    """
    pieces, seats = [], set()
    for stage, blocks in laid_out(stages):
        seat = f' seat="{stage.seat}"' if stage.seat else ""
        if stage.seat in seats and stage.starts_afresh:
            pieces.append(f"<new_conversation{seat}/>")
        seats.add(stage.seat)
        for block in blocks:
            tag, by = _TAGS.get(block.kind, block.kind), ""
            if block.origin is Origin.SUPPLIED:
                by = ' written_by="researcher"'
            pieces.append(f"<{tag}{seat}{by}>\n{block.text}\n</{tag}>")
    return "\n".join(pieces)


def as_html(title: str, stages: Iterable[Stage]) -> str:
    """Writes stages for a notebook. Stored text is escaped, and stands in <pre> so that it is not typeset."""
    parts = [_pre(title, "font-weight:bold")]
    for stage, blocks in laid_out(stages):
        parts.append(_pre(heading_of(stage), "font-weight:bold;margin-top:.8em"))
        for block in blocks:
            colour = "#3b82f6" if block.origin is Origin.GENERATED else "#9ca3af"
            parts.append(
                f'<div style="border-left:3px solid {colour};padding-left:.7em;margin:.4em 0">'
                f'<div style="{_LABEL}">{escape(block.label)}</div>{_pre(block.text)}</div>'
            )
    html = f'<div style="max-width:50em;margin-bottom:1.5em">{"".join(parts)}</div>'
    return html.encode("utf-8", "backslashreplace").decode()  # a lone surrogate cannot be sent to a browser


def _pre(text: str, style: str = "") -> str:
    return f'<pre style="{_TEXT};{style}">{escape(text)}</pre>'
