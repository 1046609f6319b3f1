"""A trial laid out as a conversation, for the site, a terminal, a notebook or a judge."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from typing import NamedTuple

from onrecord.base.values import text_of
from onrecord.dialects.protocol import Reply
from onrecord.score.stage import BETWEEN, Call, Delivery, Stage
from onrecord.store.messages import Message, Origin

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
    source: Message | Reply | Delivery
    offset: int = 0  # in that part

    @property
    def origin(self) -> Origin:
        if isinstance(self.source, Message):
            return self.source.origin
        return Origin.GENERATED if isinstance(self.source, Reply) else Origin.ENVIRONMENT

    @property
    def label(self) -> str:
        detail = "" if self.origin is Origin.PROMPT else str(self.origin)
        if isinstance(delivery := self.source, Delivery):
            detail = delivery.error or (f"charged {text_of(delivery.charged)}" if delivery.charged else "")
        return f"{self.kind} ({detail})" if detail else self.kind


def heading_of(stage: Stage) -> str:
    who = f" (seat {stage.seat}, model {stage.model})" if stage.seat else ""
    result = stage.verdict.why or (text_of(stage.value) if stage.rule.parse else "")
    return f"{stage.name}{who}: {stage.status}" + (f" ({result})" if result else "")


def blocks_of(stage: Stage) -> Iterator[TranscriptBlock]:
    """Yields all a stage's texts in the order of events."""
    offsets: dict[str | None, int] = {}
    for kind, text, part, source in _texts_of(stage):
        offset = offsets.get(part, 0)
        yield TranscriptBlock(kind, text, part, source, offset)
        offsets[part] = offset + len(text) + len(BETWEEN)


def _texts_of(stage: Stage) -> Iterator[tuple[str, str, str | None, Message | Reply | Delivery]]:
    for message in stage.messages:
        yield message.role, message.content, "prompt", message
        for earlier in message.calls:
            yield "call", Call.of(earlier).text, None, message
    for played in stage.rounds:
        reply = played.reply
        if reply.reasoning is not None:
            yield "reasoning", reply.reasoning, "reasoning", reply
        if reply.commentary:
            yield "remark", reply.commentary, None, reply
        if played.remark.strip():
            yield "remark", played.remark, "calls", reply
        if played.final and (reply.answer or reply.refusal or not played.calls):
            yield "answer", reply.answer or reply.refusal or "", "answer", reply
        for call in played.calls:
            yield "call", call.text, "calls", reply
            if call.result:
                yield "result", call.result.text, "delivery", call.result
    for delivery in stage.deliveries:
        if delivery.tool is None:
            yield "delivery", delivery.text, "delivery", delivery


def laid_out(stages: Iterable[Stage]) -> Iterator[tuple[Stage, list[TranscriptBlock]]]:
    """Yields each stage with its blocks, but for empty messages and prompts that repeat a delivery."""
    delivered: list[str] = []
    for stage in stages:
        blocks = []
        for block in blocks_of(stage):
            message = block.source if isinstance(block.source, Message) and block.part else None
            if message and message.origin is Origin.ENVIRONMENT and block.text in delivered:
                delivered.remove(block.text)
            elif block.text or not (message and message.calls):
                blocks.append(block)
        yield stage, blocks
        delivered = [delivery.text for delivery in stage.deliveries]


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
