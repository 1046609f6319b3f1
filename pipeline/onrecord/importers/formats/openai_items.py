"""A conversation as a list of the Responses API's items, as the OpenAI Agents SDK saves it."""

from collections.abc import Iterator

from onrecord.importers.conversation import Conversation
from onrecord.importers.endings import NOT_STATED
from onrecord.importers.logfile import LogFile
from onrecord.importers.messages import is_item


def recognises(log: LogFile) -> bool:
    opening = log.start.opening
    has_items = any(is_item(item) or (item.get("type") == "message" and "phase" in item) for item in opening)
    return has_items and all(is_item(item) or {"role", "content"} <= item.keys() for item in opening)


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as["the items of each reply"] = "a stage"
    conversation = Conversation(line=1)
    conversation.add(item | {"ending": NOT_STATED} for _, item in log.records())  # unless it has a status
    yield conversation
