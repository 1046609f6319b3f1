"""What was checked and what was not, page by page."""

from collections import Counter

from onrecord.base.errors import Problem
from onrecord.base.jsonio import Json
from onrecord.evidence.kinds import Chart, External, Given, Grid, within
from onrecord.evidence.passages import AnyPassage, Passage
from onrecord.results.files import Shape
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import CheckStatus, LedgerEntry, Number, WriteUp

CHECKED = {
    "quotation": "quotations",
    "number": "numbers",
    "value": "numbers",
    "claim": "claims",
    "table": "tables",
    "chart": "charts",
    "conversation": "conversations",
}
LIMITS = (
    "Hashes show that the records were not edited since they were sealed. They do not show that an author is "
    "honest: whoever holds the records could write new ones, or leave a run out.",
    "A verified quotation is exact. It may still be unrepresentative, or mean something else in its context.",
    "A number follows from the records by the study's own parsers and measures, which may be mistaken.",
    "A label's text and quotation are checked. Whether the label is right is not.",
    "Quotations are found by their marks and forms, and typed results by pattern. Words with no mark are "
    "checked only if they are stored text or nearly so. Paraphrases, pictures and the rest of the prose are "
    "not checked. Nor is a quotation of under five words in a sentence.",
    "Words that are only found stand in the results, but it is not known who wrote them.",
    "A speaker is checked only where the write-up names one by a name that the records know.",
    "Nothing here shows that a model's stated reasoning is what caused its "
    "answer, or that a result will replicate.",
)


def page_report(writeup: WriteUp) -> Json:
    counts: Counter[str] = Counter()
    for citation in writeup.citations:
        whole = isinstance(citation.evidence, Grid | Chart)
        counts.update(
            CHECKED[evidence.kind]
            for evidence in within(citation.evidence)
            if evidence.kind in CHECKED and (not whole or evidence is citation.evidence)
        )
    counts["quotations"] = sum(entry.status is CheckStatus.VERIFIED for entry in writeup.ledger)
    return {
        "file": writeup.source.file,
        "url": writeup.url,
        "title": writeup.title,
        "checked": {name: counts[name] for name in dict.fromkeys(CHECKED.values())},
        "opted_out": writeup.opted_out,
        "unchecked_blockquotes": writeup.unchecked_blockquotes,
        "pictures": writeup.pictures,
        "callouts": writeup.callouts,
        "external": [
            {"line": c.place.line, "source": c.evidence.source}
            for c in writeup.citations
            if isinstance(c.evidence, External)
        ],
        "given": [
            {"line": c.place.line, "text": c.evidence.text}
            for c in writeup.citations
            if isinstance(c.evidence, Given)
        ],
        "hand_typed": [{"line": place.line, "text": text} for place, text in writeup.hand_typed],
        "verdicts": {
            "quotations": dict(Counter(entry.status.value for entry in writeup.ledger)),
            "numbers": dict(Counter(number.status.value for number in writeup.numbers)),
        },
    }


def _item(item: LedgerEntry | Number) -> Json:
    fields = {
        "file": item.place.file,
        "line": item.place.line,
        "text": item.text,
        "status": item.status.value,
    }
    if item.note:
        fields["reason" if item.status is CheckStatus.ACCEPTED else "note"] = item.note
    return fields


def _quotation(entry: LedgerEntry) -> Json:
    fields = {**_item(entry), "form": entry.form.value}
    if found := entry.evidence:
        passage, match = found.passage, found.match
        fields |= {**_where(passage, match.start), "speaker": passage.speaker(match.start, match.end)}
        if entry.alteration:
            fields |= {"stored": entry.stored, "alteration": entry.alteration}
    elif entry.status is CheckStatus.DIFFERS and entry.nearest:
        near = entry.nearest[0]
        fields |= {**_where(near.passage, near.overlap.start), "stored": entry.stored}
    return fields


def _where(passage: AnyPassage, start: int) -> Json:
    standing = {"standing": passage.standing} if passage.standing else {}
    if isinstance(passage, Passage):
        return {"address": passage.address, "study": passage.trial.study.name, **standing}
    return {"source": passage.narrowed(start, start)[0].source, **standing}


def _number(number: Number) -> Json:
    fields = _item(number)
    if number.typed and number.status is not CheckStatus.ACCEPTED:
        fields["suggestions"] = number.suggestions
    if tie := number.tie:
        value = list(tie.values) if len(tie.values) > 1 else tie.values[0]
        fields |= {"source": tie.address, "value": value, "correct": tie.correct, "pinned": tie.pinned}
    elif number.status is CheckStatus.DIFFERS:
        fields |= {"source": number.lost_source, "value": None, "pinned": True}
    return fields


def report(checker: Checker, problems: list[Problem]) -> Json:
    ok = not any(problem.is_error for problem in problems)
    studies = [
        {
            "name": name,
            "trials": len(study.trials),
            "fingerprint": study.fingerprint,
            "sealed": all(file.sealed for file in study.journal_files),
            "redacted": study.redacted,
            "audits": {audit.name: audit.statement for audit in study.audits},
        }
        for name, study in (checker.views.items() if ok else ())
    ]
    return {
        "ok": ok,
        "problems": [
            {"file": p.file, "line": p.line, "severity": p.severity.value, "message": p.message}
            for p in problems
        ],
        "studies": studies,
        "pages": [page_report(writeup) for writeup in checker.writeups],
        "quotations": [{**_quotation(e), "page": w.source.file} for w in checker.writeups for e in w.ledger],
        "numbers": [{**_number(n), "page": w.source.file} for w in checker.writeups for n in w.numbers],
        "results": results_report(checker),
        "unchecked_files": [problem.file for problem in checker.unread],
        "limits": list(LIMITS),
    }


def results_report(checker: Checker) -> Json:
    """Lists the files that were read, those also read as trials, and the others with the reason."""
    results, formats = checker.results, checker.lookup.formats()
    unread = (file for file in results.files if file.shape is Shape.BINARY and file not in formats)
    binary = {file.name: file.shape.value for file in unread}
    return {
        "read": len(results.files) - len(binary),
        "as_trials": {file.name: name for file, name in formats.items()},
        "damaged": {
            file.name: (f"line {file.damage.line}: " if file.damage.line else "") + file.damage.message
            for file in results.files
            if file.damage
        },
        "not_read": binary | results.left_out,
    }
