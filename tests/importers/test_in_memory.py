from onrecord.importers.in_memory import read_trials
from onrecord.importers.options import Options, reading_options


def test_a_file_that_is_refused_or_that_the_options_do_not_fit_stops_no_other(imported):
    rows = {"usual": {"response": "A."}, "fitting": {"said": "B."}, "odd": {"got": "C."}}
    paths = [imported.save(f"{name}.jsonl", [row]) for name, row in rows.items()]
    read = read_trials(dict.fromkeys(paths), reading_options(["reply=said"]))
    assert {path.stem: len(trials) for path, (_, trials) in read.items()} == {"usual": 1, "fitting": 1}


def test_rows_that_are_not_needed_are_passed_over_unless_they_join_others(imported):
    rows = [{"response": f"Reply {number}."} for number in range(500)]
    turns = [row | {"chat_id": 1, "turn": number} for number, row in enumerate(rows)]
    paths = [imported.save("apart.jsonl", rows), imported.save("joined.jsonl", turns)]
    (_, apart), (_, joined) = read_trials(dict.fromkeys(paths, (400,)), Options()).values()
    assert [conversation.line for conversation in apart][199:] == [200, 401]
    assert len(joined[0].turns) == 500
