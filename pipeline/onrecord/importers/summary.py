"""The summary of an import: what was read as what, what was left out and why, and its first trial."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from onrecord.base.errors import display_path, listed, plural, visible
from onrecord.dialects.protocol import CUT_OFF, Reply
from onrecord.dialects.replies import read_reply
from onrecord.importers.conversation import Conversation, Score, Turn, stage_name
from onrecord.importers.factors import NOT_RECORDED
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Role
from onrecord.importers.stored_errors import EMPTY, may_be_a_scripts, stored_error
from onrecord.store.messages import Origin

_MOST_REMARKS, _MOST_NAMES = 12, 60
_HEAD, _TAIL = 70, 25
_STAGES = 3
_MESSAGES = 4


@dataclass
class FileSummary:
    log: LogFile
    trials: int = 0
    first: list[str] = field(default_factory=list)  # its first trial, or the first that has a reply
    shown: int = 0  # the number of that trial, once one has a reply
    stages: Counter[str] = field(default_factory=Counter)
    unprompted: int = 0
    models: Counter[str] = field(default_factory=Counter)
    stored_errors: Counter[str] = field(default_factory=Counter)  # by their text
    affected: int = 0  # trials with a stored error
    first_error: str = ""
    labelled_errors: int = 0
    script_texts: Counter[str] = field(default_factory=Counter)

    def count(self, conversation: Conversation, replies: list[Reply | None], scores: list[Score]) -> None:
        """Counts a conversation, and turns its stored errors into failures, where the user asked for that."""
        has_error = False
        marks = self.log.options.mapped.get(Role.FAILED, ())
        for index, (turn, reply) in enumerate(zip(conversation.turns, replies, strict=True)):
            if reply and any(mark in reply.content for mark in marks):
                turn.fail(reply.content.strip())
                reply = None
            elif reply and (error := stored_error(reply)):
                has_error = True
                self.stored_errors[" ".join(error.split())[:200]] += 1
                self.labelled_errors += any(score.turn % len(replies) == index for score in scores)
                where = f"line {conversation.line}" if conversation.line else conversation.key
                self.first_error = self.first_error or f"{where}, {stage_name(index)}"
                if self.log.options.errors_as_failed:
                    turn.fail(error)
                    reply = None
            elif reply and may_be_a_scripts(reply):
                self.script_texts[one_line(reply.content)] += 1
            self.models[turn.model or conversation.model or ""] += 1
            self.unprompted += not turn.messages
            self.stages.update(_kinds(turn, reply))
        self.affected += has_error
        named = {bool(turn.model or turn.raw.get("model")) for turn in conversation.turns if turn.raw}
        if len(named) > 1 and any(turn.raw and turn.raw.get("model") for turn in conversation.turns):
            self.log.note("a reply that names no model is credited to the model of its trial.")
        if not self.shown and says_something(conversation):
            self.shown, self.first = self.trials, sample_lines(conversation)
        self.first = self.first or sample_lines(conversation)


def _kinds(turn: Turn, reply: Reply | None) -> dict[str, bool]:
    """Says under which of the summary's words a stage counts, in the order in which they are printed."""
    return {
        "replies": reply is not None,
        "truncated": bool(reply and reply.finish in CUT_OFF),
        "refused": bool(reply and (reply.refusal or reply.blocked)),
        "with reasoning": bool(reply and reply.reasoning),
        "with tool results": any("role" not in delivery.data for delivery in turn.deliveries),
        "failed": not reply and turn.failure is not None,
        "with no reply": not reply and turn.failure is None,
        "with no stated ending": bool(reply and not reply.finish),
    }


class _Alike:
    """Files that were read in the same way, which get one summary."""

    def __init__(self, files: list[FileSummary]) -> None:
        self.files, self.log = files, files[0].log

    def lines(self) -> Iterator[str]:
        files, named = self.files, listed((display_path(file.log.path) for file in self.files), 3)
        named = f"{len(files):,} files ({named})" if len(files) > 1 else named
        yield f"{named}: read as {self.log.format}, {plural(sum(file.trials for file in files), 'trial')}"
        by_role: dict[str, list[str]] = {}
        for name, role in self.log.read_as.items():
            by_role.setdefault(role, []).append(one_line(name, whole=True))
        for role, names in by_role.items():
            yield f"  {listed(names, 10)} -> {role}"
        stages = _total(file.stages for file in files)
        if stages.total():
            yield f"  model: {one_line(listed(_total(file.models for file in files), 10), whole=True)}"
            others = (f"{count:,} {name}" for name, count in stages.items() if count and name != "replies")
            yield "  " + ", ".join([plural(stages["replies"], "reply"), *others])
        if any(file.models[NOT_RECORDED] for file in files):
            yield "  to name the model, add --set model=NAME, --set model={file} or --set model={folder}"
        if unprompted := sum(file.unprompted for file in files):
            yield f"  not recorded: the prompts of {plural(unprompted, 'stage')}"
        remarks = list(self._remarks())
        yield from (f"  {one_line(remark, whole=True)}" for remark in remarks[:_MOST_REMARKS])
        if len(remarks) > _MOST_REMARKS:
            yield f"  and {len(remarks) - _MOST_REMARKS:,} more such remarks"
        yield from self._errors()
        yield from self._script_texts()
        if first := next((file for file in files if file.trials), None):
            yield "  the first trial that has a reply:" if first.shown > 1 else "  the first trial:"
            yield from (f"    {line}" for line in first.first)

    def _remarks(self) -> Iterator[str]:
        """Yields each remark once. One that holds for a single file of several names it."""
        left_out = _total(file.log.left_out for file in self.files)
        holders: dict[str, list[FileSummary]] = {}
        for file in self.files:
            counted = (what + f" ({left_out[what]:,})" * (left_out[what] > 1) for what in file.log.left_out)
            notes = (f"note: {note}" for note in file.log.notes)
            for remark in (*(f"left out: {what}" for what in counted), *notes):
                holders.setdefault(remark, []).append(file)
        for remark, files in sorted(holders.items(), key=lambda pair: len(pair[1]) == 1):
            yield remark + self._naming(files[0]) if len(files) == 1 else remark

    def _naming(self, file: FileSummary) -> str:
        return f" [{display_path(file.log.path)}]" if len(self.files) > 1 else ""

    def _errors(self) -> Iterator[str]:
        files = [file for file in self.files if file.stored_errors]
        if not files:
            return
        errors = _total(file.stored_errors for file in files)
        counts = {"stored error": errors.total() - errors[EMPTY], "empty reply": errors[EMPTY]}
        found = " and ".join(plural(count, noun) for noun, count in counts.items() if count)
        kind = "recorded as failed" if self.log.options.errors_as_failed else "warning"
        affected = plural(sum(file.affected for file in files), "trial")
        yield f"  {kind}: {found} in {affected}, the first at {files[0].first_error}{self._naming(files[0])}"
        for text, count in errors.most_common(3):
            if text != EMPTY:
                yield f"    {count:,} x {one_line(text)}"
        if labelled := sum(file.labelled_errors for file in files):
            yield f"    {labelled:,} of them were labelled, and those labels are kept as given."

    def _script_texts(self) -> Iterator[str]:
        if texts := _total(file.script_texts for file in self.files):
            yield f"  warning: a script, and no model, may have written {plural(texts.total(), 'reply')}:"
            yield from (f"    {count:,} x {text}" for text, count in texts.most_common(3))
            yield "    To record those that hold certain words as failed, add --map failed=WORDS."


def _some(names: Iterable[str]) -> str:
    return listed(map(one_line, names), _MOST_NAMES)


def _total(counters: Iterable[Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for counter in counters:
        total.update(counter)
    return total


@dataclass
class Summary:
    """The outcome of an import. Printing it gives what `onrecord import` prints."""

    study: str
    dry_run: bool
    files: list[FileSummary] = field(default_factory=list)
    added: int = 0
    known: int = 0  # trials that the study already holds
    alike: int = 0  # conversations that are the same as one in another file
    factors: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    kept_aside: list[str] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)  # new ones, by column

    @property
    def stored_errors(self) -> int:
        """Error messages and empty text in the place of replies."""
        return sum(file.stored_errors.total() for file in self.files)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        groups: dict[tuple[str, frozenset[tuple[str, str]]], list[FileSummary]] = {}
        for file in self.files:
            groups.setdefault((file.log.format, frozenset(file.log.read_as.items())), []).append(file)
        for files in groups.values():
            yield from _Alike(files).lines()
        yield ""
        if self.factors:
            yield f"factors: {_some(self.factors)}"
        if self.renamed:
            names = _some(f"{old} -> {new}" for old, new in self.renamed.items())
            yield f"renamed, since a factor needs a plain name of its own: {names}"
        if self.kept_aside:
            names = _some(self.kept_aside)
            yield f"too long or nested for factors, so kept with each trial's source: {names}"
        if self.labels:
            yield f"{plural(sum(self.labels.values()), 'label')}: {', '.join(self.labels)}"
        if self.stored_errors and not self.files[0].log.options.errors_as_failed:
            yield "Stored errors and empty replies count as the model's words."
            again = f"import again, into a new study or after deleting records/{self.study}, and "
            yield f"To record them as failed, {'' if self.dry_run else again}add --errors-as-failed."
        known = f"; {self.known:,} already there" if self.known else ""
        outcome = f"{plural(self.added, 'trial')} to records/{self.study}{known}."
        yield f"Would add {outcome} Nothing was written." if self.dry_run else f"Added {outcome}"
        if self.known:
            yield "What the study holds already is not added again. For another run, add --set run=NAME."
        if self.alike:
            yield f"{plural(self.alike, 'conversation')} stood in another file too."
            yield "Each counts as a repeat. If a file is only a copy, leave it out."


def one_line(text: str, whole: bool = False) -> str:
    """Both ends are shown, since two readings often differ only in how a text ends."""
    text = " ".join(text.split())
    if not whole and len(text) > _HEAD + _TAIL + len(" ... "):
        text = f"{text[:_HEAD]} ... {text[-_TAIL:]}"
    return "".join(char if char.isprintable() else "?" for char in visible(text))


def says_something(conversation: Conversation) -> bool:
    """A trial whose replies are all empty shows little of how its file was read."""
    replies = (read_reply(turn.raw) for turn in conversation.turns if turn.raw)
    return any(stored_error(reply) != EMPTY for reply in replies)


def sample_lines(conversation: Conversation) -> list[str]:
    rows = [] if conversation.model in (None, NOT_RECORDED) else [("model", str(conversation.model))]
    for index, turn in enumerate(conversation.turns[:_STAGES]):
        rows += _rows(stage_name(index), turn)
    lines = [f"{one_line(name)}: {one_line(text) or '(empty)'}" for name, text in rows]
    if len(conversation.turns) > _STAGES:
        lines.append(f"and {plural(len(conversation.turns) - _STAGES, 'further stage')}")
    return lines


def _rows(stage: str, turn: Turn) -> Iterator[tuple[str, str]]:
    sent = [message for message in turn.messages if message.origin is not Origin.ENVIRONMENT]
    if len(sent) > _MESSAGES:
        yield "earlier", plural(len(sent) - _MESSAGES, "message")
    for message in sent[-_MESSAGES:]:
        supplied = " (supplied)" if message.origin is Origin.SUPPLIED else ""
        yield message.role + supplied, message.content
    if speaker := ", ".join(filter(None, dict.fromkeys((turn.seat, turn.model)))):
        stage += f" ({speaker})"
    if turn.raw is None:
        yield (f"{stage} failed", turn.failure) if turn.failure else (f"{stage} reply", "(not recorded)")
        return
    reply = read_reply(turn.raw)
    if reply.reasoning:
        yield f"{stage} reasoning", reply.reasoning
    if reply.answer or not reply.calls:
        yield f"{stage} reply", reply.answer or reply.refusal or ""
    if reply.calls:
        yield f"{stage} calls", ", ".join(f"{call.name}({call.arguments})" for call in reply.calls)
    for delivered in turn.deliveries[:2]:
        yield delivered.data.get("role", "result"), delivered.text
