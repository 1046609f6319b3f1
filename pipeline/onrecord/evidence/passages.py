"""A passage is one part of one stage: the text within which a quotation must stand."""

from collections.abc import Iterator
from typing import NamedTuple

from onrecord.design.titles import model_title
from onrecord.publish.view import BETWEEN, Stage, Status, TrialView
from onrecord.store.messages import Origin

# Generated text first, so that words which a reply and a prompt share are cited as the reply.
BY_PREFERENCE = ("answer", "reasoning", "calls", "delivery", "prompt")
GENERATED = ("answer", "reasoning", "calls")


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
