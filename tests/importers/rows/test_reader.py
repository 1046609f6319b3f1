import io

import openpyxl
import pandas as pd
import pytest

import onrecord

CSV = 'ID,Model,Arm,PROMPT,Response Text\n007,m,NA,"Tea, or café?","Yes\nplease"\n8,m,b,Again?,NA\n'


def turns(trial):
    return [(stage.prompt, stage.answer) for stage in trial.stages.values()]


def workbook():
    book, data = openpyxl.Workbook(), io.BytesIO()
    rows = [
        ["Results"],
        [],
        ["ID", "Model", "Arm", "PROMPT", "Response Text"],
        ["007", "m", "NA", "Tea, or café?", "Yes\nplease"],
        [8, "m", "b", "Again?", "NA"],
    ]
    for row in rows:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


def test_usual_names_are_recognised_and_text_stays_text(imported):
    first, second = imported("a.csv", CSV)
    assert (first.model, first.panel, first.factors) == ("m", "imported", {"ID": "007", "Arm": "NA"})
    assert turns(first) + turns(second) == [("Tea, or café?", "Yes\nplease"), ("Again?", "NA")]
    assert (second.source["name"], second.source["line"], len(second.source["sha256"])) == ("a.csv", 4, 64)


@pytest.mark.parametrize(
    "data", [CSV.replace("\n", "\r\n").encode("utf-16"), workbook()], ids=["utf-16", "xlsx"]
)
def test_the_same_table_saved_another_way_adds_nothing(imported, data):
    imported("a.csv", CSV)
    assert len(imported("b.dat", data)) == 2
    assert "2 already there" in imported.said


def test_numbered_columns_can_be_turns_and_missing_prompts_are_not_invented(imported):
    (trial,) = imported(
        "a.csv", "Question,Response_1,Response_2\nTea?,first,last\n", "--map=reply=Response_1..Response_2"
    )
    assert (turns(trial), trial.factors) == ([(None, "first"), (None, "last")], {"Question": "Tea?"})


def test_a_conversation_may_be_shorter_than_its_table(imported):
    trials = imported("a.csv", "user1,assistant1,user2,assistant2\na,b,c,d\ne,f,,\n")
    assert [turns(trial) for trial in trials] == [[("a", "b"), ("c", "d")], [("e", "f")]]


def test_the_replies_of_numbered_players_are_no_conversation(imported):
    (trial,) = imported("a.csv", "player1,player2,answer1,answer2\nx,y,J,F\n")
    assert (trial["answer1"], trial["turn2"], trial.stages["turn2"].conversation()) == ("J", "F", [])


def test_rows_with_a_conversation_and_a_turn_are_joined_in_order(imported):
    data = "conversation_id,turn,prompt,response,ms\nx,2,c,d,9\ny,1,e,f,7\nx,1,a,b,8\n"
    first, second = imported("a.csv", data)
    assert (turns(first), turns(second)) == ([("a", "b"), ("c", "d")], [("e", "f")])
    assert first.factors == {"conversation_id": "x", "ms_1": 8, "ms_2": 9}
    assert "b.csv:5: turn 1 of this conversation also stands on line 4" in imported.refused(
        "b.csv", data + "x,1,g,h,1\n"
    )


def test_one_message_a_row_makes_a_conversation(imported):
    trials = imported("a.csv", "chat_id,role,content\n1,user,a\n1,assistant,b\n2,user,c\n2,assistant,d\n")
    assert [turns(trial) for trial in trials] == [[("a", "b")], [("c", "d")]]


def test_a_cell_that_holds_a_dialogue_does_not_make_a_transcript(imported):
    (trial,) = imported("a.txt", 'prompt,response\n"Go on:\nUser: a\nAssistant: b",c\n')
    assert trial["turn1"] == "c"


def test_unusual_names_are_asked_for_and_can_be_mapped(imported):
    data = "said,got,notes\na,b,private\n"
    assert "--map reply=FIELD" in imported.refused("a.csv", data)
    assert 'Did you mean "said"?' in imported.refused("a.csv", data, "--map", "prompt=saod")
    (trial,) = imported("a.csv", data, "--map", "prompt=said", "--map", "reply=GOT", "--map", "ignore=notes")
    assert (turns(trial), trial.factors) == ([("a", "b")], {})
    assert "left out: the field notes" in imported.said


def test_two_columns_that_could_be_the_reply_are_not_guessed_between(imported):
    assert "both Response and response could be the reply" in imported.refused(
        "a.csv", "Response,response\na,b\n"
    )


def test_a_dataframe_imports_as_its_csv_would(workspace, imported):
    frame = pd.DataFrame({"n": [1, 2], "text": ["a", "b"], "note": ["x", None]})
    summary = onrecord.import_frame(
        frame, "s", columns={"reply": "text"}, values={"model": "m"}, project=workspace.root
    )
    assert summary.added == 2
    trials = imported("a.csv", frame.to_csv(index=False), "--map", "reply=text", "--set", "model=m")
    assert [(t.model, t.factors, t["turn1"]) for t in trials] == [
        ("m", {"n": 1, "note": "x"}, "a"),
        ("m", {"n": 2}, "b"),
    ]
    assert trials[0].source["name"] == "DataFrame"


def test_rows_of_units_and_totals_are_left_out_but_an_empty_reply_is_not(imported):
    trials = imported("a.csv", "id,ms,response\n,(ms),\n1,4,Total\n2,5,\nTotal,9,\n")
    assert [trial["turn1.answer"] for trial in trials] == ["Total", ""]
    assert "line 2: a row of units" in imported.said and "line 5: a row of totals" in imported.said
