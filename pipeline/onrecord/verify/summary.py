"""The report of `check` as text: what is wrong, what could not be found, and one line of totals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from onrecord.base.errors import Problem, listed, plural
from onrecord.verify.checker import Checker
from onrecord.verify.coverage import found_lines
from onrecord.verify.ledger import CheckStatus
from onrecord.verify.quotations.messages import WAY_OUT
from onrecord.verify.report import page_report

_UNVERIFIED = {
    CheckStatus.FOUND: "found",
    CheckStatus.DIFFERS: "differing",
    CheckStatus.MISATTRIBUTED: "misattributed",
    CheckStatus.NOT_FOUND: "not found",
    CheckStatus.ACCEPTED: "accepted",
    CheckStatus.EXTERNAL: "external",
    CheckStatus.SHORT: "too short to judge",
}
_TIED = {
    CheckStatus.AGREES: "agreeing with the results",
    CheckStatus.DIFFERS: "differing",
    CheckStatus.ACCEPTED: "accepted",
}


def sections(checker: Checker, problems: list[Problem]) -> list[list[str]]:
    """Gives the findings in the order of their weight: differences, what was not found, and warnings."""
    entries = (entry for writeup in checker.writeups for entry in writeup.ledger)
    of_lost = {entry.problem for entry in entries if entry.status is CheckStatus.NOT_FOUND and entry.span}
    lost = [problem for problem in problems if problem in of_lost]
    others = [problem for problem in problems if problem not in of_lost]
    warnings = sorted(
        (problem for problem in others if not problem.is_error), key=lambda problem: problem.advice
    )
    way_out = WAY_OUT if checker.has_project else f"{WAY_OUT} Give it the same --against."
    found = [
        list(_folded(problem for problem in others if problem.is_error)),
        [*_folded(lost), way_out] if lost else [],
        list(_folded(warnings)),
        list(found_lines(checker)),
    ]
    return list(filter(None, found))


def _folded(problems: Iterable[Problem]) -> Iterator[str]:
    """Prints each message once, with all the places at which it applies."""
    alike = defaultdict(list)
    for problem in problems:
        alike[problem.severity, problem.message].append(problem)
    for first, *rest in alike.values():
        places = (f"{other.file}:{other.line}" for other in rest)
        yield f"{first}\n    The same at {listed(places, 8)}." if rest else str(first)


def totals(checker: Checker, problems: list[Problem]) -> str:
    errors = sum(problem.is_error for problem in problems)
    checked: Counter[str] = Counter()
    for writeup in checker.writeups:
        checked.update(page_report(writeup)["checked"])
    statuses = Counter(entry.status for writeup in checker.writeups for entry in writeup.ledger)
    numbers = Counter(number.status for writeup in checker.writeups for number in writeup.numbers)
    pages = plural(len(checker.writeups), "page")
    parts = [f"{plural(errors, 'error')}, {plural(len(problems) - errors, 'warning')}."]
    if checked.total():
        counts = (plural(count, kind[:-1]) for kind, count in checked.items() if count)
        parts.append(f"Verified on {pages}: {', '.join(counts)}.")
    elif not statuses[CheckStatus.FOUND] and not numbers[CheckStatus.AGREES]:
        parts.append(f"Nothing was verified on {pages}.")
    if rest := [f"{statuses[status]:,} {words}" for status, words in _UNVERIFIED.items() if statuses[status]]:
        parts.append(
            f"{'Other quotations' if statuses[CheckStatus.VERIFIED] else 'Quotations'}: {', '.join(rest)}."
        )
    if tied := [f"{numbers[status]:,} {words}" for status, words in _TIED.items() if numbers[status]]:
        parts.append(f"Typed numbers: {', '.join(tied)}.")
    if numbers[CheckStatus.TYPED]:
        parts.append(f"Not checked: {plural(numbers[CheckStatus.TYPED], 'number')} typed by hand.")
    if opted_out := sum(writeup.opted_out for writeup in checker.writeups):
        parts.append(f"{plural(opted_out, 'page')} opted out.")
    return " ".join(parts)
