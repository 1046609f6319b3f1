"""Describes how a quotation differs from the stored wording."""

import re

from onrecord.text.fold import fold
from onrecord.text.negation import negations
from onrecord.text.overlap import stretches
from onrecord.text.words import words_of

_NUMBER = re.compile(
    r"[-+]?\d+(?:[.,/]\d+)*%?|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred|thousand|million|billion|half|twice|once)\b",
    re.IGNORECASE,
)
_NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis")


def word_difference(typed: str, stored: str) -> str:
    """Both texts in one, as `git diff --word-diff` writes them: [-typed-]{+stored+}."""
    old, new = fold(typed).split(), fold(stored).split()
    words: list[str] = []
    for same, i, j, k, m in stretches(old, new):
        if same:
            words += old[i:j] if j - i <= 14 else [*old[i : i + 6], "…", *old[j - 6 : j]]
        else:
            removed, added = " ".join(old[i:j]), " ".join(new[k:m])
            words.append((f"[-{removed}-]" if removed else "") + (f"{{+{added}+}}" if added else ""))
    return " ".join(words)


def changes_meaning(typed: str, stored: str) -> str | None:
    """Names what a repair would change that the prose round it may rely on: a number or a negation."""
    old, new = fold(typed).lower(), fold(stored).lower()
    if _NUMBER.findall(old) != _NUMBER.findall(new):
        return "a number"
    before, after = (set(words_of(text.replace("non-", "non"))) for text in (old, new))
    prefixed = any(
        prefix + word in other - own
        for own, other in ((before, after), (after, before))
        for word in own
        for prefix in _NEGATING_PREFIXES
    )
    return "a negation" if prefixed or _negated(old) != _negated(new) else None


def _negated(text: str) -> list[tuple[str, int]]:
    """Each negation, with the clause that it stands in."""
    return [
        (word, index) for index, clause in enumerate(re.split(r"[.;!?] ", text)) for word in negations(clause)
    ]
