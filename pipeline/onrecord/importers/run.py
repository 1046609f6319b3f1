"""An import from start to end: find the files, read everything, then write."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from onrecord.base.errors import UserError, plural
from onrecord.base.files import Mendable
from onrecord.base.jsonio import Json
from onrecord.base.project import Project
from onrecord.base.tables import read_table
from onrecord.importers.conversation import Conversation
from onrecord.importers.destination import staged, study_folder
from onrecord.importers.detect import read_all
from onrecord.importers.formats.helm import STATS_FILE
from onrecord.importers.formats.inspect_log import FOLDER_FILES
from onrecord.importers.formats.table.plain import is_plain
from onrecord.importers.options import Options
from onrecord.importers.reading import Reading, fit_in_memory
from onrecord.importers.recorded import Recorded
from onrecord.importers.recording import Import, Ready
from onrecord.importers.refusal import Undecided, check_command, import_command
from onrecord.importers.spool import Spool
from onrecord.importers.summary import Summary
from onrecord.store.locks import claim


def import_files(
    project: Project, paths: Sequence[Path], study: str, options: Options, write_ups: Sequence[Path] = ()
) -> Summary:
    """A refusal also offers the commands that check any `write_ups` against the files."""
    readings = [Reading(path, options) for path in _files(paths, options)]

    def commands(files: Sequence[Path], offered: Options) -> str:
        importing = import_command(files, study, offered)
        return f"{importing}\n{check_command(write_ups, files, offered)}" if write_ups else importing

    try:
        summary = import_conversations(project, study, options, readings, read_all(readings, options))
    except Undecided as undecided:
        shape = _shape(undecided.reading)
        alike = [each.path for each in readings if each is undecided.reading or _is_alike(each, shape)]
        others = len(readings) - len(alike)
        closing = f"These commands leave out {plural(others, 'file')} of another shape." if others else ""
        raise undecided.with_commands(
            functools.partial(commands, alike if others else paths), closing
        ) from None
    except Mendable as fault:
        lines = [fault.message]
        for title, option, value in fault.ways:
            lines += [f"To go on with {title}:", commands(paths, options.having(option, value))]
        raise UserError("\n".join(lines), fault.file, fault.line) from None
    summary.given = paths
    return summary


def _files(paths: Sequence[Path], options: Options) -> list[Path]:
    """A folder stands for the files in it, apart from those that are read along with another."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [path]
        if path.is_dir():
            companions = [STATS_FILE, options.labels.path.name if options.labels else None]
            if any(path.glob("*.eval")):
                companions += FOLDER_FILES
            inside = sorted(p for p in path.glob("[!.]*") if p.is_file() and p.name not in companions)
        if not inside:
            raise UserError("this folder holds no files. Name the files to import.", path)
        for each in inside:
            found.setdefault(each.resolve(), each)
    return list(found.values())


def _shape(reading: Reading) -> set[str]:
    """The names at the top of a file."""
    with suppress(UserError):
        if reading.glance.is_json or reading.glance.is_parquet:
            return set(reading.glance.first) or {reading.path.suffix}
        if is_plain(reading):
            return {reading.path.suffix}
        return set(read_table(reading.path, reading.options.sheet).columns)
    return set()


def _is_alike(reading: Reading, shape: set[str]) -> bool:
    own = _shape(reading)
    return len(own & shape) * 3 > len(own | shape) * 2


def import_conversations(
    project: Project,
    study: str,
    options: Options,
    readings: Sequence[Reading],
    conversations: Iterable[tuple[Reading, Conversation]],
    source: Json | None = None,
) -> Summary:
    """`source` is the name and hash of data that lies in no file."""
    folder = study_folder(project, study)
    with Spool[Ready]() as spool:
        work = Import(folder, options, readings, source)
        held: list[Ready] = []
        keep = held.append if fit_in_memory(readings) else spool.put
        for reading, conversation in conversations:
            with reading.record(conversation.line):
                keep(work.prepare(reading, conversation))
        work.finish_reading()
        with nullcontext() if options.dry_run else claim(folder):
            recorded = Recorded(folder)
            with staged(project, folder, options.dry_run) as staging:
                return work.write(held or spool.get(), recorded, staging)
