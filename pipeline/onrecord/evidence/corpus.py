"""Looks many quotations up in a project's studies, in one pass that is cached while they are unchanged."""

import functools
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from onrecord.base.cache import Cache
from onrecord.evidence.passages import BY_PREFERENCE, AnyPassage, Passage
from onrecord.publish.view import view_of
from onrecord.score.library import Library
from onrecord.text.match import first_match
from onrecord.text.search import QuotationSearch

SomePassage = TypeVar("SomePassage", bound=AnyPassage)


class Corpus:
    """The cache holds addresses only. Whatever it points to is matched again before it is shown."""

    def __init__(self, library: Library) -> None:
        self._views = {name: view_of(study) for name, study in library.studies.items()}
        state = {name: view.text_state for name, view in self._views.items()}
        self._placed = functools.cache(self._with_preference)
        self.cache = Cache(library.project, "lookups", state)

    def holding(self, quotations: Collection[str]) -> dict[str, list[Passage]]:
        """Gives every passage in which each stands, allowing an editor's conventions. Replies come first."""
        return self._looked_up(quotations, with_closest=False)

    def exact(self, quotations: Collection[str]) -> dict[str, list[Passage]]:
        """Gives those in which each stands by the stricter rules of the `quote` macro."""
        return {
            typed: holding_exactly(typed, passages) for typed, passages in self.holding(quotations).items()
        }

    def candidates(self, quotations: Collection[str]) -> dict[str, list[Passage]]:
        """Gives the passages that come closest to each, best first, from every speaker."""
        return self._looked_up(quotations, with_closest=True)

    def _looked_up(self, quotations: Collection[str], with_closest: bool) -> dict[str, list[Passage]]:
        if not self._views:
            return {typed: [] for typed in quotations}
        if missing := [typed for typed in quotations if self.cache.get(typed) is None]:
            self._search(missing)
        found = {}
        for typed in quotations:
            holding, closest = self.cache.get(typed)
            ranked = sorted((self._placed(*address) for address in holding), key=lambda pair: pair[0])
            ranked += [self._placed(*address) for address in closest if with_closest]
            found[typed] = [passage for _, passage in ranked]
        return found

    def _with_preference(
        self, study: str, trial_id: str, stage: str, part: str
    ) -> tuple[tuple[bool, ...], Passage]:
        trial = self._views[study].by_id[trial_id]
        passage = Passage(trial, trial.stages[stage], part)
        return preference(passage), passage

    def _passages(self) -> Iterator[tuple[Passage, str]]:
        for view in self._views.values():
            for trial in view.trials:
                for stage in trial.stages.values():
                    for part in BY_PREFERENCE if stage.attempts else ():
                        if text := stage.part(part):
                            yield Passage(trial, stage, part), text

    def _search(self, quotations: list[str]) -> None:
        search = QuotationSearch[Passage](quotations)
        holding: dict[str, list[Passage]] = {typed: [] for typed in quotations}
        for passage, text in self._passages():
            for typed in search.held_in(text, functools.partial(with_speaker, passage)):
                holding[typed].append(passage)
        closest = search.take_closest()
        for typed, passages in holding.items():
            self.cache.set(typed, [_addresses(passages), _addresses(closest[typed])])


def _addresses(passages: list[Passage]) -> list[list[str]]:
    return [[trial.study.name, trial.id, stage.name, part] for trial, stage, part in passages]


def preference(passage: AnyPassage) -> tuple[bool, ...]:
    """Sorts first the passage to cite: a model's own words, in an ordinary trial."""
    return not passage.part, passage.supplied, bool(passage.standing), passage.part == "prompt"


def with_speaker(passage: SomePassage) -> tuple[tuple[str, ...], SomePassage]:
    return () if passage.supplied else passage.models, passage


def holding_exactly(typed: str, passages: Sequence[SomePassage]) -> list[SomePassage]:
    holds = functools.cache(lambda text: first_match(typed, text) is not None)
    return [passage for passage in passages if holds(passage.text)]
