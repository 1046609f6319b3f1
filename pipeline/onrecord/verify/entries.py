"""Fills in the ledger of every write-up, with one search of the records for them all."""

from collections.abc import Iterator, Sequence

from onrecord.base.errors import Severity
from onrecord.evidence.kinds import External, Figure, Given, Quotation, within
from onrecord.score.library import Library
from onrecord.text.alterations import alteration
from onrecord.verify.accepted import Accepted
from onrecord.verify.ledger import CheckStatus, Citation, LedgerEntry, Number, QuotationBlock, WriteUp
from onrecord.verify.numbers.tying import NumberTying
from onrecord.verify.quotations.lookup import QuotationLookup
from onrecord.verify.quotations.messages import QuotationMessages
from onrecord.verify.quotations.verdicts import Verifier
from onrecord.verify.settings import Settings


def fill_ledgers(
    library: Library,
    lookup: QuotationLookup,
    settings: Settings,
    writeups: Sequence[WriteUp],
    accepted: dict[WriteUp, Accepted],
    tying: NumberTying,
) -> None:
    verifier, messages = Verifier(library, lookup, writeups), QuotationMessages(library, settings)
    for writeup in writeups:
        writeup.citations = [citation for citation in writeup.citations if citation.printed]
        for place, call, block in writeup.unmatched:
            block.entries.append(verifier.unmatched(place, call))
            writeup.ledger += block.entries
        writeup.ledger += [*verifier.entries(writeup.spans), *_quoted_by_macros(writeup)]
        writeup.numbers += _computed_by_macros(writeup)
        for items in (writeup.ledger, writeup.numbers):
            items.sort(key=lambda item: (item.place.file != writeup.source.file, item.place))
            accepted[writeup].apply(items)
        for entry in writeup.ledger:
            messages.report(writeup, entry)
        tying.settle(writeup)
        _report_typed_numbers(writeup, settings, bool(library.studies))
        _cite_ledger(writeup)
    lookup.corpus.cache.save()


def _quoted_by_macros(writeup: WriteUp) -> Iterator[LedgerEntry]:
    for citation in writeup.citations:
        for evidence in within(citation.evidence):
            if isinstance(evidence, Quotation) and (reason := alteration(evidence.match, evidence.stored)):
                yield LedgerEntry(
                    citation.place, evidence.typed, CheckStatus.DIFFERS, quotation=evidence, alteration=reason
                )
            elif isinstance(evidence, Quotation):
                yield LedgerEntry(citation.place, evidence.plain, CheckStatus.VERIFIED, quotation=evidence)
            elif isinstance(evidence, External):
                yield LedgerEntry(citation.place, evidence.text, CheckStatus.EXTERNAL, note=evidence.source)


def _computed_by_macros(writeup: WriteUp) -> Iterator[Number]:
    for citation in writeup.citations:
        for evidence in within(citation.evidence):
            if isinstance(evidence, Figure | Given):
                yield Number(
                    citation.place,
                    evidence.text,
                    CheckStatus.GIVEN if isinstance(evidence, Given) else CheckStatus.CHECKED,
                )


def _report_typed_numbers(writeup: WriteUp, settings: Settings, has_studies: bool) -> None:
    if settings.hand_typed == "all" or settings.is_findings(writeup.path, bool(writeup.citations)):
        typed = (number for number in writeup.numbers if number.status is CheckStatus.TYPED)
        writeup.hand_typed = [(number.place, number.text) for number in typed]
    fatal = settings.hand_typed != "list"
    if not fatal and not (writeup.on_site and has_studies):  # the totals count them, which is enough
        return
    for place, text in writeup.hand_typed:
        remedy = f'Compute it with a macro, or mark a fact of the design with given("{text}").'
        if not has_studies:
            remedy = "Tie it with `onrecord pin FILE:LINE --words NUMBER --to ADDRESS`, or accept it."
        message = f'"{text}" is typed by hand, so it is unchecked. {remedy}'
        writeup.report(place, message, Severity.ERROR if fatal else Severity.WARNING, advice=not fatal)


def _cite_ledger(writeup: WriteUp) -> None:
    """Hands each block its entries, and makes a citation of each verified span in a sentence or a cell."""
    linked = 0
    for entry in writeup.ledger:
        block: QuotationBlock | None = entry.placed.block if entry.placed else None
        # Readers of an accepted edit see the original, so that one keeps its passage.
        if entry.status is CheckStatus.ACCEPTED and not entry.alteration:
            entry.quotation = entry.cited = None
        if block and entry.is_lifted:
            block.entries.append(entry)
            if entry.quotation:
                block.items.append(entry.quotation)
        elif entry.span and entry.evidence and not entry.status.fails:
            linked += 1
            writeup.citations.append(
                Citation(entry.evidence, writeup, entry.place, f"quoted-{linked}", True, entry)
            )
