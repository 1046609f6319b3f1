"""Labels that come in a table: a coding from a file, or a person's review packet."""

from __future__ import annotations

import csv
import difflib
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onrecord.audit.shown import ShownTrials
from onrecord.base.errors import UserError
from onrecord.base.files import provenance
from onrecord.base.jsonio import Json, sha256
from onrecord.base.project import write_atomically
from onrecord.base.tables import column_key, guard_formula, read_table
from onrecord.base.values import text_of, typed
from onrecord.design.codebook import Question, Source
from onrecord.design.levels import read_items
from onrecord.design.parsers import Invalid, NumberParser, parser_for
from onrecord.score.audits import Audit
from onrecord.score.judges import coding_names
from onrecord.score.labels import OWN, Label
from onrecord.score.trial import Trial
from onrecord.store.events import LabelsEvent
from onrecord.store.lines import now
from onrecord.store.locks import claim, seal_abandoned
from onrecord.store.writer import Writer

_GIVEN = ("trial", "text", "context", "text_sha256", "comment")
_CELL_LIMIT = 32_000  # a spreadsheet cell holds 32,767 characters
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d\d?\Z)")  # before three digits it may group thousands
_MAY_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
# A prefix keeps a spreadsheet from reading an id like 12e45 as a number.
_ID, _HASH = "id:", "sha256:"


def shuffled(audit: Audit, trials: Iterable[Trial]) -> list[Trial]:
    """Those that have text to label, in an order that says nothing of their conditions."""
    readable = (trial for trial in trials if audit.text_of(trial) is not None)
    return sorted(readable, key=lambda trial: sha256(f"packet:{trial.id}"))


def write_packet(shown: ShownTrials, trials: Iterable[Trial], path: Path) -> int:
    """Writes texts for a reviewer, without the labels given so far. Gives how many it wrote."""
    audit = shown.audit
    if path.exists():
        raise UserError("the file exists, and may hold someone's work. Choose another name.", path)
    header = ["trial", "context", "text"]
    for name, question in audit.book.questions.items():
        header += [name, f"{name} quote"] if question.cite else [name]
    rows = []
    for trial in shuffled(audit, trials):
        text, blanks = shown.text(trial) or "", [""] * (len(header) - 2)
        rows.append([_ID + trial.id, shown.context(trial), text, *blanks, _HASH + sha256(text)])
    rows.insert(0, [*header, "comment", "text_sha256"])
    write_atomically(path, _workbook(audit, rows) if path.suffix.lower() == ".xlsx" else _csv(rows))
    return len(rows) - 1


def _csv(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([guard_formula(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _workbook(audit: Audit, rows: list[list[str]]) -> bytes:
    import openpyxl
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = openpyxl.Workbook()
    guide = [["question", "asks", "labels", "only when"], ["", audit.book.instructions]]
    for name, question in audit.book.questions.items():
        when = "; ".join(f"{other} is {' or '.join(labels)}" for other, labels in question.when.items())
        guide.append([name, question.ask, question.answer_form, when])
    review = book.worksheets[0]
    review.title = "review"
    for sheet, table in ((review, rows), (book.create_sheet("codebook"), guide)):
        for y, row in enumerate(table, 1):
            for x, text in enumerate(row, 1):
                cut = text if len(text) <= _CELL_LIMIT else text[:_CELL_LIMIT] + " [cut: see `onrecord show`]"
                cell = sheet.cell(y, x, _NOT_IN_XML.sub("\ufffd", cut))
                cell.data_type, cell.number_format = "s", "@"  # text, even where it starts with =
                cell.alignment, cell.font = Alignment(wrap_text=True, vertical="top"), Font(bold=y == 1)
        for x, name in enumerate(table[0], 1):
            sheet.column_dimensions[get_column_letter(x)].width = (
                70 if name in ("context", "text", "asks") else 24
            )
        sheet.freeze_panes = "A2"
    for name, question in audit.book.questions.items():
        choices = ",".join(question.options)
        if (
            question.options
            and len(choices) < 255
            and '"' not in choices
            and choices.count(",") < len(question.options)
        ):
            letter = get_column_letter(rows[0].index(name) + 1)
            menu = DataValidation(type="list", formula1=f'"{choices}"', allow_blank=True)
            menu.add(f"{letter}2:{letter}{max(2, len(rows))}")
            review.add_data_validation(menu)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@dataclass(frozen=True)
class Coder:
    """Who gave some labels, and the coding that they belong to."""

    source: Source
    by: str
    coding: str = OWN

    @classmethod
    def reviewer(cls, audit: Audit, source: Source, by: str) -> Coder:
        """A reviewer's labels stand beside the audit's own, unless the codebook leaves those to them."""
        if by in coding_names(audit.book):
            raise UserError(f'"{by}" is the name of one of this audit\'s judges. Give another with --by.')
        is_own = audit.book.coder == (source, by) and not audit.book.file and by not in audit.reviewers
        return cls(source, by, OWN if is_own and audit.book.source else by)

    def event(self, audit: Audit, target: str, labels: list[Json], file: Json) -> LabelsEvent:
        return LabelsEvent(
            at=now(),
            target=target,
            coding=self.coding,
            source=self.source,
            by=self.by,
            blind=audit.book.blind,
            file=file,
            labels=labels,
        )


def stored_label(audit: Audit, trial: Trial, question: str, value: Any, **more: Any) -> Json:
    """A label as the journal holds it, tied to its text."""
    about = {"stage": audit.stage_name(trial), "text_sha256": sha256(audit.text_of(trial) or "")}
    return {"question": question, "label": value, **about, **more}


def read_labels(audit: Audit, path: Path, coder: Coder) -> tuple[int, int]:
    """Journals a file's labels: all of them or none. Gives how many were new, and how many already there."""
    table = (
        None if path.suffix.lower() in (".jsonl", ".json", ".yml", ".yaml") else read_table(path, "review")
    )
    rows = [
        (line, _cells(audit, row, path, line)) for line, row in (table.rows if table else read_items(path))
    ]
    _require_plain_numbers(audit, rows, path, table is not None and table.separator == ";")
    selected = {trial.id: trial for trial in audit.study.trials if trial.is_left_out}
    selected |= {trial.id: trial for trial in audit.selection}
    shown = ShownTrials(audit)
    found: dict[str, list[Json]] = {}
    lines: dict[str, int] = {}
    known = 0
    for line, cells in rows:
        trial = _trial_of(cells, selected, path, line)
        if lines.setdefault(trial.id, line) != line:
            raise UserError(f"trial {trial.id} is also on line {lines[trial.id]}. Keep one row.", path, line)
        for label in _labels(shown, trial, cells, path, line):
            earlier = audit.codings.get(coder.coding, {}).get(trial.id, {}).get(label["question"])
            if earlier is None:
                found.setdefault(trial.id, []).append(label)
            elif _is_same(earlier, label):
                known += 1
            else:
                raise UserError(
                    f'{coder.by} already labelled this {label["question"]} "{earlier.value}", and labels are '
                    "never overwritten. Read a second opinion in with "
                    "`onrecord review --read FILE --by ANOTHER-NAME`.",
                    path,
                    line,
                )
    file = provenance(path)
    with claim(audit.folder), Writer(audit.folder) as writer:
        seal_abandoned(audit.journal)
        for target, labels in found.items():
            writer.append(coder.event(audit, target, labels, file))
    return sum(map(len, found.values())), known


def _is_same(earlier: Label, stored: Json) -> bool:
    quoted = [word for span in earlier.citations for word in span.quote.split()]
    return text_of(earlier.value) == text_of(stored["label"]) and quoted == stored["quote"].split()


def _cells(audit: Audit, row: object, path: Path, line: int) -> dict[str, str]:
    """A row by the packet's own column names. Columns that the reviewer added join the comment."""
    if not isinstance(row, dict):
        raise UserError("each row needs `trial` and a label for each question.", path, line)
    questions = audit.book.questions
    names = {column_key(name): name for name in (*_GIVEN, *questions, *(f"{q} quote" for q in questions))}
    cells = {names.get(column_key(name), str(name)): text_of(value).strip() for name, value in row.items()}
    added = {name: cells.pop(name) for name in list(cells) if column_key(name) not in names}
    absent = [key for key, name in names.items() if name not in cells and name != "comment"]
    for name in added:
        meant = [names[key] for key in difflib.get_close_matches(column_key(name), absent, n=1, cutoff=0.8)]
        if meant or not cells.keys() & questions.keys():
            raise UserError(f'unknown column "{name}". Did you mean "{[*meant, *questions][0]}"?', path, line)
    remarks = [cells.get("comment", ""), *(f"{name}: {cell}" for name, cell in added.items() if cell)]
    return cells | {"comment": "; ".join(filter(None, remarks))}


def _require_plain_numbers(
    audit: Audit, rows: list[tuple[int, dict[str, str]]], path: Path, has_semicolons: bool
) -> None:
    """Refuses a score such as 1.250 where the file's other marks leave open whether it is 1.25 or 1250."""
    scored = [name for name, question in audit.book.questions.items() if question.is_score]
    scores = [(line, name, cells.get(name, "")) for line, cells in rows for name in scored]
    has_commas = has_semicolons or any(_DECIMAL_COMMA.search(cell) for _, _, cell in scores)
    for line, name, cell in scores:
        if (doubtful := _MAY_GROUP.fullmatch(cell)) and (has_commas or doubtful[1] == ","):
            decimal, whole = cell.replace(",", ".") + "0", cell.replace(doubtful[1], "")
            raise UserError(
                f'"{cell}" cannot answer {name}: it may mean {float(decimal):g} or {whole}, since a '
                f"comma may be this file's decimal mark. Write {decimal} or {whole}.",
                path,
                line,
            )


def _trial_of(cells: dict[str, str], selected: dict[str, Trial], path: Path, line: int) -> Trial:
    given = cells.get("trial", "").lower().removeprefix(_ID)
    found = (
        [given]
        if given in selected
        else [trial for trial in selected if len(given) >= 6 and trial.startswith(given)]
    )
    if len(found) != 1:
        raise UserError(
            f'"{given}" is not the id of one trial of this audit. Restore the `trial` cell.', path, line
        )
    return selected[found[0]]


def _labels(shown: ShownTrials, trial: Trial, cells: dict[str, str], path: Path, line: int) -> list[Json]:
    audit = shown.audit
    texts = [text for text in (audit.text_of(trial), shown.text(trial)) if text is not None]
    stated = cells.get("text_sha256", "").lower().removeprefix(_HASH)
    given: dict[str, object] = {}
    labels: list[Json] = []
    for name, question in audit.book.questions.items():
        if not (cell := cells.get(name)):
            continue
        if not texts or stated not in ("", *map(sha256, texts)):
            raise UserError(
                f"this row labels other text than trial {trial.id} holds. Write a new packet.", path, line
            )
        try:
            given[name] = value = typed_value(question, cell)
        except Invalid as invalid:
            raise UserError(f'"{cell}" cannot answer {name}: {invalid}. Mend the cell.', path, line) from None
        audit.require_allowed(name, value, path, line)
        if not question.applies(given):
            raise UserError(
                f"{name} is not asked after this row's earlier labels. Empty the cell.", path, line
            )
        quote = cells.get(f"{name} quote", "")
        labels.append(stored_label(audit, trial, name, value, quote=quote, comment=cells["comment"]))
    return labels


def typed_value(question: Question, cell: str) -> Any:
    """Reads what a reviewer typed: the bare value, whatever form a model must reply in. Raises Invalid."""
    # Spreadsheets capitalise as people type.
    alike = [
        option for option in question.options_of(None) or () if text_of(option).casefold() == cell.casefold()
    ]
    if len(alike) == 1:
        return alike[0]
    if question.parse is None or question.options:
        return cell
    if question.keys or question.is_score:
        parser = parser_for(question.parse)
        if question.is_score:
            cell = _DECIMAL_COMMA.sub(".", cell)
        return (parser if question.keys or isinstance(parser, NumberParser) else NumberParser()).parse(cell)
    return typed(cell)
