"""The three APIs as their servers speak them: each checks a request's history, and writes a reply.

Signatures are hashes of what they sign, so a server needs no memory and a client may be killed at will.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field


class Rejected(Exception):
    """What the real server answers with a 400."""


@dataclass
class Turn:
    """What the model does. Each call is a name, and its arguments as a dict or as raw text."""

    text: str = ""
    calls: list = field(default_factory=list)
    thinking: str = "Let me see."


@dataclass
class Asked:
    """A request in no API's shape."""

    prompts: list = field(default_factory=list)  # the texts of its system and user messages
    results: list = field(default_factory=list)  # the texts of all tool results so far
    turns: int = 0  # how many turns the model has had
    tools: list = field(default_factory=list)  # their names


def require(condition, message):
    if not condition:
        raise Rejected(message)


def signed(*parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def written(calls, asked):
    """Each call's id, name and arguments as text."""
    return [
        (signed(asked.turns, n, name)[:9], name, given if isinstance(given, str) else json.dumps(given))
        for n, (name, given) in enumerate(calls)
    ]


def is_own(key, turn, number, name):
    """Whether the server wrote this call. Only then is there reasoning that must come back with it."""
    require(re.fullmatch(r"[A-Za-z0-9]{9}", key), "a call's id must be nine letters or digits")
    require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), "a tool's name does not match its pattern")
    return key == signed(turn, number, name)[:9]


def parses(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


class ChatWire:
    """As strict as all its servers together: DeepSeek on reasoning, Gemini on signatures, vLLM on JSON."""

    path = "/chat/completions"

    def read(self, body):
        asked, waiting = Asked(tools=[tool["function"]["name"] for tool in body.get("tools", ())]), []
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message.get("tool_call_id") in waiting, "a tool message answers no earlier call")
                waiting.remove(message["tool_call_id"])
                asked.results.append(message["content"])
                continue
            require(not waiting, "each of the tool_calls must be followed by a tool message")
            if message["role"] != "assistant":
                asked.prompts.append(message["content"])
                continue
            asked.turns += 1
            require(message.get("tool_calls") != [], "tool_calls may not be empty")
            for number, call in enumerate(message.get("tool_calls", ())):
                if is_own(call["id"], asked.turns - 1, number, call["function"]["name"]):
                    require("reasoning_content" in message, "reasoning_content must be passed back")
                    signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                    require(signature == signed(message["reasoning_content"]), "no thought_signature")
                require(parses(call["function"]["arguments"]), "a call's arguments are not JSON")
                waiting.append(call["id"])
        require(not waiting, "each of the tool_calls must be followed by a tool message")
        return asked

    def reply(self, turn, asked):
        signature = {"google": {"thought_signature": signed(turn.thinking)}}
        calls = [
            {
                "id": key,
                "type": "function",
                "function": {"name": name, "arguments": text},
                "extra_content": signature,
            }
            for key, name, text in written(turn.calls, asked)
        ]
        message = {"role": "assistant", "content": turn.text or None, "reasoning_content": turn.thinking}
        choice = {
            "message": message | {"tool_calls": calls},
            "finish_reason": "tool_calls" if calls else "stop",
        }
        return {
            "model": "mock-model",
            "choices": [choice],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5},
        }

    def events(self, reply):
        [choice] = reply["choices"]
        message = choice["message"]
        deltas = [
            {key: text} for key in ("reasoning_content", "content") for text in halves(message[key] or "")
        ]
        for half in (0, 1):  # the pieces of parallel calls come interleaved
            for index, call in enumerate(message["tool_calls"]):
                arguments = {"arguments": halves(call["function"]["arguments"])[half]}
                piece = {"function": arguments} if half else call | {"function": call["function"] | arguments}
                deltas.append({"tool_calls": [{"index": index, **piece}]})
        yield from ({"model": reply["model"], "choices": [{"delta": delta}]} for delta in deltas)
        yield {"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]}
        yield {"choices": [], "usage": reply["usage"]}


class ResponsesWire:
    path = "/responses"

    def read(self, body):
        require("seed" not in body, "Unknown parameter: 'seed'.")
        asked, waiting, reasoned = Asked(tools=[tool["name"] for tool in body.get("tools", ())]), [], False
        for item in body["input"]:
            kind = item.get("type", "message")
            if kind == "reasoning":
                whole = item.get("encrypted_content") == signed(item["summary"])
                require(whole, "items are not persisted when store is false")
                asked.turns, reasoned = asked.turns + 1, True
            elif kind == "function_call":
                own = any(
                    is_own(item["call_id"], n, len(waiting), item["name"]) for n in range(asked.turns + 1)
                )
                require(reasoned or not own, "a function_call was provided without its reasoning item")
                waiting.append(item["call_id"])
            elif kind == "function_call_output":
                require(item["call_id"] in waiting, "no tool call found for function call output")
                waiting.remove(item["call_id"])
                asked.results.append(item["output"])
                reasoned = False
            elif item["role"] == "assistant":
                asked.turns += not reasoned
                require("id" not in item or "phase" in item, "a message has lost its phase")
            else:
                require(not waiting, "no tool output found for function call")
                asked.prompts.append(item["content"])
                reasoned = False
        require(not waiting, "no tool output found for function call")
        return asked

    def reply(self, turn, asked):
        summary = [{"type": "summary_text", "text": turn.thinking}]
        output = [{"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": signed(summary)}]
        if turn.text:
            phase = "commentary" if turn.calls else "final_answer"
            content = [{"type": "output_text", "text": turn.text, "annotations": []}]
            output.append(
                {"type": "message", "id": "msg", "role": "assistant", "phase": phase, "content": content}
            )
        for key, name, text in written(turn.calls, asked):
            output.append({"type": "function_call", "call_id": key, "name": name, "arguments": text})
        usage = {"input_tokens": 10, "output_tokens": 5}
        return {
            "object": "response",
            "model": "mock-model",
            "status": "completed",
            "output": output,
            "usage": usage,
        }

    def events(self, reply):
        yield {"type": "response.created", "response": reply | {"status": "in_progress", "output": []}}
        yield from ({"type": "response.output_item.done", "item": item} for item in reply["output"])
        yield {"type": "response.completed", "response": reply}


class MessagesWire:
    path = "/messages"

    def read(self, body):
        require("max_tokens" in body, "max_tokens: Field required")
        asked, waiting = (
            Asked(tools=[tool["name"] for tool in body.get("tools", ()) if tool["input_schema"]]),
            [],
        )
        asked.prompts += filter(None, [body.get("system")])
        for message in body["messages"]:
            require(message["role"] in ("user", "assistant"), f"unexpected role {message['role']}")
            blocks = message["content"]
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            texts = [block["text"] for block in blocks if block["type"] == "text"]
            require(all(text.strip() for text in texts), "text content blocks must be non-empty")
            results = [block for block in blocks if block["type"] == "tool_result"]
            answered = [block["tool_use_id"] for block in results]
            require(
                sorted(answered) == sorted(waiting), "each tool_use needs a tool_result in the next message"
            )
            asked.results += [block["content"] for block in results]
            calls = [block for block in blocks if block["type"] == "tool_use"]
            waiting = [block["id"] for block in calls]
            if message["role"] == "user":
                asked.prompts += texts
                continue
            asked.turns += 1
            own = calls and is_own(calls[0]["id"], asked.turns - 1, 0, calls[0]["name"])
            require(not calls or asked.tools, "a request with tool_use blocks must define tools")
            if own and calls[0]["name"] in asked.tools:
                require(blocks[0]["type"] == "thinking", "a turn must start with its thinking block")
            for block in blocks:
                if block["type"] == "thinking":
                    require(
                        block.get("signature") == signed(block["thinking"], asked.tools),
                        "the block is bound to other tools",
                    )
            for block in calls:
                require(block.keys() == {"type", "id", "name", "input"}, "Extra inputs are not permitted")
                require(isinstance(block["input"], dict), "tool_use.input should be a dictionary")
        require(not waiting, "each tool_use needs a tool_result in the next message")
        return asked

    def reply(self, turn, asked):
        blocks = [
            {"type": "thinking", "thinking": turn.thinking, "signature": signed(turn.thinking, asked.tools)},
            {"type": "text", "text": turn.text, "citations": None},
        ]
        for key, name, text in written(turn.calls, asked):
            blocks.append(
                {
                    "type": "tool_use",
                    "id": key,
                    "name": name,
                    "input": json.loads(text) if parses(text) else {},
                }
            )
        return {
            "type": "message",
            "role": "assistant",
            "model": "mock-model",
            "content": blocks,
            "stop_reason": "tool_use" if turn.calls else "end_turn",
            "usage": {"input_tokens": 10, "output_tokens": 5},
        }

    def events(self, reply):
        empty = {"content": [], "stop_reason": None, "usage": {"input_tokens": 10, "output_tokens": 1}}
        yield {"type": "message_start", "message": reply | empty}
        yield {"type": "ping"}
        for index, block in enumerate(reply["content"]):
            kind = block["type"]
            if kind == "tool_use":
                start = block | {"input": {}}
                deltas = [
                    {"type": "input_json_delta", "partial_json": t}
                    for t in halves(json.dumps(block["input"]))
                ]
            else:
                start = {"type": kind, kind: ""}
                deltas = [{"type": f"{kind}_delta", kind: text} for text in halves(block[kind])]
            if kind == "thinking":
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reply["stop_reason"]},
            "usage": {"output_tokens": 5},
        }
        yield {"type": "message_stop"}


WIRES = {"chat": ChatWire(), "responses": ResponsesWire(), "messages": MessagesWire()}
