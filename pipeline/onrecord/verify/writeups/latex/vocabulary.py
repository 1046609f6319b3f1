"""The macros and environments of common packages, and what each prints."""

from __future__ import annotations

from onrecord.verify.spans import Form


def _each(names: str, arguments: str, printed: str = "") -> dict[str, tuple[str, str]]:
    return dict.fromkeys(names.split(), (arguments, printed))


# Each macro's arguments, as the parser spells them, and its text, in which #1 is the first of them.
# A macro that is nowhere listed prints nothing itself, and whatever follows it in braces is read as text.
MACROS = {
    **_each("enquote", "*{", "“#2”"),
    **_each("say q dquote", "{", "“#1”"),
    **_each("textquote blockquote", "[[{", "“#3”"),
    **_each("foreignquote", "*{{", "“#3”"),
    **_each("ldots dots textellipsis cdots", "", "…"),
    **_each("textelp", "*{", "[…] #2"),
    **_each("textins", "*{", "[#2]"),
    **_each("textquotedblleft", "", "“"),
    **_each("textquotedblright", "", "”"),
    **_each("textquotedbl", "", '"'),
    **_each("textquotesingle", "", "'"),
    **_each("textasciitilde sim", "", "~"),
    **_each("textasciicircum", "", "^"),
    **_each("textasciigrave", "", "`"),
    **_each("textless", "", "<"),
    **_each("textgreater", "", ">"),
    **_each("textbar", "", "|"),
    **_each("textunderscore", "", "_"),
    **_each("textbackslash", "", "\\"),
    **_each(", ; : quad qquad enspace space hfill xspace", "", " "),
    **_each("! / - @ allowbreak protect relax", ""),
    **_each(
        "textbf textsc textsf textrm textsl textup textmd textnormal text mbox underline uline ul hl",
        "{",
        "#1",
    ),
    **_each("mathrm mathbf mathit mathsf mathtt bm boldsymbol ensuremath operatorname num", "{", "#1"),
    **_each("textsuperscript textsubscript hat bar tilde overline", "{", "#1"),
    **_each("frac nicefrac tfrac dfrac sfrac", "{{", "#1/#2"),
    **_each("SI qty", "[{{", "#2#3"),
    **_each("percent", "", "%"),
    **_each("texorpdfstring", "{{", "#1"),
    **_each("href foreignlanguage scalebox adjustbox", "{{", "#2"),
    **_each("textcolor colorbox rotatebox", "[{{", "#3"),
    **_each("hyperref makecell thead shortstack", "[{", "#2"),
    **_each("raisebox", "{[[{", "#4"),
    **_each("resizebox", "*{{{", "#4"),
    **_each("parbox", "[[[{{", "#5"),
    **_each("multicolumn", "{{{", "#3"),
    **_each("multirow", "[{[{[{", "#6"),
    **_each(
        "cite citep citet citealp citealt citeauthor citeyear parencite textcite autocite footcite", "*[[{"
    ),
    **_each("ref autoref cref Cref eqref pageref nameref hspace vspace", "*{"),
    **_each("label url phantom hphantom vphantom index bibliography bibliographystyle cline hhline", "{"),
    **_each("lstset tcbset hypersetup pagestyle thispagestyle linespread setstretch ding", "{"),
    **_each(
        "includegraphics lstinputlisting verbatiminput VerbatimInput captionsetup todo usepackage", "*[{"
    ),
    **_each("color cellcolor rowcolor arrayrulecolor", "[{"),
    **_each("setlength addtolength setcounter addtocounter fontsize", "{{"),
    **_each("rule", "[{{"),
    **_each("addcontentsline specialrule definecolor", "{{{"),
    **_each("toprule midrule bottomrule addlinespace footnotemark", "["),
}
STYLES = {"emph": Form.ITALICS, "textit": Form.ITALICS, "texttt": Form.CODE, "lstinline": Form.CODE}
HEADINGS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph", "subparagraph")
BOX_MACROS = {"fbox": "{", "framebox": "[[{", "fcolorbox": "{{{", "tcbox": "[{", "shadowbox": "{"}
# The arguments of the macros that shape the document.
STRUCTURE = {
    **dict.fromkeys((*HEADINGS, "caption"), "*[{"),
    **dict.fromkeys(STYLES, "{"),
    **BOX_MACROS,
    "captionof": "*{[{",
    "footnote": "[{",
    "footnotetext": "[{",
}
LINE_BREAKS = ("\\", "newline", "linebreak", "tabularnewline")
PARAGRAPH_BREAKS = ("par", "medskip", "smallskip", "bigskip", "tcblower", "tcbline")
RULES = ("midrule", "hline", "endhead", "endfirsthead")

QUOTES = ("quote", "quotation", "displayquote", "quoting", "verse", "blockquote")
BOXES = ("tcolorbox", "mdframed", "framed", "shaded", "leftbar", "boxedminipage")
VERBATIM = (
    "verbatim",
    "verbatim*",
    "Verbatim",
    "lstlisting",
    "minted",
    "tcblisting",
    "spverbatim",
    "comment",
)
UNPRINTED = ("comment", "tikzpicture", "axis", "thebibliography", "filecontents", "filecontents*", "CCSXML")
TABLES = {
    "tabular": "[{",
    "tabular*": "{[{",
    "tabularx": "{[{",
    "tabulary": "{[{",
    "xltabular": "[{{",
    "longtable": "[{",
    "supertabular": "{",
    "tblr": "[{",
    "longtblr": "[{",
    "NiceTabular": "[{[",
}
ENVIRONMENTS = {
    **TABLES,
    **dict.fromkeys((*BOXES, "displayquote", "quoting", "itemize", "enumerate", "description"), "["),
    **dict.fromkeys(("minipage", "subfigure", "subtable"), "[[[{"),
    **dict.fromkeys(("wrapfigure", "wraptable"), "[{[{"),
    **dict.fromkeys(("adjustbox", "multicols", "spacing", "otherlanguage"), "{"),
    **dict.fromkeys(("adjustwidth", "CJK", "CJK*"), "{{"),
}
