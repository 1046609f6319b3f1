import pytest

from onrecord.verify.writeups import documents_of
from support.writeups import ORCHARD, check, verdicts

INVENTED = "No model ever wrote any of these words."


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (f"<p>It said <q>{ORCHARD.replace('hard', '<b>hard</b>')}</q>", "verified"),
        (f"<blockquote><p>{ORCHARD}</p><cite>wren-2</cite></blockquote>", "misattributed"),
        (f"<blockquote>{INVENTED}", "not_found"),
        (f"<p>It said &#8220;{INVENTED}&rdquo;</p>", "not_found"),
        (f"<pre>Assistant: {INVENTED}</pre>", "not_found"),
        (f"<table><tr><th>Model<th>Reply<tr><td>wren-2<td>{ORCHARD}</table>", "misattributed"),
        (f'<!-- "{INVENTED}" --><script>x = "{INVENTED}"</script><a title="{INVENTED}">a</a>', ""),
    ],
)
def test_html_is_read_as_it_prints(tmp_path, page, expected):
    assert verdicts(tmp_path, "a.html", page) == expected


def test_a_place_is_a_line_of_the_file_and_pictures_are_counted(tmp_path):
    _, [problem] = check(tmp_path, {"a.html": f"<img src=a>\n<p>\n  It said\n  “{INVENTED}”<svg></svg>"})
    assert (problem.line, documents_of(tmp_path / "a.html")[0].found.pictures) == (4, 2)
