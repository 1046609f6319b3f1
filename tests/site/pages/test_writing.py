"""A second build keeps the files that nothing has changed, and is the same as a build from nothing."""

import os
import shutil
import sys

import jinja2
import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort

from onrecord_mkdocs.pages import markup, writing

POST = """\
# Post

It bought in {{ rate(trials("poker"), decision="VERIFY") }}.

> So the note still matters when we verify.
"""
# All three read a file that is no part of the study, so only their results can show a change.
CODE = """
def outside(name):
    from pathlib import Path
    return (Path(__file__).parents[2] / f"{name}.txt").read_text()

@measure
def mood(trial):
    return outside("mood")

def tone(text):
    return outside("tone")

def gist(text):
    return outside("gist")
"""
OWN_PAGES = ("index.html", "verification.", "studies.js", "page-downloads/")
STUDY_FILE = "records/poker/study.yml"


def built(workspace):
    build(load_config(str(workspace.root / "mkdocs.yml"), strict=True))
    return files_of(workspace)


def files_of(workspace):
    """Each file's content."""
    site = workspace.root / "site"
    return {p.relative_to(site).as_posix(): p.read_bytes() for p in site.rglob("*") if p.is_file()}


def from_nothing(workspace):
    for name in ("site", ".onrecord"):
        shutil.rmtree(workspace.root / name)
    return built(workspace)


def differing(first, second):
    return sorted(name for name in first.keys() | second.keys() if first.get(name) != second.get(name))


@pytest.fixture
def project(poker):
    poker.edit("mkdocs.yml", "{name: material, font: false}", "{name: null, custom_dir: theme}")
    poker.write("theme/main.html", "{{ page.content }}")  # a whole theme would be most of each build
    poker.write("records/poker/study.py", poker.read("records/poker/study.py") + CODE)
    poker.write(
        "records/poker/audits/voice/codebook.yml",
        "stage: why\nrule: tone\nquestions: {tone: {labels: [calm, tense]}}\n",
    )
    poker.edit(STUDY_FILE, "  - ask: why\n", "  - ask: why\n    parse: {call: gist}\n")
    for name in ("mood", "tone", "gist"):
        poker.write(f"{name}.txt", "calm")
    poker.page(POST)
    return poker


@pytest.fixture
def made(monkeypatch):
    """The files that are made anew, as builds go on."""
    names, make = [], writing.RecordsWriter._make

    def noting(writer, key, group):
        written = make(writer, key, group)
        names.extend(written)
        return written

    monkeypatch.setattr(writing.RecordsWriter, "_make", noting)
    return names


@pytest.mark.parametrize("rules", ["", "redact: [{text: sponsor}]\n"])
def test_after_a_prose_edit_or_a_failed_build_nothing_of_the_records_is_made_again(project, made, rules):
    project.write(STUDY_FILE, project.read(STUDY_FILE) + rules)
    built(project)
    assert "poker/records.zip" in made
    made.clear()
    project.page(POST + "\n> Nobody ever said anything of this kind.\n")
    with pytest.raises(Abort):
        built(project)
    assert not (project.root / "site/records").exists()
    project.page(POST + "\nMore prose.\n")
    again = built(project)
    assert [name for name in made if not name.startswith(OWN_PAGES)] == []
    assert differing(again, from_nothing(project)) == []


CHANGES = {
    "measure": ("mood.txt", "calm", "stormy", "stormy"),
    "parser": ("gist.txt", "calm", "stormy", "stormy"),
    "audit's rule": ("tone.txt", "calm", "tense", "tense"),
    "scorer's code": ("records/poker/study.py", "3.5", "2.75", "2.75"),
    "stage's rule": (STUDY_FILE, "{call: gist}", "{pattern: '(Everyone)'}", "read by a pattern"),
    "redaction rule": (STUDY_FILE, "repeats:", "redact: [{text: sponsor}]\nrepeats:", "███████"),
    "title": (STUDY_FILE, "repeats:", "titles: {note: The hint}\nrepeats:", "The hint"),
    "site's name": ("mkdocs.yml", "Scratch", "Renamed", "Renamed"),
    "setting": ("mkdocs.yml", "onrecord]", "{onrecord: {compact: true}}]", "Quoted in Post"),
    "citation": (
        "docs/index.md",
        "So the note still matters when we verify",
        "First I update on the note",
        "-0-27",
    ),
    "citing page's title": ("docs/index.md", "# Post", "# Essay", "Quoted in Essay"),
    "citation's place": ("docs/index.md", "> So", "> Everyone says this.\n\nAnd:\n\n> So", "Quoted in Post"),
    "citation that is gone": ("docs/index.md", "> So", "So", "Trial"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_never_served_stale(project, change):
    file, old, new, shown = CHANGES[change]
    before = built(project)
    project.edit(file, old, new)
    after = built(project)
    assert shown in after[f"records/poker/{project.ids['SKIPPER']}.html"].decode()
    assert any(name.startswith("records/poker/") for name in differing(before, after))
    assert differing(after, from_nothing(project)) == []


def test_a_changed_score_leaves_the_search_index_and_the_download_as_they_are(project, made):
    built(project)
    made.clear()
    project.write("mood.txt", "stormy")
    built(project)
    assert "poker/data/index.js" in made
    assert not {"poker/data/words-0.js", "poker/records.zip"} & set(made)


def test_new_records_are_never_served_stale(project, server):
    built(project)
    project.edit(STUDY_FILE, "repeats: 4", "repeats: 5")
    server.script = lambda body: '{"decision": "VERIFY"}'
    project.ok("run", "poker", "--base-url", server.url)
    after = built(project)
    assert b"<dd>20</dd>" in after["records/poker/index.html"]
    assert differing(after, from_nothing(project)) == []


def test_a_changed_template_is_never_served_stale(project, monkeypatch):
    built(project)
    stock = markup.environment().loader
    texts = {name: stock.get_source(markup.environment(), name)[0] for name in stock.list_templates()}
    texts["shell.html"] = texts["shell.html"].replace("Skip to the content", "Jump")
    monkeypatch.setattr(markup.environment(), "loader", jinja2.DictLoader(texts))
    monkeypatch.setattr(markup, "_template", markup._template.__wrapped__)
    pages = [data for name, data in built(project).items() if name.startswith("records/") and ".html" in name]
    assert len(pages) > 16 and all(b">Jump<" in page for page in pages)


def test_files_that_were_edited_removed_or_added_in_the_site_are_put_right(project):
    first = built(project)
    home = project.root / "site/records/poker"
    project.edit(f"site/records/poker/{project.ids['SKIPPER']}.html", "SKIP", "FOLD")
    (home / "records.zip").unlink()
    (home / "stray.html").write_text("left behind")
    assert differing(first, built(project)) == []
    notes = sorted((project.root / ".onrecord/site/groups").iterdir())
    for note in notes:
        note.write_bytes(note.read_bytes().replace(b'"poker/browse.html", ', b""))
    notes[0].write_bytes(notes[0].read_bytes()[:-20] + b"\xff")
    notes[1].write_bytes(b"7\n")
    assert differing(first, built(project)) == []
    assert list(project.root.glob(".onrecord/**/*.html")) == []


def test_a_project_where_nothing_can_be_kept_still_builds(project):
    first = built(project)
    shutil.rmtree(project.root / ".onrecord")
    project.write(".onrecord", "a file in the folder's way")
    assert differing(first, built(project)) == []


def test_a_build_never_changes_what_the_last_site_was_linked_to(project, tmp_path):
    first = built(project)
    page = f"records/poker/{project.ids['SKIPPER']}.html"
    os.link(project.root / "site" / page, tmp_path / "deployed.html")
    elsewhere = shutil.move(project.root / "site/records/poker/data", tmp_path / "elsewhere")
    (elsewhere / "notes.txt").write_text("mine")
    (project.root / "site/records/poker/data").symlink_to(elsewhere)
    held = sorted(elsewhere.iterdir())
    project.edit("docs/index.md", "# Post", "# Essay")
    after = built(project)
    assert (tmp_path / "deployed.html").read_bytes() == first[page] != after[page]
    assert sorted(elsewhere.iterdir()) == held
    assert differing(after, from_nothing(project)) == []


def test_a_study_that_is_gone_leaves_nothing_and_the_author_s_files_among_the_records_stay(project):
    project.write("docs/records/poker/notes.txt", "first")
    built(project)
    project.write("docs/records/poker/notes.txt", "second")
    assert built(project)["records/poker/notes.txt"] == b"second"
    shutil.rmtree(project.root / "docs/records")
    shutil.rmtree(project.root / "records/poker")
    project.page("# Post\n")
    after = built(project)
    assert not (project.root / "site/records/poker").exists()
    assert differing(after, from_nothing(project)) == []


def test_a_masked_study_s_fingerprint_follows_its_rules(project):
    project.write(STUDY_FILE, project.read(STUDY_FILE) + "redact: [{text: sponsor}]\n")
    before = built(project)
    project.edit(STUDY_FILE, "text: sponsor", "text: dealer")
    after = built(project)
    fingerprint = project.ok("fingerprint", "site/records/poker/records.zip").out.split()
    assert any(len(word) == 64 and word.encode() in after["index.html"] for word in fingerprint)
    assert before["index.html"] != after["index.html"]


# Treats the small study as a large one on two processors, and notes which process makes each file.
AS_IF_LARGE = """
import os, traceback
from pathlib import Path
from onrecord_mkdocs.pages import processes, writing

processes._WORTH_SHARING, os.sched_getaffinity = 1, lambda process: {0, 1}
make = writing.RecordsWriter._make

def noting(writer, key, group):
    early = "head_start" in (frame.name for frame in traceback.extract_stack())
    if early and Path("crash").exists():
        os.kill(os.getpid(), 9)
    written = make(writer, key, group)
    with open("made.txt", "a") as file:
        file.writelines(f"{name} {'early' if early else 'late'}\\n" for name in written)
    return written

writing.RecordsWriter._make = noting
"""


def built_as_if_large(project, status=0):
    """In a process of its own, since one with threads is never copied. Says when each file was made."""
    project.write("made.txt", "")
    project.write("large.py", AS_IF_LARGE)
    project.write("large.yml", "INHERIT: mkdocs.yml\nhooks: [large.py]\n")
    result = project.build("--strict", "-f", "large.yml")
    assert result.code == status, result.text
    assert list(project.root.glob(".onrecord/building/*")) == []
    return dict(map(str.split, project.read("made.txt").splitlines()))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shares a build among processes")
@pytest.mark.parametrize("trouble", ["none", "crash", "rules"])
def test_a_head_start_gives_the_same_site(project, trouble):
    project.write(trouble, "")
    if trouble == "rules":
        project.write(STUDY_FILE, project.read(STUDY_FILE) + "redact: [{text: sponsor}]\n")
    when = built_as_if_large(project)
    assert when["poker/data/words-0.js"] == ("late" if trouble == "crash" else "early")
    assert when["poker/records.zip"] == ("early" if trouble == "none" else "late")
    shared = files_of(project)
    assert built_as_if_large(project) == {}
    assert differing(shared, from_nothing(project)) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shares a build among processes")
def test_a_build_that_fails_publishes_nothing_of_its_head_start(project):
    project.page(POST + "\n> Nobody ever said anything of this kind.\n")
    built_as_if_large(project, status=1)
    assert not (project.root / "site/records").exists()
