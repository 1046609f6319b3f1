"""Gives each typed number of a page its verdict: by its pin if it has one, and otherwise by a search."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onrecord.base.cache import Cache
from onrecord.base.errors import Problem, RecordsError, Severity, UserError, listed, relative
from onrecord.base.jsonio import digest
from onrecord.results import Results, Shape
from onrecord.score.library import Library, Unavailable
from onrecord.verify.ledger import CheckStatus, Number, Tie, WriteUp
from onrecord.verify.numbers.addresses import parse_address
from onrecord.verify.numbers.macros import macro_for
from onrecord.verify.numbers.pins import Pin, PinFile, located, renamed, spots_of
from onrecord.verify.numbers.records import TiedValue
from onrecord.verify.numbers.rounding import all_hold, with_right_values
from onrecord.verify.numbers.sources import Sources
from onrecord.verify.settings import Settings
from onrecord.verify.spans import Typed

if TYPE_CHECKING:
    from onrecord.verify.numbers.search import ValueSearch

_MOST_SUGGESTIONS = 3


class NumberTying:
    """`folders` says for each write-up where its pinned file goes."""

    def __init__(
        self, library: Library, results: Results, settings: Settings, folders: dict[WriteUp, Path]
    ) -> None:
        self.sources, self._settings = Sources(library, results), settings
        self._root = library.project.root
        pin_file = functools.cache(PinFile)
        self.files = {writeup: pin_file(folder) for writeup, folder in folders.items()}
        self.pins: dict[Number, Pin] = {}
        for file in self.files.values():
            results.leave_out(file.path)

    @functools.cached_property
    def search(self) -> ValueSearch:
        from onrecord.verify.numbers.search import ValueSearch  # it imports NumPy and pandas, which are slow

        return ValueSearch(self.sources)

    def page_of(self, writeup: WriteUp) -> Path:
        return Path(os.path.normpath(self._root.absolute() / writeup.source.file))

    def settle(self, writeup: WriteUp) -> None:
        """Gives the verdicts on a page's typed numbers, and reports those that differ."""
        numbers = {number.typed: number for number in writeup.numbers if number.typed}
        file, page = self.files[writeup], self.page_of(writeup)
        pins = [pin for pin in file.pins if pin.page == page]
        settled: dict[Typed, list[TiedValue]] = {}
        for pin, typed in located(pins, spots_of(list(numbers))).items() if pins else ():
            if typed not in settled:
                self.pins[numbers[typed]] = pin
                settled[typed] = self._hold(writeup, numbers[typed], typed, pin)
        settled |= {
            t: [] for t, n in numbers.items() if n.status is CheckStatus.ACCEPTED and t not in settled
        }
        if len(settled) == len(numbers) or not self._is_searched(writeup):
            return
        found, limits = self._searched(writeup, list(numbers), settled)
        for (typed, number), (matches, macros) in zip(numbers.items(), found, strict=True):
            if matches:
                self._tie(writeup, number, typed, [TiedValue(*match) for match in matches])
            elif macros:
                number.suggestions = macros
        untied = [number for number in numbers.values() if number.status is CheckStatus.TYPED]
        if untied and limits:
            for number in untied:
                number.note = "the search stopped short"
            message = (
                f"the search for numbers stopped short, at its limit of {listed(limits)}. Name fewer "
                "results, or pin a number by hand with `onrecord pin FILE:LINE --words NUMBER --to ADDRESS`."
            )
            writeup.report(untied[0].place, message, Severity.WARNING, advice=True)

    def _searched(self, writeup: WriteUp, numbers: list[Typed], settled: dict[Typed, list[TiedValue]]) -> Any:
        """Gives the values or else the suggested macros of each number, and the limits that were reached.

        A project remembers this until the results change, or the page's numbers or the words round them.
        """
        cache, key = None, ""
        if writeup.on_site:
            cache = Cache(self.sources.library.project, f"ties-{digest(writeup.source.file)}", self._state)
            key = digest([repr((typed.moved(lambda *_: (0, 0)), settled.get(typed))) for typed in numbers])
            if remembered := cache.get(key):
                return remembered
        matches = self.search.tie(numbers, settled)

        def suggested(typed: Typed) -> list[str]:
            if typed in matches or typed in settled or not self.sources.library.studies:
                return []
            macros = (macro_for(typed, values) for values in self.search.giving(typed, _MOST_SUGGESTIONS))
            return list(dict.fromkeys(filter(None, macros)))

        found = [(matches.get(typed), suggested(typed)) for typed in numbers], self.search.shortfalls
        if cache and not any(file.damage for file in self.sources.results):  # only a search may come upon it
            cache.set(key, found)
            cache.save()
        return found

    @functools.cached_property
    def _state(self) -> str:
        files = [(file.name, file.sha256) for file in self.sources.results if file.shape is not Shape.TEXT]
        return digest([files, repr(list(self.sources.studies()))])

    def _is_searched(self, writeup: WriteUp) -> bool:
        if self.sources.results:
            return True
        is_findings = self._settings.is_findings(writeup.path, bool(writeup.citations))
        is_held = is_findings or not writeup.on_site or self._settings.hand_typed == "all"
        return is_held and bool(self.sources.library.studies)

    def _hold(self, writeup: WriteUp, number: Number, typed: Typed, pin: Pin) -> list[TiedValue]:
        """Compares a number with the values at its pin's addresses."""
        file = self.files[writeup]
        pin = renamed(pin, lambda name: relative(file.folder / name, self.sources.results.base))
        try:
            if len(pin.addresses) != len(typed.numerals):
                raise UserError(f'it was "{pin.number}" then.')
            values = list(map(self.sources.value, pin.addresses))
        except (UserError, RecordsError, Unavailable) as error:
            reason = error.message if isinstance(error, UserError) else "its study's records are at fault."
            number.status, number.note = CheckStatus.DIFFERS, f"its pin does not hold: {reason}"
            number.lost_source = " and ".join(map(str, pin.addresses))
            message = (
                f'"{number.text}" is pinned to {number.lost_source}, but {reason} '
                f"Mend or delete the pin at {relative(file.path, self._root)}:{pin.lines.start + 1}."
            )
            writeup.report(number.place, message)
            return []
        matches = list(map(TiedValue, map(str, pin.addresses), values, pin.scales))
        self._tie(writeup, number, typed, matches)
        return matches

    def _tie(self, writeup: WriteUp, number: Number, typed: Typed, matches: Sequence[TiedValue]) -> None:
        texts, values, scales = zip(*matches, strict=True)
        pin = self.pins.get(number)
        scaled = pin.due(typed, values) if pin else [match.value * match.scale for match in matches]
        addresses = list(map(parse_address, texts))
        number.tie = tie = Tie(
            texts,
            values,
            scales,
            with_right_values(typed, scaled),
            ", and ".join(address.description for address in addresses),
            functools.partial(self.sources.evidence, addresses),
            pinned=pin is not None,
        )
        number.status = CheckStatus.AGREES if all_hold(typed, scaled) else CheckStatus.DIFFERS
        number.note, number.suggestions = "", list(filter(None, [macro_for(typed, matches)]))
        if number.status is CheckStatus.DIFFERS:
            rest = "table" if typed.cell else "sentence"
            why = "It is pinned to" if pin else f"The rest of its {rest} ties it to"
            message = f'"{number.text}" differs from the results, which give {tie.correct}.'
            writeup.report(number.place, f"{message} {why} {tie.address}")

    def lost(self) -> Iterator[tuple[PinFile, Pin]]:
        """Yields the pins whose number is gone, from a page that was checked or that is gone itself."""
        found = set(self.pins.values())
        pages = {self.page_of(writeup) for writeup in self.files if not writeup.broken}
        for file in dict.fromkeys(self.files.values()):
            for pin in file.pins:
                if pin not in found and (pin.page in pages or not pin.page.exists()):
                    yield file, pin

    def problems(self) -> list[Problem]:
        return [
            Problem(
                relative(file.path, self._root),
                pin.lines.start + 1,
                f'"{pin.number}" was pinned at {pin.spot} in {relative(pin.page, self._root)}, and is '
                "no longer there. If you meant to reword or remove it, run `onrecord pin`.",
            )
            for file, pin in self.lost()
        ]
