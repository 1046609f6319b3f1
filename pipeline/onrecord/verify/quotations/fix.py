"""`check --fix`: changes the drifted words of quotations to the stored ones, and touches nothing else."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from onrecord.evidence.passages import AnyPassage
from onrecord.text.conventions import STARRED
from onrecord.text.fold import fold
from onrecord.text.mending import changes_meaning, mending, word_difference
from onrecord.text.overlap import overlap
from onrecord.text.words import Edit, applied
from onrecord.verify.ledger import CheckStatus, LedgerEntry, Place, WriteUp
from onrecord.verify.quotations.lookup import QuotationLookup
from onrecord.verify.quotations.messages import corrected
from onrecord.verify.repairs import Fixed, Repair, apply_repairs
from onrecord.verify.templating import STRING, literal, regions

_MOST_RIVALS = 500
_NOT_IN_ONE_PLACE = "its words are not typed in one place on this line"
_WOULD_BE_MARKUP = re.compile(r"""[*_`<>"{}|\\$%&#^~]|\[(?!\.\.\.\])""")


def fix_quotations(
    base: Path, writeups: Sequence[WriteUp], lookup: QuotationLookup, environment: jinja2.Environment
) -> list[Fixed]:
    """Repairs each drift about which there is no doubt. The write-ups are named from `base`."""
    repairs: list[tuple[Place, Repair]] = []
    entries = [entry for writeup in writeups for entry in writeup.ledger if entry.status.fails]
    gapped = {entry: _with_gaps(entry) for entry in entries if entry.span and entry.nearest}
    alike = lookup.holding(set(gapped.values()))
    for entry in entries:
        if why := _reason_to_leave(entry, alike[gapped[entry]] if entry in gapped else []):
            repairs.append((entry.place, functools.partial(_left_alone, why)))
        elif entry.span:
            repairs.append((entry.place, functools.partial(_in_span, entry)))
        elif len({corrected(e) for e in entries if (e.place, e.text) == (entry.place, entry.text)}) > 1:
            repairs.append((entry.place, functools.partial(_left_alone, "it is used with several addresses")))
        else:
            repairs.append((entry.place, functools.partial(_in_macro, environment, entry)))
    return apply_repairs(base, repairs)


def _with_gaps(entry: LedgerEntry) -> str:
    """The quotation with its drifted words left out. This finds every passage that it could have meant."""
    edits = mending(entry.text, entry.nearest[0].text).edits
    return applied(entry.text, [edit._replace(text=" [...] ") for edit in edits])


def _left_alone(why: str, text: str) -> tuple[Sequence[Edit], str]:
    return (), why


def _in_span(entry: LedgerEntry, text: str) -> tuple[Sequence[Edit], str]:
    span, source, better = entry.span, entry.source, corrected(entry)
    assert span and better
    if source and source.where:
        return (), "a Word or PDF file is never changed"
    if source is None or not text.endswith(source.text):
        return (), _NOT_IN_ONE_PLACE
    if source.file.lower().endswith(".ipynb"):
        return (), "a notebook is never changed, so mend it in Jupyter"
    stored = entry.nearest[0].text
    as_read, as_typed = mending(entry.text, stored), mending(source.text[span.start : span.end], stored)
    words = [edit.text for edit in as_typed.edits]
    same = words == [edit.text for edit in as_read.edits]
    if not words or not same or as_typed.too_much or any(map(_WOULD_BE_MARKUP.search, words)):
        return (), "the repair would touch its markup"
    at = len(text) - len(source.text) + span.start
    edits = [Edit(at + edit.start, at + edit.end, edit.text) for edit in as_typed.edits]
    return edits, word_difference(entry.text, better)


def _reason_to_leave(entry: LedgerEntry, alike: list[AnyPassage]) -> str | None:
    if entry.alteration:
        return f"{entry.alteration}, and only you can say what was meant"
    if entry.status is CheckStatus.MISATTRIBUTED:
        return "the exact words stand elsewhere, so the speaker or the address may be what is wrong"
    if entry.status is CheckStatus.NOT_FOUND:
        return "no stored passage is close enough"
    best, *others = entry.nearest
    if not best.by_speaker:
        return "the nearest passage is not from the speaker that is named"
    better = corrected(entry)
    if better is None or mending(entry.text, best.text).too_much:
        return "more than a few words differ, and some may be your own"
    if any(word not in better for word in STARRED.findall(entry.text)):
        return "the repair would spell out a starred word. Leave it out with [...]"
    rivals = [(near.overlap, near.text) for near in others if near.by_speaker]
    mended = applied(entry.text, mending(entry.text, best.text).edits)
    texts = dict.fromkeys(passage.text for passage in entry.speaker.allowed(alike)[:_MOST_RIVALS])
    for rest in (*texts, best.passage.text[: best.overlap.start], best.passage.text[best.overlap.end :]):
        if again := overlap(entry.text, rest):
            rivals.append((again, rest[again.start : again.end]))
    for shared, words in rivals:
        as_close = shared.apart <= best.overlap.apart
        if as_close and applied(entry.text, mending(entry.text, words).edits) != mended:
            return "it is ambiguous: more than one stored passage is as close"
    if change := changes_meaning(entry.text, better):
        return f"the repair would change {change}, so the prose round it may be wrong too"
    return None


def _in_macro(environment: jinja2.Environment, entry: LedgerEntry, text: str) -> tuple[Sequence[Edit], str]:
    better = corrected(entry)
    assert better
    edit = next(_macro_edits(environment, text, entry, better), None)
    return ([edit], word_difference(entry.text, better)) if edit else ((), _NOT_IN_ONE_PLACE)


def _macro_edits(
    environment: jinja2.Environment, text: str, entry: LedgerEntry, better: str
) -> Iterator[Edit]:
    """Each place on the entry's line where a macro is given its words, with those words corrected."""
    for region in regions(environment, text):
        first, last = (text.count("\n", 0, at) + 1 for at in region.span())
        if not first <= entry.place.line <= last:
            continue
        if region.lastgroup == "call" and fold(region["body"]) == fold(entry.text):
            if "endcall" not in better and "endraw" not in better:
                body = region["body"]
                yield Edit(*region.span("body"), body.replace(body.strip(), better.strip()))
        elif region.lastgroup == "tag":
            for string in re.compile(STRING, re.DOTALL).finditer(text, *region.span()):
                if environment.compile_expression(string[0])() == entry.text:
                    yield Edit(string.start(), string.end(), literal(better))
