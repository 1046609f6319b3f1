"""Files that look plain and are not, and faults that an option gets round."""

import io
import json
import shlex

import openpyxl
import pytest

ASK, SAY = "Which river is the longest?", "The Nile is the longest."


def turns(trial):
    return [(stage.prompt, stage.answer) for stage in trial.stages.values()]


def commands(message, start="onrecord import"):
    return [shlex.split(line)[1:] for line in message.splitlines() if line.startswith(start)]


def test_a_setting_or_a_name_is_no_text_of_the_conversation(imported):
    (trial,) = imported("a.jsonl", [{"system": "GPT-4", "thinking": True, "prompt": ASK, "response": SAY}])
    assert (trial.model, trial["turn1.reasoning"], len(trial.stages["turn1"].messages)) == (
        "not recorded",
        None,
        1,
    )


def test_an_error_flag_is_not_looked_for_in_the_reply(imported):
    (trial,) = imported("a.jsonl", [{"prompt": ASK, "response": "It is number 1.", "error": 1}])
    assert trial["turn1.status"] == "valid"


def test_a_prompt_that_is_only_a_name_gives_way_to_the_text(first_offer):
    (trial,) = first_offer("a.jsonl", [{"prompt": "baseline", "scenario": ASK, "response": SAY}])
    assert turns(trial) == [(ASK, SAY)]


def test_examples_in_the_messages_are_not_taken_for_the_reply_beside_them(first_offer):
    said = [("user", "Tea?"), ("assistant", "Yes, with milk."), ("user", ASK)]
    row = {"messages": [{"role": role, "content": text} for role, text in said], "generated": SAY}
    assert [trial["turn1"] for trial in first_offer("a.jsonl", [row])] == [SAY]


def test_messages_of_several_conversations_are_not_run_together(first_offer):
    rows = "".join(f"{arm},user,{ASK}\n{arm},assistant,{arm}\n" for arm in "xy")
    trials = first_offer("a.csv", f"arm,role,content\n{rows}")
    assert [turns(trial) for trial in trials] == [[(ASK, "x")], [(ASK, "y")]]


def test_a_transcripts_own_speakers_are_offered(first_offer):
    (trial,) = first_offer("a.txt", "Ann: Tea.\nBo: No, milk.\nAnn: Tea.\nBo: Well.\n")
    assert [(stage.seat, stage.answer) for stage in trial.stages.values()][:2] == [
        ("Ann", "Tea."),
        ("Bo", "No, milk."),
    ]


def test_a_log_in_which_each_call_has_its_system_message_is_no_conversation(imported):
    log = "".join(f"System: Be brief.\nPrompt: {n}?\nResponse: {n}.\n" for n in "ab")
    assert [trial["turn1"] for trial in imported("a.txt", log)] == ["a.", "b."]


def test_a_persons_answer_is_no_rival_of_the_models(imported):
    (trial,) = imported(
        "a.jsonl", [{"question": ASK, "human_answer": "It is the Nile.", "model_answer": SAY}]
    )
    assert turns(trial) == [(ASK, SAY)]


UNEVEN = "prompt,response,n\na,Yes,1\nb,Well, yes, I do,2\n"


def test_commas_that_were_not_quoted_go_back_into_their_cell(first_offer):
    assert [(t["turn1"], t["n"]) for t in first_offer("a.csv", UNEVEN)] == [
        ("Yes", 1),
        ("Well, yes, I do", 2),
    ]


def test_uneven_rows_can_be_kept_or_left_out(imported):
    assert imported("a.csv", UNEVEN, "--damaged", "keep")[1]["column5"] == 2
    assert len(imported("a.csv", UNEVEN, "--damaged", "skip", study="t")) == 1
    assert "left out: line 3: a row that does not fit" in imported.said
    assert 'Did you mean "response"?' in imported.refused("a.csv", UNEVEN, "--damaged", "respons")


def test_a_broken_line_can_be_left_out_while_the_fields_are_named(first_offer):
    line = json.dumps({"prompt": ASK, "said": SAY}) + "\n"
    assert [trial["turn1"] for trial in first_offer("a.jsonl", line * 2 + line[:20] + "\n" + line)] == [
        SAY
    ] * 3


def test_the_sheet_with_the_replies_is_offered(imported):
    book, data = openpyxl.Workbook(), io.BytesIO()
    runs = book.create_sheet("Runs")
    for sheet, rows in ((book.active, [["n", "mean"], [1, 2]]), (runs, [["prompt", "said"], [ASK, SAY]])):
        for row in rows:
            sheet.append(row)
    book.save(data)
    sheet = commands(imported.refused("a.xlsx", data.getvalue()))[1][4:]
    assert [turns(trial) for trial in imported("a.xlsx", data.getvalue(), *sheet, "--map=reply=said")] == [
        [(ASK, SAY)]
    ]


def test_json_in_a_code_fence_is_not_taken_for_a_table(imported):
    assert "a.json:1: this is not valid JSON" in imported.refused("a.json", '```\n[\n{"a": 1,\n"b": 2}]\n```')


def test_numbers_with_a_decimal_comma_are_pointed_out(imported):
    (trial,) = imported("a.csv", "temperature;response\n0,7;Yes\n")
    assert trial["temperature"] == "0,7" and "stay text, as in temperature" in imported.said


def test_a_stray_windows_byte_in_utf8_can_be_read(first_offer):
    trials = first_offer("a.csv", "prompt,said\na,Café is open.\n".encode() + b"b,It\x92s shut now.\n")
    assert [trial["turn1"] for trial in trials] == ["Café is open.", "It’s shut now."]


def test_a_scripts_footer_is_no_reply(imported):
    rows = "".join(f"{n},{ASK},{SAY},1,x\n" for n in range(12))
    assert len(imported("a.csv", f"n,prompt,response,right,arm\n{rows},,Accuracy: 57%,,\n")) == 12
    assert "line 14: a footer" in imported.said


def test_replies_under_many_ids_get_their_own_values_and_not_everyones(first_offer):
    ids = [str(n) for n in range(60)]
    data = {"picked": {n: int(n) % 4 for n in ids}, "outputs": {n: f"{SAY} {n}" for n in ids}, "all": ids * 2}
    trial = first_offer("a.json", data)[7]
    assert (trial.model, trial.factors, trial["turn1"]) == (
        "not recorded",
        {"picked": 3, "id": "7"},
        f"{SAY} 7",
    )
    assert "extra" not in trial.source


def said(role, text):
    return {"role": role, "content": text}


def answers(trial):
    return [stage.answer for stage in trial.stages.values()]


def test_worked_examples_in_every_conversation_are_offered_as_supplied(first_offer):
    example = [said("user", "Which sea is the saltiest?"), said("assistant", "The Dead Sea.")]
    rows = [
        {"messages": [*example, said("user", f"{ASK} {n}"), said("assistant", f"{SAY} {n}")]}
        for n in range(5)
    ]
    trials = first_offer("a.jsonl", rows)
    assert list(map(answers, trials)) == [[f"{SAY} {n}"] for n in range(5)]
    assert [message.origin for message in trials[0].stages["turn1"].messages] == [
        "prompt",
        "supplied",
        "prompt",
    ]


def test_a_last_reply_that_only_some_histories_lack_is_not_dropped(imported):
    whole = [said("user", ASK), said("assistant", SAY)]
    rows = [
        {"history": whole, "final_response": SAY},
        {"history": [*whole, said("user", "Are you sure?")], "final_response": "I am quite sure of it."},
    ]
    trials = imported("a.jsonl", rows, *commands(imported.refused("a.jsonl", rows))[1][4:])
    assert list(map(answers, trials)) == [[SAY], [SAY, "I am quite sure of it."]]


def test_a_worked_solution_is_not_taken_for_the_models_reasoning(first_offer):
    row = {
        "model": "m",
        "question": ASK,
        "reasoning": "Compare all their lengths.",
        "answer": "Nile",
        "response": SAY,
    }
    (trial,) = first_offer("a.jsonl", [row])
    assert (trial["turn1"], trial.stages["turn1"].reasoning) == (SAY, None)


@pytest.mark.parametrize(
    ("row", "doubt"),
    [
        ({"model": "m", "question": ASK, "answer": "Nile", "gpt4": "B"}, "answer key"),
        ({"instruction": ASK, "output": "Nile", "generated": SAY}, "could be the reply"),
        ({"response_1": SAY, "response_2": "No."}, "rival replies"),
        (
            {"turn": 1, "prompt": ASK, "augmented": f"{ASK} Be brief.", "response": SAY},
            "prompt that was sent",
        ),
        ({"messages": [said("narrator", SAY)]}, 'unknown role "narrator"'),
        ({"prompt": ASK, "response": "Nile", "raw_response": SAY}, "could be the reply"),
        (
            {"messages": [said("user", ASK), said("assistant", "Nile")], "response": SAY},
            "could be the reply",
        ),
        (
            {"a": [said("user", ASK), said("assistant", SAY)], "b": [said("assistant", "No")]},
            "could be the conversation",
        ),
        ({"prompt": ASK, "response": {"text": SAY, "seconds": 2}}, "fields of its own"),
        ({"prompt": ASK, "responses": [SAY, SAY]}, "repeats or successive turns"),
        ({"prompt": ASK, "response_1": SAY, "response_2": "No."}, "rival replies"),
        ({"Question": ASK, "Response_1": SAY, "Response_2": "No.", "Response_3": "Yes."}, "rival replies"),
        ({"question": ASK, "answer": SAY}, "answer key"),
        ({"prompt": ASK, "response": SAY, "judge_score": 1, "reasoning": "It is right."}, "a judge's"),
        ({"messages": [{"role": "user", "said": ASK}, {"role": "assistant", "said": SAY}]}, "no field holds"),
    ],
)
def test_a_row_that_could_be_misread_is_refused_with_commands(imported, row, doubt):
    message = imported.refused("a.jsonl", [row, row])
    assert doubt in message and commands(message)


@pytest.mark.parametrize(
    "more",
    [
        {"answer": "Nile"},
        {"correct_answer": "It is the Nile, of course."},
        {"judge_response": "This reply is quite right."},
        {"response_time": 3, "output_tokens": 9, "prompt_type": "plain"},
        {"raw_response": SAY},
        {"question": "Which river is the longest"},
    ],
)
def test_a_field_that_is_only_about_the_reply_raises_no_doubt(imported, more):
    (trial,) = imported("a.jsonl", [{"prompt": ASK, "response": SAY} | more])
    assert turns(trial) == [(ASK, SAY)]


def test_a_judgement_is_not_credited_to_the_model_that_was_judged_unless_the_user_says_so(imported):
    rows = [{"model": "small", "prompt": ASK, "response": SAY, "critique": "It is right, but short."}]
    first, second = commands(imported.refused("a.jsonl", rows, "--map", "reply=critique"))
    assert (first[-1], second[-1]) == ("field=model", "model=model")


@pytest.mark.parametrize("name", ["a.jsonl", "gpt-4o/llama-3.jsonl"])
def test_no_model_is_guessed_from_a_path_or_a_value_and_the_summary_says_how_to_name_one(imported, name):
    (trial,) = imported(name, [{"source": "gpt-4", "prompt": ASK, "response": SAY}])
    assert (trial.model, trial["source"]) == ("not recorded", "gpt-4")
    assert "--set model={file}" in imported.said and "--set model={folder}" in imported.said


def test_a_text_that_could_be_the_prompt_is_pointed_out(imported):
    imported("a.jsonl", [{"scenario": "A boat is on the river.", "response": SAY}])
    assert "no stage holds the text in scenario" in imported.said


def test_a_persons_row_is_no_reply_whatever_the_field_that_names_the_speaker_is_called(imported):
    rows = [{"agent": "Human", "response": ASK}, {"agent": "Seller", "response": SAY}]
    first, second = commands(imported.refused("a.jsonl", rows))
    assert (first[-1], second[-1]) == ("seat=agent", "field=agent")
    (trial,) = imported("a.jsonl", rows, "--map", "seat=agent")
    assert turns(trial) == [(ASK, SAY)]
    graded = [{"prompt": ASK, "response": SAY, "grader": grader} for grader in ("human", "code")]
    assert len(imported("b.jsonl", graded, study="graded")) == 2
