"""Looks many quotations up across all records at once.

One pass over the records finds them all. A second looks for the passages closest to those that were not
found. What both learn is cached for as long as the records are unchanged.
"""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator

from ahocorasick_rs import BytesAhoCorasick, Implementation

from onrecord.base.cache import Cache
from onrecord.evidence.passages import BY_PREFERENCE, Passage
from onrecord.publish.view import view_of
from onrecord.score.library import Library
from onrecord.text.conventions import stands_in, sure_pieces
from onrecord.text.fold import skeleton
from onrecord.text.match import first_match, pieces_of
from onrecord.text.words import with_line_breaks

_KEY_LETTERS = 400
_TABLED_LETTERS = 2**16
_SHINGLES = 24  # for each quotation
_EACH_SPEAKER = 4  # candidates kept for each model, and for the prompts
_DIGITS = bytes(code if chr(code) in "0123456789" else 32 for code in range(256))
_NUMBER = re.compile("[0-9]+")
_ANY = b""


def _automaton(keys: Collection[bytes]) -> BytesAhoCorasick:
    """A full table searches twice as fast, but takes up to a kilobyte for each letter of the keys."""
    is_small = sum(map(len, keys)) <= _TABLED_LETTERS
    return BytesAhoCorasick(list(keys) or [b"\0"], implementation=Implementation.DFA if is_small else None)


def _letters(text: str) -> bytes:
    return skeleton(with_line_breaks(text))


def _numbers(text: str) -> set[bytes]:
    return set(text.encode("utf-8", "surrogatepass").translate(_DIGITS).split())


def _placed_numbers(text: str, reach: int) -> Iterator[tuple[int, str]]:
    """Each number after its count of letters before it, for as long as that count is within `reach`."""
    count = done = 0
    for number in _NUMBER.finditer(text):
        count += len(skeleton(text[done : number.start()]))
        if count > reach:
            return
        yield count, number[0]
        done = number.end()


class _Sieve:
    """Tells which quotations a text could hold, by their letters and then by their numbers.

    Letters alone would not do: replies often differ in nothing but a number. Nor would the numbers
    without their places, since every reply that has a list holds 1, 2 and 3.
    """

    def __init__(self, pieces: dict[str, list[str]]) -> None:
        self._numbers = {typed: _numbers(" ".join(each)) for typed, each in pieces.items()}
        shared = Counter(number for numbers in self._numbers.values() for number in numbers)
        groups: dict[bytes, dict[bytes, list[str]]] = defaultdict(lambda: defaultdict(list))
        # The numbers in each one's longest piece, by how many letters before that piece's end they stand.
        self._placed: dict[str, list[tuple[int, str]]] = {}
        for typed, each in pieces.items():
            longest = max(each, key=lambda piece: len(skeleton(piece)))
            letters = skeleton(longest).lower()
            placed = _placed_numbers(longest, len(letters))
            self._placed[typed] = [(len(letters) - count, number) for count, number in placed if count]
            rarest = min(sorted(self._numbers[typed]), key=shared.__getitem__, default=_ANY)
            groups[letters[-_KEY_LETTERS:]][rarest].append(typed)
        self._letterless = [groups.pop(_ANY)] if _ANY in groups else []
        self._groups = list(groups.values())
        self._automaton = _automaton(groups)

    def passed(self, text: str, letters: bytes) -> list[str]:
        ends: dict[int, list[int]] = defaultdict(list)
        for index, _, end in self._automaton.find_matches_as_indexes(letters, overlapping=True):
            ends[index].append(end)
        if not ends and not self._letterless:
            return []
        groups = [(group, [0]) for group in self._letterless]
        groups += [(self._groups[index], places) for index, places in ends.items()]
        numbers = {_ANY}
        if any(group.keys() != numbers for group, _ in groups):
            numbers |= _numbers(text)
        fitting = [
            (typed, places)
            for group, places in groups
            for number in group.keys() & numbers
            for typed in group[number]
            if self._numbers[typed] <= numbers
        ]
        reach = max((max(places) for typed, places in fitting if self._placed[typed]), default=0)
        held = set(_placed_numbers(with_line_breaks(text), reach)) if reach else set()
        return [
            typed
            for typed, places in fitting
            if any(
                all((end - back, number) in held for back, number in self._placed[typed]) for end in places
            )
        ]


class Corpus:
    """The cache holds addresses only. Whatever it points to is matched again before it is shown."""

    def __init__(self, library: Library) -> None:
        self._views = {name: view_of(study) for name, study in library.studies.items()}
        state = {
            name: [s.journal.fingerprint, s.design.redact, s.design.model_dump()]
            for name, s in library.studies.items()
        }
        self.cache = Cache(library.project, "lookups", state)

    def _everything(self) -> Iterator[tuple[Passage, str, bytes]]:
        """Each passage, its text, and its letters in lower case."""
        of_prompt = functools.lru_cache(2000)(_letters)  # prompts repeat
        for view in self._views.values():
            for trial in view.trials:
                for stage in trial.stages.values():
                    if not stage.attempts:
                        continue
                    for part in BY_PREFERENCE:
                        if text := stage.part(part):
                            letters = of_prompt(text) if part == "prompt" else _letters(text)
                            yield Passage(trial, stage, part), text, letters.lower()

    def _cached(
        self, kind: str, quotations: Collection[str], search: Callable[[list[str]], dict[str, list[Passage]]]
    ) -> dict[str, list[Passage]]:
        missing = [typed for typed in quotations if self.cache.get(f"{kind} {typed}") is None]
        found = search(missing) if missing else {}
        for typed, passages in found.items():
            addresses = [[p.trial.study.name, p.trial.id, p.stage.name, p.part] for p in passages]
            self.cache.set(f"{kind} {typed}", addresses)
        for typed in quotations:
            if typed not in found:
                found[typed] = [self._passage(*address) for address in self.cache.get(f"{kind} {typed}")]
        return found

    def _passage(self, study: str, trial_id: str, stage: str, part: str) -> Passage:
        trial = self._views[study].by_id[trial_id]
        return Passage(trial, trial.stages[stage], part)

    def holding(self, quotations: Collection[str]) -> dict[str, list[Passage]]:
        """Every passage in which each stands, allowing an editor's conventions. Generated text is first."""
        return self._cached("holding", quotations, self._holding)

    def exact(self, quotations: Collection[str]) -> dict[str, list[Passage]]:
        """The same, by the stricter rules of the `quote` macro."""
        found = self.holding(quotations)
        return {typed: exactly(typed, found[typed]) for typed in quotations}

    def _holding(self, quotations: list[str]) -> dict[str, list[Passage]]:
        found: dict[str, list[Passage]] = {typed: [] for typed in quotations}
        sieve = _Sieve({typed: sure_pieces(typed) for typed in quotations if pieces_of(typed)})
        holds = functools.lru_cache(1024)(stands_in)  # prompts repeat, and so may replies
        for passage, text, letters in self._everything():
            for typed in sieve.passed(text, letters):
                if holds(typed, text):
                    found[typed].append(passage)
        for passages in found.values():
            passages.sort(key=lambda p: (not p.generated, p.trial.design.pilot, p.part == "prompt"))
        return found

    def candidates(self, quotations: Collection[str]) -> dict[str, list[Passage]]:
        """The passages that share the most runs of letters with each, best first, from every speaker."""
        return self._cached("candidates", quotations, self._candidates)

    def _candidates(self, quotations: list[str]) -> dict[str, list[Passage]]:
        owners: dict[bytes, list[str]] = defaultdict(list)
        for typed in quotations:
            for shingle in _shingles(typed):
                owners[shingle].append(typed)
        automaton, owned = _automaton(owners), list(owners.values())
        wanted_numbers = set().union(*map(_numbers, quotations))
        numbers_of = {typed: _numbers(typed) for typed in quotations}
        best: dict[str, _Leaders] = {typed: _Leaders() for typed in quotations}
        seen: Counter[int] = Counter()
        for passage, text, letters in self._everything():
            shared = frozenset(hit[0] for hit in automaton.find_matches_as_indexes(letters, overlapping=True))
            if len(shared) < 2 and not any(len(typed) < 20 for hit in shared for typed in owned[hit]):
                continue
            numbers = frozenset(_numbers(text) & wanted_numbers if wanted_numbers else ())
            speaker = passage.model if passage.generated else ""
            # Texts that look the same from here would get the same scores, so a few of them are enough.
            look = hash((shared, numbers, speaker))
            seen[look] += 1
            if seen[look] > _EACH_SPEAKER:
                continue
            for typed, count in Counter(typed for hit in shared for typed in owned[hit]).items():
                best[typed].offer(count + len(numbers_of[typed] & numbers) / 4, speaker, passage, hash(text))
        return {typed: leaders.passages() for typed, leaders in best.items()}


class _Leaders:
    """The best few distinct texts of each speaker, among those with at least half of the best score."""

    def __init__(self) -> None:
        self._top = 0.0
        self._by_speaker: dict[str, list[tuple[float, int, Passage]]] = defaultdict(list)

    def offer(self, score: float, speaker: str, passage: Passage, text_hash: int) -> None:
        if score < self._top / 2:
            return
        self._top = max(self._top, score)
        kept = self._by_speaker[speaker]
        if (len(kept) < _EACH_SPEAKER or score > kept[-1][0]) and all(text_hash != each[1] for each in kept):
            kept.append((score, text_hash, passage))
            kept.sort(key=lambda each: -each[0])
            del kept[_EACH_SPEAKER:]

    def passages(self) -> list[Passage]:
        kept = [each for some in self._by_speaker.values() for each in some if each[0] >= self._top / 2]
        return [passage for _, _, passage in sorted(kept, key=lambda each: -each[0])]


def _shingles(typed: str) -> list[bytes]:
    """Short runs of a quotation's letters, spread evenly over it."""
    letters = skeleton(re.sub(r"\[[^\[\]]*\]", "", typed)).lower()
    size = max(3, min(12, len(letters) // 4))
    step = max(1, size // 4, len(letters) // _SHINGLES)
    runs = (letters[at : at + size] for at in range(0, max(1, len(letters) - size + 1), step))
    return [run for run in dict.fromkeys(runs) if run]


def exactly(typed: str, passages: list[Passage]) -> list[Passage]:
    holds = functools.cache(lambda text: first_match(typed, text) is not None)
    return [passage for passage in passages if holds(passage.text)]
