"""Reads PDF files. PDFium gives the words in the order in which they were set, and so column by column.

Their positions tell where paragraphs, cells and running heads are.
"""

import ctypes
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pypdfium2 as pdfium

from onrecord.base.errors import UserError
from onrecord.verify.spans import Form, Quoted
from onrecord.verify.writeups.documents import Document
from onrecord.verify.writeups.printed import Printed, PrintedBlock, PrintedParagraph, PrintedTable, Unit
from onrecord.verify.writeups.transcribing import extracted

_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")  # PDFium puts those two for a hyphen that ends a line
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_SOFT_HYPHEN = "\xad"  # stands for a hyphen that ended a line, and may or may not belong to the word
_ENDS_SENTENCE = re.compile(r"[.!?:。][\"”’)\]]*$")
_BULLET = re.compile(r"[•◦▪‣∙·*–-] |\[?\d+[.)\]] ")
_HEADING = re.compile(r"(?:\d+(?:\.\d+)*\.?|[A-Z]\.[\d.]*|[IVX]+\.) [A-Z].*|(?i:references|bibliography)")
_CAPTION = re.compile(r"(?:Table|Figure|Fig\.) \d+[:.] ")
_MOST_DOUBTFUL_HYPHENS = 6


@dataclass
class _Line:
    """Words that stand close together on one line. A wide gap, as between two cells, ends it."""

    text: str
    page: int
    left: float
    right: float
    baseline: float
    size: float
    in_picture: bool
    is_hyphenated: bool = False  # whether its last word goes on in the next line


Bounds = tuple[float, float, float, float]  # left, bottom, right and top
Lines = list[_Line]  # those of one paragraph or cell


def documents(path: Path) -> list[Document]:
    try:
        with pdfium.PdfDocument(path) as pdf:
            pictures = [list(_pictures(page)) for page in pdf]
            pages = [_lines(page, number, pictures[number - 1]) for number, page in enumerate(pdf, 1)]
    except pdfium.PdfiumError as error:
        raise UserError(
            f"this PDF cannot be read: {error} Export it again, with no password.", path
        ) from None
    lines = list(_without_running_heads(pages))
    if not lines:
        raise UserError("this PDF holds no text, as a scan does. Check the file that it was made from.", path)
    _undo_hyphenation(lines)
    document = extracted(path, list(_units(lines)), sum(map(len, pictures)), paged=True)
    document.found.quoted = [_with_hyphens_resolved(span) for span in document.found.quoted]
    return [document]


def _pictures(page: pdfium.PdfPage) -> Iterator[Bounds]:
    """The bounds of each image and embedded drawing. A drawing that fills the page is the page itself."""
    for item in page.get_objects((pdfium.raw.FPDF_PAGEOBJ_IMAGE, pdfium.raw.FPDF_PAGEOBJ_FORM), max_depth=1):
        left, bottom, right, top = item.get_bounds()
        is_page = (right - left) * (top - bottom) > math.prod(page.get_size()) * 0.6
        if not is_page or item.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE:
            yield (0, 0, 0, 0) if is_page else (left, bottom, right, top)


def _words(page: pdfium.PdfPage, number: int, pictures: list[Bounds]) -> Iterator[_Line]:
    raw, characters = pdfium.raw, page.get_textpage()
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    text = "".join(chr(raw.FPDFText_GetUnicode(characters, at)) for at in range(characters.count_chars()))
    for word in _WORD.finditer(text):
        raw.FPDFText_GetCharOrigin(characters, word.start(), x, y)
        raw.FPDFText_GetMatrix(characters, word.start(), matrix)
        size = raw.FPDFText_GetFontSize(characters, word.start()) * math.hypot(matrix.c, matrix.d)
        right = characters.get_charbox(word.end() - 1, loose=True)[2]
        # An emoji comes as two halves.
        letters = word[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_LIGATURES)
        in_picture = any(box[0] <= x.value < box[2] and box[1] <= y.value < box[3] for box in pictures)
        yield _Line(re.sub("[\x02\ufffe]", "-", letters), number, x.value, right, y.value, size, in_picture)


def _lines(page: pdfium.PdfPage, number: int, pictures: list[Bounds]) -> Lines:
    words = list(_words(page, number, pictures))
    # A copy for review has its lines numbered in the margins.
    text = [word for word in words if not word.text.isdecimal()] or words
    left, right = min((w.left for w in text), default=0), max((w.right for w in text), default=0)
    inside = [word for word in words if left <= word.right and word.left <= right]
    lines: Lines = []
    for word in inside if len(words) - len(inside) >= 10 else words:
        last = lines[-1] if lines else None
        size = max(word.size, last.size) if last else 0
        if last and abs(word.baseline - last.baseline) < size / 2 and abs(word.left - last.right) < size:
            last.text, last.right, last.size = f"{last.text} {word.text}", word.right, size
        else:
            lines.append(word)
    return lines


def _without_running_heads(pages: list[Lines]) -> Iterator[_Line]:
    """Leaves out a page's top or bottom line if it is a page number, or recurs at that height elsewhere."""

    def pattern(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.baseline / 3)

    counts = Counter(seen for page in pages for seen in set(map(pattern, page)))
    for page in filter(None, pages):
        heights = [line.baseline for line in page]
        edges = [line for line in page if min(max(heights) - line.baseline, line.baseline - min(heights)) < 3]
        is_numbered = sum(line.baseline - min(heights) < 3 for line in edges) == 1
        for line in page:
            recurs = counts[pattern(line)] >= max(2, len(pages) / 3)
            is_number = is_numbered and line.text.isdecimal() and line.baseline == min(heights)
            if not (line in edges and (recurs or is_number)):
                yield line


def _undo_hyphenation(lines: Lines) -> None:
    """Spells each broken word as the document does elsewhere. If it does not, the hyphen becomes soft."""
    known = set(re.findall(r"\w+(?:-\w+)?", " ".join(line.text for line in lines).lower()))
    # A word goes on in the next line of its own size, which may come after a footnote.
    for line, following in itertools.pairwise(sorted(lines, key=lambda line: round(line.size))):
        head, tail = re.search(r"\b([^\W\d]+)-$", line.text.lower()), re.match(r"\w+", following.text)
        if head and tail and tail[0].islower() and head[0] + tail[0] not in known:
            line.text = line.text[:-1] + ("" if head[1] + tail[0] in known else _SOFT_HYPHEN)
            line.is_hyphenated = True


def _blocks(lines: Lines) -> list[Lines]:
    """Groups lines that stand one under another, with no more than the usual space between them."""
    steps = Counter(round((a.baseline - b.baseline) / (a.size or 1), 1) for a, b in itertools.pairwise(lines))
    leading = next((step for step, _ in steps.most_common() if 0.9 < step < 2.6), 1.2)
    blocks = [lines[:1]]
    for above, line in itertools.pairwise(lines):
        is_below = 0 < above.baseline - line.baseline < line.size * (leading + 0.25)
        is_aligned = line.left < above.right and above.left < line.right and line.page == above.page
        is_short = above.right < max(other.right for other in (*blocks[-1], line)) - 2 * line.size
        is_indented = line.left > above.left + line.size / 2 and len(blocks[-1]) > 1
        is_new = _ENDS_SENTENCE.search(above.text) and (is_short or is_indented or _BULLET.match(line.text))
        if is_below and is_aligned and math.isclose(above.size, line.size, rel_tol=0.07) and not is_new:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _rows(blocks: list[Lines]) -> list[list[Lines]]:
    """Groups blocks that stand side by side, as the cells of a row do."""
    rows = [blocks[:1]]
    for before, block in itertools.pairwise(blocks):
        is_beside = block[0].page == before[0].page and block[0].left > max(line.right for line in before)
        size = block[0].size
        is_level = (
            block[0].baseline > before[-1].baseline - size and before[0].baseline > block[-1].baseline - size
        )
        if is_beside and is_level:
            rows[-1].append(block)
        else:
            rows.append([block])
    return rows


def _units(lines: Lines) -> Iterator[Unit]:
    body_size = Counter(round(line.size) for line in lines).most_common(1)[0][0]
    margin = Counter(round(line.left) for line in lines).most_common(1)[0][0]
    parts: list[Lines | Unit] = []
    # The last paragraph in each size of type. It may go on in the next column, past a footnote or a table.
    latest: dict[int, Lines] = {}
    for is_table, group in itertools.groupby(_rows(_blocks(lines)), lambda row: len(row) > 1):
        rows = list(group)
        if is_table and len(rows) > 1 and not rows[0][0][0].in_picture:
            parts.append(_table(rows))
            continue
        for row in rows:
            block = [line for cell in row for line in cell]
            words = " ".join(line.text for line in block)
            is_short = len(words.split()) <= 14 and not words.endswith((".", ",", "”"))
            before = latest.get(round(block[0].size))
            if block[0].in_picture:
                parts.append(PrintedBlock(_text(block), Form.PARAGRAPH))
            elif is_short and (block[0].size > body_size * 1.15 or _HEADING.fullmatch(words)):
                parts.append(PrintedParagraph(_text(block), is_heading=True))
                latest.clear()
            elif _CAPTION.match(words):
                parts.append(PrintedParagraph(_text(block)))
            elif before and (
                _goes_on(before, block[0]) or (before is parts[-1] and _is_inset(before, block, margin))
            ):
                before += block
            else:
                parts.append(block)
                latest[round(block[0].size)] = block
    return (PrintedParagraph(_text(part)) if isinstance(part, list) else part for part in parts)


def _goes_on(paragraph: Lines, line: _Line) -> bool:
    """Whether a line continues a paragraph that stopped within a sentence or a quotation."""
    words, last = " ".join(earlier.text for earlier in paragraph), paragraph[-1]
    if words.count("“") > words.count("”") or words.count('"') % 2:
        return True
    is_next_column = line.page > last.page or line.baseline > last.baseline
    return not _ENDS_SENTENCE.search(words) and (is_next_column or line.text[0].islower())


def _is_inset(paragraph: Lines, block: Lines, margin: float) -> bool:
    """Whether two paragraphs are set in from the margin alike, as those of one block quotation are."""
    first = paragraph[0]
    is_level = all(abs(line.left - first.left) < 2 for line in (*paragraph, *block))
    return is_level and 1 < (first.left - margin) / (first.size or 1) < 6 and not _BULLET.match(block[0].text)


def _table(rows: list[list[Lines]]) -> PrintedTable:
    """A row that lacks some cells has its others put in the columns that are nearest."""
    widest = max(rows, key=len)
    middles = [(cell[0].left + cell[0].right) / 2 for cell in widest]
    table = PrintedTable([])
    for row in rows:
        cells: list[Lines] = [[] for _ in widest]
        for index, cell in enumerate(row):
            distances = [abs((cell[0].left + cell[0].right) / 2 - middle) for middle in middles]
            cells[index if len(row) == len(widest) else distances.index(min(distances))] += cell
        table.rows.append([_text(cell) for cell in cells])
    return table


def _text(lines: Lines) -> Printed:
    """Joins lines. The origin of each character is its page."""
    text = Printed()
    for line, following in itertools.zip_longest(lines, lines[1:]):
        joins = not following or re.search(r"\S[-–—/\xad]$", line.text) or line.is_hyphenated
        text.add(line.text + ("" if joins else " "), (line.page, line.page))
    return text


def _with_hyphens_resolved(span: Quoted) -> Quoted:
    """Gives a span a reading for each way to take the hyphens that ended its lines."""
    first, *rest = span.text.split(_SOFT_HYPHEN)
    spellings = [first]
    for piece in rest:
        joints = ("", "-") if len(spellings) < 2**_MOST_DOUBTFUL_HYPHENS else ("",)
        spellings = [spelling + joint + piece for spelling in spellings for joint in joints]
    splits = tuple(tuple(map(_with_hyphens_resolved, split)) for split in span.splits)
    return replace(span, text=spellings[0], readings=(*span.readings, *spellings[1:]), splits=splits)
