"""Text files as people save them: any usual encoding, any line ending."""

import codecs
import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from onrecord.base.errors import UserError

MAX_LINE = 256 * 2**20
MAX_DEPTH = 200
SKIP, KEEP = "skip", "keep"  # what may be done with a damaged row
_SAMPLE = 2**16
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Western text has its accents singly. Another script, read as Windows-1252, has them in runs.
_OTHER_SCRIPT = re.compile(r"[^\W\d\x00-\x7f]{4}|([^\x00-\x7f])(?!\1)[^\x00-\x7f]{5}")


def _as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("western", _as_western)


def encoding_of(path: Path, lenient: bool = False) -> str:
    """UTF-8 if the file is that. Otherwise charset_normalizer judges the part of it that is not."""
    with path.open("rb") as file:
        head = file.read(_SAMPLE)
    line, foreign, has_utf8 = _not_utf8(path)
    is_wide = head.count(0) * 8 > len(head) or (line == 1 and b"\0" in head)  # as UTF-16 is
    if not is_wide and (not foreign or (has_utf8 and lenient)):
        return "utf-8-sig"
    if has_utf8 and not is_wide:
        message = (
            "this line is cut off or is not UTF-8, though others are. Mend it and save the file as UTF-8."
        )
        raise RecoverableError(
            UserError(message, path, line), ("stray bytes read as Windows-1252", "damaged", KEEP)
        )
    from charset_normalizer import from_bytes

    # The library's own threshold rejects a short table with a few accents or signs in it.
    sample, encodings = (head, _WIDE) if is_wide else (foreign, ["cp1252"])
    best = from_bytes(sample, cp_isolation=encodings, threshold=10).best()
    if best is None or (not is_wide and _OTHER_SCRIPT.search(str(best))):
        raise UserError(
            "the file's encoding is not UTF-8, UTF-16 or Windows-1252, or it is damaged or binary. "
            "Save it as UTF-8 text, or a workbook as xlsx.",
            path,
            None if is_wide else line,
        )
    return best.encoding


def _not_utf8(path: Path) -> tuple[int | None, bytes, bool]:
    """The first line that is not UTF-8, a sample of such lines, and whether others are UTF-8 beyond ASCII."""
    first, sample, has_utf8 = None, b"", False
    with path.open("rb", buffering=2**20) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), b""), 1):
            try:
                has_utf8 |= len(line.decode("utf-8")) < len(line)
            except UnicodeDecodeError as error:
                first = first or number
                if len(sample) < _SAMPLE:
                    sample += line[max(0, error.start - 100) : error.start + 400]
    return first, sample, has_utf8


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Says plainly why a file cannot be opened."""
    try:
        yield
    except FileNotFoundError:
        raise UserError("there is no such file. Check the name and the folder.", path) from None
    except IsADirectoryError:
        raise UserError("this is a folder. Name the files in it.", path) from None
    except PermissionError:
        raise UserError(
            "the file cannot be read. Close it in other programs, or check its rights.", path
        ) from None


@contextmanager
def open_text(path: Path, newline: str | None = None, lenient: bool = False) -> Iterator[TextIO]:
    """If `lenient`, stray bytes in UTF-8 are read as Windows-1252."""
    with readable(path):
        encoding = encoding_of(path, lenient)
        file = path.open(
            encoding=encoding,
            newline=newline,
            errors="western" if lenient and encoding == "utf-8-sig" else None,
        )
    try:
        with file:
            yield file
    except UnicodeDecodeError as error:
        with path.open(encoding=encoding, errors="replace") as again:
            line = next((number for number, text in enumerate(again, 1) if "\ufffd" in text), None)
        raise UserError(
            f"the text is damaged ({error.reason}). Save it again as UTF-8.", path, line
        ) from None


def read_text(path: Path, lenient: bool = False) -> str:
    with open_text(path, lenient=lenient) as file:
        return file.read()


class RecoverableError(UserError):
    """A fault in a file that `import` has options for. Each way is a title, an option and its value."""

    def __init__(self, fault: UserError, *ways: tuple[str, str, str]) -> None:
        super().__init__(fault.message, fault.file, fault.line)
        self.ways = ways


class Unfinished(UserError):
    """JSON that is faulty only where its text ends, so that more text may complete it."""


def _distinct(items: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(items)
    if len(found) != len(items):
        twice = Counter(key for key, _ in items).most_common(1)[0][0]
        raise UserError(f'the key "{twice}" stands twice in one object. Keep one.')
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_distinct)


def decode_json(text: str, start: int, path: Path, line: int) -> tuple[Any, int]:
    """The value at `start`, which is on `line` of the file, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        at_end = error.msg.startswith("Unterminated") or len(text) - error.pos < len("\\ud83d\\ude00")
        before = text[start : error.pos]
        at = line + (before.rstrip() if at_end else before).count("\n")
        fault = f"{error.msg.lower().removesuffix(' at')} (column {error.colno})"
        if at != line and text[start] == "{" and start:
            fault += f", in the record that starts on line {line}"
        message = f"this is not valid JSON: {fault}. Mend the line or export it again."
        raise (Unfinished if at_end else UserError)(message, path, at) from None
    except UserError as error:
        raise UserError(error.message, path, line) from None
    except RecursionError:
        raise too_deep(path, line) from None
    except ValueError as error:
        raise UserError(f"this JSON cannot be read: {error}", path, line) from None
    is_flat = isinstance(value, dict) and {dict, list}.isdisjoint(map(type, value.values()))
    brackets = 0 if is_flat else text.count("[", start, end) + text.count("{", start, end)
    if brackets > MAX_DEPTH and depth(value) > MAX_DEPTH:
        raise too_deep(path, line)
    return value, end


def parse_json(text: str, path: Path, line: int = 1) -> Any:
    """`line` is where `text` starts in the file."""
    start = len(text) - len(text.lstrip())
    value, end = decode_json(text, start, path, line + text.count("\n", 0, start))
    if rest := text[end:].lstrip(" \t\r\n\x1a"):
        at = line + text.count("\n", 0, len(text) - len(rest))
        raise UserError("this is not valid JSON: more follows the end of its value. Mend the line.", path, at)
    return value


def too_deep(path: Path, line: int | None = None) -> UserError:
    return UserError(f"the data is nested more than {MAX_DEPTH} deep, which is over the limit.", path, line)


def depth(value: Any) -> int:
    level, count = [value], 0
    while level := [item for item in level if isinstance(item, dict | list)]:
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
        count += 1
    return count


def lines_of(path: Path, lenient: bool = False) -> Iterator[tuple[int, str]]:
    """Streams a text file's lines, each with its number."""
    with open_text(path, lenient=lenient) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
            if len(line) >= MAX_LINE:
                raise UserError(f"the line is over the limit of {MAX_LINE >> 20} MB.", path, number)
            yield number, line


def json_lines(
    path: Path, broken: Callable[[int, UserError], None] | None = None
) -> Iterator[tuple[int, Any]]:
    """Streams each line's number and value. `broken` is told of a broken line, which otherwise raises."""
    for number, line in lines_of(path, lenient=bool(broken)):
        try:
            if line := line.strip(" \t\r\n\ufeff\x1a"):
                yield number, parse_json(line, path, number)
        except UserError as error:
            if broken is None:
                raise
            broken(number, error)


def provenance(path: Path) -> dict[str, str]:
    """What the records keep of a file that was read in: its name and hash, never its folder."""
    with path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
