"""The trials that a study holds already, so that importing again counts nothing twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.project import STUDY_FILE
from onrecord.base.values import meaning_of, text_of
from onrecord.design.studyfile import read_design
from onrecord.dialects.replies import read_reply
from onrecord.importers.factors import NOT_RECORDED, PANEL
from onrecord.store.events import FailureEvent, ReplyEvent, TrialEvent
from onrecord.store.reader import Entry, read_journal


def reply_hashes(texts: Iterable[str]) -> tuple[int, ...]:
    """Hashes the words of each reply that has any. The hashes hold only within one run of the program."""
    return tuple(hash(words) for text in texts if (words := "".join(text.split())))


@dataclass(frozen=True, slots=True)
class ExistingTrial:
    id: str
    identity: str
    failures: int
    attempt: str | None  # at its sample, where a tool retries
    replies: tuple[int, ...]
    values: Json  # its factors, model and panel


@dataclass
class EarlierFile:
    """The trials that came from one file, by their first reply."""

    name: str
    sha256: str
    trials: dict[tuple[int, ...], list[ExistingTrial]] = field(default_factory=dict)

    def overlaps(self, firsts: Counter[tuple[int, ...]]) -> bool:
        """Whether a file with these first replies holds all of this one's, or this one all of that one's."""
        is_grown = all(firsts[first] >= len(trials) for first, trials in self.trials.items())
        return is_grown or all(len(self.trials.get(first, ())) >= count for first, count in firsts.items())


class ExistingTrials:
    """A trial is known by its identity, which is a hash of what was read."""

    def __init__(self, folder: Path) -> None:
        self.by_identity: dict[str, ExistingTrial] = {}
        self.by_sample: dict[str, ExistingTrial] = {}
        self.setups: Counter[str] = Counter()  # the last repeat of each
        self.factors: Json = {}  # a value of each
        self.files: dict[tuple[str, str], EarlierFile] = {}
        if any((folder / name).exists() for name in (STUDY_FILE, "study.yaml", "journal", "seals")):
            _check_design(folder)
            for entries in read_journal(folder).by_trial.values():
                self._index(entries)

    def _index(self, entries: list[Entry]) -> None:
        event = entries[0].read(TrialEvent)
        source = event.source or {}
        if "identity" not in source:
            return
        asked, attempt = source.get("sample") or (None, None)
        failures, replies = sum(entry.type == "failure" for entry in entries), reply_hashes(_texts(entries))
        values = {**event.factors, "model": event.model, "panel": event.panel}
        trial = ExistingTrial(event.trial, source["identity"], failures, attempt, replies, values)
        self.by_identity[trial.identity] = trial
        if asked:
            self.by_sample[asked] = trial
        self.setups[source["setup"]] = max(self.setups[source["setup"]], event.repeat)
        self.factors.update(event.factors)
        key = source["name"], source["sha256"]
        self.files.setdefault(key, EarlierFile(*key)).trials.setdefault(replies[:1], []).append(trial)


def holds_twin(
    earlier: EarlierFile,
    file: Json,
    replies: tuple[int, ...],
    values: Json,
    told: Iterable[str],
    met: Container[str],
) -> bool:
    """Whether an earlier file gave this conversation already, with other fields or fewer turns.

    `told` names the values that `--set` gives, and `met` has the identities that the import matches exactly.
    """
    is_namesake = earlier.name == file["name"]
    for trial in earlier.trials.get(replies[:1], ()):
        if trial.identity in met or any(old != new for old, new in zip(trial.replies, replies, strict=False)):
            continue
        shared = (name for name in values.keys() & trial.values.keys())
        differing = {name for name in shared if _are_at_odds(values[name], trial.values[name])}
        is_same_file = is_namesake and earlier.sha256 == file["sha256"]
        if differing & {"model", "panel", *told} or (not is_same_file and set(told) - trial.values.keys()):
            continue
        if (
            not differing or is_same_file or (is_namesake and len(earlier.trials) > 1)
        ):  # or it was scored again
            return True
    return False


def _are_at_odds(one: object, other: object) -> bool:
    unknown = (NOT_RECORDED, PANEL)
    first, second = (
        text_of(value) if meaning_of(value) is None else meaning_of(value) for value in (one, other)
    )
    return first != second and one not in unknown and other not in unknown


def _texts(entries: list[Entry]) -> Iterator[str]:
    for entry in entries:
        if entry.type == "reply":
            yield read_reply(entry.read(ReplyEvent).raw).content
        elif entry.type == "failure":
            yield text_of(entry.read(FailureEvent).body)


def _check_design(folder: Path) -> None:
    design, document = read_design(folder)
    if design.panels or design.redacted_from:
        kind = "is a redacted copy" if design.redacted_from else "has a design of its own"
        raise UserError(
            f"this study {kind}, so nothing can be imported into it. Give --study a new name.", document.path
        )
