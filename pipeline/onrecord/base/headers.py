"""Finds the names of a table's columns in its first rows."""

from collections import Counter
from dataclasses import dataclass

from onrecord.base.values import NUMBER

Row = tuple[int, list[str]]  # its line and its cells
_LONGEST_NAME = 60
_LONGEST_HEADING = 300  # a survey may have each question as a heading


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    rows: int  # how many rows it takes, with any title above it
    note: str = ""  # what the user should know was passed over


def find_header(rows: list[Row], is_headless: bool) -> Header:
    if is_headless or _is_data(rows[0][1]):
        names = [f"column{number + 1}" for number in range(max(len(cells) for _, cells in rows))]
        note = "a header, since the first row holds data: the columns are column1, column2 and so on"
        return Header(rows[0][0], names, 0, note)
    at = _header_index(rows)
    line, names, start = rows[at][0], _names(rows[at][1]), at
    for upper in (at - 1, at):
        if 0 <= upper < len(rows) - 1 and (joined := _joined([cells for _, cells in rows[upper:]])):
            line, names, start, at = rows[upper][0], joined, upper, upper + 1
            break
    return Header(line, names, at + 1, f"a title above the header, which is on line {line}" if start else "")


def numbered_apart(names: list[str]) -> list[str]:
    """A second column `score` becomes `score 2`."""
    counts: Counter[str] = Counter()
    found = []
    for name in names:
        counts[name] += 1
        found.append(f"{name} {counts[name]}" if name and counts[name] > 1 else name)
    return found


def twice(names: list[str]) -> list[str]:
    return [name for name, count in Counter(filter(None, names)).items() if count > 1]


def _names(cells: list[str]) -> list[str]:
    return [" ".join(cell.replace("\ufeff", "").split()) for cell in cells]


def _joined(rows: list[list[str]]) -> list[str] | None:
    """The names in a header of two rows, as where each model stands over a Response and a Score."""
    groups, names = _names(rows[0]), _names(rows[1])
    groups += [""] * (len(names) - len(groups))
    are_names = all(len(name) <= _LONGEST_NAME and not NUMBER.fullmatch(name) for name in names)
    has_gaps = any(name and not group for group, name in zip(groups[1:], names[1:], strict=False))
    is_data = any(cell.strip() in twice(names) for cells in rows[2:] for cell in cells)
    if is_data or not (are_names and twice(names) and (has_gaps or twice(groups))):
        return None
    found, last = [], ""
    for group, name in zip(groups, names + [""] * (len(groups) - len(names)), strict=True):
        last = group or last
        found.append(f"{last} {name}".strip() if name else group)
    spans = {found[place].removesuffix(name) for place, name in enumerate(names) if name in twice(names)}
    is_regular = len(spans) > 1 and not twice(found)
    return found if is_regular else None


def _is_data(cells: list[str]) -> bool:
    """A header or a title may have a long cell or a number, but hardly both."""
    return any(len(cell) > 100 for cell in cells) and any(NUMBER.fullmatch(cell) for cell in cells)


def _header_index(rows: list[Row]) -> int:
    """The first row about as full as the table's usual row. Sparser ones above it are titles."""
    filled = [sum(1 for cell in cells if cell.strip()) for _, cells in rows]
    if filled[0] == 1 and len(rows[0][1]) == 2 and not rows[0][1][0]:
        return 0  # one column, after the unnamed index that pandas and R write
    usual = Counter(filled[len(filled) // 2 :]).most_common(1)[0][0]
    for index, count in enumerate(filled):
        comment = rows[index][1][0].startswith("# ")
        if not comment and count >= min(usual, max(2, usual * 0.6)):
            # A header that leaves many columns unnamed is sparse too, but the row under it is data.
            is_data = any(len(cell) > _LONGEST_HEADING for cell in rows[index][1])
            are_names = filled[index - 1] > 1 and max(map(len, rows[index - 1][1])) <= _LONGEST_NAME
            return index - 1 if index and is_data and are_names else index
    return 0
