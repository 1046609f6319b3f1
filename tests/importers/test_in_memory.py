from onrecord.importers.in_memory import read_trials
from onrecord.importers.options import Options, reading_options


def test_a_file_that_is_refused_or_that_the_options_do_not_fit_stops_no_other(imported):
    rows = {"usual": {"response": "A."}, "fitting": {"said": "B."}, "odd": {"got": "C."}}
    paths = [imported.save(f"{name}.jsonl", [row]) for name, row in rows.items()]
    usual, fitting, odd = read_trials(paths, reading_options(["reply=said"]))
    assert [len(file.conversations) for file in (usual, fitting, odd)] == [1, 1, 0]
    assert usual.refusal is None and 'no field "said"' in odd.refusal.message


def test_rows_that_are_not_needed_are_passed_over_unless_they_join_others(imported):
    rows = [{"response": f"Reply {number}."} for number in range(500)]
    turns = [row | {"chat_id": 1, "turn": number} for number, row in enumerate(rows)]
    paths = [imported.save("apart.jsonl", rows), imported.save("joined.jsonl", turns)]
    apart, joined = read_trials(paths, Options(), dict.fromkeys(paths, (400,)))
    assert [conversation.line for conversation in apart.conversations][199:] == [200, 401]
    assert len(joined.conversations[0].turns) == 500
