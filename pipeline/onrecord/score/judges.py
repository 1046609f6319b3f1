"""An audit by models: what its prompts may see, and the labels that their replies give."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import jinja2

from onrecord.base.errors import suggest
from onrecord.base.values import text_of
from onrecord.design.codebook import ONLY_JUDGE, Codebook, Question, reasoning_stage
from onrecord.design.manifest import Manifest
from onrecord.design.templates import names_in
from onrecord.design.yamlfile import YamlFile
from onrecord.dialects.errors import Kind
from onrecord.score.labels import ACCEPTED, OWN, CitedSpan, Label, combined_label
from onrecord.score.status import Status
from onrecord.score.study import Study
from onrecord.score.trial import Trial
from onrecord.store.events import FailureEvent

GIVEN = ("text", "prompt")  # what every template may use, besides the trial's columns
_LASTING = (Kind.REJECTED, Kind.TOO_LARGE, Kind.CONTEXT)  # failures that asking again would not mend
_TEMPLATE = re.compile(r"\{[{%]")


def has_templates(book: Codebook, manifests: list[Manifest]) -> bool:
    """Whether the prompts are templates. An audit that was frozen with braces as plain text keeps them so."""
    if not any(_TEMPLATE.search(prompt) for prompt in book.prompts):
        return False
    if not manifests:
        return True
    frozen = manifests[-1].design.panels["audit"].vars
    prompts = [frozen["instructions"], *(question["ask"] for question in frozen["questions"].values())]
    return "templates" in frozen or prompts != book.prompts


def columns_seen(book: Codebook, document: YamlFile, study: Study) -> list[str]:
    """The columns of a trial that the judge's prompts use, such as a reference answer."""
    places = [("instructions",), *(("questions", name, "ask") for name in book.questions)]
    seen: list[str] = []
    for where, prompt in zip(places, book.prompts, strict=True):
        try:
            names = sorted(names_in(prompt).difference(GIVEN))
        except jinja2.TemplateSyntaxError as error:
            remedy = "To send braces as they are, put {% raw %} and {% endraw %} round them."
            raise document.error(where, f"{str(error.message).rstrip('.')}. {remedy}") from None
        own = [name for name, column in study.columns.items() if column.audit is None]
        for name in names:
            if name not in own:
                hint = suggest(name, [*GIVEN, *own])
                raise document.error(where, f'the study has no variable or column "{name}". {hint}')
            if book.blind and name in ("model", "panel"):
                raise document.error(
                    where, f"a judge that is told the {name} is not blind. Set `blind: false`."
                )
        seen += names
    return list(dict.fromkeys(seen))


def coding_names(book: Codebook) -> list[str]:
    """The names of the codings: the combined one, one for each judge, and one for each of its repeats."""
    repeats = range(1, book.repeats + 1)
    names = (name for judge in book.judges for n in repeats for name in _codings_of(book, judge, n))
    return list(dict.fromkeys(names))


def _codings_of(book: Codebook, judge: str, repeat: int) -> list[str]:
    """The codings that one answer counts towards."""
    names = [OWN]
    if book.models:
        names.append(judge)
    if book.repeats > 1:
        names.append(str(repeat) if judge == ONLY_JUDGE else f"{judge}-{repeat}")
    return names


def model_labels(
    book: Codebook, run: Study, verified: Callable[[str, Label], Label]
) -> Iterator[tuple[str, str, Label]]:
    """Each label with its coding and its trial. `verified` ties a label to its text and finds its quotations.

    `run` is the audit as a study, in which a trial is one judge's reading of one text.
    """
    readings: dict[tuple[str, str], list[dict[str, Label]]] = {}
    waiting = set()
    for reading in run.trials:
        target, failure = str(reading.factors["target"]), _lasting_failure(reading)
        labels = {label.question: verified(target, label) for label in _labels(book, reading, failure)}
        for coding in _codings_of(book, reading.model, reading.repeat):
            readings.setdefault((coding, target), []).append(labels)
            if not (reading.finished or failure):
                waiting.add((coding, target))
    for (coding, target), group in readings.items():
        if len(group) > 1 and (coding, target) in waiting:
            continue  # a combined label waits for every judge
        for name, question in book.questions.items():
            if answers := [labels[name] for labels in group if name in labels]:
                yield coding, target, combined_label(answers, question) if len(group) > 1 else answers[0]


def _lasting_failure(reading: Trial) -> str | None:
    """The server's words, if it would not take the request, as when the text is too long for the judge."""
    failures = reading.events(FailureEvent) if reading.failed else []
    return failures[-1].message if failures and failures[-1].kind in _LASTING else None


def label_in(question: Question, value: Any) -> tuple[Any, list[str]]:
    """The label in a judge's parsed answer, and the quotations that it gives."""
    if question.parse is not None or not isinstance(value, dict):
        return value, []
    quotes = value["quote"] if question.needs_span(value["label"]) else []
    return value["label"], list(map(text_of, quotes)) if isinstance(quotes, list) else [quotes]


def _labels(book: Codebook, reading: Trial, failure: str | None) -> Iterator[Label]:
    earlier: dict[str, object] = {}
    for name, question in book.questions.items():
        stage, thought = reading.stages.get(name), reading.stages.get(reasoning_stage(name))
        if stage and stage.counted:
            value, quotes = label_in(question, stage.value)
            state = ACCEPTED if stage.status is Status.VALID else stage.status.value
            comment = (thought.answer or "") if thought else ""
        elif failure and question.applies(earlier):
            value, quotes, state, comment = None, [], Status.FAILED.value, failure
        else:
            continue
        earlier[name] = value
        yield Label(
            question=name,
            value=value,
            state=state,
            source="model",
            by=book.judges[reading.model].name,
            blind=book.blind,
            stage=None,
            text_sha256=reading.vars["text_sha256"],
            comment=comment,
            citations=tuple(map(CitedSpan, quotes)),
        )
