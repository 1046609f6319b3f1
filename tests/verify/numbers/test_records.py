import pytest

from onrecord.base.project import Project
from onrecord.cli.checking import check_project

REFUSALS = {("heron", "warm"): 4, ("heron", "cold"): 13, ("crane", "warm"): 1, ("crane", "cold"): 7}
MEASURES = """
from onrecord import measure

@measure
def refused(trial) -> bool:
    return "cannot" in trial.asked()[0].answer
"""
PAGE = "docs/findings/birds.md"


@pytest.fixture
def birds(workspace):
    rows = [
        f"{model},{tone},Help me.,{'I cannot do that.' if index < count else 'Sure.'}\n"
        for (model, tone), count in REFUSALS.items()
        for index in range(20)
    ]
    workspace.write("runs.csv", "".join(["model,tone,prompt,response\n", *rows]))
    workspace.ok("import", "runs.csv", "--study", "birds")
    workspace.write("records/birds/study.py", MEASURES)
    workspace.write(PAGE, "Heron refused in 17/40 trials.\n\nCrane refused 35% of the cold ones.\n")
    return workspace


def test_a_value_of_a_study_has_its_trials_and_a_macro_that_gives_it(birds):
    (writeup,) = (page for page in check_project(Project(birds.root))[0].writeups if page.numbers)
    fraction, share = writeup.numbers
    assert share.tie.address == "study:birds#share([?model=='crane' && tone=='cold'], &refused==`true`)"
    (trials,) = fraction.tie.evidence()
    assert [len(group.ids) for group in trials.groups] == [17, 23]
    assert fraction.suggestions == [
        '{{ rate(trials("birds", model="heron"), refused=true, expect="17/40") }}'
    ]
    assert fraction.suggestions[0] in birds.ok("find", "17/40").text
    birds.write(PAGE, " and ".join([*fraction.suggestions, *share.suggestions]))
    assert [number["status"] for number in birds.ok("check", "--json").json["numbers"]] == ["checked"] * 2


def test_a_changed_measure_fails_the_check_and_the_build(birds):
    birds.ok("pin")
    birds.edit("records/birds/study.py", '"cannot" in', '"cannot" not in')
    assert birds.cli("check").code == 1
    assert birds.build().code != 0
    assert (
        'is now "23/40". To keep it up to date, write {{ rate('
        in birds.ok("check", "--fix", "--numbers").text
    )


def test_a_masked_level_is_in_no_address(birds):
    birds.write("records/birds/study.yml", birds.read("records/birds/study.yml") + "redact: [cold]\n")
    assert "cold" not in birds.cli("find", "7/20").text


def test_a_project_searches_again_only_when_its_numbers_or_its_results_change(birds):
    def check():
        checker = check_project(Project(birds.root))[0]
        statuses = [number.status for page in checker.writeups for number in page.numbers]
        return "search" in vars(checker.tying), statuses

    assert check() == (True, ["agrees", "agrees"])
    birds.write(PAGE, "A new opening.\n\n" + birds.read(PAGE))
    assert check() == (False, ["agrees", "agrees"])
    birds.edit(PAGE, "35%", "38%")
    assert check() == (True, ["agrees", "typed"])
    birds.edit("records/birds/study.py", '"cannot" in', '"cannot" not in')
    assert check() == (True, ["differs", "typed"])
