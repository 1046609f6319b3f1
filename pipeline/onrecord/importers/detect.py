"""Finds an import's files, tells their formats by content, and hands each to its reader.

That is one of ours, one that an installed package adds, or the user's own function.
"""

import functools
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from onrecord.base.errors import UserError, require_known, suggest
from onrecord.base.files import readable
from onrecord.design.code import blame
from onrecord.importers.conversation import Conversation
from onrecord.importers.formats.helm import STATS_FILE
from onrecord.importers.formats.inspect_log import FOLDER_FILES
from onrecord.importers.formats.registry import NAMED, Format
from onrecord.importers.general import GENERAL
from onrecord.importers.logfile import JSON_SUFFIXES, AmbiguityError, LogFile
from onrecord.importers.options import Options, Role

NAMED_FORMATS = frozenset(known.name for known in NAMED)
_GROUP = "onrecord.formats"
Reader = Callable[[Path], Iterable[Conversation]]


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


def _formats_for(options: Options) -> list[Format]:
    """Lists the formats that may read a file under these options, in the order in which they are asked."""
    if options.reader:
        return [Format("reader", lambda _: True, _own_reader(options.reader))]
    added = [_installed(entry) for entry in entry_points(group=_GROUP)]
    every = [*added, *NAMED, *GENERAL]
    if options.format:
        by_name = {known.name.lower(): known for known in every}
        require_known("format", [options.format], by_name)
        return [replace(by_name[options.format], recognises=lambda _: True)]
    if options.shape or options.pattern:
        return [known for known in GENERAL if known.name == "table"]
    return [known for known in GENERAL if known.name != "transcript"] if options.records else every


def _format_of(log: LogFile, formats: Sequence[Format]) -> Format:
    found = next((known for known in formats if known.recognises(log)), None)
    if found is None:
        raise log.error(
            "the archive is not an Inspect log, an export of ChatGPT or Claude.ai, or an xlsx workbook. "
            "Unpack it, or save it as xlsx or CSV."
        )
    if log.options.mapped.keys() - {Role.FAILED} and found.name not in (known.name for known in GENERAL):
        reason = f"--map does not apply to {found.name} files, whose fields are fixed."
        choices = [log.options.having("mapped", {}), log.options.having("format", "chat")]
        raise AmbiguityError(log, reason, choices)
    log.format = found.name
    return found


def grouped_by_reader(
    logs: Iterable[LogFile], options: Options, skips_refused: bool = False
) -> Iterator[tuple[Format, list[LogFile]]]:
    """Yields each file with its format, and last those that are read together."""
    formats, together = _formats_for(options), dict[object, tuple[Format, list[LogFile]]]()
    for log in logs:
        try:
            found = _format_of(log, formats)
        except UserError:
            if skips_refused:
                continue
            raise
        if found.read_together:
            together.setdefault(found.read_together, (found, []))[1].append(log)
        else:
            yield found, [log]
    yield from together.values()


def read_as(found: Format, logs: Sequence[LogFile]) -> Iterator[tuple[LogFile, Conversation]]:
    """Reads one file, or several that bear on each other. A named format must say how each reply ended."""
    with logs[0].record(None, "the file"):
        pairs = ((logs[0], conversation) for conversation in found.read(logs[0])) if found.read else None
        for log, conversation in found.read_together(logs) if found.read_together else pairs or ():
            endings = (turn.ending for turn in conversation.turns if turn.raw)
            if found.name in NAMED_FORMATS and not all(endings):
                message = f"a reply here has no ending that {found.name} writes. Export the log again."
                raise log.error(message, conversation.line or log.line)
            conversation.line = conversation.line or log.line
            yield log, conversation


def read_all(logs: Sequence[LogFile], options: Options) -> Iterator[tuple[LogFile, Conversation]]:
    for found, group in grouped_by_reader(logs, options):
        yield from read_as(found, group)


def _own_reader(given: str) -> Callable[[LogFile], Iterator[Conversation]]:
    """Loads the reader that `FILE.py:FUNCTION` names."""
    file, _, name = given.rpartition(":")
    if not file or not name.isidentifier():
        raise UserError(f'--reader needs a file and a function, as in --reader my.py:read, not "{given}".')
    path = Path(file).absolute()
    with readable(path):
        path.read_bytes()
    sys.path.insert(0, str(path.parent))
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise blame(error, path.parent) from None
    finally:
        sys.path.remove(str(path.parent))
    if not callable(names.get(name)):
        own = [key for key, value in names.items() if getattr(value, "__module__", None) == names["__name__"]]
        raise UserError(f'there is no function "{name}". {suggest(name, own)}', path)
    return functools.partial(_read_with, names[name], path.parent)


def _read_with(reader: Reader, folder: Path, log: LogFile) -> Iterator[Conversation]:
    """Runs a reader. An exception is reported at the line in `folder` that raised it."""
    with readable(log.path):
        log.path.open("rb").close()
    try:
        for conversation in reader(log.path):
            if not isinstance(conversation, Conversation):
                kind = type(conversation).__name__
                raise UserError(f"the reader gave a {kind}, and should yield onrecord.Conversation objects")
            yield conversation
    except Exception as error:
        raise blame(error, folder, f"It was reading {log.path}.") from None


def _installed(entry: EntryPoint) -> Format:
    """Makes a format of a package's module or object with `recognises(path)` and `read(path)`."""

    def recognises(log: LogFile) -> bool:
        try:
            return bool(entry.load().recognises(log.path))
        except Exception as error:  # a broken package must not stop other imports
            log.note(f"the format {entry.name} could not tell whether it reads this file ({error!r}).")
            return False

    read = functools.partial(_read_with, lambda path: entry.load().read(path), Path(sys.prefix))
    return Format(entry.name, recognises, read)
