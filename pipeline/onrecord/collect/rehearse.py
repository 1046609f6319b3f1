"""Plays a design against a scripted stand-in: no key, no server, and nothing kept."""

import asyncio
import json
import random
import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from onrecord.base.jsonio import Json
from onrecord.collect.pilots import retired_pilots
from onrecord.collect.play import Played, play
from onrecord.collect.replay import Exchange, Kept, Past, PendingRequest, Unanswered
from onrecord.design.plan import Planned
from onrecord.dialects.chat import completion
from onrecord.score.library import AuditedStudy
from onrecord.score.study import Study
from onrecord.score.trial import Trial
from onrecord.store.events import reply_to
from onrecord.store.lines import now
from onrecord.store.messages import ToolCall
from onrecord.store.reader import read_journal
from onrecord.store.writer import Writer

_THOUGHT = "A scripted thought."
_EXAMPLES = {"string": "example", "integer": 1, "number": 1, "boolean": True}
_MOST_STAGES = 200  # an episode that asks until it gets some answer may never get it from a script


def first_trials(study: Study) -> list[Trial]:
    """One trial of each condition that can still be sent."""
    first: dict[int, Trial] = {}
    panels = study.design.panels.keys() - retired_pilots(study)
    for trial in study.trials:
        if trial.panel in panels and not trial.design.is_closed:
            first.setdefault(id(trial.planned.condition), trial)
    return list(first.values())


def _scripted(question: PendingRequest, choice: int) -> Exchange:
    examples = question.rule.parser.examples()
    content = examples[choice % len(examples)]
    if question.rule.reasoning_field:
        content = json.dumps({question.rule.reasoning_field: _THOUGHT, **json.loads(content)})
    return _replied(question, {"content": content}, "stop")


def _varied(question: PendingRequest) -> Exchange:
    """Any allowed answer. Where it has tools, it first calls each of them, in three trials out of four."""
    draw = random.Random(question.trial.id + question.stage)
    may_call = question.tools and question.messages[-1].call_id is None and question.rule.max_rounds > 1
    if not may_call or draw.randrange(4) == 0:
        return _scripted(question, draw.getrandbits(32))
    calls = [
        ToolCall(f"call{number}", tool.name, json.dumps(_example(tool.parameters, tool.parameters)))
        for number, tool in enumerate(question.tools)
    ]
    return _replied(
        question, {"content": None, "tool_calls": [call.as_sent() for call in calls]}, "tool_calls"
    )


def _example(schema: Json, whole: Json) -> Any:
    """A simple value that fits a JSON schema. `whole` is where its references lead."""
    if "$ref" in schema:
        return _example(whole["$defs"][schema["$ref"].rpartition("/")[2]], whole)
    if "anyOf" in schema:
        return _example(schema["anyOf"][-1], whole)
    if "const" in schema:
        return schema["const"]
    if given := schema.get("examples") or schema.get("enum"):
        return given[0]
    if schema.get("type") == "object":
        return {name: _example(schema["properties"][name], whole) for name in schema.get("required", ())}
    if schema.get("type") == "array":
        items = schema.get("prefixItems") or [schema.get("items", {})] * schema.get("minItems", 0)
        return [_example(item, whole) for item in items]
    return schema.get("minimum", _EXAMPLES.get(schema.get("type", "string")))


def _replied(question: PendingRequest, message: Json, finish: str) -> Exchange:
    prefix = question.request.prefix
    if prefix and question.rule.parse and not (message["content"] or "").startswith(prefix["content"]):
        prefix = None  # the scripted answer does not go on from it, and must still pass its parser
    prefix = prefix and {**prefix, "echoed": True}
    request = replace(question.request, attempt=secrets.token_hex(6), at=now(), prefix=prefix)
    return request, reply_to(request, completion(message, finish, "stand-in"), 0)


async def stand_in(question: PendingRequest) -> Exchange:
    """Always gives the first answer that the stage's parser allows."""
    return _scripted(question, 0)


@dataclass(frozen=True)
class Preview:
    questions: list[PendingRequest]
    played: Played


def preview(study: Study, trials: Iterable[Planned]) -> list[Preview]:
    """What each trial would send, if the model always gave the first allowed answer. No tool is run."""

    async def one(trial: Planned) -> Preview:
        questions: list[PendingRequest] = []

        async def respond(question: PendingRequest) -> Exchange:
            if len(questions) == _MOST_STAGES:
                raise Unanswered
            questions.append(question)
            return await stand_in(question)

        return Preview(questions, await play(study.design, study.code, trial, Past(), respond))

    async def everything() -> list[Preview]:
        return [await one(trial) for trial in trials]

    return asyncio.run(everything())


def rehearse(study: Study, trials: list[Trial], scratch: Path) -> AuditedStudy:
    """The study as it would stand after a run in which the stand-in varies its answers."""
    asked: Counter[str] = Counter()

    async def everything(writer: Writer) -> None:
        async def respond(question: PendingRequest) -> Exchange:
            asked[question.trial.id] += 1
            if asked[question.trial.id] > _MOST_STAGES:
                raise Unanswered
            events = _varied(question)
            for event in (*question.before, *events):
                writer.append(event)
            return events

        async def keep(result: Kept) -> Kept:
            writer.append(result)
            return result

        for trial in trials:
            played = await play(study.design, study.code, trial.planned, Past(), respond, keep)
            for event in played.events:
                writer.append(event)

    with Writer(scratch) as writer:
        asyncio.run(everything(writer))
    return AuditedStudy(
        study.folder, (study.design, study.document), study.frozen_name, read_journal(scratch)
    )
