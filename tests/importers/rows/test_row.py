import json

import pytest


def chat(*texts, **fields):
    roles = ("user", "assistant") * len(texts)
    return {**fields, "messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)]}


def turns(trial):
    return [(stage.prompt, stage.answer) for stage in trial.stages.values()]


ROWS = [chat("Hi", "Café", "More", "Non", model="m", arm="a"), chat("Yo", "Oui", model="m", arm="b")]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("cp1252"),
        LINES.replace("\n", "\r\n\r\n"),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        json.dumps({"model": "m", "data": [{k: v for k, v in row.items() if k != "model"} for row in ROWS]}),
        LINES.replace('"messages"', '"Messages"').replace('"role"', '"ROLE"').replace('"user"', '"User"'),
    ],
    ids=["bom", "utf-16", "cp1252", "crlf", "list", "pretty", "wrapped", "capitals"],
)
def test_the_same_chats_saved_another_way_add_nothing(imported, data):
    imported("clean.jsonl", LINES)
    trials = imported("other.json", data)
    assert [turns(trial) for trial in trials] == [[("Hi", "Café"), ("More", "Non")], [("Yo", "Oui")]]


def test_a_reply_outside_the_messages_makes_earlier_ones_supplied(imported):
    rows = [chat("1+1?", "2", "2+2?", response_text="4"), chat("3+3?", response_text="", error="timeout")]
    answered, failed = imported("a.jsonl", rows)
    assert [m.origin for m in answered.stages["turn1"].messages] == ["prompt", "supplied", "prompt"]
    assert answered["turn1"] == "4"
    assert (failed["turn1.status"], failed.stages["turn1"].verdict.why) == ("failed", "timeout")


def test_the_right_answer_or_a_scoring_error_beside_a_finished_chat_is_a_factor(imported):
    (trial,) = imported("a.jsonl", [chat("2+2?", "5", answer="4", error="judge crashed")])
    assert turns(trial) == [("2+2?", "5")]
    assert trial.factors == {"answer": "4", "error": "judge crashed"}


def test_a_raw_response_is_kept_whole_and_its_choices_are_repeats(imported):
    body = {"id": "x", "model": "m", "choices": [{"message": {"content": text}} for text in "AB"]}
    trials = imported("a.jsonl", [{"request": chat("Pick"), "response": body}])
    assert [(t.model, t.repeat, *turns(t)) for t in trials] == [
        ("m", 1, ("Pick", "A")),
        ("m", 2, ("Pick", "B")),
    ]


def test_a_nested_reply_can_be_mapped(imported):
    (trial,) = imported(
        "a.jsonl",
        [{"q": "Hi", "out": {"text": "Yo", "ms": 5}}],
        "--map",
        "reply=out.text",
        "--map",
        "prompt=q",
    )
    assert (turns(trial), trial.factors) == ([("Hi", "Yo")], {"out_ms": 5})


def test_sharegpt_keeps_inline_thinking_calls_and_observations(imported):
    said = [
        ("human", "Weather?"),
        ("function_call", '{"name": "sky", "arguments": {}}'),
        ("observation", "rain"),
        ("gpt", "<think>Wet.</think>Rain."),
    ]
    (trial,) = imported("a.json", [{"conversations": [{"from": who, "value": text} for who, text in said]}])
    assert (trial.deliveries[0].text, trial.deliveries[0].data["tool"]) == ("rain", "sky")
    assert (trial["turn2.reasoning"], trial["turn2"]) == ("Wet.", "Rain.")
    assert trial.source["format"] == "sharegpt"


def test_content_blocks_give_thinking_calls_and_results(imported):
    call = [
        {"type": "thinking", "thinking": "Look."},
        {"type": "tool_use", "id": "t", "name": "sky", "input": {}},
    ]
    result = [{"type": "tool_result", "tool_use_id": "t", "content": "rain"}, {"type": "image"}]
    (trial,) = imported("a.jsonl", [chat("Weather?", call, result, "Rain.")])
    assert (trial["turn1.reasoning"], trial.stages["turn1"].delivery) == ("Look.", "rain")
    assert "left out: image parts" in imported.said


def test_fields_become_factors_unless_they_are_bulky_or_secret(imported):
    row = chat(
        "Hi", "Yo", study="pilot", essay="x" * 301, api_key="hunter2", metadata={"arm": "b", "study": "B"}
    )
    (trial,) = imported("a.jsonl", [row | {"arm": "a", "top p": 1}])
    assert trial.factors == {
        "source_study": "pilot",
        "metadata_study": "B",
        "arm": "a",
        "metadata_arm": "b",
        "top_p": 1,
    }
    assert trial.source["extra"] == {"essay": "x" * 301}
    assert "study -> source_study" in imported.said
    assert not any(b"hunter2" in (data or b"") for data in imported.stored().values())


def test_text_survives_exactly_across_blocks_and_with_lone_surrogates(imported):
    texts = [" a\r\nb\u2028\ud83d ", 'é"\\' * 600_000, "end"]
    assert [t["turn1.answer"] for t in imported("a.jsonl", [chat("Hi", text) for text in texts])] == texts


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"messages": [{"role": "user", "content": "cut', "not valid JSON"),
        ('{"a": 1, "a": 2}', "stands twice"),
        ("7", "not an object"),
        ('{"messages": "hello"}', "list of messages"),
        ('{"a": ' + "[" * 5000 + "]" * 5000 + "}", "nested more than"),
    ],
    ids=["cut", "twice", "scalar", "shape", "deep"],
)
def test_a_damaged_line_is_named_and_nothing_is_imported(imported, line, cause):
    message = imported.refused("a.jsonl", LINES + line + "\n")
    assert message.startswith("a.jsonl:3: ") and cause in message


def test_an_exported_study_comes_back_the_same(workspace, imported):
    row = {
        "trial": "0" * 20,
        "panel": "control",
        "model": "m",
        "repeat": 3,
        "prompt": "p" * 400,
        "error": "007",
    }
    row["messages"] = [
        {"role": "system", "content": "Play."},
        {"role": "user", "content": "Earlier", "origin": "supplied"},
        {"role": "assistant", "content": "Planted", "origin": "supplied"},
        {"role": "assistant", "content": "VERIFY", "reasoning": "Worth it."},
        {"role": "user", "content": "It is 40%.", "origin": "environment"},
        {"role": "assistant", "content": "CA", "finish_reason": "length"},
        {"role": "user", "content": "Anew", "restart": True},
        {"role": "assistant", "content": "", "refusal": "No."},
    ]
    (trial,) = imported("a.jsonl", [row])
    assert [stage.status for stage in trial.stages.values()] == ["valid", "truncated", "refused"]
    assert workspace.ok("export", "s", "--format", "chat").json == row | {"trial": trial.id}


@pytest.mark.parametrize(
    "form", ["{}: {}\n", "**{}:** {}\n\n", "## {}\n\n{}\n\n---\n\n", "{} said:\n{}\n\n", "[{}] {}\n"]
)
def test_a_transcript_is_split_at_its_speakers_but_not_inside_code(imported, form):
    code = "Like this, say:\n```\nUser: hello\n## User\n```"
    said = [("User", "Hi, there"), ("Assistant", code), ("User", "Thanks"), ("Assistant", "Bye")]
    (trial,) = imported("chat.txt", "# A chat\nModel: m-1\n\n" + "".join(form.format(*each) for each in said))
    assert (trial.model, turns(trial)) == ("m-1", [("Hi, there", code), ("Thanks", "Bye")])


def test_a_transcripts_own_speakers_can_be_named(imported):
    assert "--map prompt=NAME" in imported.refused("a.md", "Ann: Hi\nRobo: Yo\n")
    (trial,) = imported("a.txt", "Ann: Hi\nRobo: Yo\n", "--map", "prompt=Ann", "--map", "reply=Robo")
    assert turns(trial) == [("Hi", "Yo")]


def test_bare_lists_of_messages_are_conversations(imported):
    lists = [row["messages"] for row in ROWS]
    assert [turns(trial)[0] for trial in imported("a.jsonl", lists)] == [("Hi", "Café"), ("Yo", "Oui")]
    assert [turns(trial) for trial in imported("b.json", lists[1], study="t")] == [[("Yo", "Oui")]]


def test_a_log_of_bare_responses_has_replies_and_no_prompts(imported):
    body = {"object": "chat.completion", "model": "m", "choices": [{"message": {"content": "A"}}]}
    (trial,) = imported("a.jsonl", [body])
    assert (trial.model, turns(trial)) == ("m", [(None, "A")])


def test_a_single_record_with_a_list_of_objects_is_one_trial(imported):
    (trial,) = imported("a.jsonl", [{"got": "A", "tools": [{"n": 1}, {"n": 2}]}], "--map", "reply=got")
    assert trial.source["extra"] == {"tools": [{"n": 1}, {"n": 2}]}


def test_an_assistant_message_that_holds_only_an_error_is_a_failed_stage(imported):
    row = chat("Hi", None, "Again", "Yo")
    row["messages"][1]["error"] = "timeout"
    (trial,) = imported("a.jsonl", [row])
    assert [stage.status for stage in trial.stages.values()] == ["failed", "valid"]


def test_a_dialogue_under_other_names_stays_inside_its_reply_and_is_pointed_out(imported):
    reply = "A scene.\nHuman: Who are you?\nAI: A friend.\nSystem: offline"
    (trial,) = imported("a.txt", f"User: Write a scene\nAssistant: {reply}\n")
    assert turns(trial) == [("Write a scene", reply)]
    assert "lines that start with ai, human, system were read as part of a message" in imported.said


def test_the_words_on_which_a_chat_ends_are_exported(workspace, imported):
    messages = [*chat("Hi", "Yo", "Thank you.")["messages"]]
    imported("a.jsonl", [{"messages": messages}])
    assert json.loads(workspace.ok("export", "s", "--format", "chat").out)["messages"] == messages
