"""The reference is generated from the code, and leaves nothing out."""

import re

import pytest
import typer

import onrecord
from manual import reference
from onrecord.cli import app
from onrecord.evidence.macros import MACROS
from support.workspace import REPO

# Release 0.1 listed these, so they must stay listed.
RELEASED = {
    "load": "",
    "Trials": "where split groups sample rows frame",
    "Trial": "id panel model repeat factors vars hidden notes stages deliveries charged",
    "Stage": "status value prompt reasoning answer delivery conversation",
    "Status": "valid invalid refused truncated failed unsent",
    "measure": "",
    "Episode": "",
    "import_frame": "",
    "UserError": "",
    "RecordsError": "",
}


def sections(page, level):
    """Each heading of the generated page, with the text under it."""
    text = (REPO / "docs/manual" / page).read_text("utf-8")
    found = re.findall(rf"^{level} (\w+)\n(.*?)(?=^##|\Z)", text, re.DOTALL | re.MULTILINE)
    assert len(dict(found)) == len(found)
    return dict(found)


def has_a_sentence(text):
    return bool(re.search(r"^[A-Z].{20,}", text, re.MULTILINE))


@pytest.mark.parametrize("path", reference.PAGES, ids=lambda path: path.name)
def test_the_committed_page_is_current(path):
    text = path.read_text("utf-8")
    assert reference.updated(text) == text, "run `make reference`"


def test_every_command_is_described_with_every_option():
    found, commands = sections("commands.md", "##"), typer.main.get_command(app).commands
    assert list(found) == list(commands)
    for name, command in commands.items():
        assert has_a_sentence(found[name]), name
        rows = re.findall(r"^\| `(.+?)` \| \S.+ \|$", found[name], re.MULTILINE)
        assert len(rows) == sum(not parameter.hidden for parameter in command.params), name
    assert "| `--concurrency N` |" in found["run"] and "The default is `8`." in found["run"]


def test_every_macro_is_described():
    found = sections("macros.md", "###")
    assert found.keys() == MACROS.keys()
    assert [name for name, text in found.items() if not has_a_sentence(text)] == []
    assert '`paired(selection, across=…, on=[], of="assigned", expect=none, OUTCOME)`' in found["paired"]


def test_every_public_name_is_described_and_none_that_was_released_is_gone():
    found = sections("reference.md", "###")
    assert found.keys() - {"Columns"} == set(onrecord.__all__)
    assert [name for name, text in found.items() if not has_a_sentence(text)] == []
    for name, members in RELEASED.items():
        assert [each for each in members.split() if not re.search(rf"`{each}[`(]", found[name])] == []


def test_what_has_no_description_stops_the_build(monkeypatch):
    monkeypatch.setattr(MACROS["rate"], "__doc__", None)
    with pytest.raises(LookupError, match="rate has no description"):
        reference.describe_macros("rate")
    with pytest.raises(LookupError, match="does not describe `entries`"):
        reference.describe_python("Trial", "entries")
