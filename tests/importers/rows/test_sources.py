"""Files as scripts and spreadsheets leave them: with no header, cut off, or with objects printed in cells."""

import io
import json

import openpyxl
import pandas as pd
import pytest

ASK, SAY = "Which of all the rivers is the longest?", "The Nile, as I'm told, is the longest."
ROWS = [{"prompt": ASK, "response": f"{SAY} {n}"} for n in range(3)]
TURNS = [[(row["prompt"], row["response"])] for row in ROWS]


def turns(trials):
    return [[(stage.prompt, stage.answer) for stage in trial.stages.values()] for trial in trials]


def csv(rows, header=True):
    return pd.DataFrame(rows).to_csv(index=False, header=header)


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize(
    "cell",
    [
        json.dumps({"choices": [{"message": {"role": "assistant", "content": SAY}}]}),
        str({"role": "assistant", "content": SAY}),
        f"ChatCompletion(id='x', choices=[Choice(message=Message(content={SAY!r}, role='assistant'))])",
        f"[TextBlock(text={SAY!r}, type='text')]",
        f"content={SAY!r} additional_kwargs={{}} response_metadata={{'model': 'x'}}",
    ],
)
def test_the_print_of_an_apis_answer_is_not_the_models_words(imported, cell):
    assert turns(imported("a.csv", csv([{"prompt": ASK, "response": cell}]))) == [[(ASK, SAY)]]
    assert "was saved as text" in imported.said


@pytest.mark.parametrize(
    "cell",
    [
        '{"answer": "Nile",  "content": "a river"}',
        '[{"type": "text", "text": "Hi"}, {"type": "button"}]',
        "Point(x=1, y=2)",
        "Exit(code=__import__('sys').exit(3))",
    ],
)
def test_a_reply_in_json_or_python_stays_as_it_was_written(imported, cell):
    assert turns(imported("a.csv", csv([{"prompt": ASK, "response": cell}]))) == [[(ASK, cell)]]


def test_a_record_in_a_cell_is_opened(first_offer):
    assert turns(first_offer("a.csv", csv([{"id": 1, "data": json.dumps(row)} for row in ROWS]))) == TURNS


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.json", "".join(json.dumps(row, indent=1) + ",\n" for row in ROWS)),
        ("a.jsonl", [json.dumps(row) for row in ROWS]),
    ],
    ids=["a comma after each", "encoded twice"],
)
def test_records_that_a_script_wrote_carelessly_are_read(imported, name, data):
    assert turns(imported(name, data)) == TURNS


def test_the_whole_records_of_a_list_that_was_cut_off_are_offered(imported, first_offer):
    assert turns(first_offer("a.json", json.dumps(ROWS, indent=1)[:-20])) == TURNS[:2]
    assert "left out: line 12 and all after it" in imported.said


def test_a_table_of_sentences_with_no_header_keeps_its_first_row(first_offer):
    assert turns(first_offer("a.csv", csv(ROWS, header=False))) == TURNS


def test_a_reply_on_each_line(first_offer):
    lines = [SAY, "It is the Amazon, though some say that it is not.", "I could not say which one it is."]
    assert turns(first_offer("a.tsv", "\n".join(lines))) == [[(None, line)] for line in lines]


def test_a_reply_in_each_file(workspace, imported):
    texts = [f"# Rivers\n\n{SAY}", "| River | Length |\n|---|---|\n| Nile | 6,650 |\n\nSo it is."]
    paths = [imported.save(f"{number}.md", text + "\n") for number, text in enumerate(texts)]
    refusal = workspace.cli("import", *paths, "--study", "s")
    assert refusal.code == 2 and "1.md --study s --shape whole\n" in refusal.err
    workspace.ok("import", *paths, "--study", "s", "--shape", "whole")
    assert turns(workspace.load("s")) == [[(None, text)] for text in texts]


def test_a_check_takes_a_shape(workspace, imported):
    post, log = imported.save("post.md", f'It said "{SAY}"\n'), imported.save("a.txt", SAY)
    report = workspace.ok("check", post, "--against", log, "--shape", "whole", "--json").out
    assert [each["status"] for each in json.loads(report)["quotations"]] == ["verified"]
    assert "headless, labelled, lines or whole" in imported.refused("a.txt", SAY, "--shape", "round")


@pytest.mark.parametrize(
    "header",
    [
        ",GPT-4,,Claude,\nQuestion,Response,Score,Response,Score",
        "Question,GPT-4,,Claude,\n,Response,Score,Response,Score",
        "Question,GPT-4,GPT-4,Claude,Claude\n,Response,Score,Response,Score",
    ],
)
def test_a_header_of_two_rows(first_offer, header):
    rows = "".join(f"{ASK},It is the Nile {n}.,1,It is the Amazon {n}.,0\n" for n in "12")
    trials = first_offer("a.csv", f"{header}\n{rows}")
    assert [(trial.model, trial["turn1"]) for trial in trials][:2] == [
        ("GPT-4", "It is the Nile 1."),
        ("Claude", "It is the Amazon 1."),
    ]
    assert len(trials) == 4


def test_a_column_that_stands_twice_can_be_kept(first_offer):
    (trial,) = first_offer("a.csv", "prompt,response,score,score\nTea?,Yes,1,2\n")
    assert (trial["score"], trial["score_2"]) == (1, 2)


def test_a_sheet_for_each_model(imported, first_offer):
    table = [["prompt", "response"], [ASK, SAY]]
    trials = first_offer("a.xlsx", workbook(notes=[["what", "why"], ["a", "b"]], gpt4=table, llama=table))
    assert [(trial["sheet"], trial["turn1"]) for trial in trials] == [("gpt4", SAY), ("llama", SAY)]
    assert 'left out: the sheet "notes"' in imported.said


def test_a_stray_column_under_a_usual_name_does_not_hide_the_replies(first_offer):
    rows = [{"original": ASK, "simplified": row["response"], "output": ""} for row in ROWS]
    assert turns(first_offer("a.csv", csv(rows))) == TURNS


def test_a_row_of_means_is_no_trial(imported):
    rows = [row | {"a": 1, "b": 2, "c": "x"} for row in ROWS * 4]
    assert len(imported("a.csv", csv([*rows, {"a": 1, "b": 2}]))) == 12


def test_promptfoos_table_is_not_read_with_its_verdicts(imported):
    data = csv([{"topic": "rivers", "[m] Tell me": f"[PASS] (1.00) {SAY}"}])
    assert "--output results.json" in imported.refused("a.csv", data)


def test_a_tagged_error_is_pointed_out(imported):
    imported("a.jsonl", [{"prompt": ASK, "response": "[ERROR] 'choices'"}])
    assert "1 stored error" in imported.said


def test_the_messages_among_a_logs_other_records_make_one_conversation(imported):
    rows = [
        {"type": "message", "role": role, "text": text} for role, text in [("user", ASK), ("assistant", SAY)]
    ]
    assert turns(imported("a.jsonl", [{"type": "title", "title": "Rivers"}, *rows])) == [[(ASK, SAY)]]


def test_replies_under_the_files_own_keys_do_not_each_keep_all_the_others(first_offer):
    trials = first_offer("a.json", {f"id{n}": f"{SAY} {n}" for n in range(50)})
    assert len(trials) == 50 and list(trials[0].factors) == ["id"]


def test_an_unnamed_first_column_of_words_is_kept(first_offer):
    assert turns(first_offer("a.csv", f',gpt-4\n{ASK},"{SAY}"\n')) == [[(ASK, SAY)]]


def test_a_reply_that_a_message_wraps_in_an_object_is_offered(imported, first_offer):
    def row(content):
        return {"messages": [{"role": "user", "content": ASK}, {"role": "assistant", "content": content}]}

    assert turns(first_offer("a.jsonl", [row({"answer": SAY})])) == [[(ASK, SAY)]]
    (trial,) = imported("a.jsonl", [row({"answer": "B"})], study="t")
    assert json.loads(trial["turn1"]) == {"answer": "B"}


@pytest.mark.parametrize("prompts", [[], ["instruction+input"]])
def test_each_rival_gets_all_of_a_prompt_in_pieces(imported, prompts):
    row = {"instruction": "Answer.", "input": ASK, "one": SAY, "two": "No."}
    maps = ["rival=one", "rival=two", *(f"prompt={each}" for each in prompts)]
    trials = imported("a.jsonl", [row], *(word for each in maps for word in ("--map", each)))
    assert turns(trials) == [[(f"Answer.\n\n{ASK}", SAY)], [(f"Answer.\n\n{ASK}", "No.")]]


def test_a_text_that_no_stage_holds_is_pointed_out(imported):
    imported(
        "a.jsonl", [row | {"afterthought": f"Or it may be the Amazon. {n}"} for n, row in enumerate(ROWS)]
    )
    assert "no stage holds the text in afterthought" in imported.said


def test_a_header_that_leaves_many_columns_unnamed_is_no_title(first_offer):
    rows = [
        ["QUESTION", "RESPONSE", "LINK"],
        *([ASK, f"{SAY} {n}" * 9, "a", "Y", "N", "N"] for n in range(3)),
    ]
    assert turns(first_offer("a.xlsx", workbook(one=rows))) == [[(ASK, row[1])] for row in rows[1:]]
