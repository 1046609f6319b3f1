"""Why a trial is not an ordinary result: it is withdrawn, excluded, a pilot, and so on."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from onrecord.base.errors import plural

# Each kind in words that follow "this trial is" or "3 trials".
_WORDS = {
    "withdrawn": "withdrawn",
    "excluded": "excluded",
    "stopped": "not run, since the panel was stopped",
    "pilot": "from a pilot",
    "invalidated": "invalidated in the imported log",
    "abandoned": "from an abandoned branch of a conversation",
}


class Standing(NamedTuple):
    """What sets a trial apart. As text it reads like "withdrawn (The prompt had a typing error)"."""

    kind: Literal["withdrawn", "excluded", "stopped", "pilot", "invalidated", "abandoned"]
    reason: str = ""  # in the researcher's words

    def __str__(self) -> str:
        return f"{_WORDS[self.kind]} ({self.reason.rstrip('.')})" if self.reason else _WORDS[self.kind]

    @property
    def is_left_out(self) -> bool:
        """Whether the researcher took the trial out of every selection."""
        return self.kind in ("withdrawn", "excluded", "stopped")


def describe_left_out(counts: Mapping[Standing, int]) -> str:
    """Words like "2 trials excluded (The sandbox died); 15 trials withdrawn (...)". Empty for none."""
    return "; ".join(f"{plural(count, 'trial')} {standing}" for standing, count in counts.items())
