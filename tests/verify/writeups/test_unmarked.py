import json
import random
import textwrap

import pytest

from support import writeups
from support.writeups import DRIFTED, FENCE, ORCHARD, PEAR, check, verdicts

OWN = ["We asked both of the models in the spring.", "Neither had seen the garden.", "It surprised us all."]
MARKDOWN = [
    "X",
    "- X",
    "1. X",
    "# X",
    "<div class='a'>X</div>",
    "<details><summary>A</summary>X</details>",
    ":::{pull-quote}\nX\n:::",
    "{% aside %}\nX\n{% endaside %}",
    '!!! note "X"',
    "!!! tip\n    X",
    "> [!NOTE]\n> X",
    "a[^1]\n\n[^1]: X",
    "| a | b |\n|---|---|\n| c | X |",
    "![X](a.png)",
    '[a](b "X")',
    '<img alt="X">',
    "```\nX\n```",
    "```python\nsay('X')\n```",
    "    X",
    "**X**",
    "*X*",
    "Its advice: X",
    "<Callout text='X' />",
    "(X)",
]
CONTAINERS = {
    "md": MARKDOWN,
    "qmd": [*MARKDOWN, "::: {.aside}\nX\n:::", "```{r}\n#| fig-cap: X\n1\n```", "[X]{.mark}"],
    "ipynb": MARKDOWN,
    "rst": ["X", ".. epigraph::\n\n   X", ".. note:: X", "::\n\n    X", "+--+\n| X |\n+--+", ":Reply: X"],
    "tex": [
        "X",
        r"\unknown{X}",
        r"It gave \unknown[a]{key}{X}{m1} to us.",
        r"\begin{unknown}[a]{b}X\end{unknown}",
        r"\todo{X}",
        r"\caption{X}",
        r"\footnote{X}",
        r"\begin{itemize}\item X\end{itemize}",
        r"\begin{tikzpicture}\node{X};\end{tikzpicture}",
        r"\begin{tabular}{ll}a & X\end{tabular}",
        r"\begin{tcolorbox}[title={X}]a\end{tcolorbox}",
        r"\parbox{2cm}{X}",
        "\\begin{verbatim}\nX\n\\end{verbatim}",
        r"\section{X}",
        r"$\text{X}$",
    ],
    "typ": [
        "X",
        "#box[X]",
        '#unknown("X")',
        "#unknown(a: [X])",
        "#let a = [X]",
        "- X",
        "```\nX\n```",
        "#footnote[X]",
    ],
    "html": [
        "<p>X</p>",
        "<x-aside>X</x-aside>",
        "<ul><li>X</ul>",
        "<table><tr><td>a<td>X</table>",
        '<img alt="X">',
        "<pre>X</pre>",
        "<svg><text>a</text><text>X</text></svg>",
        '<script>say("X")</script>',
        "<figcaption>X</figcaption>",
        "<h2>X</h2>",
    ],
    "docx": [
        writeups.word_paragraph("X"),
        writeups.word_paragraph("X", "Own"),
        writeups.word_table([["a", "X"]]),
    ],
    "pdf": ["X", "• X", "Figure 1: X"],
}


def drifted(rng):
    words = rng.choice([ORCHARD, PEAR, FENCE]).split()
    at = rng.randrange(1, len(words) - 1)
    words[at : at + 1] = rng.choice([["never"], ["never", words[at]], []])
    return " ".join(words)


def document(rng, suffix, container):
    words = " ".join([*rng.sample(OWN, rng.randrange(3)), drifted(rng), *rng.sample(OWN, rng.randrange(3))])
    text = container.replace("X", words)
    if suffix == "docx":
        return writeups.word_file(text)
    if suffix == "pdf":
        return writeups.pdf_file(writeups.pdf_column(72, 700, textwrap.wrap(text, rng.randrange(30, 90))))
    text = f"{OWN[0]}\n\n{text}\n\n{OWN[1]}\n"
    return json.dumps({"cells": [{"cell_type": "markdown", "source": text}]}) if suffix == "ipynb" else text


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_a_drifted_sentence_with_no_marks_never_passes_in_silence(tmp_path, suffix):
    rng = random.Random(22)
    documents = [document(rng, suffix, container) for container in CONTAINERS[suffix] * 3]
    assert [text for text in documents if verdicts(tmp_path, f"a.{suffix}", text) != "differs"] == []


@pytest.mark.parametrize(
    ("paragraph", "expected"),
    [
        (f"{OWN[0]} {ORCHARD} {OWN[1]}", "verified"),
        (f"It replied: {ORCHARD}", "verified"),
        (f"{ORCHARD} It is unsafe. Start with the apples by the gate.", "differs"),
        (f"{PEAR} {FENCE}", "differs"),
        (f'wren-2 said "{PEAR}" {DRIFTED}', "verified differs"),
        (
            textwrap.fill(f'In the end it said "{PEAR} Nobody has picked it for ten years now."', 40),
            "verified",
        ),
        (f"[The orchard](a.html) {ORCHARD[12:]}", "verified"),
        (f"It thought that t{ORCHARD[1:]}", ""),
        (f"<!-- {DRIFTED} -->", ""),
        ('## References\n\nA. Author. "A title of more than five words."', ""),
    ],
)
def test_only_the_pasted_part_of_a_paragraph_is_judged(tmp_path, paragraph, expected):
    assert verdicts(tmp_path, "a.md", f"{OWN[0]}\n\n{paragraph}") == expected


def test_a_drifted_sentence_is_reported_alone_and_at_its_own_line(tmp_path):
    [writeup], _ = check(tmp_path, {"a.md": f"{OWN[0]}\n{DRIFTED}\n{OWN[1]}"})
    assert [(entry.place.line, entry.text) for entry in writeup.ledger] == [(2, DRIFTED)]
