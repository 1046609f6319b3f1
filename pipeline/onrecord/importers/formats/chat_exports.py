"""The data exports of ChatGPT and Claude.ai. A conversation is a tree, and each branch becomes a trial."""

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from onrecord.base.errors import UserError, plural
from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import JsonStream
from onrecord.base.values import text_of
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.endings import CUT_OFF, NOT_STATED, ending_of, failure
from onrecord.importers.formats.branches import REPEATED
from onrecord.importers.logfile import LogFile, open_archive

_MEMBER = re.compile(r"(.*/)?conversations(-\d+)?\.json")
_TEXTS = ("text", "result", "content", "user_profile", "user_instructions", "model_set_context")


def _exported(log: LogFile) -> Iterator[Json]:
    """Yields the conversations of a chat product's export, packed or not."""
    if log.start.members is None:
        yield from log.entries()
        return
    with open_archive(log.path) as archive:
        names = list(filter(_MEMBER.fullmatch, archive.namelist()))
        if others := len(archive.namelist()) - len(names):
            log.left_out["other files in the archive, which hold no conversations"] = others
        for name in names:
            with io.TextIOWrapper(archive.open(name), encoding="utf-8-sig") as file:
                for line, record in JsonStream(file, log.path).records():
                    log.line = line
                    yield record


def _first(log: LogFile) -> Json:
    if not any(map(_MEMBER.fullmatch, log.start.members or ())):
        return log.start.first
    return next((record for record in _exported(replace(log)) if isinstance(record, dict)), {})


def _tree_paths(parents: Mapping[str, str | None]) -> list[list[str]]:
    """Lists the paths from the root to each leaf, by parents, since newer exports leave out the children."""
    inner = set(parents.values())
    paths = []
    for leaf in (key for key in parents if key not in inner):
        path = [leaf]
        while (parent := parents[path[-1]]) in parents and len(path) <= len(parents):
            path.append(str(parent))
        paths.append(path[::-1])
    reached = {node for path in paths for node in path}
    if len(reached) < len(parents) or any(len(path) > len(parents) for path in paths):
        raise UserError("this conversation's messages form a loop. Export it again.")
    return paths


def _branch(name: object, title: object, number: int, is_current: bool, path: list[str]) -> Conversation:
    fields = {"conversation": name, "title": title, "branch": number, "current": is_current}
    return Conversation(key=path[-1], fields=fields)


def is_chatgpt(log: LogFile) -> bool:
    record = _first(log)
    return isinstance(record.get("mapping"), dict) and bool({"current_node", "title"} & set(record))


def read_chatgpt(log: LogFile) -> Iterator[Conversation]:
    log.read_as["each branch"] = "a trial, with current=true for the one last shown"
    conversations = nodes = branches = current = 0
    for record in _exported(log):
        mapping = record["mapping"]
        paths = _tree_paths({key: node.get("parent") for key, node in mapping.items()})
        shown = next((path for path in paths if record.get("current_node") in path), None)
        for node in mapping.values():
            if node.get("message") and _chatgpt_message(node["message"]) is None:
                log.left_out["empty placeholders and status lines, which are not messages"] += 1
        for number, path in enumerate(sorted(paths, key=lambda path: path is not shown), 1):
            messages = _chatgpt_messages([mapping[node].get("message") for node in path])
            models = dict.fromkeys(said["model"] for said in messages if said["role"] == "assistant")
            name = record.get("conversation_id") or record.get("id")
            conversation = _branch(name, record.get("title"), number, path is shown, path)
            conversation.model = " + ".join(filter(None, models)) or record.get("default_model_slug")
            conversation.extra = {"nodes": path, **present(record, "create_time", "gizmo_id")}
            conversation.add(messages)
            yield conversation
        conversations, nodes = conversations + 1, nodes + len(mapping)
        branches, current = branches + len(paths), current + len(shown or ())
    log.note(
        f"{plural(conversations, 'conversation')} of {plural(nodes, 'node')}; branches: {branches:,}; "
        f"nodes on the current path: {current:,}."
    )
    if branches > conversations:
        log.note(REPEATED)


def _chatgpt_messages(nodes: list[Json | None]) -> list[Json]:
    """Makes messages of nodes. Thoughts are nodes of their own, and belong to the reply after them."""
    messages: list[Json] = []
    for message in filter(None, map(_chatgpt_message, filter(None, nodes))):
        last = messages[-1] if messages else {}
        is_thought = last.get("reasoning") and not (last.get("content") or last.get("tool_calls"))
        if is_thought and message["role"] == "assistant":
            thoughts = filter(None, (messages.pop()["reasoning"], message.get("reasoning")))
            message["reasoning"] = "\n\n".join(thoughts)
        messages.append(message)
    return messages


def _chatgpt_message(node: Json) -> Json | None:
    content, metadata, author = node.get("content") or {}, node.get("metadata") or {}, node["author"]
    kind = content.get("content_type")
    message = {"role": author["role"], "name": author.get("name"), "model": metadata.get("model_slug")}
    message["ending"] = NOT_STATED
    if kind == "thoughts":
        thoughts = "\n\n".join(text_of(thought.get("content")) for thought in content.get("thoughts") or ())
        return message | {"reasoning": thoughts} if thoughts else None
    parts = [part for part in content.get("parts") or present(content, *_TEXTS).values() if part]
    if not parts or kind == "reasoning_recap":
        return None
    if kind in ("user_editable_context", "model_editable_context"):
        return message | {"role": "system", "content": parts}
    if author["role"] == "assistant" and node.get("recipient", "all") not in ("all", None):
        call = {"name": node["recipient"], "arguments": "\n".join(map(text_of, parts))}
        return message | {"content": "", "tool_calls": [call]}
    finish = (metadata.get("finish_details") or {}).get("type")
    stopped = finish == "interrupted" or node.get("status") == "finished_partial_completion"
    return message | {"content": parts, "ending": CUT_OFF if stopped else ending_of(finish)}


def is_claude_ai(log: LogFile) -> bool:
    return {"uuid", "chat_messages"} <= _first(log).keys()


def read_claude_ai(log: LogFile) -> Iterator[Conversation]:
    """Reads Claude.ai's export. It names no model, and newer exports hold every branch."""
    log.read_as["each branch"] = "a trial, with current=true for the latest"
    for record in _exported(log):
        messages = {message["uuid"]: message for message in record["chat_messages"]}
        if not messages:
            log.left_out["conversations with no messages"] += 1
        before = dict(zip(messages, [None, *messages], strict=False))
        parents = {key: said.get("parent_message_uuid", before[key]) for key, said in messages.items()}
        paths = _tree_paths(parents)
        if len(paths) > 1:
            log.note(REPEATED)
        for number, path in enumerate(reversed(paths), 1):
            conversation = _branch(record["uuid"], record.get("name"), number, number == 1, path)
            conversation.model, conversation.extra = record.get("model"), present(record, "created_at")
            conversation.add(part for key in path for part in _claude_messages(messages[key], log))
            yield conversation


def _claude_messages(message: Json, log: LogFile) -> Iterator[Json]:
    """Parts a message, which may hold several rounds of calls, results and text."""
    if message.get("files"):
        log.left_out["uploaded files, which the export only names"] += len(message["files"])
    for attachment in message.get("attachments") or ():
        yield {"role": "user", "content": attachment.get("extracted_content")}
    parts: list[Json] = []
    for part in message.get("content") or [{"type": "text", "text": message.get("text")}]:
        if part.get("type") != "tool_result":
            parts.append(part)
            continue
        if parts:
            yield {"role": message["sender"], "content": parts, "ending": NOT_STATED}
        yield {"role": "tool", "content": [part]}
        parts = []
    if parts:
        reason = message.get("stop_reason")
        ending = failure("the user stopped it") if reason == "user_canceled" else ending_of(reason)
        yield {"role": message["sender"], "content": parts, "ending": ending}
