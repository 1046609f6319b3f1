"""What `onrecord export --format chat` writes. Every further field is a factor, whatever its name."""

from collections.abc import Iterator

from onrecord.importers.conversation import Conversation
from onrecord.importers.endings import ended, ending_of
from onrecord.importers.logfile import LogFile

_PLACE = ("trial", "panel", "model", "repeat")


def recognises(log: LogFile) -> bool:
    return tuple(log.start.first)[:4] == _PLACE and "messages" in log.start.first and not log.options.mapped


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {name: name for name in (*_PLACE[1:], "messages")} | {"trial": "the key of its source"}
    for row in log.entries():
        messages = row.pop("messages")
        key, panel, model, repeat = map(row.pop, _PLACE)
        trial = Conversation(key=key, model=model, panel=panel, repeat=int(repeat), factors=row)
        trial.add(ended(ending_of(said.get("finish_reason")), said) for said in messages)
        yield trial
