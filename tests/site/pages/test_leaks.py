"""The last search of a built site, shared among processes and cached."""

from onrecord.base.cache import Cache
from onrecord.base.project import Project
from onrecord.publish.leaks import LeakSearch
from onrecord.publish.records import MaskedRecords
from onrecord_mkdocs.pages.leaks import leaks_in_site


def searched(root, name):
    search = LeakSearch([MaskedRecords([{"text": name}], [], [name])])
    problems = leaks_in_site(search, root / "site", Cache(Project(root), "clean", search.state))
    return [problem.file.rpartition("/")[2] for problem in problems]


def fill(root):
    (root / "site").mkdir()
    for number in range(1500):
        (root / f"site/{number}.html").write_text(f"Ask Jo Marsh about {number}.")


def test_a_file_that_changed_after_a_clean_search_is_searched_again(tmp_path):
    fill(tmp_path)
    assert searched(tmp_path, "Jane Roe") == []
    for name in ("7.html", "1400.html"):
        (tmp_path / "site" / name).write_text("Ask Jane&#32;Roe.")
    assert searched(tmp_path, "Jane Roe") == ["1400.html", "7.html"]
    assert list((tmp_path / "site").iterdir()) == []


def test_what_was_clean_of_one_name_is_searched_for_another(tmp_path):
    fill(tmp_path)
    assert searched(tmp_path, "Jane Roe") == []
    assert len(searched(tmp_path, "Jo Marsh")) == 10
