import json

import pytest

from support.writeups import DRIFTED, verdicts


def test_a_notebook_s_markdown_cells_are_read_at_the_lines_of_its_file(project, ledger):
    cells = [
        {
            "cell_type": "markdown",
            "source": ["# Results 😀\n", "\n", '"50% of the café\'s users & staff would agree"'],
        },
        {"cell_type": "code", "source": ['"These words are in a cell of code" # 3/4'], "outputs": []},
        {"cell_type": "markdown", "source": []},
        {"cell_type": "markdown", "source": "> These words were never said by any model."},
        {"cell_type": "markdown", "source": ["It agreed in 4/16."]},
    ]
    text = json.dumps({"cells": cells, "nbformat": 4}, indent=1)
    project.write("n.ipynb", text.encode())

    def line(words):
        return text[: text.index(words)].count("\n") + 1

    assert ledger("n.ipynb") == [
        ("n.ipynb", line("50%"), "verified"),
        ("n.ipynb", line("> T"), "not_found"),
    ]
    assert ledger("n.ipynb", "numbers") == [("n.ipynb", line("4/16"), "4/16")]


@pytest.mark.parametrize(
    ("text", "words"), [('{"cells": [', "not valid JSON"), ('{"worksheets": []}', "format 4")]
)
def test_a_damaged_notebook_is_refused(project, text, words):
    project.write("bad.ipynb", text)
    result = project.cli("check", "bad.ipynb")
    assert result.code == 2 and "bad.ipynb" in result.err and words in result.err


def test_a_code_cell_is_searched_for_possible_quotations(tmp_path):
    cell = {
        "cell_type": "code",
        "source": [f'print("{DRIFTED}")\n', 'ask(f"What should we do with the {x} this winter?")'],
    }
    assert verdicts(tmp_path, "n.ipynb", json.dumps({"cells": [cell]})) == "differs"
