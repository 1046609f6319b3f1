"""ChatGPT's data export. A conversation is a tree, and each of its branches becomes a trial."""

from __future__ import annotations

from collections.abc import Iterator

from onrecord.base.errors import plural
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.endings import CUT_OFF, NOT_STATED, ending_of
from onrecord.importers.formats.branches import REPEATED, exported, first_exported, tree_paths
from onrecord.importers.logfile import LogFile

_TEXTS = ("text", "result", "content", "user_profile", "user_instructions", "model_set_context")


def recognises(log: LogFile) -> bool:
    record = first_exported(log)
    return isinstance(record.get("mapping"), dict) and bool({"current_node", "title"} & set(record))


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as["each branch"] = "a trial, with current=true for the one last shown"
    conversations = nodes = branches = current = 0
    for line, record in exported(log):
        with log.record(line):
            mapping = record["mapping"]
            paths = tree_paths({key: node.get("parent") for key, node in mapping.items()})
            shown = next((path for path in paths if record.get("current_node") in path), None)
            for node in mapping.values():
                if node.get("message") and _message(node["message"]) is None:
                    log.left_out["empty placeholders and status lines, which are not messages"] += 1
            for number, path in enumerate(sorted(paths, key=lambda path: path is not shown), 1):
                fields = {
                    "conversation": record.get("conversation_id") or record.get("id"),
                    "title": record.get("title"),
                }
                messages = _messages([mapping[node].get("message") for node in path])
                models = dict.fromkeys(
                    said["model"] for said in messages if said["role"] == "assistant" and said["model"]
                )
                conversation = Conversation(
                    line=line,
                    key=path[-1],
                    model=" + ".join(models) or record.get("default_model_slug"),
                    fields=fields | {"branch": number, "current": path is shown},
                    extra={"nodes": path, **present(record, "create_time", "gizmo_id")},
                )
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


def _messages(nodes: list[Json | None]) -> list[Json]:
    """Makes messages of nodes. Thoughts are nodes of their own, and belong to the reply after them."""
    messages: list[Json] = []
    for message in filter(None, map(_message, filter(None, nodes))):
        last = messages[-1] if messages else {}
        if (
            message["role"] == "assistant"
            and last.get("reasoning")
            and not last.get("content")
            and not last.get("tool_calls")
        ):
            thoughts = filter(None, (messages.pop()["reasoning"], message.get("reasoning")))
            message["reasoning"] = "\n\n".join(thoughts)
        messages.append(message)
    return messages


def _message(node: Json) -> Json | None:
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
