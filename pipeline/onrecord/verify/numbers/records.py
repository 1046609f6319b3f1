"""The values of the results, kept by the record that they belong to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from onrecord.verify.numbers.addresses import combined_address

Names = tuple[str, ...]
_NEIGHBOURS = 2  # how many fields on either side of a whole number it is divided by


class ValueRank(IntEnum):
    """How likely a kind of value is to be reported. It settles the choice between values that fit as well."""

    IN_LONG_TABLE = 0
    COMPUTED = 1
    STORED = 2


class Value(NamedTuple):
    name: str
    number: float
    address: str
    may_be_total: bool = True  # False for a count of the rows that have one level


class TiedValue(NamedTuple):
    """The value that a numeral is taken to report."""

    address: str
    value: float
    scale: float


@dataclass(eq=False)
class ValueRecord:
    """Values that stand together: the fields of an object or a row, or the statistics of some rows."""

    path: Names  # its folders, file, keys and labels
    aliases: Names = ()  # other short texts in it or round it, such as the name of the run's model
    rank: ValueRank = ValueRank.STORED
    values: list[Value] = field(default_factory=list)


def ratios(values: Sequence[Value]) -> Iterator[Value]:
    """Yields each whole number as a share of those beside it, and of the first and the last."""
    whole = [value for value in values if value.number >= 0 and value.number % 1 == 0]
    for index, part in enumerate(whole):
        beside = whole[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
        for total in dict.fromkeys([*beside, whole[0], whole[-1]]):
            if total is not part and total.number >= max(part.number, 1 if type(total.number) is int else 2):
                address = combined_address("ratio", (part.address, total.address))
                yield Value(f"{part.name} / {total.name}", part.number / total.number, address)
