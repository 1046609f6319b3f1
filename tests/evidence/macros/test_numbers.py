import pytest

from onrecord.base.project import Project
from onrecord.cli.checking import check_project

SETS = '{% set p = trials("poker") %}{% set high, low = p.where(note="high"), p.where(note="low") %}\n'


def evidence(poker, call):
    poker.page(f"{SETS}{{{{ {call} }}}}")
    checker, problems = check_project(Project(poker.root))
    assert problems == []
    return checker.citations[0].evidence


def cells(grid):
    return [[getattr(cell.content, "plain", cell.content) for cell in row] for row in grid.rows]


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ('rate(p, decision="VERIFY")', "11/16"),
        ('rate(p, decision="VERIFY", of="valid", expect="11/15")', "11/15"),
        ('rate(p, {"decision.status": "invalid"}, expect="6%")', "1/16"),
        ('rate(p, decision="VERIFY").percent', "69%"),
        ('percent(p, decision="VERIFY", expect="68.75%")', "68.75%"),
        ('percent(p, decision="VERIFY", expect="68.8")', "68.8%"),
        ('count(p, decision="SKIP", expect=4)', "4"),
        ('count(p, unit="requests")', "31"),
        ('mean(p, "regret", expect="0.9")', "0.9"),
        ('mean(p, "regret").n', "15"),
        ('total(p, "regret")', "14"),
        (
            "difference(rate(low, bought=true), rate(high, bought=true), expect=37.5)",
            "37.5 percentage points",
        ),
        ('value("poker", "worth", expect=18.5)', "18.5"),
        ('value("poker", "worth", fee=0, style="fraction")', "45/2"),
        ('interval(p, decision="VERIFY", expect="44.4% to 85.8%")', "44.4% to 85.8%"),
        ('fisher(high, low, decision="VERIFY", expect="0.28")', "p = 0.28"),
        ('paired(p, across="note", decision="VERIFY")', "p = 0.375"),
        ('paired(p, across="note", decision="VERIFY", of="valid").pairs', "7"),
        ('bounds(p, decision="VERIFY")', "69% to 75%"),
        ('bounds(low, high, decision="VERIFY")', "38 to 50 percentage points"),
        ('bootstrap(high, decision="VERIFY", cluster="bonus")', "9% to 91%"),
        ('all_of(p.where(decision="SKIP"), note="high", expect=4)', "all 4"),
        ('none_of(low, decision="SKIP", of="valid")', "none of the 7"),
        ('exactly(4, p, decision="SKIP")', "4 of the 16"),
        ('identical(low, across="bonus", show="decision", of="valid")', "all 3 pairs"),
    ],
)
def test_what_a_macro_prints(poker, call, text):
    assert evidence(poker, call).plain == text


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ('rate(p, decision="VERIFY", expect="11/15")', "the records give 11/16"),
        ('rate(p, decision="VERIFY", expect="22/32")', "the records give 11/16"),
        ('rate(p, decision="VERIFY", expect=1)', "the records give 11/16"),
        ('percent(p, decision="VERIFY", expect="69.0%")', "68.8%"),
        ('value("poker", "worth", expect="18.4")', "18.5"),
        ('fisher(high, low, decision="VERIFY", expect="<0.05")', "expected <0.05"),
        ('rate(p, decision="VERIFY", expect="most")', "not understood"),
        ('rate(p, decision="VERIFY", expct="1/2")', 'no column "expct"'),
        ('rate(p, decision="VERIFY", of="vaild")', 'Did you mean "valid"'),
        ('rate(p, decision="VERFY")', 'Did you mean "VERIFY"'),
        ("rate(p)", "which outcome"),
        ('rate("poker", decision="SKIP")', "needs a selection"),
        ('rate(pp, decision="SKIP")', 'unknown macro or variable "pp"'),
        ("rate(p, decision=SKIP)", 'unknown macro or variable "SKIP"'),
        ('rate(p, decision="SKIP").percnt', "percnt"),
        ('count(trials("pokr"))', 'Did you mean "poker"'),
        ('table(p, by=["not"], show="decision")', 'Did you mean "note"'),
        ('fisher(p, low, decision="SKIP")', "share 8 trials"),
        ('all_of(low.where(decision="SKIP"), note="low")', "no trial is selected"),
        ('all_of(low, decision="VERIFY")', "FENCED"),
        ('none_of(low, decision="SKIP")', "FENCED"),
        ('all_of(high, decision="VERIFY")', "SKIPPER"),
        ('exactly(3, p, decision="SKIP")', "SKIPPER"),
        ('identical(high, across="bonus", show="decision")', "SKIPPER"),
        ('paired(p.where(bought=true), across="note", decision="VERIFY")', "exactly one match"),
        ("p", "cannot be printed"),
    ],
)
def test_a_wrong_number_or_claim_is_one_error_at_its_line(poker, call, said):
    [problem] = poker.problems(f"{SETS}{{{{ {call} }}}}")
    assert problem["line"] == 2
    assert poker.ids.get(said, said) in problem["message"]


def test_a_rate_leads_to_exactly_its_trials(poker):
    counted, rest, left_out = evidence(poker, 'rate(p, decision="VERIFY", of="valid")').trials.groups
    assert (len(counted.trials), len(rest.trials)) == (11, 4)
    assert {trial.id: why for trial, why in left_out.reasons.items()} == {poker.ids["FENCED"]: "invalid"}


def test_a_condition_table_shows_every_cell_and_status(poker):
    grid = evidence(poker, 'table(p, by=["note", "bonus"], show="decision")')
    assert grid.header == [
        "note",
        "bonus",
        "trials",
        "VERIFY",
        "SKIP",
        "invalid",
    ]
    assert cells(grid)[0][:5] == ["high", "CALL", "4", "0/4", "4/4"]
    assert cells(grid)[3] == ["low", "FOLD", "4", "3/4", "0/4", "1"]


def test_the_other_views_count_what_the_records_hold(poker):
    assert cells(evidence(poker, "flow(p)").table) == [
        ["decision", "16", "16", "16", "15"],
        ["why", "16", "15", "15", "14"],
    ]
    assert cells(evidence(poker, 'forest(p, across="note", by="bonus", bought=true)').table)[0] == [
        "CALL",
        "0/4",
        "4/4",
        "−100",
    ]
    assert cells(evidence(poker, 'said_against(p, said="decision", delivered="note")')) == [
        ["high", "4", "4", "0"],
        ["low", "7", "0", "1"],
    ]
    assert cells(evidence(poker, 'first_sentences(low.where(repeat=4), "why")'))[1][1] == "no answer (unsent)"
    assert (
        cells(evidence(poker, 'curve(p, x="repeat", bought=true, predicted={"line": "line"})').table)[1][-1]
        == "50%"
    )
    assert cells(evidence(poker, 'table(p, by="note", show="regret")'))[0][2] == "1.75"


def test_a_random_draw_is_fixed_by_its_seed(poker):
    draws = [evidence(poker, f'random_quote(p, "why", seed={seed}, count=3)') for seed in (1, 1, 2)]
    assert draws[0].plain == draws[1].plain != draws[2].plain
    assert draws[0].items[0].chosen.text == "3 of 15, drawn at random with seed 1"


def test_only_the_frozen_comparison_is_marked_planned(poker):
    assert evidence(poker, 'fisher(high, low, decision="VERIFY")').tag == "planned"
    assert evidence(poker, 'fisher(high, low, decision="VERIFY", of="valid")').tag == "not planned"
    assert evidence(poker, 'fisher(high.where(bonus="CALL"), low, decision="VERIFY")').tag == "not planned"
    poker.edit("records/poker/study.yml", "panels:\n", "panels:\n  later: {note: [mid], bonus: [CALL]}\n")
    assert "Proposed, not run" in str(cells(evidence(poker, 'planned("poker")')))


def test_hand_typed_results_are_listed_and_a_setting_makes_them_errors(poker):
    page = 'It was 12/16, three of 20, or 75%.\nNot `1/2`, 12/25/2026, [a](x/1/2) or {{ given("40%") }}.'
    poker.page(page, "docs/findings/a.md")
    poker.page("Home is 100% prose.")
    assert [p["message"].split('"')[1] for p in poker.problems(severity="warning")] == [
        "12/16",
        "three of 20",
        "75%",
    ]
    poker.edit("mkdocs.yml", "onrecord]", "onrecord: {hand_typed: error}]")
    assert [(p["file"], p["line"]) for p in poker.problems()] == [("docs/findings/a.md", 1)] * 3


def test_a_selection_spans_studies_only_when_given_several(poker):
    poker.write(
        "records/other/study.yml", "title: O\nmodels: {m: {name: x}}\nsteps: [{user: Hi}, {ask: decision}]\n"
    )
    assert evidence(poker, "count(p)").plain == "16"
    assert evidence(poker, 'count(trials(["poker", "other"]))').plain == "17"
