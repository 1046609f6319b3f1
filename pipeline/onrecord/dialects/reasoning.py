"""Finds reasoning inside a reply's text: between tags, or in a field of its JSON."""

import itertools
import json
import re

from onrecord.dialects.errors import parsed_body

OPEN, CLOSE = "<think>", "</think>"
SUMMARY_OPEN = "<thought>"  # Gemini's, which holds a summary of the thinking
_MARKERS = {
    OPEN: CLOSE,
    SUMMARY_OPEN: "</thought>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_OPENING = re.compile(rf"\s*(?:<\|start\|>assistant)?({'|'.join(map(re.escape, _MARKERS))})")
_ATTRIBUTES = re.compile(r"""(\s*<think(?:ing)?)(?: \w+=(?:"[^"]*"|'[^']*'))+ ?>""")
_CHANNEL_ENDS = ("<|start|>assistant", "<|end|>", "<|return|>")
_IN_A_SENTENCE = re.compile(rf"(?:[\w,:] |[(\[]){CLOSE}(?: |[.,;:!?)\]]|$)|(?:^|\. ){CLOSE} [a-z]+ ")
_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)(")?|[{}\[\]]', re.DOTALL)
_TO_STRING = re.compile(r'\s*:\s*(?=")')
_LENIENT = json.JSONDecoder(strict=False)


def prefix_of(prefill: str) -> dict[str, str] | None:
    """Gives the start of a turn that a prefill stands for. After an open `<think>`, that is reasoning."""
    if prefill.startswith(OPEN) and CLOSE not in prefill:
        return {"channel": "reasoning", "content": prefill.removeprefix(OPEN).lstrip()}
    return {"channel": "content", "content": prefill} if prefill else None


def split_reasoning(
    content: str, reasoning: str | None, channel: str | None, field: str | None
) -> tuple[str, str | None, str | None]:
    """Parts a reply's text into its answer, its reasoning, and the channel that held the reasoning."""
    answer = content
    if reasoning is None and (split := _between_markers(content)):
        thought, answer, channel = split
        reasoning = thought.strip() or None
    elif reasoning is not None and content.lstrip().startswith(OPEN):
        # A server that sends reasoning apart may leave the opening tag, or all of it, in the text too.
        thought, closed, rest = content.lstrip().removeprefix(OPEN).partition(CLOSE)
        answer = (rest if closed else thought).lstrip()
        if closed and thought.strip() not in reasoning:
            reasoning = f"{reasoning}\n\n{thought.strip()}"
    if field and (found := find_field(answer, field)):
        start, _, end, text = found
        answer = answer[:start] + answer[end:]
        reasoning, channel = f"{reasoning}\n\n{text}" if reasoning else text, channel or "field"
    return answer, reasoning, channel


def _between_markers(content: str) -> tuple[str, str, str] | None:
    """Finds the reasoning with which a text opens, and gives it with the rest of the text and the channel."""
    if tag := _ATTRIBUTES.match(content):
        content = f"{tag[1]}>{content[tag.end() :]}"
    if opening := _OPENING.match(content):
        marker = opening[1]
        close = _MARKERS[marker]
        ends = _places(content, close)
        unquoted = [at for at in ends if not _is_quoted(content, at, close)]
        end = min(unquoted or ends, default=len(content))
        thought, answer = content[opening.end() : end], content[end + len(close) :].lstrip()
        if marker.startswith("<|channel|>"):
            for token in _CHANNEL_ENDS:
                thought, answer = thought.removesuffix(token), answer.removesuffix(token)
        return thought, answer, "summary" if marker == SUMMARY_OPEN else "tags"
    # Some chat templates open the tag themselves, so only its end comes back.
    end = next((at for at in _places(content, CLOSE) if not _is_mentioned(content, at)), -1)
    if end < 0 or OPEN in content[:end] or isinstance(parsed_body(content), dict):
        return None
    return content[:end], content[end + len(CLOSE) :].lstrip(), "tags"


def _places(content: str, marker: str) -> list[int]:
    if marker[0] not in content or marker not in content:  # the first test is far quicker
        return []
    return [found.start() for found in itertools.islice(re.finditer(re.escape(marker), content), 20)]


def _is_quoted(content: str, at: int, marker: str) -> bool:
    before, after = content[at - 1 : at], content[at + len(marker) : at + len(marker) + 1]
    return (before, after) in (("`", "`"), ('"', '"'), ("'", "'"), ("“", "”"))


def _is_mentioned(content: str, at: int) -> bool:
    """Whether the closing tag here is being talked about: in quotation marks, code or a sentence."""
    if _is_quoted(content, at, CLOSE) or content.count("```", 0, at) % 2:
        return True
    return bool(_IN_A_SENTENCE.search(content[max(0, at - 2) : at + len(CLOSE) + 20]))


def find_field(text: str, field: str) -> tuple[int, int, int, str] | None:
    """Finds a top-level string member of JSON that may be cut off or fenced.

    Gives where the member starts, where its text starts, where it ends with its comma, and the text.
    """
    depth = 0
    for token in _TOKEN.finditer(text, max(0, text.find("{"))):
        if token[1] is None:
            depth += 1 if token[0] in "{[" else -1
        elif depth == 1 and token[1] == field and (colon := _TO_STRING.match(text, token.end())):
            value = _TOKEN.match(text, colon.end())
            assert value is not None
            decoded = decode_string(value[1], complete=bool(value[2]))
            if decoded is None:
                return None
            start, end = token.start(), value.end() if value[2] else len(text)
            rest, before = text[end:].lstrip(), text[:start].rstrip()
            if rest.startswith(","):
                end = len(text) - len(rest[1:].lstrip())
            elif rest.startswith("}") and before.endswith(","):
                start = len(before) - 1
            return start, value.start(1), end, decoded
    return None


def decode_string(source: str, complete: bool = True) -> str | None:
    """Decodes the inside of a JSON string. An incomplete one may stop in the middle of an escape."""
    for cut in range(1 if complete else 6):
        try:
            return str(_LENIENT.decode(f'"{source[: len(source) - cut]}"'))
        except ValueError:
            continue
    return None
