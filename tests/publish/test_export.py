import csv
import io
import json
import zipfile

import pandas as pd
import pytest

from support.poker import HOSTILE
from support.workspace import REPO, Workspace

KEY = "sk-" + "a1B2" * 10
STUDY = (
    "title: T\nmodels: {m: {name: x}}\npanels: {p: {who: [Jane Roe, "
    "'=1+1']}}\nsteps: [{user: 'Hi {{ who }}'}, {ask: a}]\n"
)


def collect(workspace, server, reply):
    server.script = lambda body: reply
    workspace.write("records/s/study.yml", STUDY)
    workspace.ok("run", "s", "--base-url", server.url)
    return workspace.load("s")[0].id


def test_every_format_holds_the_same_table(poker):
    rows = [json.loads(line) for line in poker.ok("export", "poker", "--format", "jsonl").out.splitlines()]
    poker.ok("export", "poker", "--format", "parquet", "-o", "t.parquet")
    parquet = pd.read_parquet(poker.root / "t.parquet")
    table = list(csv.DictReader(io.StringIO(poker.ok("export", "poker", "--format", "csv").out, newline="")))
    assert [row["trial"] for row in rows] == list(parquet["trial"]) == [row["trial"] for row in table]
    assert (rows[4]["why.answer"], rows[0]["regret"], parquet["regret"][0], table[0]["bought"]) == (
        HOSTILE,
        3.5,
        3.5,
        "false",
    )
    assert table[4]["why.answer"] == parquet["why.answer"][4] == HOSTILE.replace("\ud83d", "\\ud83d")


@pytest.mark.parametrize(
    ("reply", "cell"), [("=cmd()", "'=cmd()"), ("- a list", "'- a list"), ("@you", "'@you"), ("-3.5", "-3.5")]
)
def test_csv_keeps_formulas_as_text(workspace, server, reply, cell):
    collect(workspace, server, reply)
    row = list(csv.DictReader(io.StringIO(workspace.ok("export", "s").out)))[1]
    assert (row["a.answer"], row["who"]) == (cell, "'=1+1")


@pytest.mark.parametrize("study", ["verification", "accusations", "trolley"])
def test_a_shipped_study_exported_as_chats_imports_with_the_same_text(workspace, study):
    repo = Workspace(REPO)
    workspace.write("chats.jsonl", repo.ok("export", study, "--format", "chat").out.encode())
    workspace.ok("import", "chats.jsonl", "--study", "again")

    def texts(trials):
        return sorted([(s.prompt, s.reasoning or "", s.answer) for s in trial.asked()] for trial in trials)

    assert texts(workspace.load("again")) == texts(repo.load(study))


def test_redaction_masks_all_that_is_published_and_a_masked_span_cannot_be_quoted(workspace, server):
    trial = collect(workspace, server, f"Dear Jane\nRoe, the key is {KEY} today.")
    workspace.write("records/s/study.yml", STUDY + "redact: [api_keys, {text: Jane Roe}]\n")
    for words in ("Dear Jane Roe", "Dear ████████"):
        workspace.write("docs/index.md", f'{{{{ quote("{trial}/a/answer", "{words}") }}}}')
        assert "redacted" in workspace.cli("check").out
    page = (
        '> Dear [...] today.\n\n{% set s = trials("s") %}{{ chart(s, by="who", '
        'show="a.status") }}\n\n{{ first_sentences(s, by="who") }}'
    )
    code = "import altair\ndef draw(frame):\n    return altair.Chart(frame).mark_point().encode(y='who')\n"
    workspace.write("records/s/study.py", code)
    workspace.write("docs/index.md", page + '\n\n{{ own_chart(s, "draw", caption="Who") }}')
    result = workspace.build("--strict")
    assert result.code == 0, result.text
    with zipfile.ZipFile(workspace.root / "site/records/s/records.zip") as archive:
        archive.extractall(workspace.root / "site/unpacked")
    for path in (workspace.root / "site").rglob("*.*"):
        data = path.read_bytes().lower() if path.is_file() and "javascripts" not in path.parts else b""
        assert b"jane" not in data and KEY[3:].lower().encode() not in data, path
    assert "</mark> ████████, the key" in workspace.read(f"site/records/s/{trial}.html")
    assert "Jane" not in workspace.ok("export", "s").out
    assert "Jane" in workspace.ok("export", "s", "--unredacted").out
    copy = Workspace(workspace.root / "site/unpacked")
    assert copy.ok("check", "--json").json["ok"]
    assert copy.load("s")[0].id == trial
