"""What an author sees under `mkdocs serve`: each fault with its difference, its record and its remedy."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from onrecord.base.errors import Problem
from onrecord.evidence.kinds import Quotation
from onrecord.evidence.passages import Passage
from onrecord.text.fold import fold, without_decoration
from onrecord.text.match import Match
from onrecord.text.overlap import stretches
from onrecord.verify.accepted import can_be_accepted
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import CheckStatus, LedgerEntry, Number, WriteUp
from onrecord.verify.quotations.messages import corrected
from onrecord_mkdocs.pages.cited import record_behind
from onrecord_mkdocs.pages.escaping import encodable
from onrecord_mkdocs.pages.markup import render
from onrecord_mkdocs.pages.quoting import original
from onrecord_mkdocs.pages.renderer import REASONS, EvidenceRenderer


@dataclass
class VerdictCard:
    """What the panel shows of one item that is not verified, or of a problem that has no item."""

    name: str
    place: str
    title: str
    is_fault: bool
    message: str = ""
    # Runs of words, each with "del" if only the write-up has it, "ins" if only the record has, or else "".
    difference: list[tuple[str, str]] = field(default_factory=list)
    record: tuple[str, str, str] | None = None  # the nearest one: its address, its name and its words
    commands: list[tuple[str, str]] = field(default_factory=list)  # each after what it is for


def author_view(
    writeup: WriteUp, checker: Checker, problems: list[Problem], renderer: EvidenceRenderer, root: str
) -> str:
    """Gives the bar that counts a page's faults, with a card for each of them that the panel can open."""
    faults = _faults(writeup)
    cards = []
    for item in sorted(filter(renderer.verdicts.get, writeup.items), key=lambda item: item.place):
        noun = "quotation" if isinstance(item, LedgerEntry) else "number"
        title = f"This {noun} {REASONS[item.status].removeprefix('it ')}"
        card = VerdictCard(renderer.verdicts[item], str(item.place), title, item in faults)
        card.difference = [("", item.text)]
        if isinstance(item, LedgerEntry):
            _explain_quotation(card, item, renderer)
        else:
            _explain_number(card, item, faults.get(item), renderer)
        card.commands += _acceptance(item)
        cards.append(card)
    on_pages = {problem for page in checker.writeups for problem in page.problems}
    others = [problem for problem in problems if problem.is_error and problem not in on_pages]
    others += [fault for fault in faults if isinstance(fault, Problem)]
    for number, problem in enumerate(others, 1):
        title = "The build fails here" if problem.is_error else "A warning"
        place = f"{problem.file}:{problem.line}"
        cards.append(VerdictCard(f"problem-{number}", place, title, True, problem.message))
    counts = ((page, len(_faults(page))) for page in checker.writeups if page is not writeup)
    elsewhere = [(page, count) for page, count in counts if count]
    return encodable(render("author.html", cards=cards, elsewhere=elsewhere, root=root))


def _faults(writeup: WriteUp) -> dict[LedgerEntry | Number | Problem, Problem]:
    """Gives a page's faults, each with its problem. One with no quotation or number stands for itself."""
    told = [problem for problem in writeup.problems if not problem.advice]
    faults: dict[LedgerEntry | Number | Problem, Problem] = {
        entry: entry.problem for entry in writeup.ledger if entry.problem
    }
    for problem in told:
        here = (number for number in writeup.numbers if number.place == (problem.file, problem.line))
        named = (number for number in here if problem.message.startswith(f'"{number.text}"'))
        faults |= {number: problem for number in named if number.status in REASONS}
    return faults | {problem: problem for problem in told if problem not in faults.values()}


def _explain_quotation(card: VerdictCard, entry: LedgerEntry, renderer: EvidenceRenderer) -> None:
    reason = entry.alteration or entry.note
    card.message = f"{reason[:1].upper()}{reason[1:]}." if reason else ""
    if quotation := entry.quotation or _nearest_in_a_trial(entry):
        passage, match = quotation.passage, quotation.match
        name = f"{passage.speaker(match.start, match.end)}, trial {passage.trial.id[:8]}"
        card.record = renderer.url(quotation), name, original(quotation)
    elif cited := record_behind(entry):
        name = ", ".join(filter(None, renderer.cited.credit(cited)))
        card.record = renderer.url(cited), name, original(cited)
    if entry.status is CheckStatus.DIFFERS and card.record:
        repair = corrected(entry)
        stored = card.record[2] if entry.alteration else repair or entry.stored
        card.difference = list(_difference(entry.text, stored))
        if repair:
            fix = f"onrecord check {shlex.quote(entry.place.file)} --fix"
            card.commands.append(("To write in the stored words:", fix))


def _nearest_in_a_trial(entry: LedgerEntry) -> Quotation | None:
    near = entry.nearest[0] if entry.nearest and not entry.cited else None
    if near and isinstance(near.passage, Passage):
        return Quotation(near.passage, Match.whole(near.overlap.start, near.overlap.end))
    return None


def _explain_number(
    card: VerdictCard, number: Number, problem: Problem | None, renderer: EvidenceRenderer
) -> None:
    words = shlex.quote(number.text)
    if tie := number.tie:
        card.title = "This number differs from the results"
        card.difference = [("del", number.text), ("ins", tie.correct)]
        card.record = renderer.cited.number_url(number), renderer.cited.public(tie.description), ""
        if tie.pinned:
            card.commands.append(("To write in the right value:", "onrecord check --fix --numbers"))
    elif problem:
        card.message = problem.message
    if not (tie and tie.pinned):
        pin = f"onrecord pin {shlex.quote(card.place)} --words {words} --to ADDRESS"
        card.commands += [
            ("To list the values that give it:", f"onrecord find {words}"),
            ("To tie it to one:", pin),
        ]


def _acceptance(item: LedgerEntry | Number) -> list[tuple[str, str]]:
    if not can_be_accepted(item):
        return []
    is_edit = isinstance(item, LedgerEntry) and item.alteration
    purpose = "If you stand by the edit:" if is_edit else "If it is not from the runs:"
    words = shlex.quote(" ".join(item.text.split()[:8]))
    return [(purpose, f'onrecord accept {shlex.quote(str(item.place))} --words {words} --reason "WHY"')]


def _difference(typed: str, stored: str) -> Iterator[tuple[str, str]]:
    old, new = (fold(without_decoration(text)).split() for text in (typed, stored))
    for same, old_start, old_end, new_start, new_end in stretches(old, new):
        removed, added = " ".join(old[old_start:old_end]), " ".join(new[new_start:new_end])
        runs = [("", removed)] if same else [("del", removed), ("ins", added)]
        yield from ((tag, words) for tag, words in runs if words)
