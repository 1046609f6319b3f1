"""Quotations. The page prints the stored span, never what the author typed."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError, plural, suggest
from onrecord.design.redaction import MASK
from onrecord.evidence.kinds import (
    Cell,
    External,
    Grid,
    Group,
    Quotation,
    Quotations,
    Text,
    TrialLink,
    TrialSet,
    WholeTrial,
)
from onrecord.evidence.macros.base import Context, Selection, link_to, macro, names, selected
from onrecord.evidence.passages import Passage, passages
from onrecord.evidence.wording import Words
from onrecord.publish.view import public
from onrecord.score.library import Address
from onrecord.score.selection import Trials
from onrecord.score.stage import PARTS
from onrecord.text.alterations import alteration
from onrecord.text.match import Match, first_sentence, matches, pieces_of
from onrecord.text.words import Span

REDACTED = "part of this passage is redacted, and cannot be quoted. Leave it out with [...]"
_MOST_PASSED_OVER = 20  # places where the pieces stand, but not as a faithful quotation


@dataclass(eq=False)
class UnmatchedQuote(Exception):
    """Raised by a `quote` whose words are not at its address. It is judged with all other quotations."""

    typed: str
    address: str
    within: Sequence[Passage]
    edits: bool


def _address(context: Context, address: Any) -> Address:
    if isinstance(address, TrialLink):
        return context.library.resolve(address.trial.id)
    if not isinstance(address, str):
        raise UserError('an address is text in quotes, like "4273c80e/decision/answer".')
    return context.library.resolve(address)


def _typed(text: Any, caller: Callable[[], str] | None) -> str | None:
    if text is not None and caller is not None:
        raise UserError("give the words either as an argument or between call and endcall, not both.")
    return (
        caller() if caller else text.text if isinstance(text, Text) else None if text is None else str(text)
    )


def _whole(passage: Passage) -> Match:
    text = passage.text
    return Match.whole(len(text) - len(text.lstrip()) if text.strip() else 0, len(text.rstrip()) or len(text))


def _refuse_masked(quotation: Quotation) -> None:
    if quotation.passage.trial.study.masks and MASK in quotation.plain:
        raise UserError(f"{REDACTED}.")


@macro
def quote(
    context: Context,
    address: str,
    text: str | None = None,
    *,
    occurrence: int = 1,
    at: int | None = None,
    edits: bool = False,
    highlight: str | Sequence[str] = (),
    among: Selection | None = None,
    called: str = "trials",
    chosen: str = "picked after reading",
    caller: Callable[[], str] | None = None,
) -> Quotation:
    """Quotes the words in `text`, which must stand at an address: TRIAL, TRIAL/STAGE or TRIAL/STAGE/PART.

    Without words, it quotes the whole part. Where the words stand several times, `occurrence` picks one by
    its number, or `at` by its offset. `edits=true` allows your own [insertions], and `highlight` marks some
    of the words.

    `among` is the selection that you picked the trial from. The caption then counts those trials under the
    name in `called`, and says how you picked in the words of `chosen`.
    """
    where, typed = _address(context, address), _typed(text, caller)
    within = list(passages(public(where.trial), where.stage.name if where.stage else None, where.part))
    if typed is None:
        if where.part is None or not within:
            raise UserError(
                "give the words to quote, or the address of a part that has text, like TRIAL/STAGE/answer."
            )
        quotation = Quotation(within[0], _whole(within[0]))
    elif not pieces_of(typed, edits):
        raise UserError("the quotation is empty. Give the words to quote.")
    elif not isinstance(occurrence, int) or occurrence < 1:
        raise UserError("occurrence counts from 1.")
    else:
        everywhere = (Quotation(p, match) for p in within for match in matches(typed, p.text, edits))
        nearest_first = (
            everywhere if at is None else sorted(everywhere, key=lambda q: abs(q.match.start - at))
        )
        found = list(itertools.islice(nearest_first, occurrence + _MOST_PASSED_OVER))
        faithful = [quotation for quotation in found if not alteration(quotation.match, quotation.stored)]
        found = (faithful if len(faithful) >= occurrence else found)[:occurrence]
        if not found:
            raise UnmatchedQuote(
                typed, address if isinstance(address, str) else where.trial.id, within, edits
            )
        if len(found) < occurrence:
            raise UserError(
                f"there is no occurrence {occurrence}: the words stand there {plural(len(found), 'time')}."
            )
        quotation = found[-1]
    _refuse_masked(quotation)
    quotation.typed = typed or ""
    quotation.highlights = tuple(_highlighted(quotation, words) for words in names(highlight))
    if among is not None:
        trials = selected(among)
        if where.trial not in trials:
            raise UserError(f"trial {where.trial.id} is not among {trials.description}.")
        quotation.chosen = _choice(trials, [where.trial], f"1 of {len(trials):,} {called}, {chosen}")
    return quotation


def _highlighted(quotation: Quotation, words: str) -> Span:
    for match in matches(words, quotation.stored):
        if any(start <= match.start and match.end <= end for start, end in quotation.match.spans):
            return match.start, match.end
    raise UserError(f'the words to highlight, "{words}", are not in the quotation.')


def _choice(trials: Trials, quoted: Sequence[Any], words: str) -> Text:
    groups = Group("Quoted", quoted), Group("Not quoted", [trial for trial in trials if trial not in quoted])
    return Text(words, TrialSet(trials.description, groups, f"The quotation is {words}."))


def _passage_of(trials: Trials, stage: str | None, part: str) -> dict[Any, Passage | None]:
    stages = dict.fromkeys(name for study in trials.studies for name in study.stage_rules)
    if stage is not None and stage not in stages:
        raise UserError(f'there is no stage "{stage}". {suggest(stage, stages)}')
    if part not in PARTS:
        raise UserError(f'a stage has no part "{part}". {suggest(part, PARTS)}')
    return {
        t: next(reversed(list(passages(public(t), stage, part))), None)
        if stage in (None, *t.stages)
        else None
        for t in trials
    }


@macro
def random_quote(
    context: Context,
    selection: Selection,
    stage: str | None = None,
    part: str = "answer",
    *,
    seed: int,
    count: int = 1,
) -> Quotations:
    """Quotes a part of `count` trials, drawn at random with `seed`. Without a stage, it takes the last."""
    everything = selected(selection)
    found = {trial: passage for trial, passage in _passage_of(everything, stage, part).items() if passage}
    if not found:
        raise UserError(
            f"none of the {plural(len(everything), 'selected trial')} has any {part}"
            f"{f' at stage {stage}' if stage else ''}, so there is nothing to draw. "
            "Choose another part or stage."
        )
    pool = everything.subset(
        found, f"with {'an' if part == 'answer' else 'a'} {part}" if len(found) < len(everything) else ""
    )
    drawn = list(pool.sample(count, seed))
    chosen = _choice(pool, drawn, f"{count} of {len(pool):,}, drawn at random with seed {seed}")
    return Quotations([Quotation(found[trial], _whole(found[trial]), chosen=chosen) for trial in drawn])


@macro
def first_sentences(
    context: Context,
    selection: Selection,
    stage: str | None = None,
    part: str = "answer",
    *,
    by: str | Sequence[str] = (),
) -> Grid:
    """A table of the first sentence of a part in every selected trial, with `by` as its first columns."""
    trials, rows = selected(selection), []
    found, words = _passage_of(trials, stage, part), Words(trials)
    for values, group in trials.groups(names(by)).items():
        for trial in group:
            passage, keys = found[trial], list(map(Cell, words.values(names(by), values)))
            status = trial.stages[stage].status if stage in trial.stages and stage else "no reply"
            first = (
                Quotation(passage, Match.whole(*first_sentence(passage.text)))
                if passage and passage.text.strip()
                else None
            )
            rows.append(
                [
                    *keys,
                    Cell(link_to(trial)),
                    Cell(first) if first else Cell(f"no {part} ({status})", "quiet"),
                ]
            )
    what = words.column(f"{stage}.{part}") if stage else f"the last {part}"
    caption = f"The first sentence of {what} in each trial of {words.place}."
    return Grid(
        caption,
        [*map(words.heading, names(by)), "trial", "first sentence"],
        rows,
        keys=len(names(by)) + 1,
        style="prose",
    )


@macro
def conversation(context: Context, address: str) -> WholeTrial:
    """Shows a whole trial, message by message."""
    where = _address(context, address)
    if where.stage or not where.trial.started:
        raise UserError("a conversation is a whole trial that has been sent. Give its id alone.")
    return WholeTrial(public(where.trial))


@macro
def trial(context: Context, address: str, text: str | None = None) -> TrialLink:
    """A link to a trial's page. Its text is the start of the id, unless `text` is given."""
    link = link_to(_address(context, address).trial)
    link.text = text or link.text
    return link


@macro
def external(
    context: Context,
    source: str,
    text: str | None = None,
    *,
    url: str | None = None,
    caller: Callable[[], str] | None = None,
) -> External:
    """Quotes a book, a paper or another `source`, which `url` may link to. It is shown as unverified."""
    words = (_typed(text, caller) or "").strip()
    if not words or not source.strip():
        raise UserError("an external quotation needs its source, and then its words.")
    if url and not url.startswith(("https://", "http://")):
        raise UserError("url must start with https:// or http://.")
    return External(words, source, url)
