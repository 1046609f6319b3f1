import pytest

from onrecord.verify.writeups import documents_of
from support.writeups import pdf_column, pdf_file, word_file, word_table

ROWS = [["Model", "Tone", "Passed"], ["Heron 7", "calm", "9/12 (75%)"], ["Wren 2", "rude", "0.50"]]
HTML = (
    "<table>" + "".join("<tr>" + "".join(f"<td>{c}</td>" for c in row) + "</tr>" for row in ROWS) + "</table>"
)
PIPES = ["| " + " | ".join(row) + " |" for row in ROWS]
TABLES = {
    "pipes.md": "\n".join([PIPES[0], "|---|---|---|", *PIPES[1:]]),
    "html.md": HTML,
    "a.html": HTML.replace("</td>", "").replace("</tr>", ""),
    "a.tex": r"\begin{tabular}{lll}" + r"\\".join(map("&".join, ROWS)).replace("%", r"\%") + r"\end{tabular}",
    "a.typ": "#table(columns: (auto, 1fr, 1fr), table.header[Model][Tone][*Passed*], table.hline(),"
    + ", ".join(f"[{cell}]" for row in ROWS[1:] for cell in row)
    + ")",
    "a.docx": word_file(word_table(ROWS)),
    "a.pdf": pdf_file(
        "".join(
            pdf_column(72 + 90 * x, 700 - 14 * y, [c])
            for y, row in enumerate(ROWS)
            for x, c in enumerate(row)
        )
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_number_knows_its_cell_in_every_format(tmp_path, name):
    content = TABLES[name]
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    [document] = documents_of(tmp_path / name)
    numbers = document.found.numbers
    assert [(n.text, n.cell.row, n.cell.column) for n in numbers] == [
        ("9/12", 0, 2),
        ("75%", 0, 2),
        ("0.50", 1, 2),
    ]
    [table] = {number.cell.table for number in numbers}
    assert (table.rows, table.columns) == (("Heron 7 | calm", "Wren 2 | rude"), tuple(ROWS[0]))
    numerals = [numeral for number in numbers for numeral in number.numerals]
    assert [document.text[numeral.start : numeral.end] for numeral in numerals] == ["9", "12", "75", "0.50"]
