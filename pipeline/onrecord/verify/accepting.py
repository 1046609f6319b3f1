"""`onrecord accept`: which spans the author means. Nothing is written unless every request is clear."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onrecord.base.errors import UserError, excerpt
from onrecord.text.fold import fold
from onrecord.verify.accepted import Accepted, Item, can_be_accepted
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import CheckStatus, LedgerEntry


@dataclass(frozen=True)
class Request:
    path: Path
    line: int | None  # None names a file for --all


def accept_spans(
    checker: Checker,
    base: Path,
    requests: Sequence[Request],
    everything: bool,
    words: str | None,
    reason: str,
) -> dict[Path, list[Item]]:
    """Gives what was added to each file of acceptances."""
    if checker.library.broken:
        name = next(iter(checker.library.broken))
        raise UserError(
            f"study {name} cannot be opened, so its words look missing. Run `onrecord check` first."
        )
    open_items: dict[Item, Accepted] = {}
    for writeup in checker.writeups:
        open_items |= {item: checker.accepted[writeup] for item in writeup.items if can_be_accepted(item)}
    chosen = [item for item in open_items if everything and item.status is CheckStatus.NOT_FOUND]
    for request in requests:
        if request.line is not None:
            here = [item for item in open_items if _stands_at(item, base, request)]
            chosen += _meant(here, request, words)
    by_file: dict[Accepted, list[Item]] = {}
    for item in dict.fromkeys(chosen):
        by_file.setdefault(open_items[item], []).append(item)
    for accepted, items in by_file.items():
        accepted.add(items, reason)
    return {accepted.path: items for accepted, items in by_file.items()}


def _stands_at(item: Item, base: Path, request: Request) -> bool:
    return item.place.line == request.line and (base / item.place.file).resolve() == request.path.resolve()


def _meant(items: list[Item], request: Request, words: str | None) -> list[Item]:
    """A line's quotations come before its numbers. One that is near a record is accepted only alone."""
    if words:
        whole = [item for item in items if fold(words) == fold(item.text)]
        items = whole or [item for item in items if fold(words) in fold(item.text)]
    if not items:
        holding = f' that holds "{words}"' if words else ""
        message = f"no unverified quotation or typed number{holding} starts on this line."
        raise UserError(message, request.path, request.line)
    items = [item for item in items if isinstance(item, LedgerEntry)] or items
    doubtful = any(item.status in (CheckStatus.DIFFERS, CheckStatus.MISATTRIBUTED) for item in items)
    if doubtful and len({fold(item.text) for item in items}) > 1:
        choices = "".join(f'\n  {item.status}: "{excerpt(item.text)}"' for item in items)
        message = f"this line has several quotations. Say which with --words TEXT:{choices}"
        raise UserError(message, request.path, request.line)
    return items
