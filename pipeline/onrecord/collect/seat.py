"""A seat: one model's own conversation within a trial."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json, sha256
from onrecord.collect.calls import failed_call
from onrecord.collect.replay import Answer, PendingRequest, Replay, StageNotValid
from onrecord.design.plan import seed_of
from onrecord.design.schema import NAME, RESERVED, Rule, rule_for
from onrecord.design.tools import Tool, checked_charge, tool_of
from onrecord.dialects.protocol import Reply
from onrecord.dialects.reasoning import prefix_of
from onrecord.dialects.replies import carried, read_reply
from onrecord.score.stage import BETWEEN, FREE_TEXT, Call, Delivery, conversation_hash
from onrecord.score.status import Status, goes_on, judge_last_round
from onrecord.store.events import DeliveryEvent, RequestEvent
from onrecord.store.messages import EarlierReply, Message, Origin, ToolSpec


@dataclass(frozen=True)
class _Asking:
    """How one stage is asked, in every round."""

    stage: str
    rule: Rule
    given: Json  # the rule as the episode gave it, if it did
    tools: dict[str, Tool]
    offered: tuple[ToolSpec, ...]
    prefix: Json | None


@dataclass
class _Waiting:
    """The calls of the latest reply that have no result yet, each with the place of its delivery."""

    calls: list[tuple[Call, Json]] = field(default_factory=list)
    tools: Mapping[str, Tool] = field(default_factory=dict)
    by_hand: bool = False


class Seat:
    """One model's own conversation within a trial. `episode.seat(...)` opens one."""

    def __init__(self, replay: Replay, name: str | None, model: str, render: Callable[[str], str]) -> None:
        self.model = model
        self._replay, self._name, self._render = replay, name, render
        self._sent: list[Message] = []
        self._added: list[Message | EarlierReply] = []
        self._parent: str | None = None  # the conversation's hash at its last request
        self._tip: str | None = None
        self._waiting = _Waiting()

    def system(self, text: str) -> None:
        """Adds a system message."""
        self._say("system", text, Origin.PROMPT)

    def user(self, text: str) -> None:
        """Adds a user's message."""
        self._say("user", text, Origin.PROMPT)

    def assistant(self, text: str) -> None:
        """Plants a message in the model's voice. It is always shown as supplied."""
        self._say("assistant", text, Origin.SUPPLIED)

    def history(self, messages: Iterable[Mapping[str, str]]) -> None:
        """Plants a chat, given as `{"role": ..., "content": ...}` messages."""
        for message in messages:
            self._say(message["role"], message["content"], Origin.SUPPLIED)

    def plant(self, messages: Iterable[Message]) -> None:
        """Like `history`, for messages that may hold calls and their results. Forks use it."""
        for message in messages:
            self._add(message)

    def restart(self) -> None:
        """Starts a fresh conversation. The model sees nothing of the one before."""
        self._sent, self._added, self._parent, self._tip = [], [], None, None
        self._waiting = _Waiting()

    def deliver(self, text: str, charged: float = 0, **data: Any) -> None:
        """Sends the environment's reply, and logs it with what it charged."""
        content = _delivery(text, charged, data)
        self._close_calls()
        self._replay.log(DeliveryEvent, content)
        self._say("user", text, Origin.ENVIRONMENT)

    def answer_call(self, call: Call, text: str, charged: float = 0, **data: Any) -> None:
        """Gives the result of a call that a stage with `by_hand` returned, without running its tool."""
        self._give(call, _delivery(text, charged, data))

    async def run_call(self, call: Call) -> Delivery:
        """Runs the tool of a call that a stage with `by_hand` returned, unless its result is on record."""
        with self._replay.step():
            return await self._run(call)

    async def ask(self, stage: str, **rule: Any) -> Answer:
        """Asks the model, as a new stage, and gives `status`, `value`, `answer`, `reasoning` and `calls`.

        Give the keys of the stage's rule, such as `parse`, unless `stages` in study.yml has them. A stage
        that is not valid ends the trial, unless its rule says `otherwise="continue"`.
        """
        return await self.continue_turn(stage, None, **rule)

    async def continue_turn(self, stage: str, prefix: Json | None, **given: Any) -> Answer:
        """Like `ask`, where `prefix` is the start of the model's turn. Forks use it."""
        replay = self._replay
        with replay.step():
            asking = self._asking(stage, given, prefix)
            self._close_calls()
            replies = [await self._round(asking, 1)]
            calls: list[Call] = []
            while goes_on(replies[-1], asking.rule, len(replies)):
                for call in self._waiting_calls():
                    calls.append(replace(call, result=await self._run(call)))
                replies.append(await self._round(asking, len(replies) + 1))
        verdict = judge_last_round(replies[-1], asking.rule, replay.code)
        thoughts = [reply.reasoning for reply in replies if reply.reasoning is not None]
        reasoning = BETWEEN.join(thoughts) if thoughts else None
        calls += self._waiting_calls()
        answer = Answer(verdict.status, verdict.value, replies[-1].answer, reasoning, tuple(calls))
        replay.stages[stage] = answer
        self._waiting.by_hand = asking.rule.by_hand and bool(asking.tools) and answer.status is Status.VALID
        if answer.status is not Status.VALID and (asking.rule.otherwise or replay.panel.otherwise) == "stop":
            replay.end(StageNotValid())
        return answer

    async def _round(self, asking: _Asking, number: int) -> Reply:
        replay = self._replay
        request, event = await replay.exchange(self._question(asking, number))
        # An earlier release went on after a call that was cut off, and its trials must replay as they ran.
        went_on = (asking.stage, number + 1) in replay.past.answered and not request.prefix
        reply = read_reply(event.raw, asking.rule.reasoning_field, None if went_on else request)
        carrier, earlier = replay.past.sent_back(asking.stage, number) or (None, None)
        message = carried(reply, replay.panel.send_reasoning, earlier.sha256 if earlier else None)
        if message.calls and carrier and not carrier.answers_calls:  # format 1 left calls out
            message = replace(message, calls=(), turn=None)
        self._parent = self._tip
        self._append(replace(message, offered=asking.offered) if asking.offered else message)
        self._added = [EarlierReply(asking.stage, sha256(message.content))]
        self._waiting = _Waiting(tools=asking.tools)
        for position, call in enumerate(message.calls):
            place = {"stage": asking.stage, "follows": event.attempt, "call": position, "tool": call.name}
            self._waiting.calls.append((Call.of(call), place))
        return reply

    def _asking(self, stage: str, given: Json, prefix: Json | None) -> _Asking:
        replay = self._replay
        if not NAME.fullmatch(stage) or stage in RESERVED or stage in replay.trial.condition.factors:
            raise UserError(f'"{stage}" cannot name a stage. Use one plain word that is no factor')
        if stage in replay.stages:
            raise UserError(f'the stage "{stage}" is asked twice. Give each its own name')
        if not self._sent:
            raise UserError(f'there is no message before the stage "{stage}". Add a user message')
        declared = rule_for(replay.panel.stages, stage)
        if declared and given:
            raise UserError(f'the stage "{stage}" has a rule in study.yml and another here. Keep one')
        described = replay.panel.described_tools(declared)
        tools = {} if described else self._tools(declared.tools if declared else given.get("tools") or ())
        if "tools" in given:
            given = given | {"tools": list(tools)}
        try:
            rule = declared or (Rule.model_validate(given) if given else FREE_TEXT)
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"{'.'.join(map(str, first['loc'])) or stage}: {first['msg']}") from None
        if rule.prefill and not prefix:
            prefix = prefix_of(self._render(rule.prefill) if declared else rule.prefill)
        offered = described or tuple(tool.spec for tool in tools.values())
        return _Asking(stage, rule, given, tools, offered, prefix)

    def _tools(self, offered: Any) -> dict[str, Tool]:
        """`offered` holds functions, or their names in the study's Python."""
        tools: dict[str, Tool] = {}
        for given in offered if isinstance(offered, list | tuple) else [offered]:
            tool = tool_of(self._replay.code.lookup(given) if isinstance(given, str) else given)
            if tools.setdefault(tool.name, tool) is not tool:
                raise UserError(f'two tools are named "{tool.name}". Rename one')
        return tools

    def _question(self, asking: _Asking, number: int) -> PendingRequest:
        replay, rule, first = self._replay, asking.rule, number == 1
        # A server restarts a grammar at the first generated token, so a continuation runs without one.
        settings = rule.settings_for(replay.panel, replay.design.models[self.model], not asking.prefix)
        if replay.panel.seeds != "none":
            purpose = asking.stage if first else f"{asking.stage} {number}"
            settings["seed"] = seed_of(replay.design, replay.trial, purpose)
        request = RequestEvent(
            trial=replay.trial.id,
            stage=asking.stage,
            follows=replay.follows,
            parent=self._parent,
            messages=tuple(self._added),
            conversation=self._tip,
            settings=settings,
            seat=self._name,
            model=None if self.model == replay.trial.model else self.model,
            round=None if first else number,
        )
        if first:
            request.rule = asking.given or None
            request.tools = [asdict(spec) for spec in asking.offered] or None
            request.prefix = asking.prefix
        return PendingRequest(
            replay.trial, rule, list(self._sent), asking.offered, request, replay.unrecorded
        )

    def _waiting_calls(self) -> list[Call]:
        return [call for call, _ in self._waiting.calls]

    def _take(self, call: Call) -> Json:
        """The place of a waiting call's delivery. Two calls may be equal, so it goes by identity."""
        for index, (waiting, place) in enumerate(self._waiting.calls):
            if waiting is call:
                del self._waiting.calls[index]
                return place
        raise UserError("this is no call that waits for a result. Answer each of the latest `calls` once")

    async def _run(self, call: Call) -> Delivery:
        event = await self._replay.result_of(call, self._waiting.tools, self._take(call))
        self._add(Message("tool", event.text, Origin.ENVIRONMENT, call_id=call.id))
        return Delivery.of(event)

    def _give(self, call: Call, content: Json) -> None:
        self._replay.log(DeliveryEvent, content, self._take(call))
        self._add(Message("tool", content["text"], Origin.ENVIRONMENT, call_id=call.id))

    def _close_calls(self) -> None:
        """Servers reject a conversation that goes on past a call without a result."""
        for call in self._waiting_calls():
            if self._waiting.by_hand:
                raise UserError(
                    f"the call of {call.name} has no result. "
                    "Give it one with answer_call or run_call before the conversation goes on"
                )
            self._give(call, failed_call("not run", "this call was not run."))

    def _say(self, role: str, text: str, origin: Origin) -> None:
        self._close_calls()
        self._add(Message(role, _text(text), origin))

    def _add(self, message: Message) -> None:
        self._added.append(message)
        self._append(message)

    def _append(self, message: Message) -> None:
        self._sent.append(message)
        self._tip = conversation_hash(self._tip, message.as_sent())


def _delivery(text: str, charged: float, data: Json) -> Json:
    return {"text": _text(text), "charged": checked_charge(charged), "data": data}


def _text(text: str) -> str:
    if not isinstance(text, str):
        hint = ". Pass its `.answer`" if isinstance(text, Answer) else ""
        raise UserError(f"a message must be text, not {type(text).__name__}{hint}")
    return text
