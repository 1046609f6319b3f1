"""Words a refusal: its cause, an outline of the file, and up to four whole commands that were tried on it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from onrecord.base.errors import UserError, plural
from onrecord.base.files import Mendable
from onrecord.importers.advice.candidates import ORDER, Candidates
from onrecord.importers.advice.commands import import_command
from onrecord.importers.advice.outline import outline_lines, outline_of
from onrecord.importers.conversation import Conversation
from onrecord.importers.detect import read_all
from onrecord.importers.factors import complete
from onrecord.importers.folders import find_logs
from onrecord.importers.logfile import AmbiguityError, LogFile
from onrecord.importers.options import Options, Role
from onrecord.importers.preview import preview, says_something

_MOST_OFFERS, _MOST_TRIES, _RECORDS_TRIED, _SAMPLE_LINES = 4, 40, 200, 3
_OTHERWISE = (
    "name the fields yourself, as in --map reply=FIELD --map prompt=FIELD. Repeat reply= for successive "
    "turns, or rival= for replies that are each a trial. See also --records, --pattern and --reader."
)
Read = Callable[[LogFile], Iterator[Conversation]]


@contextmanager
def advising(paths: Sequence[Path], study: str, options: Options) -> Iterator[None]:
    """Adds whole commands to an import's refusal."""
    try:
        yield
    except AmbiguityError as doubt:
        logs = find_logs(paths, options)
        names = _top_names(doubt.log)
        alike = [log.path for log in logs if _are_alike(_top_names(log), names) or log.path == doubt.log.path]
        others = len(logs) - len(alike)
        closing = [f"These commands leave out {plural(others, 'file')} of another shape."] if others else []
        raise advised(
            doubt, _read_file, lambda offer: import_command(alike if others else paths, study, offer), closing
        ) from None
    except Mendable as fault:
        lines = [fault.message]
        for title, option, value in fault.ways[:_MOST_OFFERS]:
            lines += [f"To go on with {title}:", import_command(paths, study, options.having(option, value))]
        raise UserError("\n".join(lines), fault.file, fault.line) from None


def advised(
    doubt: AmbiguityError, read: Read, command: Callable[[Options], str], closing: Sequence[str] = ()
) -> UserError:
    """Words a refusal. `read` tries options on the file, and `command` writes them down."""
    lines = [f"{doubt.message} Nothing was imported."]
    if fields := outline_of(doubt.log.first_rows):
        lines += ["Its records hold:", *outline_lines(fields)]
    offers: dict[object, tuple[Options, list[Conversation]]] = {}
    for options, trials in itertools.islice(_tried(doubt, read, 2), _MOST_TRIES):
        if any(map(says_something, trials)):
            offers.setdefault(
                (len(trials), *(tuple(preview(trial)) for trial in trials[:5])), (options, trials)
            )
        if len(offers) == _MOST_OFFERS:
            break
    if offers:
        lines.append(
            "Each reading below shows a trial, and then its command."
            + (f" {ORDER}" if fields and not doubt.choices else "")
        )
    for number, (options, trials) in enumerate(offers.values(), 1):
        count = (
            "At least "
            if len(trials) >= _RECORDS_TRIED or len(doubt.log.first_rows) >= _RECORDS_TRIED
            else ""
        ) + plural(len(trials), "trial")
        shown = next(filter(says_something, trials))
        sample = [line for line in preview(shown) if not line.startswith(("model: ", "system: "))]
        model = f", by {shown.model}" if preview(shown)[0].startswith("model: ") else ""
        lines += ["", f"{number}. {count}. This one has {plural(len(shown.turns), 'stage')}{model}:"]
        lines += [*(f"     {line}" for line in _around_first_reply(sample)), command(options)]
    lines += ["", f"If none is right, {_OTHERWISE}" if offers else f"To go on, {_OTHERWISE}", *closing]
    return UserError("\n".join(lines), doubt.file, doubt.line)


def _around_first_reply(sample: list[str]) -> list[str]:
    first = next((place for place, line in enumerate(sample) if line.startswith("turn1")), 0)
    return sample[max(0, first - 1) :][:_SAMPLE_LINES]


def _tried(doubt: AmbiguityError, read: Read, depth: int) -> Iterator[tuple[Options, list[Conversation]]]:
    """Reads the file's first records under each choice. One that raises a further doubt is followed up."""
    log, choices = doubt.log, iter(doubt.choices)
    if log.first_rows and not doubt.choices and {Role.REPLY, Role.RIVAL}.isdisjoint(log.options.mapped):
        choices = iter(Candidates(log))
    for options in choices:
        trying = LogFile(log.path, options, log.format, limit=_RECORDS_TRIED)
        try:
            with trying.record(None):
                yield options, [complete(conversation, trying) for conversation in read(trying)]
        except AmbiguityError as further:
            yield from itertools.islice(_tried(further, read, depth - 1), 2) if depth else ()
        except UserError:
            yield options, []


def _read_file(log: LogFile) -> Iterator[Conversation]:
    return (conversation for _, conversation in read_all([log], log.options))


def _top_names(log: LogFile) -> set[str]:
    """Gives the names at the top of a JSON file or a CSV, and else only the kind of file."""
    with suppress(UserError):
        is_csv = log.path.suffix.lower() == ".csv"
        return {*log.start.first, *(log.start.text.partition("\n")[0].split(",") if is_csv else ())} or {
            log.path.suffix
        }
    return set()


def _are_alike(one: set[str], other: set[str]) -> bool:
    return len(one & other) * 3 > len(one | other) * 2
