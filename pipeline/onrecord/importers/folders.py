"""The files that an import's paths stand for."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from onrecord.base.errors import UserError
from onrecord.importers.formats.helm import STATS_FILE
from onrecord.importers.formats.inspect_log import FOLDER_FILES
from onrecord.importers.formats.registry import NAMED
from onrecord.importers.logfile import JSON_SUFFIXES, LogFile
from onrecord.importers.options import Options


def find_logs(paths: Sequence[Path], options: Options) -> list[LogFile]:
    """Lists each file once. A folder stands for its files, and a session for its subagents' logs too."""
    found: dict[Path, LogFile] = {}
    for path in paths:
        logs = [LogFile(file, options) for file in (_files_in(path, options) if path.is_dir() else [path])]
        folder = path if path.is_dir() else path.with_suffix("")
        nested = sorted(file for file in folder.glob("[!.]*/**/[!.]*") if file.is_file())
        if nested and any(map(_is_session, logs)):
            logs += filter(_is_session, (LogFile(file, options) for file in nested))
        if not logs:
            raise UserError("this folder holds no files. Name the files to import.", path)
        if path.is_dir() and (unread := set(nested) - {log.path for log in logs}):
            logs[0].left_out[f"files in subfolders of {path}, which were not named"] = len(unread)
        for log in logs:
            found.setdefault(log.path.resolve(), log)
    return list(found.values())


def _files_in(folder: Path, options: Options) -> list[Path]:
    """Leaves out the files that are read along with another."""
    companions = [STATS_FILE, options.labels.path.name if options.labels else None]
    if any(folder.glob("*.eval")):
        companions += FOLDER_FILES
    return sorted(file for file in folder.glob("[!.]*") if file.is_file() and file.name not in companions)


def _is_session(log: LogFile) -> bool:
    with suppress(UserError):
        is_json = log.path.suffix in JSON_SUFFIXES
        return is_json and any(known.recognises(log) for known in NAMED if known.has_subfolders)
    return False
