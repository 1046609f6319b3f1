"""What a trial's page says of its requests: each attempt, and the settings that were sent."""

from collections.abc import Iterator
from typing import NamedTuple

from onrecord.base.jsonio import dumps
from onrecord.base.values import text_of
from onrecord.publish.view import Stage, TrialView
from onrecord.store.events import FailureEvent, ReplyEvent, RequestEvent

_MOST_ATTEMPTS = 12  # of a longer run, only those that did not count are listed


class AttemptRow(NamedTuple):
    title: str
    sent: str
    result: str
    details: str
    sha256: str
    body: str
    counted: bool


class AttemptList(NamedTuple):
    rows: list[AttemptRow]
    total: int
    unlisted: int
    went_wrong: bool


def attempts_of(trial: TrialView, stages: list[Stage], imported: bool) -> AttemptList:
    """Lists a trial's attempts. An import sent nothing, so it lists only what failed in the original."""
    total = sum(len(stage.attempts) - (len(stage.answered) if imported else 0) for stage in stages)
    lists_all = not imported and total <= _MOST_ATTEMPTS
    rows = [row for stage in stages for row in _rows(trial, stage, lists_all)]
    return AttemptList(rows, total, total - len(rows), not all(row.counted for row in rows))


def _rows(trial: TrialView, stage: Stage, counted_too: bool) -> Iterator[AttemptRow]:
    answered = {id(attempt) for attempt in stage.answered}
    for number, attempt in enumerate(stage.attempts, 1):
        counted = id(attempt) in answered
        if counted and not counted_too:
            continue
        entry = attempt.outcome or attempt.request
        assert entry is not None
        details: list[str | None] = []
        result, body, seconds = "interrupted: sent, but no reply is on record", "", None
        if attempt.result == "reply":
            event = trial.event(entry, ReplyEvent)
            seconds = event.seconds
            if counted:
                reply = stage.reply_to(attempt)
                result, details = "reply", [reply.model, reply.finish and f"finish: {reply.finish}"]
                if reply.tokens_in or reply.tokens_out:
                    details.append(f"{reply.tokens_in:,} tokens in, {reply.tokens_out:,} out")
            else:
                result, body = "a second reply, not counted", dumps(event.raw)
        elif attempt.result == "failure":
            failure = trial.event(entry, FailureEvent)
            result, details = "failed", [failure.message]
            body, seconds = text_of(failure.body), failure.seconds
        if seconds:
            details.append(f"{seconds:g} s")
        replica = trial.event(attempt.request, RequestEvent).replica if attempt.request else None
        if replica and replica > 1:
            details.append(f"replica {replica}")
        sent = (attempt.request or entry).at[:19].replace("T", " ")
        about = " · ".join(filter(None, details))
        yield AttemptRow(
            f"{stage.name}, attempt {number}", sent, result, about, trial.hash_of(entry), body, counted
        )


def settings_of(stages: list[Stage]) -> dict[str, list[str]]:
    """Gives the settings that the first few stages sent, each with the stages that sent them."""
    senders: dict[str, list[str]] = {}
    for stage in stages[:_MOST_ATTEMPTS]:
        if (request := stage.request) and request.settings:
            senders.setdefault(dumps(request.settings), []).append(stage.name)
    return senders
