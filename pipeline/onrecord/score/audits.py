"""Audits, opened: every label with its source, the hash of its text, and its verified spans."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from onrecord.base.errors import Problem, UserError, listed, plural, suggest
from onrecord.base.jsonio import Json, digest, dumps, loads, sha256
from onrecord.base.values import text_of
from onrecord.design.code import blame
from onrecord.design.codebook import read_codebook
from onrecord.design.lineage import Lineage
from onrecord.design.plan import expand
from onrecord.score import judges
from onrecord.score.columns import Column
from onrecord.score.labels import (
    ACCEPTED,
    NOT_ASKED,
    OWN,
    REJECTED,
    CitedSpan,
    Coding,
    Label,
    find_spans,
    span_at,
)
from onrecord.score.selection import Trials
from onrecord.score.stage import Stage
from onrecord.score.status import Status
from onrecord.score.study import Study
from onrecord.score.transcript import as_text
from onrecord.score.trial import Trial, describe_left_out
from onrecord.store.events import LabelsEvent
from onrecord.store.reader import read_journal

_WHO = {"model": "model-labelled", "code": "labelled by code", "person": "labelled by a person"}
_BLIND = {True: "blind to the condition", False: "not blind to the condition", None: "blinding not recorded"}


class Audit:
    """One folder under a study's audits/: its codebook, and the labels that were given under it."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.study, self.folder, self.name = study, folder, folder.name
        self.book, self.document = read_codebook(folder)
        self.journal = read_journal(folder)
        self.identity = digest(
            self.book.model_dump(exclude={"select", "sample", "title", "about"}, mode="json")
        )

    @property
    def fingerprint(self) -> str | None:
        return self.journal.fingerprint if self.journal.files else None

    @functools.cached_property
    def selection(self) -> Trials:
        book = self.book
        own = [name for name, column in self.study.columns.items() if not column.audit]
        for name in book.select:
            self.document.require("column", [name], own, ("select", name))
        self.document.require("stage", filter(None, [book.stage]), self.study.stage_rules, ("stage",))
        with self.document.errors_at(("select",)):
            trials = Trials.of([self.study], book.select)
            if not book.sample or (trials.left_out and book.sample.count > len(trials)):
                return trials
            return trials.sample(book.sample.count, book.sample.seed)

    @functools.cached_property
    def _selected(self) -> frozenset[str]:
        return frozenset(trial.id for trial in self.selection)

    def stages_of(self, trial: Trial, name: str | None = None) -> list[Stage]:
        """The stages that are labelled: all of a transcript, or else the one named, or the last answered."""
        if self.book.reads_transcripts:
            return trial.asked() if trial.is_complete else []
        if name := name or self.book.stage:
            return [trial.stages[name]] if name in trial.stages else []
        return [stage for stage in trial.stages.values() if stage.counted][-1:]

    def stage_name(self, trial: Trial) -> str | None:
        """The name of the one stage that is labelled. None for a transcript."""
        stages = [] if self.book.reads_transcripts else self.stages_of(trial)
        return stages[0].name if stages else None

    def text_of(
        self, trial: Trial, stage: str | None = None, through: Callable[[Stage], Stage] = lambda stage: stage
    ) -> str | None:
        """The text that is labelled, or None if there is none. `through` may give each stage masked."""
        stages = list(map(through, self.stages_of(trial, stage)))
        if not stages:
            return None
        return as_text(stages) if self.book.reads_transcripts else stages[0].part(self.book.part)

    @property
    def part(self) -> str | None:
        """The one part that is labelled and may be cited. None for a transcript."""
        return None if self.book.reads_transcripts else self.book.part

    @functools.cached_property
    def templates(self) -> bool:
        """Whether its prompts are filled in from each trial."""
        return bool(self.book.judges) and judges.has_templates(
            self.book, Lineage(self.folder, self.journal).manifests
        )

    @functools.cached_property
    def columns_seen(self) -> list[str]:
        return judges.columns_seen(self.book, self.document, self.study) if self.templates else []

    @functools.cached_property
    def run(self) -> Study | None:
        """A model's audit as the study that it is."""
        if not self.book.judges:
            return None
        targets: dict[str, Json] = {}
        for trial in self._ever_selected():
            if (text := self.text_of(trial)) is not None:
                targets[trial.id] = {"text_sha256": sha256(text)}
                if self.columns_seen:  # frozen too, so that a changed reference cannot pass unseen
                    targets[trial.id]["seen"] = loads(
                        dumps({name: trial[name] for name in self.columns_seen})
                    )
        design = self.book.as_design(targets, self.templates)
        name, exclude = f"{self.study.frozen_name}/{self.name}", {}
        if targets.keys() - self._selected:  # what was left out is sent to no judge
            for reading in expand(name, design):
                if (target := str(reading.condition.factors["target"])) not in self._selected:
                    exclude[reading.id] = f"Trial {target} is {self.study.by_id[target].standing}"
        changes = {"redacted_from": self.study.design.redacted_from, "exclude": exclude}
        return Study(self.folder, (design.model_copy(update=changes), self.document), name, self.journal)

    def _ever_selected(self) -> list[Trial]:
        """Its selection, and the trials that were frozen in it and have since been withdrawn or excluded."""
        manifests = Lineage(self.folder, self.journal).manifests if self.selection.left_out else []
        panels = (manifest.design.panels["audit"] for manifest in manifests)
        frozen = {level.name for panel in panels for level in panel.factors["target"]}
        return [t for t in self.study.trials if t.id in self._selected or (t.id in frozen and t.is_left_out)]

    @functools.cached_property
    def codings(self) -> dict[str, Coding]:
        """Every label: by coding, then by trial, then by question."""
        codings: dict[str, Coding] = {
            name: {} for name in (OWN, *judges.coding_names(self.book), *self.reviewers)
        }
        found = list(judges.model_labels(self.book, self.run, self._of_judge)) if self.run else []
        for coding, target, label in (*self._from_rule(), *self._from_journal()):
            found.append((coding, target, self._verified(target, label)))
        for coding, target, label in found:
            codings.setdefault(coding, {}).setdefault(target, {}).setdefault(label.question, label)
        return codings

    def _of_judge(self, target: str, label: Label) -> Label:
        trial = self.study.by_id.get(target)
        return self._verified(target, replace(label, stage=self.stage_name(trial) if trial else None))

    def _verified(self, target: str, label: Label) -> Label:
        """Finds a label's quotations. It is rejected if any is not found, or if it needs one and has none."""
        question, trial = self.book.questions.get(label.question), self.study.by_id.get(target)
        required = question is not None and question.needs_span(text_of(label.value))
        cited = [span for span in label.citations if span.quote.strip()]
        if label.state != ACCEPTED or trial is None or not (cited or required):
            return replace(label, citations=tuple(cited))
        stages = self.stages_of(trial, label.stage)
        found = ([span] if span.found else find_spans(span.quote, stages, self.part) for span in cited)
        cited = [span for spans in found for span in spans]
        state = ACCEPTED if cited and all(span.found for span in cited) else REJECTED
        return replace(label, citations=tuple(cited), state=state)

    def _from_rule(self) -> Iterator[tuple[str, str, Label]]:
        """The labels that the codebook's rule gives. It is applied anew each time."""
        if not self.book.rule:
            return
        for trial in self.selection:
            if (text := self.text_of(trial)) is None:
                continue
            about = self.book.rule, self.book.blind, self.stage_name(trial), sha256(text)
            for name, given in self._apply_rule(self.book.rule, text, trial).items():
                value, *quotes = given if isinstance(given, tuple) else (given,)
                if value is not None:
                    self.require_allowed(name, value, self.document.path, self.document.lines.get(("rule",)))
                    citations = tuple(CitedSpan(quote) for quote in quotes if quote)
                    yield OWN, trial.id, Label(name, value, ACCEPTED, "code", *about, citations=citations)

    def _apply_rule(self, name: str, text: str, trial: Trial) -> dict[str, Any]:
        """Calls a rule with the text, and the trial too unless it is blind. Gives its labels by question."""
        try:
            rule = self.study.code.lookup(name)
            result = rule(text) if self.book.blind else rule(text, trial)
        except Exception as error:
            fault = blame(error, self.study.folder, f"The audit {self.name} raised this on trial {trial.id}.")
            raise fault if fault.file else self.document.error(("rule",), fault.message) from None
        return result if isinstance(result, dict) else {next(iter(self.book.questions)): result}

    def _from_journal(self) -> Iterator[tuple[str, str, Label]]:
        """The labels from files and reviews, without those that were undone."""
        given: dict[tuple[str, str, str], Label] = {}
        for event in self.journal.events(LabelsEvent):
            for stored in event.labels:
                key = event.coding, event.target, stored["question"]
                if stored.get("undone"):
                    given.pop(key, None)
                else:
                    given.setdefault(key, self._stored_label(event, stored))
        return ((coding, target, label) for (coding, target, _), label in given.items())

    def _stored_label(self, event: LabelsEvent, stored: Json) -> Label:
        quote, trial = stored.get("quote", ""), self.study.by_id.get(event.target)
        stages = self.stages_of(trial, stored["stage"]) if trial and stored.get("spans") else []
        citations = (
            *map(CitedSpan, quote.splitlines() if self.book.reads_transcripts else [quote]),
            *(span_at(place, stages, self.part) for place in stored.get("spans", ())),
        )
        about = event.source, event.by, event.blind, stored["stage"], stored["text_sha256"]
        comment = stored.get("comment", "")
        return Label(
            stored["question"], stored["label"], ACCEPTED, *about, comment=comment, citations=citations
        )

    def require_allowed(self, question: str, value: Any, file: Path, line: int | None) -> None:
        if question not in self.book.questions:
            raise UserError(
                f'unknown question "{question}". {suggest(question, self.book.questions)}', file, line
            )
        allowed = self.book.questions[question].options
        if allowed and text_of(value) not in allowed:
            raise UserError(
                f'"{text_of(value)}" is not a label of {question}. {suggest(text_of(value), allowed)}',
                file,
                line,
            )

    def column_name(self, question: str, coding: str = OWN) -> str:
        return f"{self.name}.{question}" + (f"@{coding}" if coding else "")

    @functools.cached_property
    def reviewers(self) -> list[str]:
        """Who has handed in a review, beside the audit's own labels."""
        named = dict.fromkeys(event.coding for event in self.journal.events(LabelsEvent))
        return [coding for coding in named if coding]

    @functools.cached_property
    def _columns(self) -> dict[str, tuple[str, str | None, str]]:
        """Each column's question, the key within its answer if it has several, and its coding."""
        found: dict[str, tuple[str, str | None, str]] = {}
        for coding in dict.fromkeys([OWN, *judges.coding_names(self.book), *self.reviewers]):
            for name, question in self.book.questions.items():
                found[self.column_name(name, coding)] = name, None, coding
                for key in question.keys:
                    found[self.column_name(f"{name}.{key}", coding)] = name, key, coding
        return found

    def holds_scores(self, column: str) -> bool:
        question, key, _ = self._columns[column]
        return key is not None or self.book.questions[question].is_score

    def columns(self) -> Iterator[Column]:
        for name, (question, key, coding) in ({} if self.book.pilot else self._columns).items():
            get = functools.partial(self.value, question=question, coding=coding, key=key)
            yield Column(name, "label", get, self.book.questions[question].options_of(key), audit=self)

    def label(self, trial: Trial, question: str, coding: str = OWN) -> Label | None:
        return self.codings[coding].get(trial.id, {}).get(question)

    def value(self, trial: Trial, question: str, coding: str = OWN, key: str | None = None) -> Any:
        """A label's value, or one key of it. None unless the label was accepted."""
        label = self.label(trial, question, coding)
        if label is None or label.state != ACCEPTED:
            return None
        if key is None:
            return label.value
        return label.value.get(key) if isinstance(label.value, dict) else None

    def why_missing(self, trial: Trial, column: str) -> str:
        question, _, coding = self._columns[column]
        if label := self.label(trial, question, coding):
            return f"label {label.state}"
        if trial.id not in self._selected:
            return "outside the audit"
        if self.text_of(trial) is None:
            return "nothing to label"
        earlier = {name: label.value for name, label in self.codings[coding].get(trial.id, {}).items()}
        return "not labelled" if self.book.questions[question].applies(earlier) else NOT_ASKED

    def require_coverage(self, trials: Sequence[Trial], column: str) -> None:
        question, _, coding = self._columns[column]
        reasons = {t.id: self.why_missing(t, column) for t in trials if not self.label(t, question, coding)}
        if outside := [trial for trial, reason in reasons.items() if reason == "outside the audit"]:
            raise UserError(
                f"the audit {self.name} does not cover "
                f"{plural(len(outside), 'trial')} here: {listed(outside, 3)}. "
                f'Select those that it covers, as in audited("{self.study.name}", "{self.name}").'
            )
        unlabelled = [trial for trial, reason in reasons.items() if reason == "not labelled"]
        if unlabelled and (coding in self.reviewers or not self.book.partial):
            remedy = (
                f'Select those reviewed, as in audited("{self.study.name}", "{self.name}", by="{coding}").'
                if coding in self.reviewers
                else f"Finish it with `onrecord audit {self.study.name} {self.name}`."
            )
            raise UserError(
                f"{column} is missing for {plural(len(unlabelled), 'trial')}: "
                f"{listed(unlabelled, 3)}. {remedy}"
            )

    @property
    def own_labels(self) -> list[Label]:
        """The labels that the codebook describes, without those of reviews."""
        return [label for trial in self.selection for label in self.codings[OWN].get(trial.id, {}).values()]

    def why_useless(self) -> str | None:
        """A message, if the audit has labels and not one of them can be used."""
        labels = self.own_labels
        if not labels or any(label.state == ACCEPTED for label in labels):
            return None
        if labels[0].state == Status.FAILED:
            return f"the judge's server took none of the requests: {labels[0].comment}"
        cause = f"the first is {labels[0].state}"
        readings = self.run.trials if self.run else []
        spoilt = (stage for trial in readings for stage in trial.asked() if stage.status is not Status.VALID)
        if stage := next(spoilt, None):
            cause = f'{stage.verdict.why}, in the first reply: "{(stage.answer or "")[:200]}"'
        return (
            f"none of the audit's {plural(len(labels), 'label')} can be used: {cause}. If the answers are "
            "there in another form, change `parse` or add `lenient: true`, and nothing is asked again. "
            "To reword a question or raise max_tokens, start a new audit."
        )

    def problems(self) -> list[Problem]:
        if self.book.pilot:  # nothing rests on its labels
            return list(self.journal.problems)
        found = self.run.problems() if self.run else list(self.journal.problems)
        stale = []
        for coding in self.codings.values():
            for target, labels in coding.items():
                trial = self.study.by_id.get(target)
                for stage, digest_ in {(label.stage, label.text_sha256) for label in labels.values()}:
                    if trial is None or (digest_ and sha256(self.text_of(trial, stage) or "") != digest_):
                        stale.append(target)
        if stale:
            message = (
                f"labels of {listed(dict.fromkeys(stale), 3)} were given to other "
                f"text than the records now hold. "
                "Put `stage`, `part` and the stage's reasoning_field back, or start a new audit."
            )
            found.append(UserError(message, self.document.path).problem())
        return found


def statement(audit: Audit) -> str:
    """Says who gave an audit's labels, what they could see, and how many a person reviewed."""
    book, labels, (source, by) = audit.book, audit.own_labels, audit.book.coder
    readable = [trial.id for trial in audit.selection if audit.text_of(trial) is not None]
    labelled = sum(trial in audit.codings[OWN] for trial in readable)
    by_people = {
        target
        for name in audit.reviewers
        for target, answers in audit.codings[name].items()
        if any(label.source == "person" for label in answers.values())
    }.intersection(readable)
    parts = [f"{_WHO[source]} ({by}), {_BLIND[book.blind]}"]
    if book.pilot:
        questions = " ".join(question.ask for question in book.questions.values())
        parts.insert(0, f"a pilot, used in no result, which asked “{questions}”")
    if audit.columns_seen:
        parts.append(f"shown each trial's {listed(audit.columns_seen)}")
    parts.append(f"{labelled:,} of {plural(len(readable), 'trial')} labelled")
    if (answers := len(book.judges) * book.repeats) > 1:
        parts.append(f"each label combines {answers} answers")
    states = Counter(label.state for label in labels)
    if rejected := states.pop(REJECTED, 0):
        parts.append(f"{plural(rejected, 'label')} rejected because the quotation fails")
    if failed := states.pop(Status.FAILED, 0):
        parts.append(f"{plural(failed, 'label')} failed because the judge's server would not take the text")
    if unusable := states.total() - states[ACCEPTED]:
        parts.append(f"{plural(unusable, 'label')} unusable")
    if left_out := audit.selection.left_out:
        parts.append(describe_left_out(left_out))
    reviewer = "another person" if source == "person" else "a person"
    parts.append(f"{len(by_people):,} of {len(readable):,} reviewed by {reviewer}")
    return "; ".join(parts)
