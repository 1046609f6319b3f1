"""Runs an import: each conversation gets its identity and factors, and is written unless it is known."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onrecord.base.jsonio import digest, sha256
from onrecord.base.project import Project
from onrecord.base.values import text_of
from onrecord.dialects.protocol import Reply
from onrecord.dialects.replies import read_reply
from onrecord.importers.conversation import Conversation, Score, Turn, present
from onrecord.importers.destination import Staging, staged, study_folder, trial_events
from onrecord.importers.detect import NAMED_FORMATS
from onrecord.importers.existing import (
    EarlierFile,
    ExistingTrials,
    KnownTrial,
    Replies,
    prompt_hash,
    reply_hashes,
)
from onrecord.importers.factors import FactorNames, Place, complete, dotted, places, with_nested
from onrecord.importers.labels import LabelWriter, label_joins
from onrecord.importers.logfile import LogFile, fit_in_memory
from onrecord.importers.options import Options
from onrecord.importers.spool import in_groups
from onrecord.importers.summary import FileSummary, Summary
from onrecord.store.locks import claim

_IN_SOURCE = ("line", "key", "sample", "extra")  # what a trial's source keeps of its conversation


def import_conversations(
    project: Project, study: str, logs: Sequence[LogFile], found: Iterable[tuple[LogFile, Conversation]]
) -> Summary:
    """Reads all the conversations that are `found` in some logs, and only then records them in a study."""
    folder, options = study_folder(project, study), logs[0].options
    writer = TrialWriter(folder, options, logs)
    if fit_in_memory(logs):
        groups = iter([list(writer.prepared(found))])
    else:
        groups = in_groups(enumerate(writer.prepared(found)))
    trials = itertools.chain(next(groups), itertools.chain.from_iterable(groups))
    with nullcontext() if options.dry_run else claim(folder):
        existing = ExistingTrials(folder)
        with staged(project, folder, options.dry_run) as staging:
            return writer.write(trials, existing, staging)


@dataclass
class PreparedTrial:
    file: int  # its place among the files of the import
    conversation: Conversation
    fields: dict[Place, Any]
    identity: str  # of its content, and never of the file that held it
    setup: str  # of all that its repeats share
    joined: list[Score]
    replies: Replies  # hashes, by which a log is known when it comes again with other fields


class TrialWriter:
    def __init__(self, folder: Path, options: Options, logs: Sequence[LogFile]) -> None:
        self._folder, self._logs = folder, logs
        self._places = {log: place for place, log in enumerate(logs)}
        self._files = [FileSummary(log) for log in logs]
        self._summary = Summary(folder.name, options.dry_run, self._files)
        self._factors = FactorNames()
        self._seen: Counter[tuple[int | None, str]] = Counter()
        self._first_files: dict[str, int] = {}  # by content
        self._identities: set[str] = set()
        self._first_replies: list[Counter[Replies]] = [Counter() for _ in logs]
        self._overlapping: dict[int, list[EarlierFile]] = {}
        self._joins = label_joins(options.labels, logs) if options.labels else []

    def prepared(self, found: Iterable[tuple[LogFile, Conversation]]) -> Iterator[PreparedTrial]:
        for log, conversation in found:
            with log.record(conversation.line):
                yield self._prepare(log, conversation)
        for log in (file.log for file in self._files if not file.trials):
            if not self._identities:
                raise log.error(f"the file reads as {log.format}, but holds no conversations.")
            log.note("no trial comes from this file.")
        for join in dict.fromkeys(self._joins):
            join.report()

    def _prepare(self, log: LogFile, conversation: Conversation) -> PreparedTrial:
        place = self._places[log]
        file = self._files[place]
        conversation = complete(conversation, log)
        log.left_out.update(conversation.left_out)
        fields = places(conversation)
        named = sorted((dotted(at), text_of(value)) for at, value in fields.items())
        fields = with_nested(fields)
        self._factors.see(fields)
        condition = [conversation.panel, conversation.model, named]
        opening = [message.content for message in conversation.turns[0].messages]
        replies = [read_reply(turn.raw) if turn.raw else None for turn in conversation.turns]
        said = list(map(_content, conversation.turns, replies))
        content = digest([condition, conversation.key, conversation.repeat, conversation.settings, said])
        spoken = zip(conversation.turns, replies, strict=True)
        hashes = reply_hashes(reply.content if reply else turn.body for turn, reply in spoken)
        self._first_replies[place][hashes[:1]] += 1
        # Alike conversations are repeats, in one file or in several, unless an id shows them to be copies.
        counted = (place if _has_id(conversation) else None), content
        self._seen[counted] += 1
        self._summary.alike += self._first_files.setdefault(content, place) != place and counted[0] is None
        file.trials += 1
        joined = self._joins[place].scores(conversation, fields, file.trials) if self._joins else []
        file.count(conversation, replies, [*conversation.scores, *joined])
        identity = sha256(f"{content}:{self._seen[counted]}")[:32]
        self._identities.add(identity)
        conversation.fields, conversation.factors = {}, {}
        setup = digest([condition, opening])[:16]
        return PreparedTrial(place, conversation, fields, identity, setup, joined, hashes)

    def write(self, trials: Iterable[PreparedTrial], existing: ExistingTrials, staging: Staging) -> Summary:
        summary = self._summary
        self._factors.settle(existing.factors)
        labels = LabelWriter(self._folder, staging)
        added: dict[str, str] = {}
        for prepared in trials:
            conversation, log = prepared.conversation, self._logs[prepared.file]
            trial = added.get(prepared.identity) or self._known(prepared, existing)
            if trial is None and self._is_superseded(prepared, existing):
                if prepared.joined:
                    message = "labels cannot be joined to this record, since the study holds its retry."
                    raise log.error(message, conversation.line)
                summary.known += 1
                continue
            if trial:
                summary.known += 1
            else:
                self._refuse_twin(prepared, existing)
                trial = added[prepared.identity] = self._add(prepared, existing, staging)
            labels.add(trial, conversation, conversation.scores, log.source)
            if prepared.joined:
                labels.add(trial, conversation, prepared.joined, self._joins[prepared.file].file)
        labels.finish()
        summary.added, summary.factors = len(added), list(dict.fromkeys(self._factors.names.values()))
        summary.renamed, summary.kept_aside = self._factors.renamed, self._factors.kept_aside
        summary.labels = dict(labels.added)
        return summary

    def _known(self, prepared: PreparedTrial, existing: ExistingTrials) -> str | None:
        """Finds the trial that the study holds of this conversation."""
        conversation, log = prepared.conversation, self._logs[prepared.file]
        known = existing.by_identity.get(prepared.identity)
        if known is None and conversation.sample:
            asked, attempt = conversation.sample
            known = existing.by_sample.get(asked)
            known = known if known and known.attempt == attempt else None
        if known is None:
            return None
        failures = sum(bool(turn.failure) for turn in conversation.turns)
        if known.failures < failures:
            is_invalidated = conversation.sample and "invalidation" in conversation.extra
            how = "from before it was invalidated" if is_invalidated else "with its error as a reply"
            raise log.error(
                f"this conversation is already in the study {how}, and records are never "
                f"rewritten. Import into a new study, or delete records/{self._folder.name} first.",
                conversation.line,
            )
        return known.id

    def _refuse_twin(self, prepared: PreparedTrial, existing: ExistingTrials) -> None:
        """Refuses a conversation that the study holds with other fields, so that it would count twice."""
        conversation, place = prepared.conversation, prepared.file
        log = self._logs[place]
        if place not in self._overlapping:
            firsts, files = self._first_replies[place], existing.files.values()
            self._overlapping[place] = [earlier for earlier in files if earlier.overlaps(log.source, firsts)]
        for earlier in self._overlapping[place]:
            values = {"model": conversation.model, "panel": conversation.panel}
            prompt = prompt_hash(conversation.turns[0].messages)
            new = KnownTrial(prepared.replies, prompt, values | self._factors.split(prepared.fields)[0])
            # A named format has one reading, so the very same file cannot hold anything new.
            is_reread = log.format in NAMED_FORMATS and earlier.is_same(log.source)
            if (is_reread and not log.values) or earlier.has_twin(log, new, self._identities):
                raise log.error(
                    f"the study holds this conversation already, from {earlier.name}, with other fields or "
                    "turns, so it would count twice. Import into a new study, or delete "
                    f"records/{self._folder.name} first. If this is another run, add --set run=NAME.",
                    conversation.line,
                )

    def _is_superseded(self, prepared: PreparedTrial, existing: ExistingTrials) -> bool:
        """Whether it is a failed attempt at a sample of which the study holds another."""
        conversation = prepared.conversation
        if not conversation.sample or conversation.sample[0] not in existing.by_sample:
            return False
        if any(turn.failure for turn in conversation.turns):
            return True
        raise self._logs[prepared.file].error(
            f"the study holds another attempt at the sample {conversation.key}, so it would count twice. "
            "Import a log and its retry together, into a new study or after deleting "
            f"records/{self._folder.name}.",
            conversation.line,
        )

    def _add(self, prepared: PreparedTrial, existing: ExistingTrials, staging: Staging) -> str:
        conversation, log = prepared.conversation, self._logs[prepared.file]
        numbers = existing.setups
        trial = sha256(f"{self._folder.name}:{prepared.identity}")[:20]
        if conversation.repeat is None:
            conversation.repeat = numbers[prepared.setup] + 1
        numbers[prepared.setup] = max(numbers[prepared.setup], conversation.repeat)
        factors, other = self._factors.split(prepared.fields)
        about = log.source | {"format": log.format, "identity": prepared.identity, "setup": prepared.setup}
        about |= present(vars(conversation) | {"extra": conversation.extra | other}, *_IN_SOURCE)
        for event in trial_events(trial, conversation, factors, about):
            staging.append("", event)
        return trial


def _has_id(conversation: Conversation) -> bool:
    marks = conversation.key, conversation.fields.get("session"), conversation.extra.get("started")
    return any(marks) or any(turn.raw and turn.raw.get("id") for turn in conversation.turns)


def _content(turn: Turn, reply: Reply | None) -> list[Any]:
    said: Any = turn.failure
    if turn.raw and reply:
        said = [reply.content, reply.reasoning, reply.tool_calls, turn.raw.get("id")]
    sent = [(message.role, message.content) for message in turn.messages]
    content = [sent, said, [delivery.text for delivery in turn.deliveries]]
    return [*content, turn.seat, turn.model] if turn.seat or turn.model else content
