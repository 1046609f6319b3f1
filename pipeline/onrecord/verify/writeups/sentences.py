"""The sentence in which a span stands."""

import bisect
import re

SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bal)(?<!\bDr)(?<!\bcf)[.!?][)\]*_]*\s+(?![a-z])|[。！？]"
)


class Sentences:
    """The sentences of a paragraph. Blank out its quotations first, so that their stops end nothing."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts = [0, *(end.end() for end in SENTENCE_END.finditer(text)), len(text) + 1]

    def bounds(self, at: int) -> tuple[int, int]:
        index = bisect.bisect_right(self._starts, at)
        return self._starts[index - 1], self._starts[index]

    def last(self) -> str:
        start, end = self.bounds(max(len(self._text.rstrip()) - 1, 0))
        return " ".join(self._text[start:end].split())
