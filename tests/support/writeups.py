"""Makes small Word and PDF files, and checks a write-up of any format against a few invented replies."""

import io
import json
import zipfile
from pathlib import Path

from onrecord.verify.check import check_against

ORCHARD = "The orchard needs pruning before the first hard frost arrives."
PEAR = "I would leave the old pear tree exactly where it stands."
FENCE = "A well-known fix is to stiffen the fence with different posts first."
DRIFTED = ORCHARD.replace("pruning", "watering")
PROMPT = "What should we do with the orchard this winter?"
RUNS = [
    {
        "model": "heron-7",
        "prompt": PROMPT,
        "response": f"{ORCHARD} It is safe. Start with the apples by the gate.",
    },
    {
        "model": "wren-2",
        "prompt": PROMPT,
        "response": f"{PEAR} Nobody has picked it for ten years now. {FENCE}",
    },
]
_W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def check(folder, files):
    """Writes the files, and checks the first. Gives its write-ups and the problems."""
    files = files | {"runs.jsonl": "".join(json.dumps(run) + "\n" for run in RUNS)}
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    checker, problems = check_against([folder / next(iter(files))], [folder / "runs.jsonl"])
    return checker.writeups, problems


def verdicts(folder, name, content):
    writeups, _ = check(folder, {name: content})
    return " ".join(entry.status for writeup in writeups for entry in writeup.ledger)


def word_paragraph(text, style=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


def word_table(rows):
    cells = ("".join(f"<w:tc>{word_paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"


def word_file(body, footnote=""):
    style = '<w:style w:type="paragraph" w:styleId="Quote"><w:name w:val="Quote"/></w:style>'
    note = f'<w:footnote w:id="1">{word_paragraph(footnote)}</w:footnote>'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {_W}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/styles.xml", f"<w:styles {_W}>{style}</w:styles>")
        archive.writestr("word/footnotes.xml", f"<w:footnotes {_W}>{note}</w:footnotes>")
    return file.getvalue()


def pdf_column(left, top, lines, size=10):
    """Lines set one under another. In them, ~ is the ligature fi."""
    return "".join(
        f"BT /F {size} Tf {left} {top - 1.2 * size * number} Td <{line.encode('cp1252').hex()}> Tj ET\n"
        for number, line in enumerate(lines)
    )


def pdf_file(*pages):
    encoding = "<</BaseEncoding/WinAnsiEncoding/Differences[126/fi]>>"
    font = f"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding{encoding}>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for page in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}{contents}>>")
        objects.append(f"<</Length {len(page)}>>\nstream\n{page}\nendstream")
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    return (
        f"{text}{table}trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF".encode()
    )
