"""A page as LaTeX to `\\input`. It needs graphicx for figures, and uses hyperref and booktabs if loaded."""

import itertools
import re
from collections.abc import Iterable
from urllib.parse import quote

from onrecord_mkdocs.render.tree import BLOCKS, Element, blocks_in

DEFINITIONS = r"""\providecommand{\onrecordlink}[2]{\ifdefined\href\href{#1}{#2}\else#2\fi}
\providecommand{\onrecordvalue}[1]{\ifcsname onrecord:#1\endcsname\csname onrecord:#1\endcsname
  \else\PackageError{onrecord}{There is no value named #1}{Set it in the page, and render again.}\fi}
\providecommand{\onrecordrule}[1]{\ifdefined\toprule\csname#1rule\expandafter\endcsname\else\expandafter\hline\fi}
% A character that pdfTeX has no glyph for is shown as its code point.
\providecommand{\onrecordchar}[2]{\ifdefined\Umathcode#2\else\ifcsname u8:\detokenize{#2}\endcsname
  {\fontencoding{T1}\selectfont#2}\else\mbox{[U+#1]}\fi\fi}
% A table or a figure that is wider than the line is scaled down.
\providecommand{\onrecordfit}[1]{\begingroup\sbox0{#1}\ifdim\wd0>\linewidth\ifdefined\resizebox
  \sbox0{\resizebox{\linewidth}{!}{\box0}}\fi\fi\usebox0\endgroup}
\providecommand{\onrecordfolder}{\ifdefined\CurrentFilePath\ifx\CurrentFilePath\empty\else\CurrentFilePath/\fi\fi}
"""
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathord{o} pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
_MATH = {
    "−": "-",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
    "→": r"\rightarrow",
    "✓": r"\surd",
}
_MATH |= {"←": r"\leftarrow", "·": r"\cdot", "×": r"\times", "±": r"\pm", "Δ": r"\Delta", "✗": r"\times"}
_MATH |= {chr(ord("α") + index): f"\\{name}" for index, name in enumerate(_GREEK.split())}
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "{}$&#%_"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # each could be read as an argument of what comes before
    **{sign: f"\\ensuremath{{{math}}}" for sign, math in _MATH.items()},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\xa0": "~",
    "█": r"\rule{0.6em}{1.5ex}",
}
_ALWAYS_THERE = frozenset("‘’“”–—…àáâäçèéêëíîïñóôöùúûüßÀÁÄÇÉÖÜ")
_HEADINGS = {"h1": "section", "h2": "subsection", "h3": "subsubsection"}
_STYLES = {"em": "emph", "i": "emph", "strong": "textbf", "b": "textbf", "mark": "textbf", "code": "texttt"}
_STYLES |= {"sup": "textsuperscript", "sub": "textsubscript"}
_LISTS = {"ul": "itemize", "ol": "enumerate"}
_NUMBERED = re.compile(r"^(?:\\textbf\{)?(?:Figure|Table) \d+\.?\}?\s*")
_ROWS_ON_A_PAGE, _WIDEST_COLUMN = 36, 36


def latex_text(text: str) -> str:
    written = "".join(map(_character, re.sub(r"[ \t\r\n]+", " ", text)))
    return re.sub(r"([-',])(?=\1)", r"\1{}", written)  # TeX would join these into one sign


def _character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if " " <= character <= "~" or character in _ALWAYS_THERE:
        return character
    code = f"{ord(character):04X}"
    return f"\\onrecordchar{{{code}}}{{{character}}}" if character.isprintable() else f"{{[}}U+{code}]"


def latex_link(url: str, latex: str) -> str:
    address = re.sub(r"[%#&]", r"\\\g<0>", quote(url, safe="%/:?#&=@+,;").replace("~", "%7E"))
    return f"\\onrecordlink{{{address}}}{{{latex}}}"


def value_definition(name: str, latex: str) -> str:
    return f"\\expandafter\\def\\csname onrecord:{name}\\endcsname{{{latex}}}\n"


class LatexWriter:
    def __init__(self, page: Element, label: str) -> None:
        """`label` starts the labels of the page's floats, as in trolley:table:1."""
        self._page, self._label = page, label
        self._counts = {"figure": itertools.count(1), "table": itertools.count(1)}
        notes = (div for div in page.find("div") if "footnote" in div.classes)
        self._footnotes = {item.attributes.get("id"): item for div in notes for item in div.find("li")}

    def write(self) -> str:
        return self._blocks(self._page) + "\n"

    def _blocks(self, element: Element) -> str:
        return "\n\n".join(filter(None, map(self._block, blocks_in(element))))

    def _block(self, element: Element) -> str:
        tag = element.tag
        if "footnote" in element.classes:
            return ""
        if "arithmatex" in element.classes:
            return element.text
        if re.fullmatch(r"h\d", tag):
            return f"\\{_HEADINGS.get(tag, 'paragraph')}{{{self._inline(element, ' ')}}}"
        if tag in _LISTS:
            return _within(_LISTS[tag], (f"\\item {self._blocks(item)}" for item in element.find("li")))
        if tag == "figure":
            return self._figure(element)
        if tag == "table":
            return "\n\n".join(_within("center", [tabular]) for tabular in self._tabulars(element))
        if tag == "pre":
            lines = (latex_text(line.replace(" ", "\xa0")) for line in element.text.strip("\n").split("\n"))
            return _within(
                "flushleft", [r"\ttfamily\small " + "\\\\\n".join(f"\\mbox{{}}{x}" for x in lines)]
            )
        if tag == "hr":
            return r"\noindent\rule{\linewidth}{0.4pt}"
        if tag == "blockquote" or "admonition" in element.classes:
            return _within("quote", [self._blocks(element)])
        if any(element.find(*BLOCKS)):
            return self._blocks(element)
        text = self._inline(element, "\\leavevmode\\newline\n").strip()
        is_title = tag in ("dt", "summary") or "admonition-title" in element.classes
        return f"\\textbf{{{text}}}" if is_title else text

    def _figure(self, figure: Element) -> str:
        caption = " ".join(self._inline(words, " ").strip() for words in figure.find("figcaption"))
        rest: list[Element | str] = [block for block in blocks_in(figure) if block.tag != "figcaption"]
        body = Element("div", {}, rest)
        images = [self._inline(image, "") for image in body.find("img")]
        tabulars = [tabular for table in body.find("table") for tabular in self._tabulars(table)]
        if not images and not tabulars:
            text, closing = self._blocks(body), "\n\\end{quote}"
            source = f"\\par\\nopagebreak{{\\footnotesize\\raggedright {caption}\\par}}"
            return text.removesuffix(closing) + source + closing if text.endswith(closing) else text + source
        kind = "figure" if images else "table"
        caption = f"\\caption{{{_NUMBERED.sub('', caption)}}}"
        caption += f"\\label{{{self._label}:{kind}:{next(self._counts[kind])}}}"
        # A chart's table goes under it, and a long table goes on in further floats.
        first = [*(images or [caption]), r"\par\medskip", *tabulars[:1]]
        if images:
            first.append(caption)
        floats = [first, *([tabular] for tabular in tabulars[1:])]
        return "\n\n".join(_within(kind, [r"\centering", *lines], "[htbp]") for lines in floats)

    def _tabulars(self, table: Element) -> list[str]:
        cells = table.rows()
        if not cells:
            return []
        widths = [max(len(cell.text.strip()) for cell in column) for column in zip(*cells, strict=True)]
        wide = [width for width in widths if width > _WIDEST_COLUMN]
        share = max(0.15, (0.9 - 0.014 * (sum(widths) - sum(wide))) / max(len(wide), 1))
        columns = "".join(f"p{{{share:.2f}\\linewidth}}" if width in wide else "l" for width in widths)
        header, *rows = (
            " & ".join(self._inline(cell, " ").strip() for cell in row) + r" \\" for row in cells
        )
        most = _ROWS_ON_A_PAGE // (3 if wide else 1)
        top, middle, bottom = (f"\\onrecordrule{{{name}}}" for name in ("top", "mid", "bottom"))
        return [
            "\\onrecordfit{\\small"
            + _within("tabular", [top, header, middle, *rows[start : start + most], bottom], f"{{{columns}}}")
            + "}"
            for start in range(0, max(len(rows), 1), most)
        ]

    def _inline(self, element: Element, line_break: str) -> str:
        tag, address = element.tag, element.attributes.get("href", "")
        if tag in ("script", "style", "svg"):
            return ""
        if "arithmatex" in element.classes:
            return element.text
        if tag == "br":
            return line_break
        if tag == "img":
            source = element.attributes.get("src", "")
            if "://" in source:
                return latex_link(source, latex_text(element.attributes.get("alt") or source))
            return f"\\onrecordfit{{\\includegraphics[scale=0.6]{{\\onrecordfolder {source}}}}}"
        notes = (self._footnotes.get(a.attributes.get("href", "")[1:]) for a in element.find("a"))
        if tag == "sup" and (note := next(filter(None, notes), None)):
            return f"\\footnote{{{self._blocks(note).rstrip('~')}}}"
        inner = "".join(
            latex_text(child) if isinstance(child, str) else self._inline(child, line_break)
            for child in element.children
        )
        if tag == "a" and address and not address.startswith("#"):
            return latex_link(address, inner)
        if tag == "q":
            return f"“{inner}”"
        return f"\\{_STYLES[tag]}{{{inner}}}" if tag in _STYLES else inner


def _within(environment: str, lines: Iterable[str], arguments: str = "") -> str:
    return "\n".join([f"\\begin{{{environment}}}{arguments}", *lines, f"\\end{{{environment}}}"])
