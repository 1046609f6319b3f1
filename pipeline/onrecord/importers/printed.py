"""Lists and objects that a table's cell holds as text, as JSON or as Python prints them."""

import ast
import json
import re
import warnings
from typing import Any

from onrecord.dialects.logged import is_api_body

_OBJECT = r"""\{\s*["']|[A-Z]\w+\(\w+="""
_OPENING = re.compile(rf"""\s*(\[\s*[{{\["']|\[?({_OBJECT}))""")
_PARTS = ("text", "thinking", "redacted_thinking", "tool_use")
# LangChain prints a message as content='...' additional_kwargs={...}, with no brackets round it.
_QUOTED = r"'(?:[^'\\]|\\.)*'" + r'|"(?:[^"\\]|\\.)*"'
_LANGCHAIN = re.compile(rf"content=({_QUOTED}) (?:additional_kwargs|response_metadata)=")
_OWN_CLASS = re.compile(rf"\w*(?:Response|Message|Completion|Generation)\((?:content|text)=({_QUOTED}), \w+=")


def decoded(value: Any) -> Any:
    """Reads the list or object that a text spells. Any other value comes back as it is."""
    if not isinstance(value, str) or not _OPENING.match(value):
        return value
    for decode in (json.loads, _python):
        try:
            held = decode(value.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return held if isinstance(held, list | dict) else value
    return value


def printed_reply(value: Any) -> Any:
    """Recovers what an API returned, where a script saved the print of it in place of its text."""
    if not isinstance(value, str):
        return None
    if found := _LANGCHAIN.match(value):
        return {"role": "assistant", "content": decoded(f"[{found[1]}]")[0]}
    held = decoded(value)
    if isinstance(held, list):
        is_parts = all(isinstance(part, dict) and part.get("type") in _PARTS for part in held)
        has_text = is_parts and any(part["type"] == "text" and "text" in part for part in held)
        return {"role": "assistant", "content": held} if has_text else None
    if isinstance(held, dict):
        message = held["message"] if isinstance(held.get("message"), dict) else held
        if is_api_body(held) or (message.get("role") == "assistant" and "content" in message):
            return held
    found = _OWN_CLASS.match(value)
    return found and {"role": "assistant", "content": decoded(f"[{found[1]}]")[0]}


def _python(text: str) -> Any:
    """Parses a Python literal, and runs nothing."""
    with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
        tree = ast.parse(text, mode="eval")
    return ast.literal_eval(_CallsAsObjects().visit(tree))


class _CallsAsObjects(ast.NodeTransformer):
    """`Message(content='Hi')` becomes `{'content': 'Hi'}`."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if node.args:
            return node
        names: list[ast.expr | None] = [ast.Constant(keyword.arg) for keyword in node.keywords]
        return ast.Dict(names, [self.visit(keyword.value) for keyword in node.keywords])
