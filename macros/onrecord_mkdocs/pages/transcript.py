"""A trial's conversation, laid out stage by stage, in the order of events."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from onrecord.base.errors import clipped
from onrecord.base.values import text_of
from onrecord.dialects.replies import Reply
from onrecord.evidence.passages import model_name, speaker_of
from onrecord.publish.view import BETWEEN, Delivery, Round, Stage, Status, TrialView
from onrecord.store.messages import Origin, ToolSpec
from onrecord_mkdocs.pages.escaping import Mark, encodable, exact, marked
from onrecord_mkdocs.pages.markup import macros_of
from onrecord_mkdocs.titles import UNNAMED_MODEL, value_words, words_of

_FOLDED_FROM = {"reasoning": 1200, "delivery": 1200, "prompt": 4000}  # characters
_POINTED_FROM = 400  # a longer text is not repeated in the reply as it came
_READINGS = {"lenient": "read leniently", "pattern": "read by a pattern", "call": "read by the study's code"}
_ERRORS = {"malformed": "the call was malformed", "raised": "the tool raised an error"}


class Backlink(NamedTuple):
    """A paragraph or label that cites a span."""

    mark: Mark
    url: str  # from the site's root, or a fragment of the trial's own page
    words: str


Cited = Mapping[tuple[str, str], Sequence[Backlink]]  # by stage and part


@dataclass(slots=True)
class ShownMessage:
    """One message, or one piece of a reply."""

    part: str
    origin: str
    speaker: str
    offset: int  # in its part
    text: str
    html: Markup
    backlinks: Sequence[Backlink]
    style: str = ""  # call, result, error or json
    preface: str = ""  # what the model said before an answer, which is no part of it
    note: str = ""
    repeated: str = ""  # of a delivery: the stage and offset of the prompt that repeats it

    @property
    def folded(self) -> bool:
        limit = _FOLDED_FROM.get(self.part)
        return limit is not None and len(self.text) > limit

    @property
    def classes(self) -> str:
        kinds = "message", self.origin, "reasoning" if self.part == "reasoning" else self.style
        return " ".join([f"or-{kind}" for kind in kinds if kind])


@dataclass(slots=True)
class ShownStage:
    """One stage of a transcript, with its heading and its messages."""

    name: str
    title: str
    status: str
    stage: Stage
    messages: list[ShownMessage]
    result: str = ""  # the value that was read, or why there is none
    reading: str = ""
    seat: int = 0  # counted from 1 where a trial has several
    unprompted: bool = False  # whether the imported file lacks its prompt
    ending_unknown: bool = False  # whether it lacks the reason why the reply ended
    afresh: bool = False  # whether the model saw nothing of the stages above
    tools: Sequence[ToolSpec] = ()  # those on offer, unless the seat's last stage had the same
    as_it_came: Markup | None = None  # the whole reply, where its reasoning was cut out of it


class _Layout:
    """Gathers one stage's messages, and keeps count of where each starts in its part."""

    def __init__(self, stage: Stage, speaker: str, cited: Cited, blind: bool) -> None:
        self._stage, self._speaker, self._cited, self._blind = stage, speaker, cited, blind
        self._offsets: dict[str, int] = {}
        self.messages: list[ShownMessage] = []

    def _advance(self, part: str, text: str) -> int:
        offset = self._offsets.get(part, 0)
        self._offsets[part] = offset + len(text) + len(BETWEEN)
        return offset

    def add(self, part: str, origin: str, speaker: str, text: str, style: str = "") -> ShownMessage:
        offset = self._advance(part, text)
        marks: list[Mark] = []
        here: Sequence[Backlink] = ()
        if links := self._cited.get((self._stage.name, part)):
            marks = list({link.mark.id: link.mark for link in reversed(links)}.values())
            here = tuple(link for link in links if offset <= link.mark.spans[0][0] < offset + len(text))
        if part == "answer" and not self._blind and (span := self._stage.verdict.span):
            marks.append(Mark("", [span], "read"))
        html = marked(text, marks, offset) if marks else exact(text)
        shown = ShownMessage(part, origin, speaker, offset, text, html, here, style)
        self.messages.append(shown)
        return shown

    def prompt(self, delivered: list[ShownMessage]) -> None:
        """Adds the prompt. A message that repeats a delivery is shown once, unless a page cites it."""
        is_cited = (self._stage.name, "prompt") in self._cited
        for message in self._stage.messages:
            text = message.content
            if message.origin is Origin.ENVIRONMENT and not is_cited:
                same = next((shown for shown in delivered if shown.text == text and not shown.repeated), None)
                if same:
                    same.repeated = f"{self._stage.name} {self._advance('prompt', text)}"
                    continue
            shown = self.add("prompt", message.origin.value, speaker_of(message.role, message.origin), text)
            if message.calls:
                shown.note = "; ".join(f"calls {call.name}({call.arguments})" for call in message.calls)

    def round(self, played: Round, continued: bool) -> None:
        reply, field_name = played.reply, self._stage.rule.reasoning_field
        if reply.reasoning is not None:
            kinds = {
                "field": f"Reasoning: the “{field_name}” field of the reply",
                "summary": "Summary of reasoning",
            }
            self.add("reasoning", "generated", kinds.get(reply.channel or "", "Reasoning"), reply.reasoning)
        if played.remark.strip():
            self.add("calls", "generated", self._speaker, played.remark)
        for call in played.calls:
            self.add("calls", "generated", f"{self._speaker} calls", call.text, "call")
            if call.result:
                self.delivery(call.result)
        if played.final and (reply.answer or reply.refusal or not (reply.blocked or played.calls)):
            speaker = f"{'Continuation' if continued else 'Answer'} generated by {self._speaker}"
            if reply.channel == "field":
                speaker += ", with that field taken out"
            if self._stage.status is Status.TRUNCATED:
                speaker += " · cut off"
            answer = self.add("answer", "generated", speaker, reply.answer or reply.refusal or "")
            if answer.text.lstrip().startswith(("{", "[{")):
                answer.style = "json"
            answer.preface = reply.commentary or ""

    def delivery(self, delivery: Delivery) -> None:
        speaker = f"Result of {delivery.tool}" if delivery.tool else "Delivered by the environment"
        style = "result" if delivery.tool else ""
        if delivery.error:
            speaker, style = f"{speaker}: {_ERRORS.get(delivery.error, delivery.error)}", "error"
        if delivery.charged:
            speaker += f" · charged {text_of(delivery.charged)}"
        shown = self.add("delivery", "environment", speaker, delivery.text, style)
        shown.note = f"Logged: {text_of(delivery.data)}" if delivery.data and not self._blind else ""


def _as_it_came(reply: Reply) -> Markup:
    """Gives a whole reply, with pointers in place of the long texts above it. transcript.js fills them."""
    pieces, rest = [], reply.content
    for part, text in (("reasoning", reply.reasoning or ""), ("answer", reply.answer)):
        before, found, after = rest.partition(text) if len(text) > _POINTED_FROM else (rest, "", "")
        if found:
            pieces += [exact(before), Markup('<i data-same="{0}">[the {0} above]</i>').format(part)]
            rest = after
    return Markup().join([*pieces, exact(rest)])


def in_order(trial: TrialView) -> Iterator[Stage]:
    """Gives the stages that were asked, in that order, and then the rest of the plan."""
    stages = trial.stages
    if len(stages) == 1 or trial.design.steps:
        return iter(stages.values())
    return (stages[name] for name in dict.fromkeys([*(stage.name for stage in trial.asked()), *stages]))


def _result(trial: TrialView, stage: Stage, stopper: Stage | None) -> str:
    verdict = stage.verdict
    if verdict.status is Status.VALID:
        return "" if verdict.value is None else value_words(trial.study, stage.name, verdict.value)
    if verdict.status is Status.UNSENT and not verdict.why and stopper:
        return f"the trial stopped at {words_of(stopper.name)}, which was {stopper.status}"
    return verdict.why


def _model_words(trial: TrialView, stage: Stage) -> str:
    return "an unnamed model" if stage.model == UNNAMED_MODEL else model_name(trial, stage.model)


def turns_of(trial: TrialView, cited: Cited, blind: bool = False) -> list[ShownStage]:
    """Lays out a trial's stages. If `blind`, no model is named and nothing that was scored is shown."""
    turns: list[ShownStage] = []
    seats: dict[str | None, int] = {}
    offered: dict[str | None, Sequence[ToolSpec]] = {}
    stopper: Stage | None = None
    imported = trial.source is not None
    for stage in in_order(trial):
        seat, speaker = stage.seat, "the model" if blind else _model_words(trial, stage)
        layout = _Layout(stage, f"{speaker} as {seat}" if seat else speaker, cited, blind)
        earlier = turns[-1].messages if turns else []
        layout.prompt([shown for shown in earlier if shown.part == "delivery"])
        turn = ShownStage(stage.name, words_of(stage.name), stage.status.value, stage, layout.messages)
        turn.unprompted = bool(stage.attempts) and imported and not stage.messages
        turn.afresh = bool(layout.messages) and seat in seats and stage.starts_afresh
        if stage.attempts and (tools := stage.tools) != offered.get(seat):
            turn.tools = offered[seat] = tools
        for played in stage.rounds:
            layout.round(played, continued=stage.is_continued)
            turn.ending_unknown = imported and played.final and played.reply.finish is None
            if played.final and played.reply.channel in ("field", "tags"):
                turn.as_it_came = _as_it_came(played.reply)
        for delivery in stage.deliveries:
            if delivery.tool is None:
                layout.delivery(delivery)
        if blind:
            turn.status = Status.VALID.value
        else:
            turn.result = clipped(_result(trial, stage, stopper), 300)
            turn.reading = _READINGS.get(stage.verdict.reading or "", "")
        if stage.attempts:
            turn.seat = seats.setdefault(seat, len(seats) + 1)
            stopper = None if stage.status is Status.VALID else stage
        turns.append(turn)
    if len(seats) < 2:
        for turn in turns:
            turn.seat = 0
    return turns


def transcript_html(
    trial: TrialView, *, blind: bool = True, only: Collection[tuple[str, str]] | None = None
) -> Markup:
    """Renders a transcript with no condition, outcome or labels. transcript.js gives it its controls.

    If `blind`, it names no model and shows nothing that a parser read. `only` has the stages and parts to
    show, such as `{("decision", "answer")}`; by default all are shown.
    """
    turns = turns_of(trial, dict.fromkeys(only or (), ()), blind=blind)  # a cited part is shown in full
    if only is not None:
        for turn in turns:
            turn.messages = [message for message in turn.messages if (turn.name, message.part) in only]
            turn.as_it_came = None
    html = macros_of("transcript.html").alone([turn for turn in turns if turn.messages])
    return Markup(encodable(str(html)))
