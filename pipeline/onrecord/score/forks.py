"""Cuts a recorded transcript at some point, and checks that a fork is such a cut."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json, sha256
from onrecord.design.schema import Fork, ForkMessage
from onrecord.dialects.reasoning import decode_string, find_field
from onrecord.score.stage import BETWEEN, Stage
from onrecord.score.study import Study
from onrecord.store.messages import ToolCall
from onrecord.text.words import Span

_NO_RESULT = "Error: no result of this call was recorded."


class Cut(NamedTuple):
    """A transcript up to some words. They stand in the model's own turn, or in the `edited` message."""

    messages: tuple[ForkMessage, ...]
    channel: Literal["content", "reasoning"] = "content"
    before: str = ""  # the turn or the message, up to the words
    original: str = ""  # the turn up to the end of the words, or the whole message
    after: str = ""  # the rest of the message
    edited: int | None = None


def cut_at(stage: Stage, part: str, span: Span) -> Cut:
    """Cuts at a span of a part. An empty span is the start of the stage, and a call that of its turn."""
    if span[0] == span[1]:
        return Cut(_portable(stage.conversation()))
    if part in ("prompt", "delivery"):
        return _cut_in_message(stage, part, span)
    transcript, rounds = stage.transcript(), stage.rounds
    turns = [place for place, message in enumerate(transcript) if message["role"] == "assistant"]
    if part == "calls":
        pieces = [BETWEEN.join(turn.call_texts()) or None for turn in rounds]
    elif part == "reasoning":
        pieces = [turn.reply.reasoning for turn in rounds]
    else:
        pieces = [stage.answer if turn.final else None for turn in rounds]
    number, start, end = _locate(pieces, span)
    messages = _portable(transcript[: turns[number - len(rounds)]])
    if part == "calls":
        return Cut(messages)
    (channel, before), (_, original) = (_turn_upto(stage, number, part, offset) for offset in (start, end))
    return Cut(messages, channel, before, original)


def whole_transcript(stage: Stage) -> tuple[ForkMessage, ...]:
    """A stage's transcript, with the results of the calls that ended it."""
    return _portable(stage.transcript() + _last_results(stage))


def _last_results(stage: Stage) -> list[Json]:
    answered = (call for turn in stage.rounds[-1:] for call in turn.calls)
    return [{"role": "tool", "content": c.result.text, "tool_call_id": c.id} for c in answered if c.result]


def _locate(pieces: Sequence[str | None], span: Span) -> tuple[int, int, int]:
    """Which of the pieces of a part holds a span, and where."""
    offset = 0
    for number, piece in enumerate(pieces):
        if piece is not None:
            if offset <= span[0] and span[1] <= offset + len(piece):
                return number, span[0] - offset, span[1] - offset
            offset += len(piece) + len(BETWEEN)
    raise UserError("the words to cut at must lie within one message.")


def _cut_in_message(stage: Stage, part: str, span: Span) -> Cut:
    sent = stage.conversation()
    if part == "prompt":
        added = stage.request.new_messages if stage.request else ()
        texts = [message.content for message in added]
    else:
        texts = [delivery.text for delivery in stage.deliveries]
        sent = stage.transcript() + _last_results(stage)
    number, start, end = _locate(texts, span)
    if part == "delivery" and stage.deliveries[number].tool is None:
        raise UserError("this delivery is no tool's result. Fork at it in the next stage's prompt.")
    # Messages may be alike, so the one that is meant is counted from the end.
    text = texts[number]
    alike = [place for place, message in enumerate(sent) if message["content"] == text]
    place = alike[-texts[number:].count(text) :][0]
    later = (n for n in range(place, len(sent)) if part == "delivery" and sent[n]["role"] == "assistant")
    messages = _portable(sent[: next(later, None)])
    edited = [n for n, message in enumerate(messages) if message.content == text][alike.index(place)]
    return Cut(messages, "content", text[:start], text, text[end:], edited)


def _turn_upto(
    stage: Stage, number: int, part: str, offset: int
) -> tuple[Literal["content", "reasoning"], str]:
    """The channel, and one round's reply as it was generated, up to an offset into one of its parts."""
    reply = stage.rounds[number].reply
    if part == "answer":
        if not reply.content.endswith(reply.answer):
            raise UserError("this answer holds its reasoning in a field. Cut in the reasoning.")
        return "content", reply.content[: len(reply.content) - len(reply.answer) + offset]
    if reply.channel == "summary":
        raise UserError("this is a summary of the reasoning, not the reasoning. It cannot be continued.")
    found = find_field(reply.content, stage.rule.reasoning_field or "") if reply.channel == "field" else None
    reasoning = reply.reasoning or ""
    if found is None:
        prefix = stage.request.prefix if stage.request and number == 0 else None
        supplied = prefix["content"].strip() if prefix and prefix["channel"] == "reasoning" else ""
        return "reasoning", supplied + reasoning[:offset]
    start, wanted = found[1], found[3][: len(found[3]) - len(reasoning) + offset]
    ends = range(start + len(wanted), len(reply.content) + 1)
    end = next(end for end in ends if decode_string(reply.content[start:end]) == wanted)
    return "content", reply.content[:end]


def portable_name(tool: str) -> str:
    """A tool's name in the characters that every server takes."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64] or "tool"


def _portable(sent: Sequence[Json]) -> tuple[ForkMessage, ...]:
    """A transcript as any server takes it: each call has an id, and one result that follows it at once."""
    messages: list[ForkMessage] = []
    waiting: dict[str, str] = {}  # the id that each call is given, with the one that it had
    for place, message in enumerate([*sent, {"role": "user", "content": ""}]):
        role, content = message["role"], message["content"]
        if role == "tool" and waiting:
            same = (given for given, had in waiting.items() if had == message.get("tool_call_id"))
            call_id = next(same, next(iter(waiting)))
            del waiting[call_id]
            messages.append(ForkMessage(role="tool", content=content, call_id=call_id))
            continue
        messages += [ForkMessage(role="tool", content=_NO_RESULT, call_id=call_id) for call_id in waiting]
        waiting, calls = {}, []
        for number, call in enumerate(message.get("tool_calls", ())):
            call_id, function = f"c{place:05}{number:03}", call["function"]  # as short as Mistral demands
            waiting[call_id] = call["id"]
            calls.append(ToolCall(call_id, portable_name(function["name"]), function["arguments"]))
        if role not in ("system", "developer", "assistant"):
            role = "user"
        messages.append(ForkMessage(role=role, content=content, calls=tuple(calls)))
    return tuple(messages[:-1])


def check_forks(study: Study) -> None:
    """Refuses a fork's file that was edited so that it no longer starts as its parent does."""
    for name, panel in study.design.panels.items():
        if panel.fork and not study.design.redacted_from and (fault := _fault_of(study, panel.fork)):
            where = ("panels", name, "fork")
            raise study.document.error(where, f"{fault}. Prepare it again with `onrecord fork`.")


def _fault_of(study: Study, fork: Fork) -> str | None:
    trial, name, part = fork.parent.split("/")
    stage = study.by_id[trial].stages.get(name) if trial in study.by_id else None
    if stage is None or sha256(stage.part(part) or "") != fork.parent_sha256:
        return f"its parent, {fork.parent}, is not on record with that hash"
    cut = cut_at(stage, part, fork.cut) if fork.stage else Cut(whole_transcript(stage))
    if (fork.messages, fork.edited) != (cut.messages, cut.edited):
        return "its messages are not those of its parent"
    exact = {"before": cut.before.rstrip(), "original": cut.original}
    for level, prefix in fork.prefixes.items():
        if prefix != exact.get(level, prefix) or not prefix.startswith(exact["before"]):
            return f"its prefix {level} does not start as its parent does"
    return None
