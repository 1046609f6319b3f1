import pytest

from support.writeups import ORCHARD, check, verdicts

INVENTED = "No model ever wrote any of these words."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f'It said "{ORCHARD.replace(" hard", " #text(red)[_hard_]")}" @smith <here>', "verified"),
        (f"#quote(block: true)[{INVENTED}]", "not_found"),
        (f'See https://example.org, where it said "{INVENTED}"', "not_found"),
        (f'#figure(image("a.png"), caption: [It said "{INVENTED}"])', "not_found"),
        (f'= wren-2\n\n"{ORCHARD}"', "misattributed"),
        (f'#set document(title: "{INVENTED}")\n// "{INVENTED}"\n/* "{INVENTED}" */', ""),
    ],
)
def test_typst_is_read_as_it_prints(tmp_path, text, expected):
    assert verdicts(tmp_path, "a.typ", text) == expected


def test_a_bracket_that_is_left_open_is_reported(tmp_path):
    _, [problem] = check(tmp_path, {"a.typ": "First.\n#block(fill: red\n\nMore."})
    assert problem.line == 2 and "misread" in problem.message
