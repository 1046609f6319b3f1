"""A passage is the text within which a quotation must stand: a part of a stage, or a field of a record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from onrecord.design.titles import model_title
from onrecord.publish.view import BETWEEN, Stage, Status, TrialView
from onrecord.results import Keys, Record, expression
from onrecord.store.messages import Origin

# Generated text first, so that words which a reply and a prompt share are cited as the reply.
BY_PREFERENCE = ("answer", "reasoning", "calls", "delivery", "prompt")
GENERATED = ("answer", "reasoning", "calls")
_PARTS = {"calls": "tool calls", "delivery": "a tool's result"}


class Passage(NamedTuple):
    trial: TrialView
    stage: Stage
    part: str

    @property
    def text(self) -> str:
        return self.stage.part(self.part) or ""

    @property
    def address(self) -> str:
        return f"{self.trial.id}/{self.stage.name}/{self.part}"

    @property
    def generated(self) -> bool:
        return self.part in GENERATED

    @property
    def supplied(self) -> bool:
        return not self.generated

    @property
    def conversation(self) -> TrialView:
        return self.trial

    @property
    def turn(self) -> int:
        return list(self.trial.stages).index(self.stage.name)

    @property
    def standing(self) -> str:
        """Says what sets its trial apart, such as "from a pilot". It is empty for an ordinary one."""
        return str(self.trial.standing or "")

    @property
    def models(self) -> tuple[str, ...]:
        return (self.model,)

    @property
    def model(self) -> str:
        """The study's name for the model that was asked at this stage. With seats it is not the trial's."""
        return self.trial.study.masked(self.stage.model)

    @property
    def cut_off(self) -> bool:
        return self.generated and self.stage.status is Status.TRUNCATED

    def speaker(self, start: int, end: int) -> str:
        """Who wrote a span, by the record."""
        if self.generated:
            reply = self.stage.reply
            summary = self.part == "reasoning" and reply is not None and reply.channel == "summary"
            what = "summary of reasoning" if summary else self.part.replace("calls", "tool calls")
            seat = f" as {self.trial.study.text(self.stage.seat)}" if self.stage.seat else ""
            return f"{model_name(self.trial, self.model)}{seat}, {what}"
        if self.part == "delivery":
            return "The environment's delivery"
        speakers, at = [], 0
        for message in self.stage.messages:
            if at < end and start < at + len(message.content):
                speakers.append(speaker_of(message.role, message.origin))
            at += len(message.content) + len(BETWEEN)
        return " and ".join(dict.fromkeys(speakers))


@dataclass(frozen=True, eq=False)
class RecordPassage:
    """One text of a record. Nothing in it is masked.

    Where the file reads as trials, the record is one turn of a trial, with its parts as fields.
    """

    record: Record
    keys: Keys  # of the field, within the record
    text: str
    models: tuple[str, ...] = ()  # the model of that turn, or else those that the record names
    part: str = ""  # "answer", "prompt" or another part of a turn. It is empty where the role is unknown
    conversation: object = None  # the same for all passages of one trial
    turn: int = 0
    standing: str = ""  # as for a trial

    @property
    def generated(self) -> bool:
        return self.part in GENERATED

    @property
    def supplied(self) -> bool:
        return bool(self.part) and not self.generated

    @property
    def field(self) -> str:
        """The field's own name. It is empty for lines of text."""
        return expression(self.keys)

    @property
    def source(self) -> str:
        """The file, the record and the field, as in "results/out.json, trials[3], natural"."""
        turn = f"turn {self.turn + 1}" if self.turn else ""
        within = turn if self.part else self.field
        return ", ".join(filter(None, (self.record.file.name, self.record.place, within)))

    def speaker(self, start: int = 0, end: int = 0) -> str:
        """Says who wrote it, as far as is known."""
        if self.part:
            return ", ".join((*(self.models if self.generated else ()), _PARTS.get(self.part, self.part)))
        what = f"the field {self.field}" if self.field else "plain text"
        return f"{what}, in a record of {' and '.join(self.models)}" if self.models else what

    def narrowed(self, start: int, end: int) -> tuple[RecordPassage, int]:
        """Cuts a block of plain text down to the lines of a span. Also gives the offset of those lines."""
        record = self.record
        if self.keys or record.keys or record.line is None:
            return self, 0
        first = self.text.rfind("\n", 0, start) + 1
        text = self.text[first:end] + self.text[end:].partition("\n")[0]
        line = record.line + self.text.count("\n", 0, first)
        return replace(self, record=Record(record.file, (line - 1,), text, line), text=text), first


AnyPassage = Passage | RecordPassage


def speaker_of(role: str, origin: Origin) -> str:
    if origin is Origin.ENVIRONMENT:
        return "The environment's delivery"
    if origin is Origin.SUPPLIED:
        return f"{role.capitalize()} message supplied by the researcher"
    return f"{role.capitalize()} prompt"


def model_name(trial: TrialView, alias: str | None = None) -> str:
    """Of the trial's model, or of another model of its study."""
    alias, design = alias or trial.model, trial.study.design
    model, asked = design.models.get(alias), trial.design.model_names.get(alias)
    if asked and (model is None or model.name != asked):  # a pilot ran on a model that was since replaced
        return asked
    return model_title(design, alias)


def passages(trial: TrialView, stage: str | None = None, part: str | None = None) -> Iterator[Passage]:
    stages = trial.stages
    for name in [part] if part else BY_PREFERENCE:
        for played in [stages[stage]] if stage else stages.values():
            if played.attempts and played.part(name):
                yield Passage(trial, played, name)
