import pytest

from support.collecting import snapshot

STUDY = """\
title: T
models:
  m: {name: mock, base_url: "http://127.0.0.1:9/v1"}
sampling: {temperature: 0.7}
repeats: 2
panels:
  primary:
    note: [high, low]
steps:
  - system: Play.
  - user: "The note says {{ note }}."
  - ask: decision
    parse: {json: {decision: [VERIFY, SKIP]}}
"""
MISTAKES = [
    ("repeats:", "repeat:", 5, 'unknown key "repeat". Did you mean "repeats"?'),
    ("repeats: 2", "repeats: 2\nrepeats: 3", 6, 'repeated key "repeats", first on line 5'),
    ("repeats: 2", "repeats: 0", 5, '"repeats" should be greater than or equal to 1'),
    ("repeats: 2", "repeats: many", 5, '"repeats" should be a valid integer'),
    ("title: T\n", "", 1, '"title" is missing'),
    ("base_url", "baseurl", 3, 'Did you mean "base_url"?'),
    ("http://127", "127", 3, "is not an endpoint's address"),
    ("http://", "http://sk-secret@", 3, "Put the key in a variable"),
    ("/v1", "/v1?key=sk-secret", 3, "Put the key in a variable"),
    ("name: mock", "name: mock, api_key_env: sk-secret", 3, "never the key itself"),
    ("temperature", "temprature", 4, 'Did you mean "temperature"?'),
    ("0.7", "warm", 4, '"temperature" should be a number'),
    ("temperature: 0.7", "max_completion_tokens: lots", 4, "should be a whole number"),
    ("temperature: 0.7", "n: 3", 4, '"n" is not a sampling setting'),
    ("[high, low]", "[high, high]", 8, 'the level "high" stands twice'),
    ("[high, low]", "[]", 8, '"note" has no levels'),
    ("[high, low]", "high", 8, '"note" needs levels'),
    ("[high, low]", "{from: notes.csv}", 8, 'there is no file "notes.csv"'),
    ("[high, low]", "[high, low]\n    repeets: 2", 9, 'Did you mean "repeats"?'),
    ("[high, low]", "[high, low]\n    models: mm", 9, 'unknown model "mm"'),
    ("[high, low]", "[high, low]\n    needs: sane", 9, 'unknown gate "sane"'),
    ("[high, low]", "[high, low]\n    trial: [a]", 9, '"trial" cannot name a factor'),
    ("[high, low]", "[high, low]\n    pairs: {of: [a, b], as: [x, x]}", 9, '"x" names two factors'),
    ("    note:", "\tnote:", 8, "Indent with spaces"),
    ("- system", "- sytem", 10, 'unknown step "sytem". Did you mean "system"?'),
    ("{{ note }}", "{{ notes }}", 11, 'unknown variable "notes" in panel primary. Did you mean "note"?'),
    ("{{ note }}", "{{ note }", 11, "the template is malformed"),
    ("{{ note }}", "{{ decision }}", 11, 'unknown variable "decision"'),
    ('"The note says {{ note }}."', "{{ note }}", 11, "put quotes round text that starts with `{{`"),
    ("{{ note }}", "{{ note.size }}", 9, "has no attribute 'size'"),
    ("ask: decision", "ask: the decision", 12, "cannot name a stage"),
    ("parse:", "prase:", 13, 'Did you mean "parse"?'),
    ("{json:", "{jsno:", 13, 'unknown parser "jsno". Did you mean "json"?'),
    ("[VERIFY, SKIP]", "numbr", 13, 'Did you mean "number"?'),
    ("repeats: 2", "budget: 2", 5, "a budget needs prices"),
    ("repeats: 2", "hidden: note", 11, '"note" is hidden from the model'),
    ("repeats: 2", "hidden: secret", 5, 'unknown hidden variable "secret"'),
]


@pytest.mark.parametrize(("old", "new", "line", "words"), MISTAKES, ids=[case[3] for case in MISTAKES])
def test_a_mistake_gets_one_message_with_its_file_and_line(workspace, old, new, line, words):
    assert old in STUDY
    workspace.write("records/s/study.yml", STUDY.replace(old, new).encode())
    before = snapshot(workspace)
    result = workspace.cli("run", "s")
    assert (result.code, result.out, snapshot(workspace)) == (2, "", before)
    assert result.err.startswith(f"records/s/study.yml:{line}: ")
    assert words in result.err and "sk-secret" not in result.err
    assert result.err.count("\n") == 1


@pytest.mark.parametrize("text", ["", "- a list", "just words", "a: &a [*a]"])
def test_a_file_that_is_no_study_is_refused_without_a_traceback(workspace, text):
    workspace.write("records/s/study.yml", text)
    result = workspace.cli("plan", "s")
    assert result.code == 2 and result.err.startswith("records/s/study.yml:1: ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_endings_and_encoding_change_neither_plan_nor_prompts(workspace, encoding):
    text = STUDY.replace("Play.", "|\n      Joué.\n      Twice.")
    workspace.write("records/s/study.yml", text.encode())
    plain = workspace.ok("plan", "s", "--all").out
    workspace.write("records/s/study.yml", text.replace("\n", "\r\n").encode(encoding))
    assert workspace.ok("plan", "s", "--all").out == plain
    assert "system: Joué.\n  Twice." in plain


def test_trial_ids_are_pinned(workspace):
    workspace.write("records/s/study.yml", STUDY)
    assert [trial.id for trial in workspace.load("s")] == [
        "3e5d427d26a3cc0b756b",
        "8bf45e8aafe04984bd7b",
        "ea2eff3704daa5f5e762",
        "4980ee7486d6a0094bb7",
    ]


def test_a_trial_s_id_depends_on_neither_order_nor_address_nor_the_number_of_repeats(workspace):
    def ids(factors, old="", new=""):
        workspace.write("records/s/study.yml", STUDY.replace("note: [high, low]", factors).replace(old, new))
        return {(t["note"], t["side"], t.repeat): t.id for t in workspace.load("s")}

    first = ids("note: [high, low]\n    side: [a, b]")
    assert len(set(first.values())) == 8
    assert ids("side: [b, a]\n    note: [low, high]", ":9/", ":10/") == first
    assert ids("side: [a, b, c]\n    note: [high, low]", "repeats: 2", "repeats: 3").items() > first.items()


def test_a_model_listed_twice_plays_once(workspace):
    workspace.write("records/s/study.yml", STUDY.replace("[high, low]", "[high, low]\n    models: [m, m]"))
    assert workspace.ok("plan", "s", "--json").json["trials"] == 4
