"""An import from start to end: read everything, then write."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

from onrecord.base.jsonio import Json
from onrecord.base.project import Project
from onrecord.importers.conversation import Conversation
from onrecord.importers.destination import staged, study_folder
from onrecord.importers.detect import read_all
from onrecord.importers.existing import ExistingTrials
from onrecord.importers.folders import find_logs
from onrecord.importers.logfile import LogFile, fit_in_memory
from onrecord.importers.options import Options
from onrecord.importers.spool import Spool
from onrecord.importers.summary import Summary
from onrecord.importers.writer import PreparedTrial, TrialWriter
from onrecord.store.locks import claim


def import_files(project: Project, paths: Sequence[Path], study: str, options: Options) -> Summary:
    logs = find_logs(paths, options)
    return import_conversations(project, study, options, logs, read_all(logs, options))


def import_conversations(
    project: Project,
    study: str,
    options: Options,
    logs: Sequence[LogFile],
    conversations: Iterable[tuple[LogFile, Conversation]],
    source: Json | None = None,
) -> Summary:
    """Records conversations in a study. `source` is the name and hash of data that lies in no file."""
    folder = study_folder(project, study)
    with Spool[PreparedTrial]() as spool:
        writer = TrialWriter(folder, options, logs, source)
        held: list[PreparedTrial] = []
        keep = held.append if fit_in_memory(logs) else spool.put
        for log, conversation in conversations:
            with log.record(conversation.line):
                keep(writer.prepare(log, conversation))
        writer.finish_reading()
        with nullcontext() if options.dry_run else claim(folder):
            existing = ExistingTrials(folder)
            with staged(project, folder, options.dry_run) as staging:
                return writer.write(held or spool.get(), existing, staging)
