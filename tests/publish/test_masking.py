"""What the rules match, what they spare, and the last search of a built site."""

import gzip
import io
import json
import shutil
import zipfile

import pytest

from onrecord.base.project import Project
from onrecord.design import redaction
from onrecord.design.redaction import Mask, redaction_pattern
from onrecord.publish.leaks import LeakSearch
from onrecord.publish.view import view_of
from onrecord.score.library import open_study
from onrecord_mkdocs.browser.data import script
from onrecord_mkdocs.browser.packing import packed, unpacked
from support.collecting import write_study
from support.server import completion
from support.workspace import Workspace

NAME = {"text": "Jo O'Hara"}
KEY = "sk-" + "a1B2" * 10


@pytest.mark.parametrize(
    ("rule", "text", "masked"),
    [
        (NAME, "Hi Jo O’Hara.", "Hi █████████."),
        ({"text": "Jo O’Hara"}, "Hi Jo O'Hara.", "Hi █████████."),
        ({"pattern": "O’H\\w+"}, "Jo O'Hara", "Jo ██████"),
        (NAME, r'"Jo\nO\u2019Hara"', '"███████████████"'),
        (NAME, "**Jo** O'Hara", "**███████████"),
        (NAME, "> Jo\n> O'Hara", "> ███████████"),
        ({"text": "é😀"}, r"a e\u0301\ud83d\ude00 b", "a ███████████████████ b"),
        ({"text": r"C:\new"}, r'"C:\\new"', '"███████"'),
        ({"text": "acme"}, "Acme, ACME", "████, ACME"),
        ({"pattern": r"\d{3} \d{4}"}, "555\n0100 or 555\u00a00100", "████████ or ████████"),
        ({"pattern": "Name: .*"}, "Name:  Jo’s\nAge: 3", "███████████\nAge: 3"),
        ({"pattern": r"\d{4}"}, "12*34, 12_34", "12*34, 12_34"),
        ("api_keys", rf"a\n{KEY}", r"a\n" + "█" * 43),
    ],
)
def test_a_rule_matches_every_spelling_and_no_more(rule, text, masked):
    assert Mask([redaction_pattern(rule)])(text) == masked


def test_a_text_with_very_many_matches_is_masked():
    """Copying the text for each match would take hours, and meet the suite's timeout."""
    assert Mask(["a"])("ab" * 500_000) == "█b" * 500_000


def collected(workspace, server, reply, redact, **more):
    server.script = lambda body: reply
    write_study(workspace, server, redact=redact, **more)
    workspace.ok("run", "s")
    return view_of(open_study(Project(workspace.root), "s"))


def downloaded(view, folder):
    copy = Workspace(folder)
    for name, data in view.download():
        copy.write(f"records/s/{name}", data)
    return copy


def test_a_pattern_that_backtracks_is_refused_at_its_line(workspace, server, monkeypatch):
    monkeypatch.setattr(redaction, "PATTERN_SECONDS", 0.05)
    collected(workspace, server, "a" * 60 + "!", [{"pattern": "(a|aa)+$"}])
    for result in (workspace.cli("check"), workspace.cli("export", "s")):
        assert result.code and "records/s/study.yml:7: " in result.text
        assert "the redaction pattern (a|aa)+$ took over" in result.text


def test_ids_and_hashes_are_never_masked(workspace, server, tmp_path):
    view = collected(workspace, server, "Call 5550100123.", [{"pattern": r"\d{4}"}], repeats=12)
    ids = [trial.id for trial in view.trials]
    assert any(Mask([r"\d{4}"])(each) != each for each in ids)
    rows = [json.loads(line) for line in workspace.ok("export", "s", "--format", "jsonl").out.splitlines()]
    assert [(row["trial"], row["decision"]) for row in rows] == [(each, "Call ████████23.") for each in ids]
    copy = downloaded(view, tmp_path / "copy").load("s")
    assert ([trial.id for trial in copy], copy.split(decision__status="valid").k) == (ids, 12)


def test_the_decimals_of_a_result_are_no_secret(workspace, server):
    view = collected(workspace, server, "Hi.", [{"pattern": r"\d{10}"}])
    assert view.masked([1 / 3, 5550100123, 5550100123.5, 7]) == [1 / 3, "█" * 10, "██████████.5", 7]


def test_a_redacted_copy_is_read_by_the_parsers_of_today(workspace, server, tmp_path):
    collected(workspace, server, "7", [NAME])
    workspace.edit("records/s/study.yml", "ask: decision", "{ask: decision, parse: number}")
    copy = downloaded(view_of(open_study(Project(workspace.root), "s")), tmp_path / "copy")
    assert copy.load("s")[0]["decision"] == 7


@pytest.mark.parametrize("spelt", [rf"\n{KEY}", rf"\u0073{KEY[1:]}"])
def test_a_key_within_a_json_reply_stops_the_check(workspace, server, spelt):
    collected(workspace, server, f'{{"key": "{spelt}"}}', [])
    assert "what looks like a credential (sk-a1B…)" in workspace.cli("check").text


def test_a_decorator_in_frozen_python_is_no_address(workspace, server):
    workspace.write(
        "records/s/study.py", "import onrecord\n\n@onrecord.measure\ndef one(trial):\n    return 1\n"
    )
    collected(workspace, server, "Hi.", [])
    assert workspace.ok("check", "--json").json["problems"] == []


def test_a_chart_cannot_have_a_private_number_on_its_axis(workspace, server):
    collected(workspace, server, "Hi.", [{"text": "85000"}], panels={"p": {"pay": [85000, 5]}})
    workspace.write("docs/index.md", '{{ curve(trials("s"), x="pay", decision="Hi.") }}')
    assert "docs/index.md:1: error: a redaction rule matches a number" in workspace.cli("check").text


def zipped(data):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner", data)
    return stream.getvalue()


def test_the_last_search_reads_a_file_as_a_browser_or_a_program_would(workspace, server):
    view = collected(workspace, server, "Jo O'Hara, 5550100123, Al.", [NAME, {"pattern": r"\d{10}|\bAl\b"}])
    search = LeakSearch([view], unpacked)
    leaks = [
        b"<p>Jo O&#39;Hara</p>",
        b"<mark>Jo</mark> O&rsquo;Hara",
        rb'{"html": "Jo\nO\u0026#39;Hara"}',
        b'<a href="browse.html?who=Jo+O%27Hara">',
        b"[5550100123]",
        b"Ask Al.",
        zipped(zipped(b"Jo O'Hara")),
        gzip.compress(b"Jo O'Hara"),
        script(packed(b'["Jo O\'Hara"]')),
    ]
    assert [data for data in leaks if not search.in_file("file", data)] == []
    harmless = [b"Also 0.5550100123", b"1234567890", b"\0Al\0", "Jo ██████".encode()]
    assert [data for data in harmless if search.in_file("file", data)] == []


def test_a_build_that_would_publish_a_secret_fails_and_leaves_nothing(workspace, server):
    collected(workspace, server, "Ask Jo O'Hara.", [NAME])
    workspace.write("docs/index.md", "# Home\n\nWe thank Jo O’Hara for the data.\n")
    result = workspace.build()
    assert result.code == 1 and "site/index.html:1: error: this would publish" in result.text
    assert "We thank █████████ for" in result.text and "Hara" not in result.text
    assert list((workspace.root / "site").iterdir()) == []


CODE = '''"""Keep diary.md out of the site."""
from pathlib import Path
from . import oracle  # not scratch.py, nor plans.md

ITEMS = (Path(__file__).parent / "data" / "items.txt").read_text()
MESSAGE = "See notes.md for the reasons."
'''


@pytest.mark.parametrize("redact", [[], [NAME]])
def test_only_declared_files_are_published(workspace, server, redact):
    private = [
        "notes.md",
        "diary.md",
        "plans.md",
        "scratch.py",
        "old/items.txt",
        "journal/notes.txt",
        "ms.txt",
    ]
    for name in private:
        workspace.write(f"records/s/{name}", "PRIVATE = 1\n")
    for name, text in {"study.py": CODE, "oracle.py": "", "data/items.txt": "a", "levels.yml": "[a]"}.items():
        workspace.write(f"records/s/{name}", text)
    collected(workspace, server, "Hi.", redact, panels={"p": {"x": {"from": "levels.yml"}}})
    workspace.edit("records/s/study.yml", "title: T", "title: T  # keep out of the site: notes.md")
    files = dict(view_of(open_study(Project(workspace.root), "s")).download())
    declared = {
        name for name in files if not name.startswith(("journal/2", "journal/0", "seals/", "manifest/"))
    }
    assert declared | {"levels.yml"} == {"study.yml", "study.py", "oracle.py", "data/items.txt", "levels.yml"}
    assert ("levels.yml" in declared) == (not redact)  # a redacted copy has its levels in its manifest
    assert not any(b"PRIVATE" in data for data in files.values())


@pytest.mark.parametrize("redact", [[], [NAME]])
def test_the_download_holds_what_was_verified_whatever_a_run_adds(workspace, server, tmp_path, redact):
    collected(workspace, server, "Hi.", redact, repeats=4)
    [path] = workspace.root.glob("records/s/journal/*")
    whole = path.read_bytes()
    shutil.move(workspace.root / "records/s/seals", tmp_path)
    path.write_bytes(whole[: whole.rindex(b'"type":"reply"')])
    view = view_of(open_study(Project(workspace.root), "s"))
    counted = view.counts["stages"]
    path.write_bytes(whole)
    shutil.move(tmp_path / "seals", workspace.root / "records/s")
    workspace.edit("records/s/study.yml", "repeats: 4", "repeats: 6")
    workspace.ok("run", "s")
    status = downloaded(view, tmp_path / "copy").ok("status", "s", "--json").json
    assert status["stages"] == counted and 0 < counted["decision"]["valid"] < 4
    assert (status["fingerprint"] == view.fingerprint) == (not redact)


def test_a_key_that_spans_two_parts_of_a_reply_stops_the_check(workspace, server):
    parts = [{"type": "text", "text": text} for text in (f"It is {KEY[:2]}", f"{KEY[2:]}.")]
    collected(workspace, server, completion(parts), [])
    assert "what looks like a credential (sk-a1B…)" in workspace.cli("check").text


def test_the_cache_holds_nothing_that_a_rule_masks_and_changes_no_export(workspace, server):
    collected(workspace, server, "Ask Jo O'Hara.", [NAME])
    cold, warm = (workspace.ok("export", "s").out for _ in range(2))
    cached = [path.read_text("ascii") for path in workspace.root.glob(".onrecord/cache/*.json")]
    assert cold == warm and "Ask █████████." in cold
    assert cached and not any("Hara" in text for text in cached)
