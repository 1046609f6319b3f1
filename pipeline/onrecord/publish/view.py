"""A study as readers see it. All that is published reads through these views, which apply its rules.

Scores are computed from the unmasked records, and only their results are masked. An import rule keeps the
site and the exports away from the studies themselves, so this module also hands on the types they need.
"""

from __future__ import annotations

import functools
import inspect
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from onrecord.base.jsonio import Json, dumps
from onrecord.base.values import Scalar, text_of
from onrecord.design.codebook import Codebook
from onrecord.design.declared import scoring_hash
from onrecord.design.schema import Design, Panel
from onrecord.publish.copy import redacted_files
from onrecord.publish.files import computed_state, files_state, hash_of, study_files, text_state
from onrecord.publish.masking import masked_quotation, masked_value, parts_quoted
from onrecord.publish.matched import MaskedReader, StudyMatches
from onrecord.score.audits import Audit, statement
from onrecord.score.columns import Kind
from onrecord.score.labels import CitedSpan, Label
from onrecord.score.library import AuditedStudy
from onrecord.score.reader import EventReader
from onrecord.score.selection import Trials, order
from onrecord.score.stage import BETWEEN, PARTS, Call, Delivery, Stage, TrialContext
from onrecord.score.stats import kappa
from onrecord.score.status import Status, Verdict
from onrecord.score.transcript import TranscriptBlock, blocks_of
from onrecord.score.trial import Home, Standing, Trial
from onrecord.score.usage import Usage, tally, usage, usage_cautions
from onrecord.store.events import CaveatEvent, Event
from onrecord.store.reader import Entry, JournalFile
from onrecord.text.match import first_match

__all__ = [
    "BETWEEN",
    "PARTS",
    "AuditView",
    "Call",
    "ColumnView",
    "Delivery",
    "LabelView",
    "Stage",
    "Standing",
    "Status",
    "StudyView",
    "TranscriptBlock",
    "TrialView",
    "blocks_of",
    "kappa",
    "order",
    "public",
    "view_of",
]

T = TypeVar("T")
E = TypeVar("E", bound=Event)
_LONGEST_CITED = 80


@dataclass(frozen=True)
class ColumnView:
    name: str
    kind: Kind
    options: tuple[Any, ...] | None
    stage: str | None


@dataclass(frozen=True)
class AuditView:
    name: str
    book: Codebook
    statement: str


@dataclass(frozen=True)
class LabelView:
    column: str
    part: str  # of the stage that was labelled, or "transcript"
    label: Label


class StudyView:
    def __init__(self, study: AuditedStudy, apply_rules: bool = True) -> None:
        self._study = study
        self.name = study.name
        self.masks = apply_rules and bool(study.design.redact)
        self.redacted = bool(study.design.redact or study.design.redacted_from)  # here, or in an original

    @functools.cached_property
    def matched(self) -> StudyMatches:
        """What its rules match, which takes a pass over all its records."""
        return StudyMatches(self._study)

    @functools.cached_property
    def _reader(self) -> EventReader:
        return MaskedReader(self.matched) if self.masks else self._study.reader

    def masked(self, value: T) -> T:
        result: T = masked_value(value, self.matched.mask) if self.masks else value
        return result

    def text(self, value: object) -> str:
        """Any value as published text. It is for words that were put together from the records."""
        return text_of(self.masked(value))

    @functools.cached_property
    def design(self) -> Design:
        return self.masked(self._study.design.model_copy(update={"redact": (), "publish": ()}))

    @functools.cached_property
    def trials(self) -> list[TrialView]:
        return [TrialView(self, trial) for trial in self._study.trials]

    @functools.cached_property
    def by_id(self) -> dict[str, TrialView]:
        return {trial.id: trial for trial in self.trials}

    @functools.cached_property
    def columns(self) -> list[ColumnView]:
        columns = self._study.columns.everything().values()
        return [ColumnView(c.name, c.kind, self.masked(c.options), c.stage) for c in columns]

    def about(self, measure: str) -> str:
        """What the study's Python says of a measure."""
        return self.text(inspect.getdoc(self._study.code.measures[measure]) or "")

    def stage_behind(self, column: str) -> str | None:
        """The stage to show a reader of this column. For a measure, it is the first that its code names."""
        found = self._study.columns.find(column)
        if found is None:
            return None
        if found.audit:
            return self._study.audits[found.audit.name].book.stage
        if found.kind != "measure":
            return found.stage
        code = getattr(self._study.code.measures[found.name], "__code__", None)
        named = [text.partition(".")[0] for text in code.co_consts if isinstance(text, str)] if code else []
        return next((name for name in named if name in self._study.stage_rules), None)

    @functools.cached_property
    def audits(self) -> list[AuditView]:
        return [
            AuditView(name, self.masked(audit.book), self.text(statement(audit)))
            for name, audit in self._study.audits.items()
        ]

    @property
    def fingerprint(self) -> str:
        return self._study.fingerprint

    @property
    def scoring_hash(self) -> str:
        return scoring_hash(self._study.folder)

    @functools.cached_property
    def state(self) -> str:
        """A hash that changes whenever anything that this view gives does."""
        columns = [(column, self.stage_behind(column.name)) for column in self.columns]
        abouts = [self.about(column.name) for column in self.columns if column.kind == "measure"]
        parts = [columns, abouts, self.text_state], files_state(self._study), computed_state(self._study)
        return hash_of(map(hash_of, parts))

    @property
    def text_state(self) -> str:
        """The same for its trials' text alone, which none of its Python can change."""
        masked = sorted(self.matched.words) if self.masks else None
        return hash_of([masked, *text_state(self._study)])

    @property
    def download_state(self) -> str:
        """The same for its download."""
        return self.state if self.masks else hash_of(files_state(self._study))

    @property
    def manifests(self) -> dict[str, str]:
        """Each file's hash."""
        return {manifest.file: manifest.sha256 for manifest in self._study.manifests}

    @property
    def journal_files(self) -> list[JournalFile]:
        return self._study.journal.files

    @property
    def counts(self) -> Json:
        return tally(self._study.trials)

    @functools.cached_property
    def usage(self) -> dict[str, Usage]:
        return {
            self.text(alias): replace(used, served=Counter(self.masked(dict(used.served))))
            for alias, used in usage(self._study).items()
        }

    @property
    def cautions(self) -> list[str]:
        """What a reader should know of how the models were served."""
        found = list(usage_cautions(self.usage))
        found += [f"model {e.model}: {e.message}" for e in self._study.journal.events(CaveatEvent)]
        return [self.text(caution) for caution in found]

    def table(self, pilots: bool) -> tuple[list[str], Iterator[Json]]:
        """The export's column names and rows."""
        trials = Trials.of([self._study], pilots=pilots)
        return trials.columns(), map(self._masked_row, trials.rows()) if self.masks else trials.rows()

    def _masked_row(self, row: Json) -> Json:
        """A text that stands in a line with nothing to hide is not searched again."""
        lines = {entry: entry.raw() for entry in self._study.by_id[row["trial"]].entries}
        clean = b"\n".join(raw for e, raw in lines.items() if not self.matched.may_be_in(e.file, e.line, raw))
        return {
            name: value if type(value) is str and dumps(value).encode() in clean else self.masked(value)
            for name, value in row.items()
        }

    def download(self) -> Iterator[tuple[str, bytes]]:
        """The files of a copy that verifies by itself, by their paths within the study."""
        if not self.masks:
            return study_files(self._study)
        return redacted_files(self._study, self.matched, lambda trial, stage: self.by_id[trial].stages[stage])


class _Masked(Generic[T]):
    """An attribute of a TrialView that is its trial's attribute of the same name, under the study's rules."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, view: TrialView, owner: type) -> T:
        value: T = view.study.masked(getattr(view._trial, self._name))
        return value


class TrialView:
    """A trial as readers see it. It has the attributes of a Trial."""

    __slots__ = ("_stages", "_trial", "id", "study")
    panel = _Masked[str]()
    model = _Masked[str]()
    factors = _Masked[dict[str, Scalar]]()
    hidden = _Masked[Json]()
    notes = _Masked[Json]()
    state = _Masked[Json]()
    source = _Masked[Json | None]()
    error = _Masked[str | None]()
    started = _Masked[bool]()
    finished = _Masked[bool]()
    is_left_out = _Masked[bool]()
    is_unplayed = _Masked[bool]()
    resumed_afresh = _Masked[bool]()

    def __init__(self, study: StudyView, trial: Trial) -> None:
        self.study, self._trial, self.id = study, trial, trial.id
        self._stages: dict[str, Stage] | None = None

    def __getitem__(self, column: str) -> Any:
        return self.study.masked(self._trial[column])

    def why_missing(self, column: str) -> str:
        return self.study.text(self.study._study.columns[column].why_missing(self._trial))

    @property
    def design(self) -> Panel:
        return self.study.design.panels.get(self.panel) or self.study.masked(self._trial.design)

    @property
    def repeat(self) -> int:
        return self._trial.repeat

    @property
    def condition(self) -> int:
        """Equal for the trials of one condition, whatever is masked. It means nothing else."""
        return id(self._trial.planned.condition)

    @property
    def standing(self) -> Standing | None:
        standing = self._trial.standing
        return standing and Standing(standing.kind, self.study.masked(standing.reason))

    @property
    def stages(self) -> Mapping[str, Stage]:
        if not self.study.masks:
            return self._trial.stages
        if self._stages is None:
            self._stages = {}
            design, reader = self._trial.design, self.study._reader
            context = TrialContext(self.id, self.model, design, reader, None, self._stages)
            for name, stage in self._trial.stages.items():
                self._stages[name] = stage.read_through(context, self._verdict(stage))
        return self._stages

    def _verdict(self, stage: Stage) -> Verdict:
        """Its reason may cite the answer and stop within a secret. Its span holds, as masks keep lengths."""
        verdict, mask = stage.verdict, self.study.matched.mask
        if verdict.why and (answer := stage.answer):
            secrets = {answer[start:end][:_LONGEST_CITED] for start, end in mask.spans(answer)}
            beginnings = {secret[:end] for secret in secrets for end in range(3, len(secret) + 1)}
            mask = mask.including([words for words in beginnings if words in verdict.why])
        return replace(verdict, value=self.study.masked(verdict.value), why=mask(verdict.why))

    def asked(self) -> list[Stage]:
        return [self.stages[stage.name] for stage in self._trial.asked()]

    def in_order(self) -> list[Stage]:
        return [self.stages[stage.name] for stage in self._trial.in_order()]

    def labels(self) -> Iterator[LabelView]:
        for audit in self.study._study.audits.values():
            for coding, labelled in ({} if audit.book.pilot else audit.codings).items():
                for label in labelled.get(self.id, {}).values():
                    masked = self._label(label, audit) if self.study.masks else label
                    yield LabelView(audit.column_name(label.question, coding), audit.book.part, masked)

    def _label(self, label: Label, audit: Audit) -> Label:
        text, mask = audit.text_of(self._trial, label.stage) or "", self.study.matched.mask
        quoted = {part for span in label.citations for part in parts_quoted(span.quote, text, mask)}
        return replace(
            label,
            value=self.study.masked(label.value),
            citations=tuple(span._replace(quote=self._quote(span, text)) for span in label.citations),
            comment=mask.including(quoted)(label.comment),
            by=mask(label.by),
        )

    def _quote(self, span: CitedSpan, labelled: str) -> str:
        """The words that a label cites, as they stand in the masked text."""
        if not (span.match and span.stage):
            return masked_quotation(span.quote, labelled, self.study.matched.mask)
        text = self.stages[span.stage].part(span.part) or ""
        return " […] ".join(text[start:end] for start, end in span.match.spans)

    def event(self, entry: Entry, kind: type[E]) -> E:
        """One of its attempts' events."""
        return self.study._reader.read(entry, kind)

    def hash_of(self, entry: Entry) -> str:
        return str(self.study._reader.stored(entry)["sha256"])

    def journal_lines(self) -> list[bytes]:
        """The very bytes, unless the study has rules."""
        if self.study.masks:
            return [dumps(self.study._reader.stored(entry)).encode() for entry in self._trial.entries]
        return [entry.raw() for entry in self._trial.entries]

    def hides(self, typed: str, stage: str, part: str) -> bool:
        """Whether these words stand in the unmasked part. It explains why they cannot be quoted."""
        return self.study.masks and first_match(typed, self._trial.stages[stage].part(part) or "") is not None


_views: weakref.WeakValueDictionary[Home, StudyView] = weakref.WeakValueDictionary()


def view_of(study: Home) -> StudyView:
    """The same view for as long as anything holds it."""
    view = _views.get(study)
    if view is None:
        assert isinstance(study, AuditedStudy)
        view = _views[study] = StudyView(study)
    return view


def public(trial: Trial | TrialView) -> TrialView:
    return trial if isinstance(trial, TrialView) else view_of(trial.study).by_id[trial.id]
