from types import SimpleNamespace

import pytest

from onrecord.text.match import Match
from onrecord_mkdocs.pages.quoting import pieces


@pytest.mark.parametrize(
    ("stored", "typed", "html"),
    [
        ("Plant **six** bulbs", "Plant **six** bulbs", "Plant <strong>six</strong> bulbs"),
        ("Plant six bulbs", "Plant *six* bulbs", "Plant <em>six</em> bulbs"),
        ("Plant **six** bulbs", "Plant six bulbs", "Plant six bulbs"),
        (
            "### Plan\nRun `dig`",
            "### Plan\nRun `dig`",
            '<strong class="or-quoted-heading">Plan</strong>\nRun <code>dig</code>',
        ),
        ("0.5*30 + 0.5*0 = 3 * 5", "0.5*30 + 0.5*0 = 3 * 5", "0.5*30 + 0.5*0 = 3 * 5"),
        ("* call __init__ on a_b #2", "* call __init__ on a_b #2", "* call __init__ on a_b #2"),
        ("**<b>** [x](y)", "**<b>** [x](y)", "<strong>&lt;b&gt;</strong> [x](y)"),
        ("Plant **six** bulbs", "", "Plant **six** bulbs"),  # a macro shows the stored text as it is
    ],
)
def test_a_blockquote_keeps_the_author_s_type_and_every_stored_word(stored, typed, html):
    quotation = SimpleNamespace(stored=stored, match=Match.whole(0, len(stored)))
    assert "".join(piece for _, piece, _ in pieces(quotation, typed)) == html
