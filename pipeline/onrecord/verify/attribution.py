"""Whom a write-up credits with a quotation, and which stored passages that allows."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from onrecord.evidence.passages import AnyPassage, Passage


class SpeakerRole(Enum):
    ASKER = auto()
    MODEL = auto()


@dataclass(frozen=True)
class Speaker:
    models: frozenset[str] = frozenset()  # empty if no model is named
    role: SpeakerRole | None = None
    named: str = ""  # the write-up's words for the speaker
    leans_to_prompt: bool = False
    as_answer: bool = False  # whether the words are given as the answer, and so are not reasoning
    is_unknown: bool = False  # whether `named` is a name that no record has
    is_other: bool = False  # whether it is a recorded family's name, with a version or tier that none has

    @property
    def name(self) -> str:
        return self.named.strip("*_`[]—–-:： ")

    @property
    def is_asker(self) -> bool:
        """Whether the words are introduced as what a model was given."""
        return self.role is SpeakerRole.ASKER or self.leans_to_prompt

    def hint(self, passage: AnyPassage) -> str:
        """Says how to have this speaker checked, whom the record of a passage does not name."""
        if isinstance(passage, Passage):
            remedy = "If that is your name for a model, list it under `aliases` in study.yml"
        elif passage.models or passage.supplied:
            remedy = f"The record has: {passage.speaker()}"
        else:
            remedy = "With --against, name each file's model with --set model=NAME, {file} or {folder}"
        return f'no record names "{self.name}", so the speaker was not checked. {remedy}'

    def complaint(self, places: list[AnyPassage]) -> str:
        """What is said of words that stand only in these places, where this speaker did not say them."""
        if replace(self, as_answer=False).allowed(places):
            return "these words are given as the answer, but stand only in reasoning"
        if self.models or self.is_other:
            return f"these words are credited to {self.name}, who did not write them"
        if self.role is SpeakerRole.ASKER:
            return "these words are given as a prompt, but only a model wrote them"
        return 'these words are given as a reply, but no model wrote them (for a prompt, write "was asked")'

    def allowed(self, places: list[AnyPassage]) -> list[AnyPassage]:
        """Those of the places in which this speaker could have said the words, likeliest first."""
        is_anyone = not (self.models or self.is_other)
        own = [
            place
            for place in places
            if is_anyone or not place.models or not self.models.isdisjoint(place.models)
        ]
        own = [place for place in own if not (self.as_answer and place.part == "reasoning")]
        generated = [place for place in own if place.generated]
        # A text of unknown role may be a prompt, which any model may have been given.
        unknown = [place for place in (places if self.is_asker else own) if not place.part]
        # A bare copy, as in a log or a grader's note, does not excuse a speaker whom a record contradicts.
        if not is_anyone and not self.is_asker and any(p.models and not p.supplied for p in places):
            unknown = [place for place in unknown if place.models]
        if self.role is SpeakerRole.MODEL:
            return generated + unknown
        supplied = [place for place in own if place.supplied] or [place for place in places if place.supplied]
        if self.role is SpeakerRole.ASKER:
            return supplied + unknown
        if self.leans_to_prompt:
            return supplied + generated + unknown
        # Where models talk to each other, one's reply is the other's prompt, and is still not the other's.
        if self.models and any(place.generated for place in places):
            supplied = [place for place in supplied if place.turn == 0]
        return generated + supplied + unknown
