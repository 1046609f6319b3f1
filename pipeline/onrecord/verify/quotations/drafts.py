"""Tells which files among the results are drafts or copies of a write-up, and so are no evidence for it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from onrecord.evidence.passages import RecordPassage
from onrecord.results import ResultFile, Shape
from onrecord.verify.ledger import WriteUp
from onrecord.verify.spans import Form

_MANY = 5
_LEAD_IN = re.compile(r"[^\W\d].*[.:]")


def drafts_of(writeup: WriteUp, holding: Mapping[str, list[RecordPassage]]) -> Iterator[str]:
    """Names the files in which one text repeats a write-up's opening and another paragraph, or most of them.

    A reply that the author pasted with no mark is repeated in the results too. But it follows the author's
    own opening, and is the smaller part of the write-up. "Most" is over half, and either several paragraphs
    or one in which the author's words stand round a quotation.
    """
    paragraphs = [placed for placed in writeup.spans if placed.span.form is Form.PARAGRAPH]
    if not paragraphs:
        return
    # A few words that lead into the first paragraph are too short to be searched for, but are the opening.
    before = writeup.source.text[: paragraphs[0].span.start].rpartition("\n")[0].rstrip().rpartition("\n")[2]
    lead_in = before if _LEAD_IN.fullmatch(before) else ""
    repeated: dict[tuple[ResultFile, str], set[int]] = defaultdict(set)
    first_use: dict[str, int] = {}
    framing: set[tuple[ResultFile, str]] = set()
    for index, placed in enumerate(paragraphs):
        for part in (part for part in placed.span.with_parts() if part.form is Form.PARAGRAPH):
            for passage in holding.get(part.text, ()):
                file = passage.record.file
                if index or (lead_in in passage.text and part.start == placed.span.start):
                    text = "" if file.shape is Shape.TEXT else passage.text
                    repeated[file, text].add(first_use.setdefault(part.text, index))
                    if any(inner.form.declared for inner in part.with_parts()):
                        framing.add((file, text))
    for (file, text), indexes in repeated.items():
        is_most = (len(indexes) >= _MANY or (file, text) in framing) and 2 * len(indexes) > len(paragraphs)
        if is_most or (0 in indexes and len(indexes) > 1):
            yield file.name
