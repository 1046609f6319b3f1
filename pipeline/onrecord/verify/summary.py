"""The report of `check` as text: what is wrong, what could not be found, and one line of totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from onrecord.base.errors import Problem, plural
from onrecord.verify.checker import Checker
from onrecord.verify.faults import WAY_OUT, clipped
from onrecord.verify.ledger import Entry, Status
from onrecord.verify.report import page_report

_UNVERIFIED = {
    Status.FOUND: "found",
    Status.DIFFERS: "differing",
    Status.MISATTRIBUTED: "misattributed",
    Status.NOT_FOUND: "not found",
    Status.ACCEPTED: "accepted",
    Status.EXTERNAL: "external",
    Status.SHORT: "too short to judge",
}


def lines(checker: Checker, problems: list[Problem]) -> Iterator[str]:
    entries = [entry for writeup in checker.writeups for entry in writeup.ledger]
    lost = [entry for entry in entries if entry.status is Status.NOT_FOUND and entry.span]
    of_lost = {entry.problem for entry in lost}
    wrong = sorted((p for p in problems if p not in of_lost), key=lambda p: (not p.is_error, p.advice))
    yield from map(str, wrong)
    if wrong and lost:
        yield ""
    yield from dict.fromkeys(map(_not_found, lost))
    if lost:
        yield WAY_OUT
    yield totals(checker, problems)


def _not_found(entry: Entry) -> str:
    if entry.problem:
        return str(entry.problem)
    return f'{entry.place.file}:{entry.place.line}: note: not in any record: "{clipped(entry.text)}"'


def totals(checker: Checker, problems: list[Problem]) -> str:
    errors = sum(problem.is_error for problem in problems)
    checked: Counter[str] = Counter()
    for writeup in checker.writeups:
        checked.update(page_report(writeup)["checked"])
    pages = plural(len(checker.writeups), "page")
    verified = f"Nothing was verified on {pages}."
    if checked.total():
        kinds = ["quotations", "numbers", "claims"]
        kinds += [kind for kind, count in checked.items() if count and kind not in kinds]
        verified = f"Verified on {pages}: {', '.join(plural(checked[kind], kind[:-1]) for kind in kinds)}."
    statuses = Counter(entry.status for writeup in checker.writeups for entry in writeup.ledger)
    rest = [f"{statuses[status]:,} {words}" for status, words in _UNVERIFIED.items() if statuses[status]]
    typed = sum(number.status is Status.TYPED for writeup in checker.writeups for number in writeup.numbers)
    parts = [f"{plural(errors, 'error')}, {plural(len(problems) - errors, 'warning')}.", verified]
    if rest:
        parts.append(f"Other quotations: {', '.join(rest)}.")
    if typed:
        parts.append(f"Not checked: {plural(typed, 'number')} typed by hand.")
    if opted_out := sum(writeup.opted_out for writeup in checker.writeups):
        parts.append(f"{plural(opted_out, 'page')} opted out.")
    return " ".join(parts)
