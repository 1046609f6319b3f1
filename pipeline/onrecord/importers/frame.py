"""Importing from a pandas DataFrame."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import sha256
from onrecord.base.jsonstream import Record
from onrecord.base.project import Project
from onrecord.base.values import Scalar, as_json, text_of
from onrecord.importers.advice.refusal import advised, frame_arguments
from onrecord.importers.general import read_source
from onrecord.importers.logfile import AmbiguityError, LogFile
from onrecord.importers.options import LabelTable, Options, mapped_roles
from onrecord.importers.rows.sources import RowSource
from onrecord.importers.summary import Summary
from onrecord.importers.writer import import_conversations

if TYPE_CHECKING:
    import pandas as pd


def import_frame(
    frame: pd.DataFrame,
    study: str,
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    values: Mapping[str, Scalar] | None = None,
    labels: Path | str | None = None,
    labelled_by: str | None = None,
    key: str | Sequence[str] = (),
    audit: str = "labels",
    errors_as_failed: bool = False,
    dry_run: bool = False,
    name: str = "DataFrame",
    records: str | None = None,
    project: Path | str | None = None,
) -> Summary:
    """Imports a table's rows as `onrecord import` does a CSV's.

    `columns` is `--map`, as in `{"reply": "text"}`, `values` is `--set` and `records` is `--records`.
    `name` is recorded as the source's name.
    Where a message gives a line, that is the row, counted from 1.
    """
    options = Options(
        mapped_roles((role, text) for role, given in (columns or {}).items() for text in _several(given)),
        {factor: text_of(value) for factor, value in (values or {}).items()},
        labels=LabelTable.parse(Path(labels), labelled_by, _several(key), audit) if labels else None,
        errors_as_failed=errors_as_failed,
        dry_run=dry_run,
        records=records,
    )
    if frame.empty:
        raise UserError("the DataFrame has no rows.", name)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    names = [
        "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
        for label in frame.columns
    ]
    if twice := next((column for column in names if names.count(column) > 1), None):
        raise UserError(f'the column "{twice}" stands twice. Rename one.', name)

    def rows(_: object) -> Iterator[Record]:
        for number, row in enumerate(frame.itertuples(index=False, name=None), 1):
            yield number, dict(zip(names, map(_plain, row), strict=True))

    read = functools.partial(read_source, RowSource(rows))
    log = LogFile(Path(name), options, "DataFrame")
    conversations = ((log, conversation) for conversation in read(log))
    log.source = {"name": Path(name).name, "sha256": sha256(frame.to_csv(index=False))}
    try:
        return import_conversations(Project.find(project), study, [log], conversations)
    except AmbiguityError as doubt:
        raise advised(doubt, read, frame_arguments) from None


def _several(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _plain(value: Any) -> Any:
    import pandas as pd

    return math.nan if value is pd.NA or value is pd.NaT else as_json(value)
