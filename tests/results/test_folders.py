import pytest

from onrecord.base.errors import UserError
from onrecord.results import Results, folders


def test_hidden_and_binary_files_and_links_that_loop_or_leave_are_not_read(tmp_path):
    root = tmp_path / "results"
    for name in ("a/b/run.log", ".git/config", ".env", "../outside.txt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("words")
    (root / "plot.png").write_bytes(b"\x89PNG\0\0")
    for name, target in {
        "out": "../outside.txt",
        "loop": "loop",
        "a/up": "..",
        "same": "a/b/run.log",
    }.items():
        (root / name).symlink_to(target)
    results = Results([root, root / "a"], tmp_path)
    assert [file.name for file in results] == ["results/a/b/run.log"]
    assert {"results/loop", "results/out"} <= results.left_out.keys()


@pytest.mark.parametrize(
    ("limit", "words"), [("MAX_FILES", "over 1 files"), ("MAX_FOLDER_DEPTH", "over 1 deep")]
)
def test_too_many_files_or_folders_are_refused_with_the_limit(tmp_path, monkeypatch, limit, words):
    (tmp_path / "a/b").mkdir(parents=True)
    for name in ("a/b/1.txt", "a/b/2.txt"):
        (tmp_path / name).touch()
    monkeypatch.setattr(folders, limit, 1)
    with pytest.raises(UserError, match=words):
        Results([tmp_path])
