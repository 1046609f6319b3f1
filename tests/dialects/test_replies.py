import json

import pytest

from onrecord.base.jsonio import sha256
from onrecord.dialects.apis import DIALECTS
from onrecord.dialects.replies import carried, read_reply
from onrecord.dialects.streams import Stream
from onrecord.publish.masking import masked_event
from onrecord.store.events import RequestEvent
from support.collecting import delta
from support.server import completion

TOKENS = [
    {
        "token": "B",
        "logprob": -0.1,
        "top_logprobs": [{"token": "B", "logprob": -0.1}, {"token": "A", "logprob": -2.4}],
    }
]


def streamed(api, *events):
    stream = Stream(DIALECTS[api])
    for event in events:
        stream.feed(b"data: %b\n\n" % json.dumps(event).encode())
    return stream.reply()


@pytest.mark.parametrize(
    "content",
    [
        "<think>Hm.</think>Yes.",
        "Hm.\n</think>\n\nYes.",
        "Hm. </think> Yes.",
        "<thinking>\nHm.\n</thinking>\nYes.",
        "<thought>Hm.</thought>Yes.",
        "[THINK]Hm.[/THINK]Yes.",
        "<|channel>thought\nHm.<channel|>Yes.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>",
    ],
)
def test_reasoning_between_markers_is_not_the_answer(content):
    reply = read_reply(completion(content))
    assert (reply.answer, reply.reasoning) == ("Yes.", "Hm.")
    assert [carried(reply, send).content for send in (False, True)] == ["Yes.", content]


@pytest.mark.parametrize(
    "content",
    [
        "Models end their reasoning with </think> and then answer.",
        "The tag is `</think>`.",
        'Strip all before "</think>" first.',
        "The closing tag is </think>.",
        "</think> is a closing tag.",
        "Like so:\n```\nreasoning\n</think>\nanswer\n```",
        "Use <thinking>notes</thinking> for that.",
    ],
)
def test_a_marker_that_is_only_mentioned_splits_nothing(content):
    reply = read_reply(completion(content))
    assert (reply.answer, reply.reasoning) == (content, None)


def test_reasoning_may_mention_its_own_closing_tag():
    reply = read_reply(completion("<think>End with `</think>`.</think>Yes."))
    assert (reply.answer, reply.reasoning) == ("Yes.", "End with `</think>`.")


@pytest.mark.parametrize(
    ("content", "sent"), [("<thinking>Hm.</thinking>Yes.",) * 2, ("Say </think> now.", "now.")]
)
def test_a_conversation_on_record_keeps_the_text_that_it_really_sent(content, sent):
    assert carried(read_reply(completion(content)), False, sha256(sent)).content == sent


@pytest.mark.parametrize("place", [{}, {"index": 0}], ids=["no index", "one index"])
def test_calls_that_are_streamed_whole_stay_apart(place):
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}, **place} for name in "ab"]
    raw = streamed("chat", delta(tool_calls=calls[:1]), delta("stop", tool_calls=calls[1:]))
    assert [(call.name, call.arguments) for call in read_reply(raw).calls] == [("a", "{}"), ("b", "{}")]


def test_streamed_reasoning_details_keep_their_signatures_and_encrypted_parts():
    text = {"type": "reasoning.text", "index": 0}
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in "xy"]
    pieces = [
        text | {"text": "H", "signature": None},
        text | {"text": "m."},
        text | {"signature": "s"},
        *sealed,
    ]
    raw = streamed(
        "chat", *(delta(reasoning_details=[piece]) for piece in pieces), delta("stop", content="Y")
    )
    assert raw["choices"][0]["message"]["reasoning_details"] == [
        text | {"text": "Hm.", "signature": "s"},
        *sealed,
    ]


def test_a_streamed_call_that_is_cut_off_keeps_its_text():
    raw = streamed(
        "messages",
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {"type": "tool_use", "id": "c", "name": "pay", "input": {}},
        },
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": '{"n"'},
        },
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}},
    )
    assert read_reply(raw).calls[0].arguments == '{"n"'


def test_anthropic_s_cached_tokens_count_and_its_thinking_is_a_summary():
    usage = {"input_tokens": 3, "cache_read_input_tokens": 90, "cache_creation_input_tokens": None}
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "redacted_thinking", "data": "x"},
    ]
    reply = read_reply(
        {"model": "claude-opus-4-6", "content": blocks, "stop_reason": "refusal", "usage": usage}
    )
    assert (reply.tokens_in, reply.channel, reply.blocked, reply.fault) == (93, "summary", "refusal", None)


def test_an_answer_that_follows_supplied_reasoning_at_once_is_the_answer():
    prefix = {"channel": "reasoning", "content": "Hm.", "echoed": False}
    reply = read_reply(
        completion("Yes.", reasoning_content=""), request=RequestEvent(trial="", stage="", prefix=prefix)
    )
    assert (reply.answer, reply.reasoning) == ("Yes.", None)


@pytest.mark.parametrize("finish", ["STOP", "FinishReason.STOP", "end_turn", "done", "unknown", None])
def test_the_ways_in_which_logs_say_that_a_reply_is_whole_are_known(finish):
    assert read_reply({"choices": [{"message": {"content": "Yes."}, "finish_reason": finish}]}).fault is None


def with_logprobs(api):
    if api == "chat":
        return {"choices": [{"message": {"content": "B"}, "logprobs": {"content": TOKENS}}]}
    part = {"type": "output_text", "text": "B", "logprobs": TOKENS}
    return {"status": "completed", "output": [{"type": "message", "content": [part]}]}


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_logprobs_are_read_alike_from_each_api(api):
    assert read_reply(with_logprobs(api)).logprobs == (("B", -0.1, {"B": -0.1, "A": -2.4}),)


@pytest.mark.parametrize(
    "raw",
    [
        with_logprobs("chat"),
        with_logprobs("responses"),
        {"content": [{"type": "text", "text": "B", "logprobs": TOKENS}], "stop_reason": "end_turn"},
        {"rejection": {"status": 200, "body": with_logprobs("chat")}},
        completion("B") | {"prompt_logprobs": TOKENS, "completion_probabilities": TOKENS},
    ],
)
def test_a_masked_reply_loses_its_logprobs_and_nothing_else(raw):
    masked = masked_event({"raw": raw, "body": raw}, lambda text: text.replace("B", "#"))
    assert "-2.4" not in json.dumps(masked) and "-2.4" in json.dumps(raw)
    assert read_reply(masked["raw"]).answer == read_reply(raw).answer.replace("B", "#")
