"""JSON and JSON Lines, one record at a time, with line numbers.

It rests on the standard decoder because logs written by Python hold NaN and lone surrogates,
which the streaming parsers refuse.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from onrecord.base.errors import UserError
from onrecord.base.files import MAX_LINE, Unfinished, decode_json, open_text
from onrecord.base.jsonio import Json

_BLOCK = 2**20
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_CHAT = re.compile(r'\[\s*\{\s*"(role|from|content)"', re.IGNORECASE)
_LIST_THEN_LIST = re.compile(r"[^\n]*\] *\n\s*\[")
Record = tuple[int, Any]


@dataclass(frozen=True)
class Listed:
    """Stands for a list of records that was not held in memory."""

    first: Any


class JsonStream:
    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at, self.line = "", 0, 1

    def _more(self) -> bool:
        held = len(self._text) - self._at
        if held >= MAX_LINE:
            raise UserError(f"this record is over the limit of {MAX_LINE >> 20} MB.", self._path, self.line)
        block = self._file.read(max(_BLOCK, held))
        self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def peek(self) -> str:
        """The next character that is not space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def _take(self, *wanted: str) -> str:
        found = self.peek()
        if found not in wanted:
            why = f"{' or '.join(wanted)} should come next" if found else "the file is cut off"
            raise UserError(
                f"this is not valid JSON: {why}. Mend it or export it again.", self._path, self.line
            )
        self._at += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = decode_json(self._text, self._at, self._path, self.line)
            except Unfinished:
                if self._more():
                    continue
                raise
            # A number at the edge of a block may go on in the next.
            if isinstance(value, int | float) and len(self._text) - end < 3:
                end -= self._at
                if self._more():
                    continue
            self._advance(end)
            return value

    def _each(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        yield
        while self._take(",", closing) == ",":
            yield

    def items(self) -> Iterator[Record]:
        for _ in self._each("[", "]"):
            self.peek()
            yield self.line, self.value()

    def keys(self) -> Iterator[str]:
        """The caller reads each key's value before asking for the next key."""
        for _ in self._each("{", "}"):
            if self.peek() != '"':
                self._take('"')
            key = self.value()
            self._take(":")
            yield key

    def records(self) -> Iterator[Record]:
        """The values of JSON Lines, or the items of a list."""
        by_line = self._has_a_chat_a_line()
        while start := self.peek():
            if start == "[" and not by_line:
                yield from self.items()
            else:
                yield self.line, self.value()
                if self.peek() == ",":  # a script that appends records may put a comma after each
                    self._take(",")

    def _has_a_chat_a_line(self) -> bool:
        """Where each line is a list of messages, a list is one record and not the list of them all."""
        if self.peek() != "[" or not _CHAT.match(self._text, self._at):
            return False
        while self._text.find("\n", self._at, -1) < 0 and len(self._text) < MAX_LINE // 4 and self._more():
            pass
        return bool(_LIST_THEN_LIST.match(self._text, self._at))

    def outline(self, depth: int = 2) -> Json:
        """An object with its lists of objects left out."""
        found: Json = {}
        for key in self.keys():
            if self.peek() == "[":
                first = None
                for _, item in self.items():
                    first = first or Listed(item)
                found[key] = first
            elif self.peek() == "{" and key == "results" and depth:
                found[key] = self.outline(depth - 1)
            else:
                found[key] = self.value()
        return found

    def under(self, where: tuple[str, ...]) -> Iterator[Record]:
        if not where:
            yield from self.items()
            return
        for key in self.keys():
            if key == where[0]:
                yield from self.under(where[1:])
                return
            self.value()


def json_records(path: Path, where: tuple[str, ...] = (), lenient: bool = False) -> Iterator[Record]:
    """A file's records: those of the list that `where` leads to, or else those at its top."""
    with open_text(path, lenient=lenient) as file:
        stream = JsonStream(file, path)
        yield from stream.under(where) if where else stream.records()


def outline(file: TextIO, path: Path) -> Json | None:
    """The one object that a file holds. None if it holds a list, or several values."""
    stream = JsonStream(file, path)
    found = stream.outline() if stream.peek() == "{" else None
    return None if stream.peek() else found
