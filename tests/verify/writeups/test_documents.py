import os

import pytest

from onrecord.base.errors import UserError
from onrecord.verify.writeups import documents_of
from support.writeups import DRIFTED, check

INCLUDES = {
    "tex": "\\input{%s}",
    "qmd": "{{< include %s >}}",
    "typ": '#include "%s"',
    "rst": ".. include:: %s",
}


@pytest.mark.parametrize(("suffix", "include"), INCLUDES.items())
def test_an_include_is_followed_once_though_it_loops(tmp_path, suffix, include):
    files = {
        f"a.{suffix}": include % f"b.{suffix}",
        f"b.{suffix}": include % f"a.{suffix}" + f"\n\n{DRIFTED}",
    }
    _, problems = check(tmp_path, files)
    assert [(problem.file[-5:], problem.line) for problem in problems] == [(f"b.{suffix}", 3)]


@pytest.mark.parametrize("name", ["../outside.txt", "link.txt", "pipe.txt", "x" * 300])
@pytest.mark.parametrize(("suffix", "include"), INCLUDES.items())
def test_an_include_reads_only_plain_files_in_its_own_tree(tmp_path, suffix, include, name):
    paper = tmp_path / "paper"
    (paper / ".git").mkdir(parents=True)
    (tmp_path / "outside.txt").write_text("Private.")
    (paper / "link.txt").symlink_to(tmp_path / "outside.txt")
    os.mkfifo(paper / "pipe.txt")
    (paper / f"a.{suffix}").write_text(include % name)
    [document] = documents_of(paper / f"a.{suffix}")
    assert "not checked" in document.unread[0][1]


def test_an_include_may_be_anywhere_in_the_repository(tmp_path):
    files = {"paper/a.tex": "\\input{../tables/b}", "tables/b.tex": DRIFTED, ".git/HEAD": ""}
    assert [entry.status for entry in check(tmp_path, files)[0][1].ledger] == ["differs"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.odt", b"PK", r"\(.odt\) cannot be read"),
        ("a.xyz", b"\0\1", r"\(.xyz\) cannot be read"),
        ("a.jsonl", b"{}", "goes after --against"),
        ("a.docx", b"words", "not a Word file"),
        ("a.html", b"", "holds no text"),
        ("a.pdf", b"words", "PDF cannot be read"),
        ("a.typ", b"#f[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:8],
)
def test_a_file_that_cannot_be_read_is_named_as_the_trouble(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=words):
        documents_of(tmp_path / name)


def test_a_paper_in_the_docs_folder_is_named_as_unchecked(workspace):
    for name in ("paper.tex", "post.qmd", "n.ipynb"):
        workspace.write(f"docs/{name}", "{}")
    said = workspace.ok("check").out
    assert all(f"docs/{name}:1: warning" in said for name in ("paper.tex", "post.qmd", "n.ipynb"))
