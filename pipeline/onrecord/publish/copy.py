"""A redacted copy of a study, which verifies by itself and can be shared.

Each journal file is masked under its own name, so the copy still shows which manifest each trial ran under.
The trials keep their ids, but the ids no longer follow from the masked design. So one more file lists the
trials, as an import's does, and the manifest that it names stands in for the study file.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from onrecord.base.jsonio import Json, loads, map_strings, sha256
from onrecord.design.codebook import CODEBOOK_FILE
from onrecord.design.lineage import Lineage
from onrecord.design.manifest import encode_manifest, manifest_file
from onrecord.design.redaction import Mask
from onrecord.design.schema import Design
from onrecord.publish.files import Files, code_files
from onrecord.publish.masking import masked_event, masked_quotation, masked_value, parts_quoted
from onrecord.publish.matched import StudyMatches
from onrecord.score.audits import Audit
from onrecord.score.library import AuditedStudy
from onrecord.score.stage import Stage
from onrecord.score.study import Study
from onrecord.store.events import FreezeEvent, OpenEvent, TrialEvent
from onrecord.store.lines import FORMAT, START, encode
from onrecord.store.reader import Journal, JournalFile, verified_bytes
from onrecord.store.seals import Seal

Shown = Callable[[str, str], Stage]  # a trial's stage, as it reads from the masked events

_LIST_OF_TRIALS = "00000000-redacted-0001"  # sorts first, so that the trials keep their order
_NOT_IN_MANIFESTS = ("title", "about", "stages", "unit", "titles", "aliases", "publish", "exclude")
_AS_IT_STOOD = "the study file as it stood when this copy was made"


def redacted_files(study: AuditedStudy, matched: StudyMatches, shown: Shown) -> Files:
    """Each file's path in the copy, and its content. The same records always give the same bytes."""
    mask = matched.mask
    design: Design = masked_value(study.design, mask)
    head = {name: getattr(design, name) for name in _NOT_IN_MANIFESTS if getattr(design, name, None)}
    for name, panel in design.panels.items():
        if not panel.is_scripted:  # an import's, which is there only to be withdrawn or stopped
            reasons = panel.model_dump(include={"withdrawn", "stopped"}, exclude_defaults=True)
            head.setdefault("panels", {})[name] = reasons
    yield "study.yml", _yaml({**head, "title": design.title, "redacted_from": study.fingerprint})
    for name, data in code_files(study).items():
        if b"\0" not in data:  # a binary file cannot be masked, so it stays private
            yield name, mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    yield from _Evidence(study.folder, study.journal, study, matched).files()
    for name, audit in study.audits.items():
        book = audit.book.model_dump(
            exclude_defaults=True, by_alias=True, exclude={"like", "file"}, mode="json"
        )
        yield f"audits/{name}/{CODEBOOK_FILE}", _yaml(masked_value(book, mask, numbers=False))
        for file, data in _AuditEvidence(audit, matched, shown).files():
            yield f"audits/{name}/{file}", data


def _yaml(content: Json) -> bytes:
    """JSON is YAML."""
    text = json.dumps(
        content, indent=2, ensure_ascii=False, default=lambda m: m.model_dump(exclude_defaults=True)
    )
    return f"{text}\n".encode()


class _Evidence:
    """The manifests, journal and seals of a study. `study` is None for an audit that asks no model."""

    def __init__(self, folder: Path, journal: Journal, study: Study | None, matched: StudyMatches) -> None:
        self._folder, self._journal, self._study, self._mask = folder, journal, study, matched.mask
        self._matched = matched
        self._hashes: dict[str, str] = {}  # each old one, with that of the masked content

    def files(self) -> Files:
        written: dict[str, bytes] = {}
        for manifest in Lineage(self._folder, self._journal).manifests:
            self._hashes[manifest.sha256] = self._add_manifest(manifest.content, manifest.design, written)
        if self._study:
            listed = list(self._list_of_trials(self._study, written))
            if len(listed) > 1:
                yield from _journal_file(_LIST_OF_TRIALS, listed)
        yield from written.items()
        for file in self._journal.files:
            yield from _journal_file(file.path.stem, self._events(file))

    def _events(self, file: JournalFile) -> Iterator[Json]:
        for number, line in enumerate(verified_bytes(file).splitlines(), 1):
            event = loads(line)
            is_clean = self._is_plain(event) and not self._matched.may_be_in(file, number, line)
            yield event if is_clean or event["type"] == OpenEvent.type else self._event(event)

    def _is_plain(self, event: Json) -> bool:
        """Whether an event changes only where a rule matches it."""
        return bool(event["type"] != FreezeEvent.type)

    def _event(self, event: Json) -> Json:
        masked = masked_event(event, self._mask)
        if event["type"] == FreezeEvent.type:
            masked["manifest"] = self._hashes[event["manifest"]]
        return masked

    def _rehashed(self, content: Json) -> Json:
        rehashed: Json = map_strings(content, lambda text: self._hashes.get(text, text))
        return rehashed

    def _add_manifest(self, content: Json, design: Design, written: dict[str, bytes]) -> str:
        masked = masked_value(content | {"design": None}, self._mask, numbers=False)
        masked["design"] = masked_value(design, self._mask).model_dump(exclude_defaults=True, warnings=False)
        data, digest = encode_manifest(self._rehashed(masked))
        written[manifest_file(digest)] = data
        return digest

    def _list_of_trials(self, study: Study, written: dict[str, bytes]) -> Iterator[Json]:
        files = self._journal.files
        after = [file.path.stem for file in files]
        yield OpenEvent(format=FORMAT, file=_LIST_OF_TRIALS, shard=[1, 1], after=after).as_stored()
        if study.manifest:
            # Parsers may have changed since the last run, or two copies of the study may have been merged.
            stored = study.design.model_dump(exclude_defaults=True)
            unchanged = stored == study.manifest.design.model_dump(exclude_defaults=True)
            last = study.lineage.heads[-1].freezes[-1]
            yield FreezeEvent(
                at=max(run.began for run in study.lineage.runs),
                manifest=self._add_manifest(study.manifest.content, study.design, written),
                code=last.code,
                changes=[] if unchanged else [_AS_IT_STOOD],
                reason="",
            ).as_stored()
        for trial in study.trials:
            if not (trial.entries and trial.entries[0].type == TrialEvent.type):
                panel, model, factors = masked_value((trial.panel, trial.model, trial.factors), self._mask)
                event = TrialEvent(
                    trial=trial.id, panel=panel, model=model, repeat=trial.repeat, factors=factors
                )
                yield event.as_stored()


class _AuditEvidence(_Evidence):
    """Labels are tied to a text by its hash and by their quotations, so both move to the masked text."""

    def __init__(self, audit: Audit, matched: StudyMatches, shown: Shown) -> None:
        super().__init__(audit.folder, audit.journal, audit.run, matched)
        self._audit = audit
        labelled = {(trial.id, None) for trial in audit.selection} | {
            (target, label.stage)
            for coding in audit.codings.values()
            for target, labels in coding.items()
            for label in labels.values()
        }
        for target, name in labelled:
            trial = audit.study.by_id.get(target)
            if trial:
                masked = audit.text_of(trial, name, lambda stage: shown(target, stage.name))  # noqa: B023
                self._hashes[sha256(self._text(target, name))] = sha256(masked or "")

    def _is_plain(self, event: Json) -> bool:
        return False

    def _text(self, target: str, stage: str | None) -> str:
        trial = self._audit.study.by_id.get(target)
        return (trial and self._audit.text_of(trial, stage)) or ""

    def _event(self, event: Json) -> Json:
        if "raw" in event:
            return masked_event(event, self._mask_of_coder(event["trial"]))
        masked = super()._event(event)
        for label, copy in zip(event.get("labels", ()), masked.get("labels", ()), strict=True):
            text, quote = self._text(event["target"], label["stage"]), label.get("quote", "")
            if parts := parts_quoted(quote, text, self._mask):
                copy["quote"] = masked_quotation(quote, text, self._mask)
                if "comment" in label:
                    copy["comment"] = self._mask.including(parts)(label["comment"])
        return self._rehashed(masked)

    def _mask_of_coder(self, coded: str) -> Mask:
        """A model's reply holds its quotations too."""
        trial = self._study.by_id.get(coded) if self._study else None
        target = str(trial.factors["target"]) if trial else ""
        parts: set[str] = set()
        labels = [
            label for coding in self._audit.codings.values() for label in coding.get(target, {}).values()
        ]
        for label in labels:
            text = self._text(target, label.stage)
            parts.update(*(parts_quoted(span.quote, text, self._mask) for span in label.citations))
        return self._mask.including(parts)


def _journal_file(name: str, events: Iterable[Json]) -> Files:
    lines, last = [], START
    for event in events:
        line, last = encode(
            {key: value for key, value in event.items() if key not in ("sha256", "prev")}, last
        )
        lines.append(line)
    yield f"journal/{name}.jsonl", b"".join(lines)
    yield f"seals/{name}.json", Seal(len(lines), last).encode()
