import re

import markdown
import pytest

from onrecord_mkdocs.github import GitHubMarkdown


def rendered(text, on_site=("here.png",)):
    extensions = [GitHubMarkdown(lambda link: link in on_site), "toc", "attr_list", "tables"]
    return re.sub(r">\s+<", "><", markdown.markdown(text, extensions=extensions))


@pytest.mark.parametrize(
    ("text", "html"),
    [
        (
            "<details>\n<summary>Old</summary>\n\n| a |\n|--:|\n| 1 |\n\n</details>",
            "</summary><table><thead>",
        ),
        ("Steps:\n- one\n  - two", "<p>Steps:</p><ul><li>one\n<ul><li>two"),
        ("- [x] done", 'checked=""'),
        ("Yes.[^n]\n\n[^n]: A note.", 'href="#fn1"'),
        ("So $a_1 < b_1$.", r'<span class="arithmatex">\(a_1 &lt; b_1\)</span>'),
        ("```math\nx^2\n```", '<div class="arithmatex">\\[x^2'),
        ("It cost $5 and then $6.", "It cost $5 and then $6."),
        ("> [!WARNING]\n> Mind.", '<div class="admonition warning"><p class="admonition-title">Warning'),
        ("## A & B: (c)", '<h2 id="a--b-c">'),
        ("*a*{: .b } ~~c~~ `&lt;`", "<em>a</em>{: .b } <s>c</s><code>&amp;lt;</code>"),
        ("![x](here.png)", '<img alt="x" src="here.png"'),
        ("[notes](../notes.md)", '<span title="../notes.md is not on this site">notes</span>'),
    ],
)
def test_it_renders_as_github_does(text, html):
    assert html in rendered(text)


def test_a_page_asks_no_other_host_and_runs_no_script():
    html = rendered(
        "![badge](https://pictures.invalid/a.svg) [![b](//pictures.invalid/b.svg)](https://example.org)\n\n"
        '<script src="https://pictures.invalid/a.js"></script><iframe src="https://pictures.invalid"></iframe>\n\n'
        '<p onclick="go()" style="background: url(https://pictures.invalid/c.png)">Words</p>'
    )
    assert not re.search("<img|<script|<iframe|src=|onclick|background", html)
    assert '<a href="https://pictures.invalid/a.svg">Picture: badge</a>' in html
    assert '<a href="https://example.org"><span>Picture: b</span></a>' in html
