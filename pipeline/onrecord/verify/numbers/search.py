"""Searches the values of the results for the typed numbers of a page."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from onrecord.verify.numbers.derived import tie_derived
from onrecord.verify.numbers.grids import TableGrid, slots_of
from onrecord.verify.numbers.index import ValueIndex
from onrecord.verify.numbers.names import words_in_name
from onrecord.verify.numbers.records import TiedValue, Value, ValueRecord
from onrecord.verify.numbers.sentences import ScaledId, Wording, best_named, named_fraction, tie_in_sentence
from onrecord.verify.numbers.sources import Sources
from onrecord.verify.numbers.tables import MOST_COMPARISONS, TableSearch
from onrecord.verify.numbers.values import ValueList
from onrecord.verify.spans import Notation, Typed, TypedTable

Matches = dict[Typed, list[TiedValue]]  # a value for each numeral


class ValueSearch:
    def __init__(self, sources: Sources) -> None:
        self._listed = ValueList(sources)
        self.index = ValueIndex(self._listed.records)
        self._tables = TableSearch(self.index)

    @property
    def shortfalls(self) -> list[str]:
        """The limits that were reached."""
        spent = [f"{MOST_COMPARISONS:,} comparisons of cells"] if self._tables.is_spent else []
        return [*sorted(self._listed.shortfalls), *spent]

    def tie(self, numbers: Sequence[Typed], settled: Mapping[Typed, Sequence[TiedValue]]) -> Matches:
        """Ties the numbers of a page, but for those that are `settled` already, by a pin or otherwise."""
        tables: dict[TypedTable, list[Typed]] = defaultdict(list)
        sentences: dict[str, list[Typed]] = defaultdict(list)
        for typed in numbers:
            if typed.cell:
                tables[typed.cell.table].append(typed)
            else:
                sentences[typed.sentence].append(typed)
        matches: Matches = {}
        self._tables.comparisons = 0
        for cells in tables.values():
            if len(self.index) and any(typed not in settled for typed in cells):
                matches |= self._tie_table(cells)
        matches |= {typed: list(own) for typed, own in settled.items()}
        cells = [typed for typed in numbers if typed.cell and matches.get(typed)]

        @functools.cache
        def index_of(table: TypedTable | None) -> ValueIndex:
            own = [typed for typed in cells if typed.cell and table in (None, typed.cell.table)]
            return ValueIndex(_cell_records(own, matches))

        # A sentence most likely repeats the nearest table, or else another, or else reports a new value.
        order = {typed: place for place, typed in enumerate(numbers)}
        before: dict[ValueIndex, list[int]] = {}  # the values of the sentence before
        for together in sentences.values():
            nearest = min(cells, key=lambda cell: abs(order[cell] - order[together[0]]), default=None)
            table = nearest.cell.table if nearest and nearest.cell else None
            for index in dict.fromkeys((index_of(table), index_of(None), self.index)):
                rest = [typed for typed in together if typed not in matches]
                found = _tie_sentence(index, rest, together, before.get(index, []), index is not self.index)
                matches |= {typed: [index.match(*value) for value in own] for typed, own in found.items()}
                before[index] = [value for own in found.values() for value, _ in own]
            fractions = [typed for typed in together if typed.notation is Notation.FRACTION]
            for typed in fractions if len(fractions) == 1 and fractions[0] not in matches else ():
                if named := named_fraction(self.index, typed, Wording(typed, together)):
                    matches[typed] = [self.index.match(*value) for value in named]
        return {typed: own for typed, own in matches.items() if typed not in settled}

    def giving(self, typed: Typed, most: int) -> list[list[TiedValue]]:
        """Lists values that give a number, best named first. They may all be coincidences."""
        words = words_in_name(f"{typed.row} | {typed.column}") | Wording(typed).words
        found = itertools.islice(best_named(self.index, typed, words), most)
        return [[self.index.match(*value) for value in values] for values in found]

    def _tie_table(self, cells: Sequence[Typed]) -> Matches:
        slots = list(slots_of(self.index, cells))
        tied = self._tables.tie(slots)
        for by_rows in (True, False) if tied else ():
            tied |= tie_derived(TableGrid(slots, by_rows), tied)
        matches: Matches = defaultdict(list)
        for slot in filter(tied.__contains__, slots):
            matches[slot.typed].append(tied[slot])
        return {typed: own for typed, own in matches.items() if _is_whole(typed, own)}


def _is_whole(typed: Typed, matches: Sequence[TiedValue]) -> bool:
    """Says whether each numeral has a value, and both halves of a fraction have theirs from one source."""
    sources = {match.address.partition("#")[0] for match in matches}
    is_split = typed.notation is Notation.FRACTION and len(sources) > 1
    return len(matches) == len(typed.numerals) and not is_split


def _cell_records(cells: Sequence[Typed], matches: Matches) -> list[ValueRecord]:
    """Lists the values of tied cells under the table's own labels, by which a sentence would name them."""
    tables: dict[TypedTable, str] = {}
    rows: dict[tuple[str, str], ValueRecord] = {}
    for typed in cells:
        if typed.cell:
            path = tables.setdefault(typed.cell.table, "|" * len(tables)), typed.row  # no word names a table
            record = rows.setdefault(path, ValueRecord(path, (typed.cell.table.caption, typed.heading)))
            record.values += [Value(typed.column, match.value, match.address) for match in matches[typed]]
    return list(rows.values())


def _tie_sentence(
    index: ValueIndex, rest: Sequence[Typed], together: Sequence[Typed], before: list[int], of_cells: bool
) -> dict[Typed, list[ScaledId]]:
    """Tries each number by itself, and then once more with the help of its neighbours that were tied."""
    found: dict[Typed, list[ScaledId]] = {}
    wordings = {typed: Wording(typed, together) for typed in rest}
    for is_helped in (False, True):
        beside = [value for values in found.values() for value, _ in values] or before if is_helped else []
        for typed in rest if beside or not is_helped else ():
            if typed not in found and (
                values := tie_in_sentence(index, typed, wordings[typed], beside, of_cells)
            ):
                found[typed] = values
    return found
