"""Words a refusal: its cause, an outline of the file, and up to four whole commands that were tried on it."""

import itertools
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from onrecord.base.errors import UserError, plural
from onrecord.base.files import RecoverableError
from onrecord.importers.advice.candidates import ORDER, Candidates
from onrecord.importers.advice.outline import are_alike, outline_fields, outline_lines
from onrecord.importers.conversation import Conversation
from onrecord.importers.detect import find_logs, read_all
from onrecord.importers.factors import complete
from onrecord.importers.logfile import AmbiguityError, LogFile
from onrecord.importers.options import Options, Role
from onrecord.importers.summary import sample_lines, says_something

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
        alike = [log.path for log in logs if are_alike(_top_names(log), names, 2 / 3)]
        others = len(logs) - len(alike)
        refusal = advised(doubt, _read_file, lambda offer: _command(alike if others else paths, study, offer))
        closing = f"\nThese commands leave out {plural(others, 'file')} of another shape." if others else ""
        raise UserError(refusal.message + closing, doubt.file, doubt.line) from None
    except RecoverableError as fault:
        lines = [fault.message]
        for title, option, value in fault.ways[:_MOST_OFFERS]:
            lines += [f"To go on with {title}:", _command(paths, study, options.having(option, value))]
        raise UserError("\n".join(lines), fault.file, fault.line) from None


def advised(doubt: AmbiguityError, read: Read, command: Callable[[Options], str]) -> UserError:
    """Words a refusal. `read` tries options on the file, and `command` writes them down."""
    lines, rows = [f"{doubt.message} Nothing was imported."], doubt.log.first_rows
    if rows:
        lines += ["Its records hold:", *outline_lines(outline_fields(rows))]
    offers: dict[str, tuple[Options, list[Conversation]]] = {}  # by what they give, so that none stands twice
    for options, trials in itertools.islice(_tried(doubt, read, 2), _MOST_TRIES):
        if any(map(says_something, trials)):
            turns = [turn for trial in trials for turn in trial.turns]
            said = [(turn.messages, turn.raw, turn.seat) for turn in turns]
            offers.setdefault(str([[trial.model for trial in trials], said]), (options, trials))
        if len(offers) == _MOST_OFFERS:
            break
    if offers:
        order = f" {ORDER}" if rows and not doubt.choices else ""
        lines.append(f"Each reading below shows a trial, and then its command.{order}")
    for number, (options, trials) in enumerate(offers.values(), 1):
        least = "At least " if _RECORDS_TRIED in (len(trials), min(len(rows), _RECORDS_TRIED)) else ""
        title, *sample = _sample(next(filter(says_something, trials)))
        lines += ["", f"{number}. {least}{plural(len(trials), 'trial')}. {title}", *sample, command(options)]
    lines += ["", f"If none is right, {_OTHERWISE}" if offers else f"To go on, {_OTHERWISE}"]
    return UserError("\n".join(lines), doubt.file, doubt.line)


def _sample(trial: Conversation) -> list[str]:
    """Shows a trial in a title and a few lines, from the message before its first reply."""
    lines = sample_lines(trial)
    model = f", by {lines.pop(0).removeprefix('model: ')}" if lines[0].startswith("model: ") else ""
    first = next((place for place, line in enumerate(lines) if line.startswith("turn1")), 0)
    shown = lines[max(0, first - 1) :][:_SAMPLE_LINES]
    return [f"This one has {plural(len(trial.turns), 'stage')}{model}:", *(f"     {line}" for line in shown)]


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
        header = log.start.text.partition("\n")[0].split(",") if log.path.suffix.lower() == ".csv" else ()
        return {*log.start.first, *header} or {log.path.suffix}
    return set()


def _command(paths: Sequence[Path], study: str, options: Options) -> str:
    files = (f"./{path}" if str(path).startswith("-") else str(path) for path in paths)
    return " ".join(map(_quoted, ["onrecord", "import", *files, "--study", study, *options.arguments()]))


def frame_arguments(options: Options) -> str:
    columns = {role.value: names[0] if len(names) == 1 else names for role, names in options.mapped.items()}
    given = {"columns": columns, "records": options.records, "values": options.values}
    return ", ".join(f"{name}={value!r}" for name, value in given.items() if value)


def _quoted(word: str) -> str:
    """Quotes a word for a shell. One with single quotation marks reads better between double ones."""
    return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)
