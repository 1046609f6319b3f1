"""Ties the lines of a table that follow from its tied lines: differences, ratios, averages and sums."""

import itertools
import math
from collections.abc import Iterator, Sequence

from onrecord.verify.numbers.addresses import OF_TWO, OPERATIONS, combined_address
from onrecord.verify.numbers.grids import ENOUGH_BITS, CellNumeral, TableGrid, disagreement_bits
from onrecord.verify.numbers.records import TiedValue
from onrecord.verify.numbers.rounding import SCALES
from onrecord.verify.numbers.tables import NEARLY_ALL

MOST_PAIRED = 12  # of more tied lines, only the nearest are tried in pairs


def tie_derived(grid: TableGrid, tied: dict[CellNumeral, TiedValue]) -> dict[CellNumeral, TiedValue]:
    """Finds a formula for each crossing line that has cells which are not tied."""
    matches: dict[CellNumeral, TiedValue] = {}
    columns: dict[int, dict[int, CellNumeral]] = {}
    for (line, crossing), slot in grid.slots.items():
        columns.setdefault(crossing, {})[line] = slot
    known = sorted({crossing for (_, crossing), slot in grid.slots.items() if slot in tied})
    for crossing, slots in columns.items():
        rest = {line: slot for line, slot in slots.items() if slot not in tied}
        if not rest:
            continue
        formulas = list(_formulas(crossing, [other for other in known if other != crossing]))
        best, most = {}, ENOUGH_BITS + math.log2(1 + 2 * len(formulas))
        for operation, operands in formulas:
            inputs = {line: [columns[o][line] for o in operands if line in columns[o]] for line in rest}
            usable = {
                rest[line]: [tied[slot] for slot in own]
                for line, own in inputs.items()
                if len(own) > 1 and all(slot in tied for slot in own)
            }
            for bits, found in _weighed(operation, usable):
                if bits > most:
                    best, most = found, bits
        matches |= best
    return matches


def _formulas(crossing: int, known: list[int]) -> Iterator[tuple[str, Sequence[int]]]:
    near = sorted(sorted(known, key=lambda other: abs(other - crossing))[:MOST_PAIRED])
    runs = [near[start:end] for start, end in itertools.combinations(range(len(near) + 1), 2)]
    for operands in dict.fromkeys(map(tuple, (known, *runs))):
        yield from ((operation, operands) for operation in OPERATIONS if operation not in OF_TWO)
    yield from itertools.product(OF_TWO, itertools.permutations(near, 2))


def _weighed(
    operation: str, inputs: dict[CellNumeral, list[TiedValue]]
) -> Iterator[tuple[float, dict[CellNumeral, TiedValue]]]:
    """Yields the evidence for a formula at each scale, with the cells that agree or surely do not."""
    is_quotient = operation in ("ratio", "change")
    values = {
        slot: OPERATIONS[operation]([match.value for match in own])
        for slot, own in inputs.items()
        if len({match.scale for match in own}) == 1 and (not is_quotient or own[1].value)
    }
    for scale in SCALES[:2] if is_quotient else {inputs[slot][0].scale for slot in values}:
        agreeing = [slot for slot, value in values.items() if slot.agrees(value * scale)]
        if len(agreeing) < 2 or len(agreeing) * 2 <= len(values):
            continue
        # Authors often work from the rounded cells, which may move the result a little. That is no fault.
        far = [slot for slot in values if abs(values[slot] * scale - slot.amount) > 1.5 * slot.last_digit]
        odd = [] if is_quotient else far
        is_sure = len(agreeing) >= NEARLY_ALL * (len(agreeing) + len(odd) - 1)
        bits = sum(math.log2(1 + abs(slot.amount) / slot.last_digit) for slot in agreeing)
        addresses = {
            slot: combined_address(operation, [match.address for match in inputs[slot]]) for slot in values
        }
        kept = [*agreeing, *odd] if is_sure else agreeing
        found = {slot: TiedValue(addresses[slot], values[slot], scale) for slot in kept}
        yield bits - disagreement_bits(len(values))[len(agreeing)], found
