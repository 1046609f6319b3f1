"""Conversations become trials: each gets its identity and factors, and is written unless it is known."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onrecord.base.errors import listed, plural
from onrecord.base.files import provenance
from onrecord.base.jsonio import Json, digest, sha256
from onrecord.base.values import text_of
from onrecord.dialects.replies import Reply, read_reply
from onrecord.importers.conversation import Conversation, Score, Turn, present
from onrecord.importers.destination import Staging
from onrecord.importers.events import trial_events
from onrecord.importers.factors import Factors, Place, completed, dotted, places
from onrecord.importers.joining import Join, table_for
from onrecord.importers.labelling import Labelling
from onrecord.importers.options import Options
from onrecord.importers.reading import Reading
from onrecord.importers.recorded import Recorded
from onrecord.importers.summary import Summary
from onrecord.importers.tally import FileSummary


@dataclass
class Ready:
    file: int  # its place among the files of the import
    conversation: Conversation
    fields: dict[Place, Any]
    identity: str  # of its content, and never of the file that held it
    setup: str  # of all that its repeats share
    joined: list[Score]


class Import:
    def __init__(
        self, folder: Path, options: Options, readings: Sequence[Reading], source: Json | None
    ) -> None:
        self._folder, self._options = folder, options
        self._source_of = functools.cache(lambda place: source or provenance(readings[place].path))
        self._places = {reading: place for place, reading in enumerate(readings)}
        self._files = [FileSummary(reading) for reading in readings]
        self._summary = Summary(folder.name, options.dry_run, self._files)
        self._factors = Factors()
        self._seen: Counter[tuple[int, str]] = Counter()
        self._joins: dict[Path, Join] = {}
        self._join_of: dict[int, Join] = {}
        if labels := options.labels:
            for reading, place in self._places.items():
                table = table_for(labels, reading.path)
                if table not in self._joins:
                    self._joins[table] = Join(table, labels)
                self._join_of[place] = self._joins[table]

    def prepare(self, reading: Reading, conversation: Conversation) -> Ready:
        place = self._places[reading]
        file = self._files[place]
        conversation = completed(conversation, reading)
        reading.left_out.update(conversation.left_out)
        fields = places(conversation)
        self._factors.see(fields)
        named = sorted((dotted(each), text_of(value)) for each, value in fields.items())
        condition = [conversation.panel, conversation.model, named]
        opening = [message.content for message in conversation.turns[0].messages]
        replies = [read_reply(turn.raw) if turn.raw else None for turn in conversation.turns]
        said = list(map(_content, conversation.turns, replies))
        content = digest([condition, conversation.key, conversation.repeat, conversation.settings, said])
        self._seen[place, content] += 1
        file.trials += 1
        join = self._join_of.get(place)
        joined = join.scores(conversation, fields, file.trials) if join else []
        file.count(conversation, replies, [*conversation.scores, *joined])
        identity = sha256(f"{content}:{self._seen[place, content]}")[:32]
        conversation.fields, conversation.factors = {}, {}
        return Ready(place, conversation, fields, identity, digest([condition, opening])[:16], joined)

    def finish_reading(self) -> None:
        for file in self._files:
            reading = file.reading
            if file.trials:
                continue
            if not any(each.trials for each in self._files):
                raise reading.error(f"the file reads as {reading.format}, but holds no conversations.")
            reading.note("no trial comes from this file.")
        for join in self._joins.values():
            lines = join.unmatched()
            readings = [self._files[at].reading for at, each in self._join_of.items() if each is join]
            for reading in readings:
                keys = ", ".join("=".join(key) for key in join.keys)
                reading.read_as[join.path.name] = f"labels, joined by {keys}"
            if lines:
                rows = f"{plural(len(lines), 'row')} of {join.path.name}"
                readings[0].left_out[f"{rows} with a key that no conversation has: line {listed(lines)}"] = 1

    def write(self, trials: Iterable[Ready], recorded: Recorded, staging: Staging) -> Summary:
        summary = self._summary
        self._factors.settle(recorded.factors)
        labelling = Labelling(self._folder, staging)
        added: dict[str, str] = {}
        for ready in trials:
            conversation, reading = ready.conversation, self._files[ready.file].reading
            trial = added.get(ready.identity) or self._known(ready, recorded)
            if trial is None and self._is_superseded(ready, recorded):
                if ready.joined:
                    message = "labels cannot be joined to this record, since the study holds its retry."
                    raise reading.error(message, conversation.line)
                summary.known += 1
                continue
            if trial:
                summary.known += 1
            else:
                trial = added[ready.identity] = self._add(ready, recorded, staging)
            labelling.add(trial, conversation, conversation.scores, self._source_of(ready.file))
            if ready.joined:
                labelling.add(trial, conversation, ready.joined, self._join_of[ready.file].file)
        labelling.finish()
        summary.added, summary.factors = len(added), list(dict.fromkeys(self._factors.names.values()))
        summary.renamed, summary.kept_aside = self._factors.renamed, self._factors.kept_aside
        summary.labels = {
            f"{name}.{q}": n for name, audit in labelling.audits.items() for q, n in audit.added.items()
        }
        return summary

    def _known(self, ready: Ready, recorded: Recorded) -> str | None:
        """The trial that the study holds of this conversation."""
        conversation, reading = ready.conversation, self._files[ready.file].reading
        known = recorded.by_identity.get(ready.identity)
        if known is None and conversation.sample:
            asked, attempt = conversation.sample
            known = recorded.by_sample.get(asked)
            known = known if known and known.attempt == attempt else None
        if known is None:
            if recorded.has_twin(self._source_of(ready.file), conversation):
                raise reading.error(
                    "the study holds this conversation already, as it was read with other options or by an "
                    "earlier version, so it would count twice. Import into a new study, or delete "
                    f"records/{self._folder.name} first.",
                    conversation.line,
                )
            return None
        failures = sum(bool(turn.failure) for turn in conversation.turns)
        if known.failures < failures:
            is_invalidated = conversation.sample and "invalidation" in conversation.extra
            how = "from before it was invalidated" if is_invalidated else "with its error as a reply"
            raise reading.error(
                f"this conversation is already in the study {how}, and records are never "
                f"rewritten. Import into a new study, or delete records/{self._folder.name} first.",
                conversation.line,
            )
        return known.trial

    def _is_superseded(self, ready: Ready, recorded: Recorded) -> bool:
        """Whether it is a failed attempt at a sample of which the study holds another."""
        conversation = ready.conversation
        if not conversation.sample or conversation.sample[0] not in recorded.by_sample:
            return False
        if any(turn.failure for turn in conversation.turns):
            return True
        raise self._files[ready.file].reading.error(
            f"the study holds another attempt at the sample {conversation.key}, so it would count twice. "
            "Import a log and its retry together, into a new study or after deleting "
            f"records/{self._folder.name}.",
            conversation.line,
        )

    def _add(self, ready: Ready, recorded: Recorded, staging: Staging) -> str:
        conversation, reading = ready.conversation, self._files[ready.file].reading
        source, numbers = self._source_of(ready.file), recorded.setups
        trial = sha256(f"{self._folder.name}:{ready.identity}")[:20]
        if conversation.repeat is None:
            conversation.repeat = numbers[ready.setup] + 1
        numbers[ready.setup] = max(numbers[ready.setup], conversation.repeat)
        factors, other = self._factors.split(ready.fields)
        about = source | {"format": reading.format, "identity": ready.identity, "setup": ready.setup}
        place = {
            "line": conversation.line,
            "key": conversation.key,
            "sample": conversation.sample,
            "extra": conversation.extra | other,
        }
        for event in trial_events(trial, conversation, factors, about | present(place)):
            staging.append("", event)
        return trial


def _content(turn: Turn, reply: Reply | None) -> list[Any]:
    said: Any = turn.failure
    if turn.raw and reply:
        said = [reply.content, reply.reasoning, reply.tool_calls, turn.raw.get("id")]
    content = [[(m.role, m.content) for m in turn.messages], said, [each.text for each in turn.deliveries]]
    return [*content, turn.seat, turn.model] if turn.seat or turn.model else content
