"""aider's `.aider.chat.history.md`. Its own lines and the user's end in two spaces."""

import itertools
import re
from collections.abc import Iterator

from onrecord.base.files import lines_of
from onrecord.base.jsonio import Json
from onrecord.importers.conversation import Conversation
from onrecord.importers.endings import (
    CUT_OFF,
    FILTERED,
    NOT_STATED,
    end_latest,
    ended,
    failure,
)
from onrecord.importers.logfile import LogFile

_START = "# aider chat started at "
_USER, _NOTICE, _END = "#### ", "> ", "  "
_MODEL = re.compile(r"> (?:Main model|Models?): (\S+) with ")
_THINKING = re.compile(r"<(thinking-content-\w+)>(.*?)(?:</\1>|$)", re.DOTALL)
_LIMIT = re.compile(r"Model \S+ has hit a token limit!")
_ERROR = re.compile(r"litellm\.\w+: .*")
Line = tuple[str, int, str]  # who wrote it, its number and its text


def recognises(log: LogFile) -> bool:
    """Whether it is such a history. An editor may have trimmed the ends of the lines, and then it is not."""
    text = log.start.text
    return text.lstrip().startswith(_START) and f"{_END}\n" in text


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"each chat": "a trial", "lines that start with ####": "prompt"}
    chat, messages, model = Conversation(), list[Json](), None
    for writer, group in itertools.groupby(_lines(log), key=lambda line: line[0]):
        lines = list(group)
        texts = [text for _, _, text in lines]
        if writer == "start":
            yield from _if_asked(chat, messages, log)
            chat = Conversation(line=lines[0][1], extra={"started": texts[0].removeprefix(_START)})
            messages = []
        elif writer == "user":
            asked = "\n".join(text.removeprefix(_USER).removesuffix(_END) for text in texts)
            messages.append({"role": "user", "content": asked})
        elif writer == "aider":
            log.left_out["aider's own notices"] += 1
            model = next((found[1] for text in reversed(texts) if (found := _MODEL.match(text))), model)
            _add_notice("\n".join(texts), messages)
        elif reply := "\n".join(texts).strip():
            thinking = _THINKING.match(reply)
            answer, reasoning = _THINKING.sub("", reply, 1).strip(), thinking and thinking[2].strip()
            messages.append(ended(NOT_STATED, {"content": answer, "reasoning": reasoning, "model": model}))
    yield from _if_asked(chat, messages, log)


def _add_notice(notice: str, messages: list[Json]) -> None:
    """Reads an ending out of aider's words. With no reply before it, a token limit was the prompt's."""
    has_reply = bool(messages) and messages[-1].get("ending") == NOT_STATED
    error = _ERROR.search(notice.rpartition("Retrying in ")[2])  # one that was retried is no outcome
    if not messages or not (has_reply or messages[-1]["role"] == "user"):
        return
    if limit := _LIMIT.search(notice):
        end_latest(messages, CUT_OFF if has_reply else failure(limit[0]))
    elif error:
        is_filtered = "ContentPolicyViolation" in error[0]
        end_latest(messages, FILTERED if is_filtered else failure(error[0].strip()))
    elif has_reply and "^C" in notice and "Tokens: " not in notice.partition("^C")[0]:
        end_latest(messages, failure("the user interrupted it"))


def _if_asked(chat: Conversation, messages: list[Json], log: LogFile) -> Iterator[Conversation]:
    if any("ending" in message for message in messages):
        chat.add(messages)
        yield chat
    elif chat.line:
        log.left_out["chats in which the model never replied"] += 1


def _lines(log: LogFile) -> Iterator[Line]:
    """Tells who wrote each line. Of a notice's lines only the first is marked, and only the last so ends."""
    writer, is_open = "", False
    for number, line in lines_of(log.path, lenient=bool(log.options.damaged)):
        text = line.removesuffix("\n")
        if text.startswith(_START):
            writer = "start"
        elif text.startswith(_USER) and text.endswith(_END):
            writer = "user"
        elif is_open or (text.startswith(_NOTICE) and (text.endswith(_END) or writer != "model")):
            writer = "aider"
        else:
            writer = "model"
        is_open = writer == "aider" and not text.endswith(_END)
        yield writer, number, text
