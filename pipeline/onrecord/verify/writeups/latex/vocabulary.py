"""The macros and environments of common packages, and what each prints."""

from onrecord.verify.spans import Form


def _alike(names: str, arguments: str, printed: str = "") -> dict[str, tuple[str, str]]:
    return dict.fromkeys(names.split(), (arguments, printed))


# Each macro's arguments, as the parser spells them, and its text, in which #1 is the first of them.
# A macro that is nowhere listed prints nothing itself, and whatever follows it in braces is read as text.
# An argument that does not print is still searched for possible quotations.
MACROS = {
    **_alike("enquote", "*{", "“#2”"),
    **_alike("say q dquote", "{", "“#1”"),
    **_alike("textquote blockquote", "[[{", "“#3”"),
    **_alike("foreignquote", "*{{", "“#3”"),
    **_alike("ldots dots textellipsis cdots", "", "…"),
    **_alike("textelp", "*{", "[…] #2"),
    **_alike("textins", "*{", "[#2]"),
    **_alike("textquotedblleft", "", "“"),
    **_alike("textquotedblright", "", "”"),
    **_alike("textquotedbl", "", '"'),
    **_alike("textquotesingle", "", "'"),
    **_alike("textasciitilde sim", "", "~"),
    **_alike("textasciicircum", "", "^"),
    **_alike("textasciigrave", "", "`"),
    **_alike("textless", "", "<"),
    **_alike("textgreater", "", ">"),
    **_alike("textbar", "", "|"),
    **_alike("textunderscore", "", "_"),
    **_alike("textbackslash", "", "\\"),
    **_alike(",", "", "\u202f"),
    **_alike("; : quad qquad enspace space hfill xspace", "", " "),
    **_alike("! / - @ allowbreak protect relax", ""),
    **_alike(
        "textbf textsc textsf textrm textsl textup textmd textnormal text mbox underline uline ul hl",
        "{",
        "#1",
    ),
    **_alike("mathrm mathbf mathit mathsf mathtt bm boldsymbol ensuremath operatorname", "{", "#1"),
    **_alike("textsuperscript textsubscript hat bar tilde overline", "{", "#1"),
    **_alike("frac nicefrac tfrac dfrac sfrac", "{{", "#1/#2"),
    **_alike("SI qty", "[{{", "#2#3"),
    **_alike("num", "[{", "#2"),
    **_alike("numrange", "[{{", "#2–#3"),
    **_alike("SIrange qtyrange", "[{{{", "#2–#3#4"),
    **_alike("percent", "", "%"),
    **_alike("texorpdfstring", "{{", "#1"),
    **_alike("href foreignlanguage scalebox adjustbox", "{{", "#2"),
    **_alike("textcolor colorbox rotatebox", "[{{", "#3"),
    **_alike("hyperref makecell thead shortstack", "[{", "#2"),
    **_alike("raisebox", "{[[{", "#4"),
    **_alike("resizebox", "*{{{", "#4"),
    **_alike("parbox", "[[[{{", "#5"),
    **_alike("multicolumn", "{{{", "#3"),
    **_alike("multirow", "[{[{[{", "#6"),
    **_alike(
        "cite citep citet citealp citealt citeauthor citeyear parencite textcite autocite footcite", "*[[{"
    ),
    **_alike("ref autoref cref Cref eqref pageref nameref hspace vspace", "*{"),
    **_alike("label url phantom hphantom vphantom index bibliography bibliographystyle cline hhline", "{"),
    **_alike("lstset tcbset hypersetup pagestyle thispagestyle linespread setstretch ding", "{"),
    **_alike("includegraphics captionsetup todo usepackage", "*[{"),
    **_alike("color cellcolor rowcolor arrayrulecolor", "[{"),
    **_alike("setlength addtolength setcounter addtocounter fontsize", "{{"),
    **_alike("rule", "[{{"),
    **_alike("addcontentsline specialrule definecolor", "{{{"),
    **_alike("toprule midrule bottomrule addlinespace footnotemark", "["),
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
SKIPPED = ("tikzpicture", "axis", "thebibliography", "filecontents", "filecontents*", "CCSXML")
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
