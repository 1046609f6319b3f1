"""The conversation that every reader makes of its file, before any of it is a record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.dialects.logged import BODY_KEYS, call_as_message, error_text, from_message, keyed
from onrecord.dialects.parts import Parts, Result, first_of, read_parts
from onrecord.dialects.replies import read_reply
from onrecord.importers.endings import ReplyEnding, ending_of
from onrecord.importers.messages import Cast, as_messages, items_as_messages
from onrecord.importers.options import Credit
from onrecord.store.messages import Message, Origin

_VERSION = re.compile(r"-(latest|\d{8}|\d{4}-\d\d-\d\d|\d{4})$")
_USUAL_ROLES = Cast()
_LATEST_RESULT = 20  # how many replies after its call a result may come


@dataclass(frozen=True)
class Delivered:
    """What came after a reply: a tool's result, or the words on which a chat ends."""

    text: str
    data: Json
    call: int | None = None  # the place, from 0, of the call that it answers


@dataclass
class Turn:
    """One stage. With neither `raw` nor `failure`, the file holds no reply to its messages."""

    messages: list[Message] = field(default_factory=list)
    raw: Json | None = None
    failure: str | None = None
    body: str = ""  # what stood in the reply's place, where it failed
    deliveries: list[Delivered] = field(default_factory=list)
    restart: bool = False  # it does not continue the turn before
    column: str | None = None  # of a table, so that labels under the same name find their stage
    seat: str | None = None
    model: str | None = None  # where another model than the trial's spoke
    ending: ReplyEnding | None = None  # as a named format read it

    @property
    def is_open(self) -> bool:
        return self.raw is None and self.failure is None

    def end(self, ending: ReplyEnding) -> None:
        """Records how the reply ended."""
        self.ending = ending
        if ending.error:
            self.fail(ending.error)
        elif ending.finish and self.raw and "choices" in self.raw:
            self.raw["choices"][0]["finish_reason"] = ending.finish

    def fail(self, error: str) -> None:
        """Makes it a failure. Any text that stood in the reply's place is kept with that."""
        self.raw, self.failure, self.body = None, error, read_reply(self.raw).content if self.raw else ""

    def copy(self) -> Turn:
        lists: Json = {"messages": list(self.messages), "deliveries": list(self.deliveries)}
        return Turn(**vars(self) | lists)


@dataclass(frozen=True)
class Score:
    credit: Credit
    question: str
    value: Any
    comment: str = ""
    turn: int = -1


@dataclass(kw_only=True)
class Conversation:
    """One trial that a reader yields. Say what happened in order, and each reply becomes a stage.

    It is made with keywords, all optional. `model`, `panel`, `repeat` and `factors` place the trial in the
    study, and `settings` are its sampling settings. Of `fields`, the short and plain ones become factors too,
    and the rest are kept with the trial's source, as all of `extra` is. `key` is its id in the file.
    """

    model: str | None = None
    panel: str | None = None
    repeat: int | None = None
    factors: Json = field(default_factory=dict)
    fields: Json = field(default_factory=dict)
    settings: Json = field(default_factory=dict)
    extra: Json = field(default_factory=dict)
    key: str | None = None
    line: int | None = None
    turns: list[Turn] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # for the summary, in words
    sample: tuple[str, str] | None = None  # where a tool retries: what was asked, and this attempt at it

    def system(self, text: Any) -> None:
        """Adds a system message, unless `text` is empty."""
        if said := self._parts(text.get("parts", text) if isinstance(text, dict) else text).text:
            self.waiting.messages.append(Message("system", said, Origin.PROMPT))

    def user(self, prompt: Any) -> None:
        """Adds what was sent: text, or a list of messages in which any replies count as supplied."""
        if messages := as_messages(prompt):
            self.add(messages, history=True)
        elif prompt and isinstance(prompt, str):
            self.waiting.messages.append(Message("user", prompt, Origin.PROMPT))
        elif prompt not in (None, ""):
            self.add([{"role": "user", "content": prompt}])

    def reply(
        self,
        text: str = "",
        *,
        reasoning: str | None = None,
        calls: Sequence[Json] = (),
        finish_reason: str | None = None,
        speaker: str | None = None,
        model: str | None = None,
    ) -> None:
        """Adds a model's reply. Each call has `name` and `arguments`. A `speaker` becomes a seat."""
        message = {"content": text, "reasoning": reasoning, "finish_reason": finish_reason}
        self.answer(*from_message(message | {"tool_calls": calls}), seat=speaker, model=model)

    def result(self, text: Any, *, call_id: str | None = None, error: str | None = None) -> None:
        """Adds what a tool returned, for the call with this id or else for the next one without a result."""
        self._result("tool", Result(text_of(text), call_id, None, error))

    def fail(self, error: Any, body: str = "") -> None:
        """Adds a request that got an error in place of a reply."""
        turn = self.waiting
        turn.failure, turn.body = error_text(error), body

    def label(self, question: str, value: Any, *, by: str, audit: str = "labels") -> None:
        """Labels the latest reply. `by` is `model:NAME`, `code:NAME` or `person:NAME`."""
        replied = [index for index, turn in enumerate(self.turns) if turn.raw]
        self.scores.append(Score(Credit.parse(by, audit), question, value, turn=max(replied, default=-1)))

    def add(self, messages: Iterable[Json], *, history: bool = False, cast: Cast = _USUAL_ROLES) -> None:
        """Adds messages in any usual shape. In a `history`, the model's messages count as supplied."""
        for place, message in enumerate(items_as_messages(list(messages))):
            if not isinstance(message, dict):
                raise UserError("each message should be an object with a role and content. Mend the list.")
            said = keyed(message)
            role, seat = cast.part_of(said)
            if said.get("compacted"):  # from here on, the model is sent only what follows
                self._close()
            if said.get("restart") is True or (said.get("compacted") and self.turns):
                self.turns.append(Turn(restart=True))
            body = first_of(said, *BODY_KEYS)
            is_supplied = history or place < (cast.supplied or 0) or said.get("origin") == Origin.SUPPLIED
            if role not in ("assistant", "call") or is_supplied:
                self._sent(role, said, self._parts(body))
            elif said.get("error") and not body:
                self.waiting.seat = seat
                self.fail(said["error"])
            else:
                raw, parts = from_message(message if role == "assistant" else call_as_message(body))
                self.answer(raw, parts, seat, ending=said.get("ending"))

    @property
    def waiting(self) -> Turn:
        """The turn that has no reply yet, which is added if there is none."""
        if not self.turns or not self.turns[-1].is_open:
            self.turns.append(Turn())
        return self.turns[-1]

    def answer(
        self,
        raw: Json,
        parts: Parts | None = None,
        seat: str | None = None,
        model: str | None = None,
        ending: ReplyEnding | None = None,
    ) -> None:
        """Adds a reply in the shape that records store."""
        turn = self.waiting
        turn.raw, turn.seat, turn.model = raw, seat, model
        if isinstance(ending, ReplyEnding):
            turn.end(ending)
        elif "choices" in raw and (finish := raw["choices"][0].get("finish_reason")):
            turn.end(ending_of(finish))
        if parts:
            self.left_out += parts.left_out
            for result in parts.results:
                turn.deliveries.append(_delivered(result, turn))

    def copy(self, **changes: Any) -> Conversation:
        """Makes a copy that can go on in another way from here."""
        turns = [turn.copy() for turn in self.turns]
        own: Json = {"turns": turns, "fields": dict(self.fields), "left_out": list(self.left_out)}
        return Conversation(**vars(self) | own | changes)

    def finish(self) -> None:
        """Readies it for the record: closing words are no stage, and each reply gets its model."""
        self._close()
        turns = self.turns = self.turns or [Turn()]
        named = [turn.model or text_of((turn.raw or {}).get("model")) for turn in turns]
        models = set(filter(None, named))
        if len(models) == 1 and not self.model:
            self.model = next(iter(models))
        for turn, model in zip(turns, named, strict=True):
            # A server may call a model by another name than it was asked for by, so one name proves nothing.
            if model and (turn.model or len(models) > 1):
                turn.model = None if _bare(model) == _bare(text_of(self.model)) else model

    def _close(self) -> None:
        """Keeps the words that no reply followed as deliveries after the last reply."""
        turns = self.turns
        if len(turns) > 1 and turns[-1].is_open and not turns[-1].restart:
            closing = [said for said in turns.pop().messages if said.origin is not Origin.ENVIRONMENT]
            turns[-1].deliveries += [Delivered(said.content, {"role": said.role}) for said in closing]

    def _parts(self, content: Any) -> Parts:
        parts = read_parts(content)
        self.left_out += parts.left_out
        return parts

    def _sent(self, role: str, said: Json, parts: Parts) -> None:
        """Adds a message that the model was sent."""
        for result in parts.results:
            self._result(role, result)
        if role in ("assistant", "call"):
            text = parts.text or text_of(said.get("toolcalls") or parts.calls or "")
            self.waiting.messages.append(Message("assistant", text, Origin.SUPPLIED))
        elif parts.results and not parts.text:
            return
        elif role == "tool" or said.get("origin") == Origin.ENVIRONMENT:
            call_id, name = first_of(said, "toolcallid", "tooluseid"), first_of(said, "function", "name")
            self._result(role, Result(parts.text, call_id, name, said.get("error") or said.get("iserror")))
        else:
            origin = Origin.SUPPLIED if said.get("origin") == Origin.SUPPLIED else Origin.PROMPT
            self.waiting.messages.append(Message(role, parts.text, origin))

    def _result(self, role: str, result: Result) -> None:
        """Adds a result, as a delivery after the reply that called for it and as a message to the next."""
        waiting = self.waiting
        recent = self.turns[-2 : -2 - _LATEST_RESULT : -1] or [Turn()]
        caller = next((turn for turn in recent if _has_call(turn, result.call_id)), recent[0])
        caller.deliveries.append(_delivered(result, caller))
        waiting.messages.append(Message(role, caller.deliveries[-1].text, Origin.ENVIRONMENT))


def _has_call(turn: Turn, call_id: str | None) -> bool:
    return bool(call_id and turn.raw and any(call.id == call_id for call in read_reply(turn.raw).calls))


def _delivered(result: Result, caller: Turn) -> Delivered:
    calls = read_reply(caller.raw).calls if caller.raw else ()
    taken = {delivery.call for delivery in caller.deliveries}
    free = [place for place in range(len(calls)) if place not in taken]
    if result.call_id and any(call.id for call in calls):
        free = [place for place in free if calls[place].id == result.call_id]
    elif result.name:
        free = [place for place in free if calls[place].name == result.name]
    error = result.error if result.error is True else error_text(result.error or None)
    data = {"tool": result.name, "arguments": None, "error": error}
    if free:
        data |= {"tool": calls[free[0]].name, "arguments": calls[free[0]].arguments}
    text = result.text or ("" if error is True else error)
    return Delivered(text, present(data), free[0] if free else None)


def _bare(model: str) -> str:
    """Strips a model's provider and date: `openai/gpt-4o` and `gpt-4o-2024-08-06` are one model."""
    return _VERSION.sub("", model.rpartition("/")[2].casefold())


def stage_name(index: int) -> str:
    return f"turn{index + 1}"


def present(values: Json, *names: str) -> Json:
    """Picks those of `names`, or else of all keys, that hold something."""
    return {name: values[name] for name in names or values if values.get(name) not in (None, "", [], {})}


def without(values: Json, *names: str) -> Json:
    unwanted = set(names)
    return present({name: value for name, value in values.items() if name not in unwanted})
