"""Joins a table's labels to conversations by key, and records them and scores as credited audits."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from onrecord.base.errors import UserError, listed, plural, suggest
from onrecord.base.files import RecoverableError, provenance
from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import Record, json_records
from onrecord.base.tables import column_key, read_table
from onrecord.base.values import is_missing, text_of, typed
from onrecord.design.codebook import CODEBOOK_FILE, read_codebook
from onrecord.importers.conversation import Conversation, Score, present, stage_name, without
from onrecord.importers.destination import Staging, answer_hash
from onrecord.importers.factors import GIVEN, Place
from onrecord.importers.infer.names import USUAL, named, numbered
from onrecord.importers.logfile import JSON_SUFFIXES, LogFile
from onrecord.importers.options import Credit, LabelTable, Role
from onrecord.store.events import LabelsEvent
from onrecord.store.lines import now
from onrecord.store.reader import read_journal

ROW = "row"


def label_joins(labels: LabelTable, logs: Sequence[LogFile]) -> list[LabelJoin]:
    """Opens each file's table of labels: from here, or else beside that file. Files may share one."""
    opened, joins = functools.cache(LabelJoin), []
    for log in logs:
        beside = log.path.parent / labels.path
        joins.append(opened(beside if not labels.path.exists() and beside.exists() else labels.path, labels))
        joins[-1].logs.append(log)
    return joins


def _rows(path: Path) -> Iterator[Record]:
    if path.suffix.lower() not in JSON_SUFFIXES:
        for line, cells in read_table(path).rows:
            yield line, {name: typed(cell.strip()) for name, cell in cells.items()}
        return
    for line, row in json_records(path):
        if not isinstance(row, dict):
            raise UserError("this record is not an object of named fields. Mend the line.", path, line)
        yield line, row


class LabelJoin:
    def __init__(self, path: Path, labels: LabelTable) -> None:
        self.path, self._credit, self._wanted = path, labels.credit, labels.keys
        self.logs: list[LogFile] = []  # the files that it labels
        try:
            self._all = list(_rows(path))
        except RecoverableError as fault:  # the options that would get round it are not for labels
            raise UserError(fault.message, fault.file, fault.line) from None
        self.file = provenance(path)
        self._columns = list(dict.fromkeys(name for _, row in self._all for name in row))
        self.keys: list[tuple[str, str]] = []
        self._by_key: dict[tuple[str, ...], Record] = {}
        self._matched: dict[int, str] = {}
        self._fields: dict[str, None] = {}

    def scores(self, conversation: Conversation, fields: dict[Place, Any], row: int) -> list[Score]:
        own: Json = {"model": conversation.model, "panel": conversation.panel, "repeat": conversation.repeat}
        outermost_last = sorted(fields, key=lambda place: (place[0] == GIVEN, -len(place)))
        values = {ROW: row, "trial": conversation.key} | own | {at[-1]: fields[at] for at in outermost_last}
        self._fields |= dict.fromkeys(values)
        if not self.keys:
            self._index(list(values))
        by_name = {column_key(name): value for name, value in values.items()}
        key = tuple(text_of(by_name.get(column_key(name))).strip() for _, name in self.keys)
        if key not in self._by_key:
            return []
        line, labels = self._by_key[key]
        where = f"the one on line {conversation.line}" if conversation.line else f"{conversation.key}"
        if line in self._matched:
            raise self._error(
                f"this row fits two conversations, {self._matched[line]} and {where}. "
                "Add another --key that tells them apart, such as model or repeat.",
                line,
            )
        self._matched[line] = where
        given = without(labels, *(column for column, _ in self.keys)).items()
        return [Score(self._credit, name, value, turn=_turn(name, conversation)) for name, value in given]

    def _error(self, message: str, line: int | None = None) -> UserError:
        return UserError(message, self.path, line)

    def _index(self, fields: list[str]) -> None:
        try:
            self.keys = [(named(column, self._columns), name) for column, name in self._wanted]
        except UserError as error:
            raise self._error(error.message) from None
        if not self.keys:
            known = set(map(column_key, fields)) - {ROW}
            shared = [column for column in self._columns if column_key(column) in known]
            if not any(column_key(column).endswith(("id", "key", "trial")) for column in shared):
                first = self._columns[0] if self._columns else "id"
                raise self._error(
                    f"the labels share no id with the conversations. Say how they join: --key {first}=FIELD, "
                    f"or --key {first}=row if it counts the rows from 1."
                )
            identifying = ("id", "key", "trial", "model", "panel", "repeat")
            self.keys = [(column, column) for column in shared if column_key(column).endswith(identifying)]
        columns = [column for column, _ in self.keys]
        for line, row in self._all:
            key = tuple(text_of(row.get(column)).strip() for column in columns)
            if not all(key):
                raise self._error(f"this row lacks its key, {listed(columns)}. Fill it in.", line)
            if key in self._by_key:
                fault = f"the key {', '.join(key)} also stands on line {self._by_key[key][0]}"
                raise self._error(f"{fault}. Keep one row, or add another --key.", line)
            if any(name == ROW and value == "0" for (_, name), value in zip(self.keys, key, strict=True)):
                raise self._error("this key is 0, but rows are counted from 1. Add 1 to each.", line)
            self._by_key[key] = line, row

    def report(self) -> None:
        """Tells the summary how the rows were joined, and which fit nothing. It is an error if none fits."""
        for _, name in self.keys:
            if column_key(name) not in map(column_key, self._fields):
                raise self._error(f'the conversations have no field "{name}". {suggest(name, self._fields)}')
        if not self._matched:
            raise self._error("no row's key is that of a conversation. Check --key.")
        for log in self.logs:
            log.read_as[self.path.name] = f"labels, joined by {', '.join(map('='.join, self.keys))}"
        if lines := [line for line, _ in self._all if line not in self._matched]:
            rows = f"{plural(len(lines), 'row')} of {self.path.name}"
            self.logs[0].left_out[f"{rows} with a key that no conversation has: line {listed(lines)}"] = 1


def _turn(column: str, conversation: Conversation) -> int:
    """Finds the turn that a column labels: the one that it is named like, or else the last."""
    for index, turn in enumerate(conversation.turns):
        if turn.column and column_key(turn.column) == column_key(column):
            return index
    stem, number = numbered(column) or ("", 0)
    is_turn = "turn" in column.lower() or stem in USUAL[Role.REPLY]
    return number - 1 if is_turn and 0 < number <= len(conversation.turns) else -1


@dataclass
class _Audit:
    book: Json
    changed: bool
    recorded: dict[tuple[str, str], str] = field(default_factory=dict)  # by trial and question


class LabelWriter:
    def __init__(self, study: Path, staging: Staging) -> None:
        self._study, self._staging = study, staging
        self._audits: dict[str, _Audit] = {}
        self.added: Counter[str] = Counter()  # the new labels, by column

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
            if is_missing(score.value):
                continue
            credit = score.credit
            if credit.audit not in self._audits:
                self._audits[credit.audit] = self._open(credit)
            audit = self._audits[credit.audit]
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
            self.added[f"{credit.audit}.{question}"] += 1
            # One score that a model gave is enough for the audit not to pass as the work of code.
            if credit.source == "model" and audit.book["source"] != "model":
                audit.book["source"], audit.changed = "model", True
            if question not in audit.book["questions"]:
                audit.book["questions"][question], audit.changed = {}, True
            label = {"question": question, "label": value, **_about(conversation, score.turn)}
            batches.setdefault(credit, []).append(label | present({"comment": score.comment}))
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
        for name, audit in self._audits.items():
            if audit.changed:
                text = yaml.safe_dump(audit.book, sort_keys=False, allow_unicode=True)
                self._staging.write(f"audits/{name}/{CODEBOOK_FILE}", text)


def _about(conversation: Conversation, index: int) -> Json:
    turns = conversation.turns
    if index < 0:
        index = max((number for number, turn in enumerate(turns) if turn.raw), default=len(turns) - 1)
    return {"stage": stage_name(index), "text_sha256": answer_hash(turns[index])}
