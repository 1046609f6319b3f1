"""Reads files as trials that are held in memory, for `check --against`. Nothing is written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onrecord.base.errors import UserError
from onrecord.base.jsonio import sha256
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.detect import format_of, formats_for
from onrecord.importers.events import trial_events
from onrecord.importers.factors import Factors, completed, places
from onrecord.importers.options import Options
from onrecord.importers.reading import Reading
from onrecord.store.events import Event


@dataclass
class FileTrials:
    """One file's conversations, or the reason why it does not read as trials."""

    path: Path
    format: str = ""
    conversations: list[Conversation] = field(default_factory=list)
    refusal: UserError | None = None

    def events(self) -> Iterator[list[Event]]:
        """Yields each conversation as the events that an import would record, with a short source."""
        fields = [places(conversation) for conversation in self.conversations]
        factors = Factors()
        for found in fields:
            factors.see(found)
        factors.settle(set())
        for number, (conversation, found) in enumerate(zip(self.conversations, fields, strict=True), 1):
            levels, other = factors.split(found)
            place = {"line": conversation.line, "key": conversation.key, "extra": conversation.extra | other}
            source = {"name": self.path.name, "format": self.format} | present(place)
            yield list(trial_events(sha256(f"{self.path}:{number}")[:20], conversation, levels, source))


def read_trials(paths: Sequence[Path], options: Options) -> list[FileTrials]:
    """Reads each file as `import` would, and returns one result for each path, in their order.

    A file that `import` would refuse has no conversations, and does not stop the others. Only a fault in the
    options themselves is raised.
    """
    formats = formats_for(options)
    results = {Reading(path, options, is_quiet=True): FileTrials(path) for path in paths}
    groups: dict[object, list[Reading]] = {}
    chosen = {}
    for reading, result in results.items():
        try:
            chosen[reading] = format_of(reading, formats)
        except UserError as error:
            result.refusal = error
        else:
            groups.setdefault(chosen[reading].read_together or reading, []).append(reading)
    for group in groups.values():
        try:
            for reading, conversation in chosen[group[0]].read_all(group):
                results[reading].format = reading.format
                results[reading].conversations.append(completed(conversation, reading))
        except UserError as error:
            for reading in group:
                results[reading].conversations, results[reading].refusal = [], error
    return list(results.values())
