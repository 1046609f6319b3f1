"""The trials that a study holds already, so that importing again counts nothing twice."""

import operator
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
from onrecord.importers.logfile import LogFile
from onrecord.store.events import FailureEvent, ReplyEvent, RequestEvent, TrialEvent
from onrecord.store.messages import Message
from onrecord.store.reader import Entry, read_journal

RUN = "run"  # the factor by which a user tells apart two runs whose files are the same
Replies = tuple[int, ...]


def reply_hashes(texts: Iterable[str]) -> Replies:
    """Hashes the words of each reply that has any. The hashes hold only within one run of the program."""
    return tuple(hash(words) for text in texts if (words := "".join(text.split())))


def prompt_hash(messages: Iterable[object]) -> int | None:
    """Hashes the last thing that the user said before the first reply, if that is on record."""
    asked = [said.content for said in messages if isinstance(said, Message) and said.role == "user"]
    return hash(asked[-1]) if asked else None


@dataclass(frozen=True, slots=True)
class KnownTrial:
    replies: Replies
    prompt: int | None
    values: Json  # its factors, model and panel
    id: str = ""
    identity: str = ""
    failures: int = 0
    attempt: str | None = None  # at its sample, where a tool retries


@dataclass
class EarlierFile:
    """The trials that came from one file, by their first reply."""

    name: str
    sha256: str
    trials: dict[Replies, list[KnownTrial]] = field(default_factory=dict)

    def is_same(self, file: Json) -> bool:
        return (self.name, self.sha256) == (file["name"], file["sha256"])

    def overlaps(self, file: Json, firsts: Counter[Replies]) -> bool:
        """Whether a file with these first replies holds all of this one's, or this one all of that one's."""
        is_grown = all(firsts[first] >= len(trials) for first, trials in self.trials.items())
        is_cut = all(len(self.trials.get(first, ())) >= count for first, count in firsts.items())
        return is_grown or is_cut or self.sha256 == file["sha256"]

    def has_twin(self, log: LogFile, new: KnownTrial, met: Container[str]) -> bool:
        """Whether it gave a conversation of this log already, with other fields or fewer turns.

        `met` has the identities that the import matches.
        """
        is_namesake, is_same_file = self.name == log.source["name"], self.is_same(log.source)
        for old in self.trials.get(new.replies[:1], ()):
            if old.identity in met or not all(map(operator.eq, old.replies, new.replies)):
                continue
            if not is_same_file and len({old.prompt, new.prompt} - {None}) > 1:
                continue
            shared = new.values.keys() & old.values.keys()
            differing = {name for name in shared if _are_at_odds(new.values[name], old.values[name])}
            added = {name for name in log.values if name not in shared and (name == RUN or not is_namesake)}
            marks = differing & {RUN} if is_same_file else added | differing & {"model", "panel", *log.values}
            is_rescored = is_same_file or (is_namesake and len(self.trials) > 1)
            if not marks and (is_rescored or not differing):
                return True
        return False


class ExistingTrials:
    """A trial is known by its identity, which is a hash of what was read."""

    def __init__(self, folder: Path) -> None:
        self.by_identity: dict[str, KnownTrial] = {}
        self.by_sample: dict[str, KnownTrial] = {}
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
        request = next((entry.read(RequestEvent) for entry in entries if entry.type == "request"), None)
        prompt = prompt_hash(request.messages if request else ())
        trial = KnownTrial(replies, prompt, values, event.trial, source["identity"], failures, attempt)
        self.by_identity[trial.identity] = trial
        if asked:
            self.by_sample[asked] = trial
        self.setups[source["setup"]] = max(self.setups[source["setup"]], event.repeat)
        self.factors.update(event.factors)
        key = source["name"], source["sha256"]
        self.files.setdefault(key, EarlierFile(*key)).trials.setdefault(replies[:1], []).append(trial)


def _are_at_odds(one: object, other: object) -> bool:
    is_same = text_of(one) == text_of(other) or meaning_of(one) == meaning_of(other) is not None
    return not is_same and {one, other}.isdisjoint((NOT_RECORDED, PANEL))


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
