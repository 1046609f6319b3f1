from support.rivers import ASK, SAY, csv


def test_a_refusal_outlines_the_file_by_the_paths_that_map_takes(imported):
    refusal = imported.refused("a.jsonl", [{"q": ASK, "out": {"parts": [{"said": SAY}], "n": 1}}])
    assert f"Its records hold:\n  q: {ASK}\n  out.parts[].said: {SAY}\n  out.n: 1\n" in refusal


def test_a_wide_file_gets_four_commands_in_about_forty_lines_and_in_the_stated_order(imported):
    row = {"prompt": ASK} | {
        chr(97 + number) * 3: {"text": SAY * number, "n" * number: 1} for number in range(1, 20)
    }
    lines = imported.refused("a.jsonl", [row, row]).splitlines()
    commands = [line for line in lines if line.startswith("onrecord import")]
    assert len(commands) == 4 and len(lines) <= 42
    assert commands[2].endswith("--map reply=ttt.text") and commands[3].endswith("--map reply=sss.text")


def test_a_sample_shows_a_trial_that_has_a_reply(imported):
    refusal = imported.refused("a.csv", csv([{"q": ASK, "said": text} for text in ("", SAY)]))
    assert f"1. 2 trials. This one has 1 stage:\n     user: {ASK}\n     turn1 reply: {SAY}\n" in refusal
