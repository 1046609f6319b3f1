"""The last net: searches what is about to be published for anything that the redaction rules matched."""

import gzip
import hashlib
import html
import io
import itertools
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote_plus

from onrecord.base.errors import Problem
from onrecord.base.jsonio import digest
from onrecord.design.clues import Clues
from onrecord.design.redaction import WordFinder, clues_to, stands_whole
from onrecord.design.spellings import plainest, without_escapes
from onrecord.publish.matched import SHORTEST_EVERYWHERE, Matches
from onrecord.publish.records import MaskedRecords
from onrecord.publish.view import StudyView

_UNMISTAKABLE = 8  # a match this long does not turn up by chance inside a word, or in a picture's bytes
_CONTEXT = 80
_PIECE_LENGTH = 1500
_PIECE = re.compile(rf".{{1,{_PIECE_LENGTH}}}\S*", re.DOTALL)  # no clue has a space in it, so none is cut
_QUERY_VALUE = re.compile(r"=[^\s\"'<>]+")
_TAG = re.compile(r"</?[a-z][^<>]*>")


class LeakSearch:
    """`unpack` turns a file in a packed form of the caller's own into its content, and leaves others be."""

    def __init__(
        self, studies: Iterable[StudyView | MaskedRecords], unpack: Callable[[bytes], bytes] = bytes
    ) -> None:
        self._unpack = unpack
        self._searches: list[tuple[str, Matches, WordFinder]] = []
        everything = []
        for study in studies:
            # A site has many short numbers of its own, such as years and counts.
            words = [
                word
                for word in (study.matched.words if study.masks else ())
                if len(word) >= SHORTEST_EVERYWHERE or any(map(str.isalpha, word))
            ]
            if words:
                name = f"study {study.name}" if isinstance(study, StudyView) else study.name
                self._searches.append((name, study.matched, WordFinder(words)))
                everything += words
        # It changes with all that decides a search, and is empty if there is nothing to search for.
        self.state = [digest([sorted(found.words), found.mask.patterns]) for _, found, _ in self._searches]
        self._clues = clues_to(everything)
        self._clean: set[bytes] = set()  # hashes of contents, since archives repeat the same records
        # How many pieces either side of a clue a match may run over, with room for the marks within it.
        self._reach = 1 + 2 * max(map(len, everything), default=0) // _PIECE_LENGTH

    def in_file(self, name: str, data: bytes) -> list[Problem]:
        """At most one problem for each study and file, or each file within an archive."""
        if not self._searches:
            return []
        if data.startswith(b"PK\3\4") and zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                members = archive.namelist()
                return [
                    p for member in members for p in self.in_file(f"{name}/{member}", archive.read(member))
                ]
        if data.startswith(b"\x1f\x8b\x08"):
            return self.in_file(name, gzip.decompress(data))
        problems = self._in_content(name, name.encode(errors="replace"))
        content_hash = hashlib.sha256(data).digest()
        if not problems and content_hash not in self._clean:
            problems = self._in_content(name, self._unpack(data))
        if not problems:
            self._clean.add(content_hash)
        return problems

    def _in_content(self, name: str, data: bytes) -> list[Problem]:
        texts = []
        for reading in _readings(data.decode(errors="replace")):
            for stretch in _round_clues(reading, self._clues, self._reach):
                texts += [stretch, plainest(stretch)]
        shortest = _UNMISTAKABLE if b"\0" in data else 0
        problems = []
        for study, matched, finder in self._searches:
            leaks = (leak for text in texts for leak in _leaks(text, matched, finder, shortest))
            if leak := next(leaks, None):
                problems.append(Problem(name, 1, _message(study, leak)))
        return problems


def _readings(text: str) -> Iterable[str]:
    """Gives a file in each way that a browser or a program may come to read it."""
    unescaped = without_escapes(text)
    decoded = list(map(html.unescape, dict.fromkeys([unescaped, _TAG.sub("", unescaped)])))
    queries = unquote_plus("\n".join(_QUERY_VALUE.findall(decoded[0])))
    return dict.fromkeys([text, *decoded, queries])


def _round_clues(text: str, clues: Clues, reach: int) -> Iterator[str]:
    """Yields the stretches of a text in which a match may stand, since undoing Markdown is slow."""
    pieces = _PIECE.findall(text) if clues.possible(text) else []
    suspects = [index for index, piece in enumerate(pieces) if clues.possible(piece)]
    near = {index + step for index in suspects for step in range(-reach, reach + 1)}
    for is_near, run in itertools.groupby(range(len(pieces)), near.__contains__):
        if is_near:
            yield "".join(pieces[index] for index in run)


def _leaks(text: str, matched: Matches, finder: WordFinder, shortest: int) -> Iterator[str]:
    """Each place that the study's mask would have hidden, masked and with the words around it."""
    for start, end in finder.spans(text):
        if end - start < shortest or (end - start < _UNMISTAKABLE and not stands_whole(text, start, end)):
            continue
        if text[start:end].isdigit() and re.search(r"\d\.\d*\Z", text[max(0, start - 20) : start]):
            continue  # the decimals of some other number
        first = max(0, start - _CONTEXT)
        around = text[first : end + _CONTEXT]
        if any(a < end - first and start - first < b for a, b in matched.mask.spans(around)):
            yield " ".join(matched.mask(around)[max(0, start - first - 40) : end - first + 40].split())


def _message(study: str, leak: str) -> str:
    return (
        f"this would publish text that the redaction rules of {study} match, here shown masked: "
        f"…{leak}…\nIf it is in your own words or in a name, change those. If it is in another study's "
        "records, give that study the rule too. If it is not private, make the rule narrower."
    )
