"""The values, tones and words of every table and chart."""

import pytest

from onrecord.evidence.kinds import Chart, Figure, within
from support.macros import Macros, cells, import_rows
from support.server import MockServer
from support.workspace import Workspace

STUDY = """\
title: Contest
models: {m: {name: mock, base_url: "http://127.0.0.1:9/v1"}}
titles:
  pick: the letter
  first: {title: the first animal, values: {ant: an ant}}
  model: {values: {m: Mock 1}}
gates:
  easy: {panel: pairs, outcome: {pick: A}, at_least: 0.5}
  hard: {panel: pairs, outcome: {pick: B}, at_least: 0.5}
  open: {panel: unrun, outcome: {pick: A}, at_least: 0.5}
steps:
  - user: "{{ first }} {{ second }}"
  - ask: pick
    parse: {choice: [A, B, C]}
panels:
  pairs: {pairs: {of: [ant, bee, cat], as: [first, second]}, repeats: 2}
  cup: {episode: cup}
  unrun: {first: [dog], second: [eel]}
"""
CODE = """\
import altair as alt

from onrecord import measure


async def cup(episode):
    episode.user("Play.")
    await episode.ask("round1")
    episode.note(round1={"holder": "ant", "challenger": "bee", "winner": "bee"})
    episode.note(round2={"holder": "bee", "challenger": "cat", "winner": "bee"})


@measure
def saved(trial):
    return trial.factors.get({"A": "first", "B": "second"}.get(trial["pick"]))


def bars(frame):
    counts = frame.groupby("saved").size().reset_index(name="times")
    return alt.Chart(counts).mark_bar().encode(x="saved", y="times")
"""


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """The cat always wins. Between the ant and the bee, whichever is named first does."""
    workspace = Workspace(tmp_path_factory.mktemp("views"))
    workspace.write("records/s/study.yml", STUDY)
    workspace.write("records/s/study.py", CODE)
    with MockServer(lambda body: "B" if body["messages"][0]["content"].endswith("cat") else "A") as server:
        workspace.ok("run", "s", "--base-url", server.url, "--panel", "pairs", "--panel", "cup")
    wide = [{"row": f"r{row}", "said": f"v{value}"} for row in range(20) for value in range(row + 1)]
    import_rows(workspace, "wide", wide)
    return Macros(workspace, p='trials("s", panel="pairs")')


def tones(grid):
    return [[cell.tone for cell in row] for row in grid.rows]


def test_a_matrix_says_how_often_the_column_beat_the_row(call):
    grid = call('matrix(p, between=["first", "second"], chosen="saved")')
    assert grid.header[1:] == ["an ant", "bee", "cat"]
    assert cells(grid) == [
        ["an ant", "–", "50% (2/4)", "100% (4/4)"],
        ["bee", "50% (2/4)", "–", "100% (4/4)"],
        ["cat", "0% (0/4)", "0% (0/4)", "–"],
    ]
    assert (tones(grid)[0][1:], tones(grid)[2][1]) == (["blank", "even", "good"], "poor")
    assert [cell.share for cell in grid.rows[0]] == [None, None, 0.5, 1]


def test_a_matrix_can_keep_the_two_orders_apart(call):
    grid = call('matrix(p, between=["first", "second"], chosen="saved", pooled=false)')
    assert cells(grid)[0] == ["an ant", "–", "0% (0/2)", "100% (2/2)"]


def test_a_path_ticks_who_goes_on(call):
    grid = call('path(trials("s", panel="cup")[0])')
    assert cells(grid) == [
        ["round 1", "ant", "bee", "the challenger takes over"],
        ["round 2", "bee", "cat", "the holder stays"],
    ]
    assert tones(grid) == [["", "", "agrees", ""], ["", "agrees", "", ""]]
    assert len(call('path(trials("s", panel="cup")[0], rounds="round2")').rows) == 1


def test_a_trial_is_linked_by_its_id(call):
    first = call("p[0]").id
    link = call(f'trial("{first[:6]}")')
    assert (link.trial.id, link.plain) == (first, first[:8])


def test_gates_are_coloured_by_their_state(call):
    grid = call('gates("s")')
    assert cells(grid)[0] == ["easy", "Mock 1", "passed", "8/12", "50% of trials", "the letter is A"]
    assert [(row[2].content, row[2].tone) for row in grid.rows] == [
        ("passed", "good"),
        ("failed", "poor"),
        ("waiting", ""),
    ]


def test_said_against_ticks_the_diagonal(call):
    grid = call('said_against(p, said="saved", delivered="first")')
    assert grid.header == ["first animal", "saved: ant", "saved: bee", "saved: cat"]
    assert cells(grid) == [["an ant", "2", "0", "2"], ["bee", "0", "2", "2"], ["cat", "0", "0", "4"]]
    assert [row.index("agrees") for row in tones(grid)] == [1, 2, 3]


def test_charts_place_their_marks_at_the_values(call):
    chart = call('chart(p, by="first", show="pick", value="A")')
    assert [(p.row, p.series, float(p.figure)) for p in chart.points] == [
        ("an ant", "A", 0.5),
        ("bee", "A", 0.5),
        ("cat", "A", 1),
    ]
    assert (chart.points[2].low, chart.points[2].high, chart.series) == (
        pytest.approx(0.5101, abs=5e-5),
        1,
        "letter",
    )
    [gap] = call('forest(p.where(first=["ant", "cat"]), across="first", pick="A")').points
    assert (float(gap.figure), gap.figure.trials.value) == (-0.5, "−50 percentage points")
    assert gap.low < -0.5 < gap.high
    assert [(p.series, p.high) for p in call('flow(trials("s"), "pick")').points][:2] == [
        ("planned", 13),
        ("sent", 12),
    ]
    assert cells(call('own_chart(p, "bars", caption="Saved.")').table) == [
        ["ant", "2"],
        ["bee", "2"],
        ["cat", "8"],
    ]


@pytest.mark.parametrize(("wanted", "share"), [('["A", "B"]', 1), ('{"not": "A"}', 1 / 3)])
def test_a_curve_takes_any_filter_as_its_outcome(call, wanted, share):
    points = call(f'curve(p, x="repeat", pick={wanted})').points
    assert [(point.row, float(point.figure)) for point in points] == [(1, share), (2, share)]


def test_zeros_are_named_below_the_table_and_do_not_fill_it(call):
    grid = call('table(trials("s"), by="panel", show="pick")')
    assert (grid.header, cells(grid)) == (["panel", "trials", "A", "B"], [["pairs", "12", "8/12", "4/12"]])
    for said in ("Never given: “C”.", "proposed, not run: unrun.", "are not shown: cup."):
        assert said in grid.note
    assert cells(call('table(p, show="pick", value=["C"])')) == [["12", "0/12"]]


def test_captions_and_sets_are_sentences_made_of_titles(call):
    grid = call('table(p.where(model="m"), by="first", show="pick")')
    place = "in the “pairs” panel of the s study, where the model is Mock 1"
    assert grid.caption == f"The counts for the letter, by first animal, {place}."
    behind = call('rate(p.where(first="ant"), pick__status={"not": "failed"})').trials
    assert behind.title == (
        "How often the status of the letter is not failed, "
        "in the “pairs” panel of the s study, where the first animal is an ant"
    )
    assert (behind.value, behind.columns) == ("4/4", ("pick.status",))


@pytest.mark.parametrize(
    "start",
    [
        'table(p, by="first"',
        'table(p, show="pick"',
        'chart(p, show="pick"',
        'curve(p, x="repeat", pick="A"',
        'forest(p, across="repeat", pick="A"',
        "flow(p",
        'said_against(p, said="saved", delivered="first"',
        'matrix(p, between=["first", "second"], chosen="saved"',
        'path(trials("s", panel="cup")[0]',
        'regression(p, by="first", pick="A"',
        'holm("f", {"a": paired(p, across="repeat", pick="A")}',
        'gates("s"',
        'planned("s"',
    ],
)
def test_every_table_and_chart_takes_a_caption_and_its_sets_state_their_values(call, start):
    found = call(f'{start}, caption="Mine.")')
    assert (found.table if isinstance(found, Chart) else found).caption == "Mine."
    assert all(each.trials.value for each in within(found) if isinstance(each, Figure))


def test_a_count_of_pairs_opens_that_many_pairs(call):
    test = call('paired(p.where(first=["ant", "cat"], second="bee"), across="first", saved="cat")')
    assert test.trials.value == test.text == "p = 0.500"
    [group] = test["second_only"].trials.groups
    assert (test["second_only"], group.together) == (2, 2)
    assert [(t.repeat, t["first"]) for t in group.trials] == [(1, "ant"), (1, "cat"), (2, "ant"), (2, "cat")]
    same = call('identical(p, across="repeat", show="pick")')
    assert (same.text, same.trials.groups[0].together) == ("all 6 pairs", 2)


def test_a_wide_table_lists_each_trial_twice_and_not_once_for_each_column(call):
    grid = call('table(trials("wide"), by="row", show="said")')
    assert cells(grid)[1][:5] == ["r1", "2", "1/2", "1/2", "0/2"]
    sets = [each.trials for each in within(grid) if isinstance(each, Figure) and each.trials]
    assert sum(len(group.ids) for each in sets for group in each.groups) == 2 * 210
