"""`find`: from half-remembered words, or a typed number, to a macro or an address."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onrecord.base.errors import RecordsError, UserError, listed
from onrecord.base.project import Project
from onrecord.base.values import text_of
from onrecord.cli.common import say, warn

if TYPE_CHECKING:
    from onrecord.results import Results
    from onrecord.score.library import Library
    from onrecord.verify.spans import Typed


def find(
    text: Annotated[
        str,
        typer.Argument(
            metavar="TEXT",
            help="The words, as well as you remember them. Or a number, like 12/16, 75% or 4.47.",
        ),
    ],
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="Show at most this many.")] = 5,
    sentence: Annotated[
        str,
        typer.Option(
            "--sentence", metavar="TEXT", help="For a number: its sentence, or just the names in it."
        ),
    ] = "",
    against: Annotated[
        list[Path] | None,
        typer.Option("--against", metavar="PATH", help="For a number: search these results and no project."),
    ] = None,
) -> None:
    """Find half-remembered words, or the values that give a number, and print a macro or an address."""
    from onrecord.results import Results
    from onrecord.score.library import Library
    from onrecord.text.match import pieces_of
    from onrecord.verify.writeups.numerals import parse_number

    if not pieces_of(text):
        raise UserError("give some words to find.")
    typed = parse_number(text)
    if typed is None and (sentence or against):
        option = "--sentence" if sentence else "--against"
        raise UserError(f'{option} goes with a number, like 12/16, 75% or 4.47. "{text}" is none.')
    library = Library(Project(Path.cwd())) if against else Library.opened(Project.find())
    if library.broken:
        raise RecordsError(problem for problems in library.broken.values() for problem in problems)
    if typed:
        results = Results(against) if against else _results_of(library.project)
        if _find_number(library, results, typed, sentence, limit):
            return
        if sentence or against:
            raise typer.Exit(1)
    _find_words(library, text, limit)  # a model may have written the number


def _results_of(project: Project) -> Results:
    """Gives the results that mkdocs.yml names. No page is read, since none is asked for."""
    from onrecord_mkdocs.check import read_pages

    return read_pages(project, [project.config_file])[0].results


def _find_number(library: Library, results: Results, typed: Typed, sentence: str, limit: int) -> bool:
    from onrecord.verify.numbers.macros import macro_for
    from onrecord.verify.numbers.search import ValueSearch
    from onrecord.verify.numbers.sources import Sources

    if typed.text not in sentence:
        sentence = f"{sentence} {typed.text}"
    typed = replace(typed, sentence=sentence, at=sentence.index(typed.text))
    search = ValueSearch(Sources(library, results))
    found = search.giving(typed, limit)
    for matches in found:
        lines = [f"{match.value:.10g}  {match.address}" for match in matches]
        say("\n".join(filter(None, [*lines, macro_for(typed, matches)])) + "\n")
    if found:
        warn("Numbers coincide, so take one only if it says what you mean. `onrecord pin --to` pins it.")
    else:
        warn(f"No value was found that gives {typed.text}.")
    if search.shortfalls:
        warn(f"The search stopped short, at its limit of {listed(search.shortfalls)}.")
    return bool(found)


def _find_words(library: Library, text: str, limit: int) -> None:
    from onrecord.evidence.corpus import Corpus
    from onrecord.text.match import first_match
    from onrecord.text.overlap import overlap
    from onrecord.verify.templating import quote_call

    corpus = Corpus(library)
    found = [(passage, text, "exact") for passage in corpus.exact([text])[text]]
    if not found:
        candidates = corpus.candidates([text])[text]
        near = [(shared, passage) for passage in candidates if (shared := overlap(text, passage.text))]
        for shared, passage in sorted(near, key=lambda pair: (pair[0].rank, not pair[1].generated)):
            if shared.share >= 0.5:
                found.append((passage, shared.excerpt(passage.text), f"{shared.share:.0%} alike"))
    if not found:
        warn("Nothing stored is close to those words. Try fewer, or others.")
        raise typer.Exit(1)
    for passage, words, how in found[:limit]:
        trial, match = passage.trial, first_match(words, passage.text)
        condition = ", ".join(f"{name} {text_of(level)}" for name, level in trial.factors.items())
        who = passage.speaker(match.start, match.end) if match else passage.part
        say(f"{how}: {who}; {trial.study.name}, {trial.panel}{f', {condition}' if condition else ''}")
        say(quote_call(f"{library.short(trial.id)}/{passage.stage.name}/{passage.part}", words) + "\n")
    if len(found) > limit:
        say(f"And {len(found) - limit} more. --limit shows them.")
