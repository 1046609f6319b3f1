import shutil
from pathlib import Path

import pytest

from onrecord.publish.download import download_fingerprint
from onrecord.publish.view import view_of
from support.workspace import REPO


@pytest.fixture
def folder(workspace):
    """A study with an audit."""
    return shutil.copytree(REPO / "tests/fixtures/format1/records/s", workspace.root / "records/s")


def zipped(workspace):
    return Path(shutil.make_archive(workspace.root.parent / "s", "zip", workspace.root))


def test_a_download_matches_its_fingerprint_and_its_python_is_not_run(workspace, folder):
    cited = workspace.ok("status", "s", "--json").json["fingerprint"]
    (folder / "study.py").write_text("raise SystemExit('this was run')\n")
    for path in (zipped(workspace), folder, workspace.root):
        assert workspace.ok("fingerprint", path).out.startswith(f"{cited}  s\n")
    for typed in (cited, cited[:16].upper(), f"{cited[:30]}\n{cited[30:]}"):
        assert "s matches" in workspace.ok("fingerprint", folder, typed).out
    assert workspace.cli("fingerprint", folder, cited[:8]).code == 2


@pytest.mark.parametrize(
    ("file", "old", "new", "code"),
    [
        ("study.py", "== 2", "== 3", 1),
        ("study.yml", "panels:", "unit: repeat\npanels:", 1),
        ("study.yml", "title: ", "title: Another ", 0),
    ],
)
def test_a_citation_covers_the_scoring(workspace, folder, file, old, new, code):
    view = view_of(workspace.load("s")[0].study)
    cited, copy = download_fingerprint(view), workspace.root / "download"
    for name, data in view.download():
        workspace.write(f"download/{name}", data)
    workspace.ok("fingerprint", copy, cited)
    (copy / file).write_text((copy / file).read_text().replace(old, new, 1))
    assert workspace.cli("fingerprint", copy, cited).code == code
    assert "records alone" in workspace.ok("fingerprint", copy, view.fingerprint).out


def test_a_download_that_lacks_its_labels_does_not_match(workspace, folder):
    cited = workspace.ok("fingerprint", folder).out.split()[0]
    shutil.rmtree(folder / "audits")
    result = workspace.cli("fingerprint", zipped(workspace), cited)
    assert result.code == 1 and "s does not match" in result.err


@pytest.mark.parametrize("pattern", ["journal/*", "manifest/*", "audits/pays/journal/*"])
def test_an_edited_record_is_named_within_the_archive(workspace, folder, pattern):
    cited = workspace.ok("fingerprint", folder).out.split()[0]
    edited = min(folder.glob(pattern))
    edited.write_bytes(edited.read_bytes().replace(b'"model', b'"Model'))
    result = workspace.cli("fingerprint", zipped(workspace), cited)
    assert result.code == 1 and f"s.zip/{edited.relative_to(workspace.root).as_posix()}:" in result.err


def test_what_is_no_study_is_refused(workspace, folder):
    archive = zipped(workspace)
    archive.write_bytes(archive.read_bytes()[:2000])
    for path, words in ((archive, "not a whole ZIP"), ("docs", "holds no study"), ("lost.zip", "lost.zip")):
        result = workspace.cli("fingerprint", path)
        assert result.code == 2 and words in result.err


def test_a_redacted_study_is_cited_by_the_fingerprint_of_its_download(workspace, folder):
    workspace.write("records/s/study.yml", (folder / "study.yml").read_text() + "redact: [emails]\n")
    workspace.ok("redact", "s", workspace.root.parent / "copy")
    view = view_of(workspace.load("s")[0].study)
    assert download_fingerprint(view) != view.fingerprint
    workspace.ok("fingerprint", workspace.root.parent / "copy", download_fingerprint(view))
