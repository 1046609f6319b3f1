"""Which texts are replies, and which prompt goes with each, in files that hold many texts."""

import pytest

from support.rivers import ASK, IN_FRENCH, SAY, csv, said


def test_a_joined_prompt_may_lack_a_piece_in_some_records_but_not_in_all(imported):
    rows = [{"task": ASK, "hint": "Think of Africa.", "response": SAY}, {"task": ASK, "response": SAY}]
    assert 'no field "hnt"' in imported.refused("a.jsonl", rows, "--map", "prompt=task+hnt")
    trials = imported("a.jsonl", rows, "--map", "prompt=task+hint")
    assert said(trials) == [(f"{ASK}\n\nThink of Africa.", SAY), (ASK, SAY)]


def test_a_column_whose_name_has_a_plus_is_not_taken_for_a_join(imported):
    row = {"task": "Rivers", "task+hint": ASK, "response": SAY}
    (trial,) = imported("a.csv", csv([row]), "--map", "prompt=task+hint")
    assert (said([trial]), trial["task"]) == ([(ASK, SAY)], "Rivers")


@pytest.mark.parametrize("outer", [False, True])
def test_the_options_of_a_question_are_not_an_apis_choices(imported, outer):
    item = {"type": "geography", "question": ASK, "choices": [{"letter": "A", "text": "The Rhine"}]}
    row = (item if outer else {"item": item}) | {"completion": SAY}
    assert said(imported("a.jsonl", [row])) == [(ASK if outer else None, SAY)]


def test_a_rival_keeps_the_plain_fields_of_its_own_item(imported):
    row = {"prompt": ASK, "tries": [{"layer": layer, "text": f"{SAY} {layer}"} for layer in (10, 20)]}
    trials = imported("a.jsonl", [row], "--map", "rival=tries[].text")
    assert [(trial["layer"], trial["turn1"]) for trial in trials] == [(10, f"{SAY} 10"), (20, f"{SAY} 20")]


def test_a_models_key_stays_its_name_where_it_has_several_replies(imported):
    row = {"prompt": ASK, "by": {name: {"short": "Nile", "long": SAY} for name in ("gpt-4", "llama-3")}}
    trials = imported("a.jsonl", [row], "--map", "rival=by.*.short", "--map", "rival=by.*.long")
    expected = [(model, column) for model in row["by"] for column in ("short", "long")]
    assert [(trial.model, trial["column"]) for trial in trials] == expected


def test_joins_and_runs_of_columns_take_names_in_any_letter_case(imported):
    row = {"TASK": ASK, "Hint Text": "Think of Africa.", "GPT-4": SAY, "LLAMA-3": "The Amazon."}
    trials = imported("a.csv", csv([row]), "--map", "rival=gpt-4..llama-3", "--map", "prompt=task+hint_text")
    assert said(trials) == [(f"{ASK}\n\nThink of Africa.", each) for each in (SAY, "The Amazon.")]


def test_lists_of_prompts_and_of_responses_are_paired_by_place(first_offer):
    asked = [{"id": n, "content": f"{ASK} {n}"} for n in range(2)]
    rows = [{"run": n, "prompts": asked, "responses": [{"content": f"{SAY} {n}"}] * 2} for n in range(2)]
    assert said(first_offer("a.jsonl", rows)) == [
        (f"{ASK} {k}", f"{SAY} {n}") for n in range(2) for k in (0, 1)
    ]


def test_a_completion_prompt_is_a_prompt(first_offer):
    rows = [{"completion_prompt": f"{ASK} {n}", "completion_text": f"{SAY} {n}"} for n in range(3)]
    assert said(first_offer("a.csv", csv(rows))) == [tuple(row.values()) for row in rows]


def test_the_reply_is_taken_out_of_the_print_of_a_scripts_own_class(imported):
    printed = f"ModelResponse(content={SAY!r}, model='m', at=datetime.datetime(2025, 1, 1), kind=<K.A: 1>)"
    assert said(imported("a.jsonl", [{"prompt": ASK, "response": printed}])) == [(ASK, SAY)]


def test_two_fields_can_be_the_parts_of_one_reply(imported):
    rows = [{"question": ASK, "case_for": SAY, "objection": "Some surveys favour the Amazon, though."}]
    trials = imported("a.csv", csv(rows), "--map", "reply=case_for+objection")
    assert said(trials) == [(ASK, f"{SAY}\n\nSome surveys favour the Amazon, though.")]


def test_a_runs_id_is_not_taken_for_the_model(imported):
    rows = [{"run_id": f"gpt-4o-{n}", "prompt": ASK, "response": SAY} for n in range(2)]
    assert {trial.model for trial in imported("a.jsonl", rows)} == {"not recorded"}


def test_a_second_turn_that_only_late_records_have_is_offered(imported):
    rows = [
        {"question": f"{ASK} {n}", "initial_response": f"{SAY} {n}"}
        | {"final_response": f"You are right, it is the Amazon. {n}" if n > 250 else None}
        for n in range(400)
    ]
    assert "--map reply=initial_response --map reply=final_response" in imported.refused("a.jsonl", rows)


def test_a_prompt_beyond_the_last_reply_is_listed_as_left_out(imported):
    row = {"questions": [ASK, IN_FRENCH], "outputs": [SAY]}
    imported("a.jsonl", [row], "--map", "prompt=questions[]", "--map", "reply=outputs[]")
    assert "left out: texts in questions[] beyond the last reply" in imported.said


def test_one_empty_id_among_filled_ones_is_refused_with_its_line(imported):
    rows = [{"id": name, "prompt": ASK, "response": SAY} for name in ("a", "b", "", "a", "b")]
    assert 'a.csv:4: "id" is empty here' in imported.refused("a.csv", csv(rows), "--map", "conversation=id")


def test_rows_under_a_merged_cell_can_be_one_conversation(imported):
    rows = [{"case": "" if n % 2 else "flood", "prompt": f"{ASK} {n}", "response": SAY} for n in range(6)]
    trials = imported("a.csv", csv(rows), "--map", "conversation=case")
    assert [(len(trial.stages), trial["case"]) for trial in trials] == [(2, "flood")] * 3


def test_each_rival_gets_the_version_of_the_prompt_that_its_name_marks(imported):
    row = {"ask": ASK, "ask_fr": IN_FRENCH} | {name: name for name in ("gpt", "gpt_fr", "llama", "llama_fr")}
    trials = imported(
        "a.csv", csv([row]), "--map=rival=gpt..llama_fr", "--map=prompt=ask", "--map=prompt=ask_fr"
    )
    assert said(trials) == list(zip([ASK, IN_FRENCH] * 2, list(row)[2:], strict=True))
