"""Decides which parts of a span are judged: the whole, its speakers' turns, or the spans within it."""

import functools
import re
from collections.abc import Callable

from onrecord.evidence.corpus import holding_exactly
from onrecord.evidence.passages import AnyPassage
from onrecord.text.conventions import locate
from onrecord.text.overlap import overlap
from onrecord.text.words import word_count, words_of
from onrecord.verify.quotations.speakers import ModelNames
from onrecord.verify.spans import FEWEST_WORDS, Form, Quoted
from onrecord.verify.writeups.marks import marked_spans
from onrecord.verify.writeups.outline import blanked
from onrecord.verify.writeups.turns import label_before


def is_judged(span: Quoted) -> bool:
    return span.external is None and (span.form is Form.BLOCK or word_count(span.text) >= FEWEST_WORDS)


class Splitter:
    """`found` gives the spelling in which a span stands in the records, and where.

    `shared` gives the words that a span shares with a passage that is nearly the same, or else 0. It may
    give 0 too if they are fewer than its second argument.
    """

    def __init__(
        self,
        found: Callable[[Quoted], tuple[str, list[AnyPassage]]],
        shared: Callable[[Quoted, int], int],
        names: ModelNames,
    ) -> None:
        self._found, self._shared, self._names = found, functools.cache(shared), names

    def is_declared(self, span: Quoted) -> bool:
        """Whether the write-up says that these words are a quotation, by their form, label or lead-in."""
        if span.form.declared or (span.as_turn and self._names.knows(span.label)):
            return True
        is_set_apart = span.form is Form.UNPAIRED or (span.form is Form.FENCE and span.as_turn)
        return is_set_apart and self._names.introduces(span)

    def parts(self, span: Quoted) -> list[Quoted]:
        if not span.splits or span.external is not None:
            return self._with_strings(span)
        if span.form in (Form.BLOCK, Form.FENCE):
            return self._turns(span)
        inner = [part for piece in span.splits[0] for part in self.parts(piece)]
        if word_count(span.text) <= sum(word_count(part.text) for part in inner if part.form.declared):
            return inner
        declared = [part for part in inner if self.is_declared(part) and is_judged(part)]
        if self._found(span)[1]:
            return inner if any(part.as_turn for part in declared) else [span]
        if self.is_declared(span) and not declared:
            return [span]
        # The whole is the quotation if all of it is stored text, or more of it than its parts account for.
        in_parts = sum(
            len(words_of(part.text)) if part in declared else self._shared(part, 1) for part in inner
        )
        least = min(in_parts + (FEWEST_WORDS if declared else 1) + 1, len(words_of(span.text)))
        return [span] if self._shared(span, least) >= least else inner

    def _with_strings(self, span: Quoted) -> list[Quoted]:
        return [span, *(part for string in span.strings for part in self.parts(string))]

    def _turns(self, span: Quoted) -> list[Quoted]:
        spelling, places = self._found(span)
        labelled = [split for split in span.splits if self._names.knows(split[0].label)]
        if places and (not labelled or holding_exactly(spelling, places)):
            return [span]
        splits = [split for split in span.splits if self._is_fair(split)]
        for split in splits:
            if all(self._found(turn)[1] for turn in split if turn.form is span.form):
                return list(split)
        if span.form is Form.FENCE:
            splits = [split for split in splits if any(self._names.knows(turn.label) for turn in split)]
        return list(splits[-1]) if splits else self._with_strings(span)

    def _is_fair(self, split: tuple[Quoted, ...]) -> bool:
        """Whether what a split sets aside as the author's is not in fact a part of the stored text."""
        found = [(turn, *self._found(turn)) for turn in split]
        texts = [places[0].text for _, _, places in found if places]
        for index, (turn, spelling, places) in enumerate(found):
            unknown = turn.label if not self._names.knows(turn.label) else ""
            bare = unknown.strip("*_`:： ")
            is_stored = re.compile(re.escape(bare) + r"[*_`]*[:：]").search
            if index and unknown and (not texts or any(map(is_stored, texts))):
                return False
            located = locate(spelling, places[0].text) if places else None
            if located is None:
                continue
            stored, match = places[0].text, located.match
            if unknown and _is_altered_label(unknown, stored[: match.start].rstrip().rpartition("\n")[2]):
                return False
            following = overlap(
                blanked(turn.comment, marked_spans(turn.comment)),
                stored[match.end : match.end + 2 * len(turn.comment) + 20],
            )
            if following and following.share >= 0.5:
                return False
        return True


def _is_altered_label(label: str, line: str) -> bool:
    """As "Step 7:" is, before words that follow "Step 2:" in the record."""
    stored = label_before(re.sub(r"^[\s#]*(?:\d+[.)]\s)?", "", line))
    typed_words, stored_words = (re.findall(r"\w+", text.lower()) for text in (label, stored))
    if not stored or typed_words == stored_words:
        return False
    return bool(set(typed_words) & set(stored_words)) or (label[0].isalpha() and stored[0].isalpha())
