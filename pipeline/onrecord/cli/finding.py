"""`find`: from half-remembered words, or a typed number, to a macro."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from onrecord.base.errors import RecordsError, UserError
from onrecord.base.project import Project
from onrecord.base.values import text_of
from onrecord.cli.common import say, warn

if TYPE_CHECKING:
    from onrecord.score.library import Library

_PATIENCE = 50  # a search for one number may take this many times the effort that a check gives to each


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
            "--sentence",
            metavar="TEXT",
            help="For a number: its sentence, or just the levels and the outcome that it is about.",
        ),
    ] = "",
) -> None:
    """Find half-remembered words, or the trials that give a number, and print a macro to paste."""
    from onrecord.score.library import Library
    from onrecord.text.match import pieces_of
    from onrecord.verify.tracing.calls import Target

    if not pieces_of(text):
        raise UserError("give some words to find.")
    library = Library.opened(Project.find())
    if library.broken:
        raise RecordsError(problem for problems in library.broken.values() for problem in problems)
    if Target.read(text) is None:
        if sentence:
            raise UserError(f'--sentence goes with a number, like 12/16, 75% or 4.47. "{text}" is none.')
        _find_words(library, text, limit)
    elif not _find_number(library, text, sentence, limit):
        if sentence:
            raise typer.Exit(1)
        _find_words(library, text, limit)  # a model may have written the number


def _find_number(library: Library, text: str, sentence: str, limit: int) -> bool:
    from onrecord.verify.spans import Typed
    from onrecord.verify.tracing.search import EFFORT, Tracer

    if text not in sentence:
        sentence = f"{sentence} {text}"
    typed = Typed(0, len(text), text, sentence, sentence.index(text))
    trace = Tracer(library).trace(typed, limit, effort=_PATIENCE * EFFORT)
    if trace.disagreement:
        say(f"{trace.disagreement}.")
    for suggestion in trace.suggestions:
        say(suggestion)
    if trace.suggestions:
        warn("Numbers coincide, so take a call only if it says what you mean.")
    else:
        warn(f"No count, rate or mean was found that gives {text}.")
    if trace.stopped_short:
        warn("The search stopped short. Name the levels and the outcome with --sentence to narrow it.")
    return bool(trace.suggestions)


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
        for shared, passage in sorted(near, key=lambda each: (each[0].rank, not each[1].generated)):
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
