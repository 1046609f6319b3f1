"""A selection as CSV, JSON Lines, Parquet, or chats."""

import codecs
import csv
import math
from collections.abc import Callable, Sequence
from typing import IO, Any

from onrecord.base.jsonio import Json, dumps
from onrecord.base.tables import guard_formula
from onrecord.base.values import text_of
from onrecord.dialects.protocol import CUT_OFF, Reply
from onrecord.publish.view import Stage, Status, StudyView
from onrecord.store.messages import Message, Origin


def write_csv(study: StudyView, pilots: bool, out: IO[bytes]) -> None:
    """A lone surrogate, which UTF-8 cannot hold, is written as its escape."""
    names, rows = study.table(pilots)
    writer = csv.writer(codecs.getwriter("utf-8")(out, "backslashreplace"))
    writer.writerow(map(_cell, names))
    writer.writerows(map(_cell, row.values()) for row in rows)


def _cell(value: Any) -> str:
    return guard_formula(value) if isinstance(value, str) else text_of(value)


def write_jsonl(study: StudyView, pilots: bool, out: IO[bytes]) -> None:
    _, rows = study.table(pilots)
    out.writelines(f"{dumps(_finite(row))}\n".encode("ascii") for row in rows)


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity. The first is no value, and the second is written as text."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else dumps(value)
    return value


def write_parquet(study: StudyView, pilots: bool, out: IO[bytes]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    names, streamed = study.table(pilots)
    rows = list(streamed)
    parquet.write_table(pa.table({name: _one_type([row[name] for row in rows]) for name in names}), out)


def _one_type(values: Sequence[Any]) -> Sequence[Any]:
    """A Parquet column has one type, so a column of mixed values becomes text."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool} or (
        kinds <= {int, float} and all(value is None or abs(value) < 2**53 for value in values)
    ):
        return values
    return [None if v is None else text_of(v).encode(errors="backslashreplace").decode() for v in values]


def write_chat(study: StudyView, pilots: bool, out: IO[bytes]) -> None:
    """One line for each trial, and a further one for each of its seats."""
    for trial in study.trials:
        if trial.design.pilot and not pilots:
            continue
        seats: dict[str | None, list[Stage]] = {}
        for stage in trial.asked():
            seats.setdefault(stage.seat, []).append(stage)
        for seat, stages in seats.items():
            head = {"trial": trial.id, "panel": trial.panel, "model": stages[0].model, "repeat": trial.repeat}
            if seat:
                head["seat"] = seat
            if messages := _messages(stages):
                out.write(f"{dumps({**head, **trial.factors, 'messages': messages})}\n".encode("ascii"))


def _messages(stages: list[Stage]) -> list[Json]:
    messages: list[Json] = []
    for stage in stages:
        added = [_given(message) for message in stage.messages]
        for played in stage.rounds:
            added.append(_generated(played.reply))
            for call in played.calls:
                if call.result and not played.final:  # the results of a last round open the next stage
                    added.append(
                        _given(Message("tool", call.result.text, Origin.ENVIRONMENT, call_id=call.id))
                    )
        if stage.status is Status.FAILED:
            added.append({"role": "assistant", "error": stage.verdict.why})
        if messages and added and stage.starts_afresh:
            added[0]["restart"] = True
        messages += added
    # An imported chat may end on words that got no reply.
    closing = (last for last in stages[-1].deliveries if last.data in ({"role": "user"}, {"role": "system"}))
    return messages + [{"role": last.data["role"], "content": last.text} for last in closing]


def _given(message: Message) -> Json:
    return message.as_sent() | ({} if message.origin is Origin.PROMPT else {"origin": message.origin})


def _generated(reply: Reply) -> Json:
    finish = "length" if reply.finish in CUT_OFF else None
    extras = {
        "reasoning": reply.reasoning,
        "refusal": reply.refusal,
        "finish_reason": "content_filter" if reply.blocked else finish,
        "tool_calls": reply.tool_calls,
    }
    return {"role": "assistant", "content": reply.answer, **{k: v for k, v in extras.items() if v}}


FORMATS: dict[str, Callable[[StudyView, bool, IO[bytes]], None]] = {
    "csv": write_csv,
    "jsonl": write_jsonl,
    "parquet": write_parquet,
    "chat": write_chat,
}
