import pytest

from onrecord.design.codebook import Question

SCORE = {"json": {"score": "number"}}


@pytest.mark.parametrize(("parse", "has_schema"), [(SCORE, True), ({"pattern": "<(.*)>", **SCORE}, False)])
def test_a_judge_is_held_to_a_schema_only_if_its_whole_reply_is_json(parse, has_schema):
    rule = Question(ask="How good is it?", parse=parse).rule(constrain=True, several_quotes=False)
    assert ("response_format" in rule.request_settings()) == has_schema
