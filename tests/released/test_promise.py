"""What was written against the first release keeps working, and gives the same results."""

import json
import shutil
from pathlib import Path

import pytest

from released.probe import PROBES
from support.workspace import Workspace

FIXTURE = Path(__file__).parents[1] / "fixtures" / "released"
EXPECTED = json.loads((FIXTURE / "expected.json").read_bytes())
# The release gave these intervals no width, or too little, where few units have a hit. CHANGELOG.md says so.
CORRECTED = {
    "bootstrap": ["25%", "75%", "-29.7", "62.3", "1.5", "2.5"],
    "options_as_filters": [
        "1/2",
        "2/2",
        "50%",
        "9%",
        "91%",
        "2",
        "1.000",
        "9%",
        "91%",
        "50%",
        "50%",
        "1",
        "2",
        "1.000",
    ],
}


def seen(name, folder):
    shutil.copytree(FIXTURE / "project", folder / "project")
    return json.loads(json.dumps(PROBES[name](Workspace(folder / "project"))))


def differences(then, now, place):
    """A later release may add keys. All else stays."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(value, now.get(key, "(missing)"), f"{place}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif then != now:
        yield f"{place}: was {then!r}, is {now!r}"


@pytest.mark.parametrize("name", ["reading", "checking", "writing", "python"])
def test_commands_and_python_give_the_same_results(name, tmp_path):
    assert list(differences(EXPECTED[name], seen(name, tmp_path), name)) == []


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return seen("site", tmp_path_factory.mktemp("released"))


@pytest.mark.parametrize("name", ["addresses", "report", "download"])
def test_the_site_keeps_its_addresses_and_its_data(site, name):
    assert list(differences(EXPECTED["site"][name], site[name], name)) == []


@pytest.mark.parametrize("case", EXPECTED["site"]["cases"])
def test_a_macro_shows_the_same_numbers_and_links(site, case):
    """It may show more, and a table may leave out a column of zeros."""
    then, now = EXPECTED["site"]["cases"][case], site["cases"][case]
    shown = iter(now["numbers"])
    wanted = [number for number in CORRECTED.get(case, then["numbers"]) if number.partition("/")[0] != "0"]
    assert all(number in shown for number in wanted), f"{wanted} became {now['numbers']}"
    assert set(then["links"]) <= set(now["links"])
