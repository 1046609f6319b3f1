"""What a page gets from the statistical macros, on imported studies."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats as scipy_stats

from onrecord import UserError
from support.macros import Macros, cells, import_rows
from support.workspace import Workspace

# One model is always right on six of ten items, and the other on the other four.
TEN = [
    {"model": model, "item": f"q{item}", "repeat": repeat, "right": int((item < 6) == (model == "a"))}
    for model in "ab"
    for item in range(10)
    for repeat in range(1, 21)
]
MEASURES = """\
from onrecord import Estimate

def share(trials):
    return Estimate(trials.split(right=1).k / len(trials), 0.313, 0.832, "By hand.")
"""


def scored_rows():
    generator = np.random.RandomState(0)
    ease = generator.normal(size=12)
    for model in "ab":
        for tone in ("calm", "rude"):
            for item in range(12):
                for repeat in (1, 2):
                    score = round(ease[item] + 0.5 * (tone == "rude") + generator.normal(), 3)
                    yield {"model": model, "tone": tone, "item": item, "repeat": repeat, "score": score}


SCORED = pd.DataFrame(scored_rows())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("statistics"))
    import_rows(workspace, "ten", TEN, "unit: item\ntitles: {item: question}")
    workspace.write("records/ten/measures.py", MEASURES)
    import_rows(
        workspace, "pooled", TEN[:40] + [{**row, "item": f"r{n // 2}"} for n, row in enumerate(TEN[:20])]
    )
    import_rows(workspace, "scored", scored_rows(), "unit: item")
    scores = ["1", "2", "9", "NaN", "-Infinity", ""]
    import_rows(
        workspace, "odd", [{"score": s, "caption": "cat", "mean": n % 2} for n, s in enumerate(scores)]
    )
    rare = [{"item": n // 20, "repeat": n % 20, "hit": int(n % 40 == 0)} for n in range(200)]
    import_rows(workspace, "rare", [{**row, "cost": 7 * row["hit"]} for row in rare], "unit: item")
    import_rows(workspace, "typo", TEN[:2], "unit: itme")
    return workspace


@pytest.fixture(scope="module")
def call(project):
    return Macros(
        project, t='trials("ten")', a='t.where(model="a")', b='t.where(model="b")', s='trials("scored")'
    )


def test_ten_items_repeated_are_worth_ten(call):
    interval = call("interval(a, right=1)")
    assert (interval.text, interval.note) == ("31% to 83%", "clustered by question")
    assert "there are 10 units" in interval.trials.method
    assert "31.3% to 83.2%" in call("rate(a, right=1)").trials.method
    test = call('paired(t, across="model", right=1)')
    assert (test.text, test["first_ahead"], test["second_ahead"], test["pairs"]) == ("p = 0.754", 6, 4, 200)
    assert call("fisher(a, b, right=1)") == pytest.approx(scipy_stats.fisher_exact([[6, 4], [4, 6]]).pvalue)
    assert call("bootstrap(a, right=1)").text == "30% to 90%"
    assert call('bootstrap(a, right=1, cluster="trial")').text == "53% to 67%"


def test_tables_and_charts_cluster_and_say_so(call):
    chart = call('chart(t, by="model", show="right", value=1)')
    assert (chart.points[0].low, chart.points[0].high) == pytest.approx((0.313, 0.832), abs=5e-4)
    assert cells(chart.table)[0] == ["a", "200", "10", "120/200"]
    forest, curve = call('forest(t, across="model", right=1)'), call('curve(a, x="repeat", right=1)')
    assert forest.points[0].low < -0.3
    for grid in (chart.table, forest.table, curve.table, call('table(t, by="model", show="right")')):
        assert "clustered by question" in grid.note


def test_pooled_repeats_are_pointed_out_only_without_a_unit(project):
    macros = Macros(project)
    macros('interval(trials("ten"), right=1)')
    macros('interval(trials("pooled", item=["q0", "q1"]), right=1)')
    assert macros.advice == []
    macros('interval(trials("pooled"), right=1)')
    assert ["`unit: item`" in each for each in macros.advice] == [True]


def test_pooled_repeats_do_not_fail_a_strict_build(workspace):
    import_rows(workspace, "s", [row for row in TEN[:200] if row["repeat"] < 3])
    workspace.write("docs/index.md", '# Home\n\n{{ interval(trials("s"), right=1) }}\n')
    built = workspace.build("--strict")
    assert built.code == 0, built.text
    assert "`unit: item`" in built.text


def test_a_confidence_level_can_be_chosen(call):
    expected = scipy_stats.binomtest(6, 10).proportion_ci(0.8, "wilson")
    for level in ("0.8", "80", '"80%"'):
        found = call(f"interval(a, right=1, confidence_level={level})")
        assert (found["low"], found["high"]) == pytest.approx(tuple(expected))
    assert call("bootstrap(a, right=1, confidence_level=0.5)").text == "50% to 70%"
    assert "80% Wilson" in call('chart(a, show="right", confidence_level=0.8)').table.note


def test_a_paired_test_of_means_is_the_t_test_of_the_units(call):
    means = SCORED.groupby(["tone", "item"]).score.mean()
    expected = scipy_stats.ttest_rel(means["calm"], means["rude"])
    found = call('paired_means(s, "score", across="tone")')
    assert found == pytest.approx(expected.pvalue)
    assert found["difference"] == pytest.approx((means["calm"] - means["rude"]).mean())
    assert (found["interval"]["low"], found["interval"]["high"]) == pytest.approx(
        expected.confidence_interval()
    )
    assert found["pairs"] == 48


@pytest.mark.parametrize("macro", ["interval", "bootstrap"])
def test_a_mean_that_rests_on_rare_values_gets_a_rate_s_interval_or_none(call, macro):
    as_rate, as_mean = call('interval(trials("rare"), hit=1)'), call(f'{macro}(trials("rare"), mean="hit")')
    assert (as_mean["low"], as_mean["high"]) == (as_rate["low"], as_rate["high"])
    with pytest.raises(UserError, match="does not vary enough"):
        call(f'{macro}(trials("rare"), mean="cost")')
    assert call('table(trials("rare"), mean="cost", intervals=true)').rows[0][-1].note == "no interval"


def test_a_mean_has_an_interval_a_median_and_a_table(call):
    means = SCORED.groupby("item").score.mean()
    found = call('interval(s, mean="score")')
    assert (found["low"], found["high"]) == pytest.approx(
        scipy_stats.ttest_1samp(means, 0).confidence_interval()
    )
    assert call('median(s, "score")') == pytest.approx(SCORED.score.median())
    chart = call('chart(s, by="tone", mean="score")')
    assert [float(p.figure) for p in chart.points] == pytest.approx(list(SCORED.groupby("tone").score.mean()))


@pytest.mark.parametrize(
    ("fit", "formula", "arguments"),
    [
        (smf.ols, "score ~ tone * model + repeat", 'mean="score"'),
        (smf.ols, "high ~ tone * model + repeat", 'score={"above": 1}'),
        (smf.logit, "high ~ tone * model + repeat", 'score={"above": 1}, logistic=true'),
    ],
)
def test_a_regression_agrees_with_statsmodels(call, fit, formula, arguments):
    frame = SCORED.assign(high=(SCORED.score > 1).astype(int))
    theirs = fit(formula, frame).fit(cov_type="cluster", cov_kwds={"groups": frame.item}, use_t=True)
    ours = call(f'regression(s, by="tone * model + repeat", {arguments})')
    assert list(ours.parts) == ["intercept", "tone", "model", "tone:model", "repeat"]
    terms = ours.parts.values()
    assert list(terms) == pytest.approx(list(theirs.params))
    assert [term["error"] for term in terms] == pytest.approx(list(theirs.bse))
    assert [term["p"] for term in terms] == pytest.approx(list(theirs.pvalues))
    assert [term["interval"]["low"] for term in terms] == pytest.approx(list(theirs.conf_int()[0]))
    assert cells(ours)[3][0] == "tone is rude × model is b"
    assert len(ours["tone"].trials.groups[0].trials) == 96


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("bootstrap(a.where(right=1), right=0)", "0% to 39%"),
        ("bootstrap(a.where(right=1), b.where(right=0), right=1)", "45 to 100 percentage points"),
        ('interval(t.where(item=["q0", "q1", "q2"]), mean="right")', None),
        ('bootstrap(a.where(right=1), mean="right")', None),
    ],
)
def test_no_interval_has_no_width(call, expression, text):
    if text:
        found = call(expression)
        assert found.text == text and "vary too little for a bootstrap" in found.trials.method
    else:
        with pytest.raises(UserError, match="does not vary"):
            call(expression)


def test_a_level_with_one_unit_gets_no_p_value(call):
    fit = call('regression(s, by="C(item) + tone", mean="score")')
    assert fit["item=2"]["p"].text == "undefined" and "rests on one unit" in fit.note
    assert fit["tone"]["p"].text.startswith("p = 0.")


def test_numbers_can_be_taken_as_levels(call):
    fit = call('regression(s.where(item=[0, 1, 2]), by="C(item)", mean="score")')
    means = SCORED.groupby("item").score.mean()
    assert fit["item=2"] == pytest.approx(means[2] - means[0])


def test_holm_corrects_each_test_of_a_family(call):
    tests = {
        "tone": 'paired_means(s, "score", across="tone")',
        "model": 'paired_means(s, "score", across="model")',
    }
    small, large = (call(test) for test in tests.values())
    family = call('holm("main", {"tone": %(tone)s, "model": %(model)s})' % tests)  # noqa: UP031
    assert 2 * small < large
    assert (family["tone"], family["model"]) == pytest.approx((2 * small, large))
    assert family["tone"].trials.value == family["tone"].text
    assert "family “main”" in family["tone"].trials.method


def test_the_detectable_gap_counts_units_and_not_repeats(call):
    assert call('detectable(t, across="model")').text == "68 percentage points"
    assert call('detectable(t, across="model").standardised').text == "1.33"


def test_a_study_s_python_returns_an_estimate_with_an_interval(call):
    found = call('value("ten", "share", a, style="percent", expect="60% (31% to 83%)")')
    assert (found.text, found["interval"].text, found["low"]) == ("60% (31% to 83%)", "31% to 83%", 0.313)
    assert "By hand." in found.trials.method
    assert len(found.trials.groups[0].trials) == 200


@pytest.mark.parametrize(("macro", "text"), [("mean", "4"), ("median", "2"), ("total", "12")])
def test_what_is_no_finite_number_is_left_out_and_counted(call, macro, text):
    found = call(f'{macro}(trials("odd"), "score")')
    assert (found.text, found.note, found["n"], found["left_out"]) == (text, "3 trials left out", 3, 3)
    assert len(found["left_out"].trials.groups[0].trials) == 3


def test_an_option_does_not_capture_a_column_of_its_name(call):
    assert call('interval(trials("odd"), mean=1)').text == "19% to 81%"
    assert cells(call('forest(trials("odd"), across="mean", caption="cat")').table)[0][1:3] == [
        "3/3",
        "3/3",
    ]


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ('median(s, "score", expect=99)', "expected 99"),
        ('paired_means(s, "score", across="tone", expect=">0.9")', "expected >0.9"),
        ('regression(s, by="tone", mean="score", expect={"tone": 99})', "expected 99"),
        ('regression(s, by="tone", mean="score", expect={"tone.p": ">0.9"})', "expected >0.9"),
        ('regression(s, by="tone", mean="score", expect={"tone.interval": "7 to 9"})', "expected 7"),
        ('regression(s, by="tone", mean="score", expect={"ton": 1})', 'Did you mean "tone"'),
        ('regression(s, by="tone", mean="score")["model"]', 'no result "model"'),
        ('regression(s, by="tone *", mean="score")', "not understood"),
        ('regression(s, by="tone + print(1)", mean="score")', 'no column "print"'),
        ('regression(t, by="model * item", right=1, logistic=true)', "does not converge"),
        ('regression(a, by="item + right", mean="repeat")', "cannot be told apart"),
        ('holm("f", {"x": fisher(a, b, right=1)}, expect={"x": "<0.05"})', "expected <0.05"),
        ('holm("f", {"x": 0.01})', "not a p-value"),
        ('detectable(t, across="model", expect=20)', "the records give 68"),
        ('value("ten", "share", a, expect="0.6 (0.3 to 0.9)")', "expected 0.9"),
        ("interval(a, right=1, confidence_level=0.05)", "from 0.5"),
        ('interval(trials("typo"), right=1)', 'the unit cannot be used.*Did you mean "item"'),
        ('paired(a.where(item=["q0", "q9"]), across="item", right=1)', '"item" is the unit'),
    ],
)
def test_a_wrong_expectation_or_request_is_refused(call, expression, said):
    with pytest.raises(UserError, match=said):
        call(expression)
