"""A trial's conversation, laid out stage by stage, in the order of events."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from onrecord.base.errors import clipped
from onrecord.base.values import text_of
from onrecord.dialects.protocol import Reply
from onrecord.evidence.passages import model_name, speaker_of
from onrecord.publish.view import Delivery, Stage, Status, TranscriptBlock, TrialView, blocks_of
from onrecord.store.messages import Message, Origin, ToolSpec
from onrecord_mkdocs.pages.escaping import Mark, encodable, exact, marked
from onrecord_mkdocs.pages.markup import macros_of
from onrecord_mkdocs.titles import UNNAMED_MODEL, name_in_words, value_words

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


def _messages(
    stage: Stage, speaker: str, cited: Cited, blind: bool, earlier: Sequence[ShownMessage]
) -> Iterator[ShownMessage]:
    """Words and marks a stage's blocks. A prompt that repeats a delivery is shown once, unless cited."""
    delivered = [shown for shown in earlier if shown.part == "delivery"]
    for block in blocks_of(stage):
        text, part, source, offset = block.text, block.part, block.source, block.offset
        if part is None or (isinstance(source, Reply) and source.blocked and not text):
            continue  # what stands in no part is shown with the message that it belongs to
        if part == "prompt" and block.origin is Origin.ENVIRONMENT and (stage.name, part) not in cited:
            same = next((shown for shown in delivered if shown.text == text and not shown.repeated), None)
            if same:
                same.repeated = f"{stage.name} {offset}"
                continue
        links = cited.get((stage.name, part), ())
        marks = list({link.mark.id: link.mark for link in reversed(links)}.values())
        if part == "answer" and not blind and (span := stage.verdict.span):
            marks.append(Mark("", [span], "read"))
        html = marked(text, marks, offset) if marks else exact(text)
        here = [link for link in links if offset <= link.mark.spans[0][0] < offset + len(text)]
        shown = ShownMessage(part, block.origin.value, speaker, offset, text, html, here)
        if isinstance(source, Message):
            shown.speaker = speaker_of(source.role, source.origin)
            shown.note = "; ".join(f"calls {call.name}({call.arguments})" for call in source.calls)
        elif isinstance(source, Reply):
            _word_generated(shown, block, source, stage)
        else:
            _word_delivery(shown, source, blind)
        yield shown


def _word_generated(shown: ShownMessage, block: TranscriptBlock, reply: Reply, stage: Stage) -> None:
    if block.kind == "reasoning":
        field = f"Reasoning: the “{stage.rule.reasoning_field}” field of the reply"
        shown.speaker = {"field": field, "summary": "Summary of reasoning"}.get(
            reply.channel or "", "Reasoning"
        )
    elif block.kind == "call":
        shown.speaker, shown.style = f"{shown.speaker} calls", "call"
    elif block.kind == "answer":
        shown.speaker = f"{'Continuation' if stage.is_continued else 'Answer'} generated by {shown.speaker}"
        if reply.channel == "field":
            shown.speaker += ", with that field taken out"
        if stage.status is Status.TRUNCATED:
            shown.speaker += " · cut off"
        shown.style = "json" if block.text.lstrip().startswith(("{", "[{")) else ""
        shown.preface = reply.commentary or ""


def _word_delivery(shown: ShownMessage, delivery: Delivery, blind: bool) -> None:
    shown.speaker = f"Result of {delivery.tool}" if delivery.tool else "Delivered by the environment"
    shown.style = "error" if delivery.error else "result" if delivery.tool else ""
    if delivery.error:
        shown.speaker += f": {_ERRORS.get(delivery.error, delivery.error)}"
    if delivery.charged:
        shown.speaker += f" · charged {text_of(delivery.charged)}"
    shown.note = f"Logged: {text_of(delivery.data)}" if delivery.data and not blind else ""


def _as_it_came(reply: Reply) -> Markup:
    """Gives a whole reply, with pointers in place of the long texts above it. transcript.js fills them."""
    pieces, rest = [], reply.content
    for part, text in (("reasoning", reply.reasoning or ""), ("answer", reply.answer)):
        before, found, after = rest.partition(text) if len(text) > _POINTED_FROM else (rest, "", "")
        if found:
            pieces += [exact(before), Markup('<i data-same="{0}">[the {0} above]</i>').format(part)]
            rest = after
    return Markup().join([*pieces, exact(rest)])


def _result(trial: TrialView, stage: Stage, stopper: Stage | None) -> str:
    verdict = stage.verdict
    if verdict.status is Status.VALID:
        return "" if verdict.value is None else value_words(trial.study, stage.name, verdict.value)
    if verdict.status is Status.UNSENT and not verdict.why and stopper:
        return f"the trial stopped at {name_in_words(stopper.name)}, which was {stopper.status}"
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
    for stage in trial.in_order():
        seat, speaker = stage.seat, "the model" if blind else _model_words(trial, stage)
        earlier = turns[-1].messages if turns else []
        messages = list(_messages(stage, f"{speaker} as {seat}" if seat else speaker, cited, blind, earlier))
        turn = ShownStage(stage.name, name_in_words(stage.name), stage.status.value, stage, messages)
        turn.unprompted = bool(stage.attempts) and imported and not stage.messages
        turn.afresh = seat in seats and stage.starts_afresh and any(m.part == "prompt" for m in messages)
        if stage.attempts and (tools := stage.tools) != offered.get(seat):
            turn.tools = offered[seat] = tools
        if reply := stage.reply:
            turn.ending_unknown = imported and reply.finish is None
            turn.as_it_came = _as_it_came(reply) if reply.channel in ("field", "tags") else None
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
