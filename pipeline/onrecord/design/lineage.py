"""Which manifest each run ran under, and which manifests follow which.

Copies of a study may be amended apart and then merged, and their clocks may disagree. So the order comes
from the links in the journal: the first line of each file names the files that were sealed before it.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from pathlib import Path

from onrecord.design.manifest import Manifest, read_manifest
from onrecord.store.events import FreezeEvent
from onrecord.store.reader import Entry, Journal, JournalFile


@dataclass(eq=False)
class Run:
    """The files of one writer."""

    files: list[JournalFile]
    freezes: list[FreezeEvent] = field(default_factory=list)

    @functools.cached_property
    def after(self) -> set[str]:
        """The names of the files that were sealed when it began."""
        return set(self.files[0].header.get("after", ()))

    @property
    def began(self) -> str:
        return str(self.files[0].header.get("at", ""))

    @property
    def shard(self) -> list[int]:
        return list(self.files[0].header.get("shard", (1, 1)))

    def follows(self, other: Run) -> bool:
        return other.files[0].path.stem in self.after


class Lineage:
    """A study's runs and manifests, in order. Raises RecordsError if a manifest is missing or was edited."""

    def __init__(self, folder: Path, journal: Journal) -> None:
        self._journal = journal
        self.runs = _in_order(journal)
        self.run_of = {file: run for run in self.runs for file in run.files}
        for entry in journal.general:
            if entry.type == FreezeEvent.type:
                self.run_of[entry.file].freezes.append(entry.read(FreezeEvent))
        self._by_hash: dict[str, Manifest] = {}
        self.manifests: list[Manifest] = []  # the frozen design and then its amendments
        for event in (event for run in self.runs for event in run.freezes):
            if event.manifest not in self._by_hash:
                self._by_hash[event.manifest] = read_manifest(folder, event)
                self.manifests.append(self._by_hash[event.manifest])
            elif event.changes and event.manifest != self.manifests[-1].sha256:  # a return to an old design
                self.manifests.append(read_manifest(folder, event))
        self._inherited = functools.cache(self._find_inherited)

    @functools.cached_property
    def heads(self) -> list[Run]:
        """The runs with a freeze that no later one follows. After a merge there are several."""
        freezing = [run for run in self.runs if run.freezes]
        followed = set().union(*(run.after for run in freezing))
        return [run for run in freezing if run.files[0].path.stem not in followed] or freezing[-1:]

    def manifest_of(self, event: FreezeEvent) -> Manifest:
        return self._by_hash[event.manifest]

    def freeze_of(self, entry: Entry) -> FreezeEvent:
        """The freeze that was in force when an event was written. The study must have a manifest."""
        run = self.run_of[entry.file]
        if len(run.freezes) == 1:
            return run.freezes[0]
        if run.freezes:  # an old redacted copy, which holds all of a study's runs as one
            return next((event for event in reversed(run.freezes) if event.at <= entry.at), run.freezes[0])
        return self._inherited(run)

    def _find_inherited(self, run: Run) -> FreezeEvent:
        """Older versions wrote no freeze if the design was that of the latest-dated one that they saw."""
        seen = [other for other in self.runs if run.follows(other) or self._ran_beside(run, other)]
        if events := [event for other in seen for event in other.freezes]:
            return max(events, key=lambda event: event.at)
        return next(event for other in self.runs for event in other.freezes)

    def _ran_beside(self, run: Run, other: Run) -> bool:
        """Whether `other` is another shard of the same job, which was still unsealed when `run` began."""
        if other.shard[1] != run.shard[1] or other.shard == run.shard or other.follows(run):
            return False
        seal = other.files[0].seal
        crashed = seal is None or seal.recovered
        return other.began <= run.began and (crashed or run.began <= self._last_dates[other.files[0]])

    @functools.cached_property
    def _last_dates(self) -> dict[JournalFile, str]:
        dates = dict.fromkeys(self._journal.files, "")
        for entries in (self._journal.general, *self._journal.by_trial.values()):
            for entry in entries:
                dates[entry.file] = max(dates[entry.file], entry.at)
        return dates


def _in_order(journal: Journal) -> list[Run]:
    """Each run comes after all that it follows. Only runs that no link orders are placed by their dates."""
    by_name: dict[str, Run] = {}
    for file in journal.files:
        by_name.setdefault(file.path.stem.rpartition("-")[0], Run([])).files.append(file)
    # A run names all that its forerunners named, and those too, so it has more links than any of them.
    runs = sorted(by_name.values(), key=lambda run: len(run.after))
    dates: dict[Run, str] = {}
    for run in runs:
        dates[run] = max([run.began, *(date for other, date in dates.items() if run.follows(other))])
    return sorted(runs, key=dates.__getitem__)
