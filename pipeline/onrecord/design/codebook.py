"""An audit's codebook: which replies are labelled, by whom, and with what."""

import functools
import math
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from onrecord.base.errors import suggest
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.design import schema
from onrecord.design.parsers import JsonParser, NumberParser, Parser, parser_for
from onrecord.design.schema import Count, Design, Model, Names, Rule, Strict, Text
from onrecord.design.yamlfile import YamlFile, read_yaml

CODEBOOK_FILE = "codebook.yml"
Source = Literal["code", "model", "person"]
TRANSCRIPT = "transcript"  # the `part` that is all of a trial
ONLY_JUDGE = "coder"  # the short name of a codebook's `model`
# The keys that an audit takes from one that it is `like`.
_WHAT_IS_ASKED = ("select", "stage", "part", "questions", "partial")
_HOW_IT_IS_ASKED = ("context", "blind", "instructions", "constrain", "retries")


class Question(Strict):
    """One question of a codebook, with the answers that it allows."""

    ask: Text = ""
    labels: Names = ()  # with neither these nor `parse`, any label is allowed
    cite: bool | Names = False  # for every label, or for these
    when: dict[str, Names] = Field(default_factory=dict)
    parse: Any = None
    lenient: bool = False
    reason: bool = False  # the judge thinks aloud in a turn of its own before it answers

    @model_validator(mode="after")
    def _one_kind_of_answer(self) -> Self:
        if self.parse is not None and self.labels:
            raise ValueError("a question takes either `labels` or `parse`. Keep one.")
        if self.parse is not None and self.cite:
            raise ValueError(
                "`cite` goes with `labels`. With `parse`, use `reason: true` to see the grounds."
            )
        parser_for(self.parse)
        return self

    @functools.cached_property
    def parser(self) -> Parser:
        return parser_for(self.parse)

    @property
    def options(self) -> tuple[str, ...]:
        """Every label that it allows, or none where they cannot be listed."""
        return self.labels or tuple(map(text_of, self.options_of(None) or ()))

    def options_of(self, key: str | None) -> tuple[Any, ...] | None:
        """The values of its answer, or of one key in it, where they can be listed."""
        return self.labels or self.parser.options(key)

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys of its answer, where that is JSON with several."""
        return self.parser.keys()

    @property
    def is_score(self) -> bool:
        """Whether its parser gives a number on a scale."""
        if isinstance(self.parser, JsonParser):
            return list(self.parser.fields.values()) in (["number"], ["integer"])
        return isinstance(self.parser, NumberParser)

    @property
    def answer_form(self) -> str:
        """What a reviewer may type."""
        parser = self.parser
        if isinstance(parser, NumberParser) and math.isfinite(parser.high - parser.low):
            return f"a number from {parser.low:g} to {parser.high:g}"
        if self.keys:
            return f"JSON with the keys {', '.join(self.keys)}"
        return ", ".join(self.options) or ("a number" if self.is_score else "any text")

    def needs_span(self, label: str) -> bool:
        return self.cite if isinstance(self.cite, bool) else label in self.cite

    def applies(self, earlier: dict[str, object]) -> bool:
        return all(text_of(earlier.get(question)) in labels for question, labels in self.when.items())

    def rule(self, constrain: bool, several_quotes: bool) -> Rule:
        """How a model's answer to it is asked for and read."""
        parse = self.parse
        if parse is None:
            quote = {"quote": "texts" if several_quotes else "text"} if self.cite else {}
            parse = {"json": {**quote, "label": list(self.labels)}}
        is_json = isinstance(parser_for(parse), JsonParser)
        return Rule(parse=parse, constrain=constrain and is_json, lenient=self.lenient)

    def as_frozen(self) -> Json:
        """All of it that decides what a model is sent. Its parser is scoring, and may change."""
        frozen = self.model_dump(include={"ask", "labels", "cite", "when"}, mode="json")
        return frozen | {"reason": True} if self.reason else frozen


def reasoning_stage(question: str) -> str:
    return f"{question}-reasoning"


class RandomSample(Strict):
    count: Count
    seed: int


class Codebook(Strict):
    """The contents of an audit's codebook.yml."""

    title: Text = ""
    about: Text = ""
    pilot: bool = False  # a question that was tried out: it stays on record, and gives no column
    like: str | None = None  # another audit, whose selection and questions this one takes
    select: Json = Field(default_factory=dict)
    sample: RandomSample | None = None
    stage: str | None = None  # none: each trial's last reply
    part: Literal["answer", "reasoning", "calls", "delivery", "transcript"] = "answer"
    context: Literal["none", "prompt", "conversation"] = "none"
    blind: bool | None = True  # None: not recorded
    instructions: Text = ""
    questions: dict[str, Question]
    partial: bool = False  # a selected reply may go without a label
    model: Model | None = None
    models: dict[str, Model] = Field(default_factory=dict)
    repeats: Count = 1
    sampling: schema.Sampling = Field(default_factory=dict)
    constrain: bool = True
    retries: int = Field(default=5, ge=0)
    rule: str | None = None
    file: str | None = Field(default=None, alias="from")
    source: Source | None = None
    by: Text | None = None

    @property
    def judges(self) -> dict[str, Model]:
        return {ONLY_JUDGE: self.model} if self.model else self.models

    @property
    def reads_transcripts(self) -> bool:
        return self.part == TRANSCRIPT

    @property
    def noun(self) -> str:
        """What one label is about."""
        return TRANSCRIPT if self.reads_transcripts else "reply"

    @property
    def coder(self) -> tuple[Source, str]:
        if self.judges:
            return "model", " and ".join(dict.fromkeys(model.name for model in self.judges.values()))
        if self.rule:
            return "code", self.rule
        return self.source or "code", self.by or ""

    @property
    def prompts(self) -> list[str]:
        return [self.instructions, *(question.ask for question in self.questions.values())]

    def as_design(self, targets: dict[str, Json], templates: bool) -> Design:
        """A model's audit as a study, with a trial for each text. `targets` holds their variables."""
        stages = {}
        for name, question in self.questions.items():
            if question.reason:
                stages[reasoning_stage(name)] = Rule()
            stages[name] = question.rule(self.constrain, self.reads_transcripts)
        frozen = self.model_dump(include={"stage", "part", "context", "blind", "instructions"}, mode="json")
        frozen["questions"] = {name: question.as_frozen() for name, question in self.questions.items()}
        if templates:
            frozen["templates"] = True
        levels = tuple(schema.Level(name=trial, vars=given) for trial, given in targets.items())
        panel = schema.Panel(
            factors={"target": levels},
            models=tuple(self.judges),
            repeats=self.repeats,
            episode="label",
            stages=stages,
            sampling=self.sampling,
            vars=frozen,
            otherwise="continue",
        )
        return Design(title=self.title, models=self.judges, panels={"audit": panel}, retries=self.retries)


def read_codebook(folder: Path) -> tuple[Codebook, YamlFile]:
    document = read_yaml(folder / CODEBOOK_FILE)
    data = document.data
    if isinstance(data, dict) and "like" in data:
        others = [path.parent.name for path in folder.parent.glob(f"*/{CODEBOOK_FILE}")]
        others = [name for name in others if name != folder.name]
        if (like := data["like"]) not in others:
            raise document.error(("like",), f'there is no audit "{like}". {suggest(like, others)}')
        other = read_yaml(folder.parent / like / CODEBOOK_FILE).data
        data = {key: value for key, value in other.items() if key in _WHAT_IS_ASKED + _HOW_IT_IS_ASKED} | data
    book = document.parse(Codebook, data)
    coders = [coder for coder in (book.model, book.models, book.rule, book.source) if coder]
    if len(coders) != 1 or bool(book.source) != bool(book.by):
        raise document.error(
            (), "say who labels: `model` or `models`, or `rule`, or `source` and `by` for labels from a file."
        )
    if book.repeats > 1 and not book.judges:
        raise document.error(("repeats",), "only a model can be asked again. Remove `repeats`.")
    if book.reads_transcripts and (book.stage or book.context != "none"):
        raise document.error(("part",), "a transcript is the whole trial. Remove `stage` and `context`.")
    for name in book.questions:
        _check_question(document, book, name)
    return book, document


def _check_question(document: YamlFile, book: Codebook, name: str) -> None:
    question, where = book.questions[name], ("questions", name)
    thoughts = (reasoning_stage(key) for key, other in book.questions.items() if other.reason)
    is_plain = schema.NAME.fullmatch(name) and name not in (*schema.RESERVED, "target", *thoughts)
    if book.judges and not (is_plain and question.ask and (question.labels or question.parse is not None)):
        raise document.error(
            where,
            "a question for a model needs a plain word for its name, `ask`, and either `labels` or `parse`.",
        )
    earlier = list(book.questions)[: list(book.questions).index(name)]
    for other, labels in question.when.items():
        if other not in earlier:
            message = f'"{other}" is not an earlier question. {suggest(other, earlier)}'
            raise document.error((*where, "when"), message)
        if options := book.questions[other].options:
            document.require("label", labels, options, (*where, "when"))
    if question.options and not isinstance(question.cite, bool):
        document.require("label", question.cite, question.options, (*where, "cite"))
