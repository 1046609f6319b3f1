"""Records scores and labels as audits that are credited to whoever gave them."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.design.codebook import CODEBOOK_FILE, read_codebook
from onrecord.importers.conversation import Conversation, Score, stage_name
from onrecord.importers.destination import Staging
from onrecord.importers.events import answer_hash
from onrecord.importers.options import Credit
from onrecord.store.events import LabelsEvent
from onrecord.store.lines import now
from onrecord.store.reader import read_journal


@dataclass
class _Audit:
    book: Json
    changed: bool
    recorded: dict[tuple[str, str], str] = field(default_factory=dict)  # by trial and question
    added: Counter[str] = field(default_factory=Counter)


class LabelWriter:
    def __init__(self, study: Path, staging: Staging) -> None:
        self._study, self._staging = study, staging
        self.audits: dict[str, _Audit] = {}

    def _open(self, credit: Credit) -> _Audit:
        folder = self._study / "audits" / credit.audit
        if not folder.exists():
            book = {"title": f"Labels from {credit.by}", "source": credit.source, "by": credit.by}
            return _Audit(book | {"blind": None, "partial": True, "questions": {}}, changed=True)
        codebook, document = read_codebook(folder)
        if codebook.by != credit.by or (codebook.source == "person") != (credit.source == "person"):
            raise document.error(
                ("by",),
                f"this audit holds labels by {codebook.coder[1]}. Give those by {credit.by} another name "
                "with --audit.",
            )
        audit = _Audit(codebook.model_dump(mode="json", by_alias=True, exclude_unset=True), changed=False)
        for event in read_journal(folder).events(LabelsEvent):
            if not event.coding:
                for label in event.labels:
                    audit.recorded[event.target, label["question"]] = text_of(label["label"])
        return audit

    def add(self, trial: str, conversation: Conversation, scores: list[Score], file: Json) -> None:
        batches: dict[Credit, list[Json]] = {}
        for score in scores:
            if score.value is None or (isinstance(score.value, float) and math.isnan(score.value)):
                continue
            credit = score.credit
            if credit.audit not in self.audits:
                self.audits[credit.audit] = self._open(credit)
            audit = self.audits[credit.audit]
            question = re.sub(r"\W+", "_", score.question).strip("_") or "label"
            value = score.value if isinstance(score.value, str | int | float) else text_of(score.value)
            if (earlier := audit.recorded.get((trial, question))) is not None:
                if earlier != text_of(value):
                    raise UserError(
                        f'trial {trial} already has {credit.audit}.{question} = "{earlier}", and this '
                        f'file gives "{text_of(value)}". Labels are never replaced: give a table of '
                        "new ones another name with --audit.",
                        file["name"],
                    )
                continue
            audit.recorded[trial, question] = text_of(value)
            audit.added[question] += 1
            # One score that a model gave is enough for the audit not to pass as the work of code.
            if credit.source == "model" and audit.book["source"] != "model":
                audit.book["source"], audit.changed = "model", True
            if question not in audit.book["questions"]:
                audit.book["questions"][question], audit.changed = {}, True
            label = {"question": question, "label": value, **_about(conversation, score.turn)}
            batches.setdefault(credit, []).append(
                label | ({"comment": score.comment} if score.comment else {})
            )
        for credit, labels in batches.items():
            event = LabelsEvent(
                at=now(),
                target=trial,
                coding="",
                source=credit.source,
                by=credit.by,
                blind=None,
                file=file,
                labels=labels,
            )
            self._staging.append(f"audits/{credit.audit}", event)

    def finish(self) -> None:
        for name, audit in self.audits.items():
            if audit.changed:
                text = yaml.safe_dump(audit.book, sort_keys=False, allow_unicode=True)
                self._staging.write(f"audits/{name}/{CODEBOOK_FILE}", text)


def _about(conversation: Conversation, index: int) -> Json:
    turns = conversation.turns
    if index < 0:
        index = max((number for number, turn in enumerate(turns) if turn.raw), default=len(turns) - 1)
    if index < 0:
        return {"stage": None, "text_sha256": None}
    return {"stage": stage_name(index), "text_sha256": answer_hash(turns[index])}
