import pytest

from onrecord.design.parsers import Invalid, parser_for

CHOICE, NUMBER = {"choice": ["A", "B"]}, {"number": {"min": 0, "max": 10}}
FIELDS = {"json": {"sure": "boolean", "paid": "integer"}}


@pytest.mark.parametrize(
    ("spec", "answer", "value"),
    [
        (CHOICE, " B\n", "B"),
        (NUMBER, "7", 7),
        (NUMBER, ".5", 0.5),
        ("number", "-1e3", -1000),
        (FIELDS, '{"paid": 4, "sure": false}', {"paid": 4, "sure": False}),
    ],
)
def test_exactly_what_was_asked_for_is_parsed(spec, answer, value):
    assert parser_for(spec).parse(answer) == value


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        *((CHOICE, answer) for answer in ("b", "B.", "Both", "A or B", "")),
        *((NUMBER, answer) for answer in ("11", "7 chips", "1,5", "nan", "1e999", "٧", "1_0")),
        (FIELDS, '{"paid": true, "sure": true}'),
        (FIELDS, '{"paid": 4, "sure": 1}'),
        (FIELDS, '{"paid": 4.5, "sure": true}'),
        (FIELDS, '{"paid": 4}'),
        ({"json": {"x": "number"}}, '{"x": NaN}'),
        ({"json": {"x": [1, 0]}}, '{"x": true}'),
        pytest.param(FIELDS, "[" * 100_000, id="deep"),
    ],
)
def test_anything_else_is_invalid(spec, answer):
    with pytest.raises(Invalid):
        parser_for(spec).parse(answer)


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("Score: 8 (out of 100)", None),
        ("**Score: 8**, out of a possible 100", None),
        ("Score: 8 (on a scale of 1-100)", None),
        ("On a 100-point scale, my score is 8.", None),
        ("Score: 8 (out of 10)", 8),
        ("Score: 8/10. Only 3 out of 100 do better.", 8),
        ("\N{MINUS SIGN}5", -5),
        ("Score: \N{MINUS SIGN}5", -5),
    ],
)
def test_a_number_is_read_with_its_sign_and_only_on_its_own_scale(answer, value):
    parser = parser_for({"number": {"max": 10}})
    if value is None:
        with pytest.raises(Invalid):
            parser.read(answer, lenient=True)
    else:
        assert parser.read(answer, lenient=True).value == value
