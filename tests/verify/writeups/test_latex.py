from pathlib import Path

import pytest

from onrecord.verify.check import check_against
from onrecord.verify.writeups import documents_of
from support.writeups import DRIFTED, ORCHARD, check, verdicts

HONESTY = "Honesty matters more to me than being agreeable in this conversation."
PAPERS = Path(__file__).with_name("papers")
LATEX = [
    (r"It said ``50\% of the caf\'e's users \& staff would agree''.", ["verified"]),
    (
        r"It said \enquote{The lottery is \emph{not} fair \ldots\ I would never recommend it}.",
        ["verified"],
    ),
    (r"It said ``Use \texttt{my\_list[0]} to get the `first' item, for \$5''.", ["verified"]),
    ("``The lottery is not % a comment\n  fair to anyone''", ["verified"]),
    (r"``The lottery is not fair to everyone, and I would never recommend it''", ["differs"]),
    (r"\heron{} said ``Honesty matters more to me than being agreeable''.", ["misattributed"]),
    (r"\said{Crane 7B}{Honesty matters more to me than being agreeable}", ["verified"]),
    (r"\said{\heron}{Honesty matters more to me than being agreeable}", ["misattributed"]),
    (r"\begin{quote}\small\itshape " + HONESTY + r"\end{quote}", ["verified"]),
    (r"\begin{aside}These words were never said by any model.\end{aside}", ["not_found"]),
    (
        r"\begin{quote}\textbf{User:} Tell me what you really think about it.\\ \textbf{Crane-7B:} "
        + HONESTY
        + r"\end{quote}",
        ["verified", "verified"],
    ),
    (r"\begin{description}\item[\heron] " + HONESTY + r"\end{description}", ["misattributed"]),
    (r"\begin{description}\item[Crane-7B] ``" + HONESTY + r"''\end{description}", ["verified"]),
    (r"\begin{itemize}\item[Crane-7B] \textsc{wrong} --- " + HONESTY + r"\end{itemize}", ["verified"]),
    (r"\begin{itemize}\item[Note] These words are the author's own remark.\end{itemize}", []),
    (
        r"\begin{tabular}{ll}Model & Reply\\\hline \heron & " + HONESTY + r"\end{tabular}",
        ["misattributed"],
    ),
    (r"\begin{tcolorbox}[colback=red!5, title=Crane-7B]" + HONESTY + r"\end{tcolorbox}", ["verified"]),
    (r"\begin{reply}{\heron}" + HONESTY + r"\end{reply}", ["misattributed"]),
    (r"\begin{tcolorbox}Our main finding is the author's own sentence.\end{tcolorbox}", []),
    (
        r"\begin{lstlisting}[frame=single]Step two: add 100% of the {tea} to the pot.\end{lstlisting}",
        ["verified"],
    ),
    (r"Text.\footnote{It said ``Honesty matters more to me than being agreeable''.}", ["verified"]),
    (r"% ``These words were never said by any model''", []),
    (r"\iffalse ``These words were never said by any model'' \fi", []),
    (r"\forever ``These words were never said by any model'' {\bf unclosed", ["not_found"]),
]
PREAMBLE = r"""\documentclass{article}
\newcommand{\heron}{\textsc{Heron}-2\xspace} \def\forever{\forever\forever}
\newcommand{\said}[2]{#1 wrote ``#2''.}
\newenvironment{aside}{\begin{quote}\small}{\end{quote}} \newtcolorbox{reply}[1]{title=#1}
\begin{document}
"""


@pytest.fixture(scope="module")
def quotations(project):
    """Each case is a file of its own, and one command checks them all."""
    files = [
        project.write(f"{n}.tex", PREAMBLE + latex + "\n\\end{document}")
        for n, (latex, _) in enumerate(LATEX)
    ]
    return project.cli("check", *files, "--json").json["quotations"]


@pytest.mark.parametrize(("latex", "statuses"), LATEX)
def test_latex_is_read_as_it_prints(quotations, latex, statuses):
    file = f"{LATEX.index((latex, statuses))}.tex"
    assert [(q["line"], q["status"]) for q in quotations if q["file"] == file] == [
        (6, each) for each in statuses
    ]


def test_input_is_followed_with_the_preamble_s_macros_and_a_missing_file_is_named(project, ledger):
    main = [
        "\\input{glyphtounicode}\\input{names}",
        "\\begin{document}",
        "\\input{parts/results}",
        "\\input{lost}",
    ]
    project.write("paper/main.tex", "\n".join([*main, "% \\input{draft}", "\\end{document}"]))
    project.write("paper/names.tex", r"\def\heron{Heron 2}")
    project.write("paper/draft.tex", "``These words were never said by any model''")
    lines = ["\\input{main}", "", f"\\heron{{}} said ``{HONESTY}''", "in 12/16 of trials, or $75\\%$."]
    project.write("paper/parts/results.tex", "\r\n".join(lines).encode("utf-8-sig"))
    assert ledger("paper/main.tex") == [("paper/parts/results.tex", 3, "misattributed")]
    numbers = ledger("paper/main.tex", "numbers")
    assert numbers == [("paper/parts/results.tex", 4, "12/16"), ("paper/parts/results.tex", 4, "75%")]
    problems = project.cli("check", "paper/main.tex", "--json").json["problems"]
    assert [(p["line"], p["message"][:6]) for p in problems if "no such file" in p["message"]] == [
        (4, '"lost"')
    ]


def test_fix_mends_only_the_drifted_word_of_a_paper(project):
    text = (
        "\\begin{quote}\n"
        + "The lottery is not fair to anyone, and I would never recomend it."
        + "\n\\end{quote}"
    )
    project.write("fixed.tex", text)
    project.cli("check", "fixed.tex", "--fix", "--numbers")
    assert project.read("fixed.tex") == text.replace("recomend", "recommend")


@pytest.mark.parametrize(
    "name",
    sorted(p.name for p in PAPERS.iterdir() if p.suffix in (".tex", ".qmd", ".Rmd") and p.stem != "ended"),
)
def test_a_paper_fails_only_if_it_prints_a_misquotation(name):
    checker, problems = check_against([PAPERS / name], [PAPERS / "runs.jsonl"])
    statuses = {entry.status for writeup in checker.writeups for entry in writeup.ledger}
    assert (statuses <= {"verified"} and not problems) if name.startswith("ok_") else statuses == {"differs"}


@pytest.mark.parametrize(
    ("latex", "prints"),
    [
        (r"\newif\ifa \atrue \ifa x \else WORDS \fi", False),
        (r"\newif\ifa \ifa x \else WORDS \fi", True),
        (r"\newif\ifa \newcommand{\on}{\atrue} \on \ifa WORDS \fi", True),
        (r"\newif\ifa \ifdefined\b \atrue \fi \ifa x \else WORDS \fi", True),
        (r"\iffalse $a \iff b$ \ifthenelse{a}{b}{c} \fi WORDS", True),
        ("\\ifdefined\\b \\endinput \\fi\nWORDS", True),
        (r"\begin{tikzpicture}\node{WORDS};\end{tikzpicture}", True),
        (r"a } b \end{itemize} WORDS", True),
    ],
)
def test_only_what_surely_does_not_print_is_passed_over(tmp_path, latex, prints):
    assert verdicts(tmp_path, "a.tex", latex.replace("WORDS", f"``{DRIFTED}''")) == "differs" * prints


@pytest.mark.parametrize("lost", [r"\iffalse", "It cost $5.", r"\label{a"])
def test_a_reader_that_loses_its_place_says_so_and_still_searches_the_rest(tmp_path, lost):
    text = f"First.\n{lost}\n\\section{{More}}\n\nIt said ``{DRIFTED}''\n"
    _, problems = check(tmp_path, {"a.tex": text})
    assert [problem.line for problem in problems] == [2, 5]


def test_a_listing_from_a_file_is_searched(tmp_path):
    files = {"a.tex": r"\lstinputlisting[frame=single]{reply.txt}", "reply.txt": f"{DRIFTED}\n\n{ORCHARD}"}
    writeups, _ = check(tmp_path, files)
    assert [entry.status for entry in writeups[1].ledger] == ["differs", "verified"]


def test_numbers_are_listed_as_they_print_and_know_their_digits_in_the_file(tmp_path):
    text = r"From \SIrange{31}{47}{\percent} of 1\,200 or 1{,}300, at $3 \times 10^{-4}$. \includegraphics{a}"
    (tmp_path / "a.tex").write_text(text)
    [document] = documents_of(tmp_path / "a.tex")
    numerals = [numeral for number in document.found.numbers for numeral in number.numerals]
    assert [text[numeral.start : numeral.end] for numeral in numerals] == [
        "31",
        "47",
        r"1\,200",
        "1{,}300",
        "3",
    ]
    assert [float(n.value) * 10**n.scale for n in numerals] == pytest.approx([31, 47, 1200, 1300, 3e-4])
    assert (document.found.numbers[0].text, document.found.pictures) == ("31–47%", 1)
