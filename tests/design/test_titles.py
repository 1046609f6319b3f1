import pytest

from onrecord.base.errors import UserError
from onrecord.design.studyfile import read_design
from onrecord.design.titles import column_title, value_title

STUDY = """title: A study
models: {m: {name: m, base_url: "http://127.0.0.1:1/v1"}}
steps: [{user: Hello}, {ask: reply}]
"""


def design(folder, text):
    (folder / "study.yml").write_text(STUDY + text)
    return read_design(folder)[0]


def test_a_study_and_a_panel_each_name_a_unit(tmp_path):
    found = design(
        tmp_path, "unit: item\npanels: {a: {item: [1, 2]}, b: {item: [1], form: [x], unit: [item, form]}}"
    )
    assert (found.unit, found.panels["a"].unit, found.panels["b"].unit) == (("item",), (), ("item", "form"))


def test_a_factor_may_still_be_called_unit(tmp_path):
    panel = design(tmp_path, "panels: {a: {size: [1, 2], unit: [kg, lb], tone: [x]}}").panels["a"]
    assert (list(panel.factors), panel.unit) == (["size", "unit", "tone"], ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("unit: itme\npanels: {a: {item: [1]}}", 'unknown factor "itme"'),
        ("panels: {a: {item: [1], unit: itme}}", 'unknown factor "itme"'),
        (
            "analyses: {x: {panel: primary, outcome: {a: 1}, by: model, test: fischer}}",
            'unknown test "fischer"',
        ),
        ("analyses: {x: {panel: primary, by: model}}", "either `outcome"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        design(tmp_path, text)


def test_titles_name_columns_and_values_and_are_not_frozen(tmp_path):
    found = design(tmp_path, "titles: {item: question, right: {values: {true: was right}}}")
    assert [column_title(found, name) for name in ("item", "right")] == ["question", "right"]
    assert [value_title(found, "right", value) for value in (True, False)] == ["was right", "false"]
    assert found.model_dump(exclude_defaults=True) == design(tmp_path, "").model_dump(exclude_defaults=True)
