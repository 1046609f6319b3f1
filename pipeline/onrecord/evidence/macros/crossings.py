"""Tables that set one thing against another: two columns, or the entrants of a contest."""

from collections.abc import Sequence
from typing import Any

from onrecord.base.errors import UserError, plural
from onrecord.base.values import text_of
from onrecord.evidence.kinds import Cell, Figure, Grid, Text, TrialLink
from onrecord.evidence.macros.base import Context, Selection, link_to, macro, names, selected
from onrecord.evidence.macros.expect import percentage
from onrecord.evidence.macros.rates import rate_of
from onrecord.evidence.macros.tables import MOST_VALUES, count_cell, if_not_run
from onrecord.evidence.wording import Words, denominator, name_in_words, sentences
from onrecord.publish.view import public
from onrecord.score.columns import unique
from onrecord.score.selection import Split, Trials
from onrecord.score.units import Units

_TONES = ((0.8, "good"), (0.6, "middling"), (0.4, "even"), (0.2, "low"), (0.0, "poor"))
_ROUND = ("holder", "challenger", "winner")


@macro
def said_against(
    context: Context, selection: Selection, *, said: str, delivered: str, caption: str | None = None
) -> Grid:
    """A table that crosses the column `said`, which is what the model reported, with `delivered`.

    `delivered` is the column that holds what really happened. A tick marks the cells in which the two agree.
    """
    trials = selected(selection)
    words, groups = Words(trials), trials.groups([delivered])
    # The columns follow the order of the rows, so that agreement runs down the diagonal.
    ranks = {text_of(truth): rank for rank, (truth,) in enumerate(groups) if truth is not None}
    columns = sorted((v for (v,) in trials.groups([said])), key=lambda v: ranks.get(text_of(v), len(ranks)))
    if max(len(columns), len(groups)) > 2 * MOST_VALUES + 1:
        raise UserError("these columns have too many different values to cross. Group them with a measure.")
    rows = []
    for (truth,), group in groups.items():
        saying = {text_of(value): members for (value,), members in group.groups([said]).items()}
        cells = [Cell(words.value(delivered, truth))]
        for value in columns:
            members = saying.get(text_of(value), group[:0])
            agrees = value is not None and text_of(value) == text_of(truth)
            cells.append(
                count_cell(f"The trials of {Words(members).place}", members, "agrees" if agrees else "")
            )
        rows.append(cells)
    across, down = words.column(said), words.column(delivered)
    header = [words.heading(delivered), *(f"{words.heading(said)}: {words.value(said, v)}" for v in columns)]
    note = "Each cell counts trials, and a tick marks those in which the two agree."
    default = f"How {across} compares with {down}, in {words.place}."
    return Grid(caption or default, header, rows, note=sentences(note, if_not_run(trials)))


@macro
def matrix(
    context: Context,
    selection: Selection,
    *,
    between: Sequence[str],
    chosen: str,
    of: str = "valid",
    pooled: bool = True,
    caption: str | None = None,
) -> Grid:
    """A table of choices between pairs: how often each column's entrant was chosen over each row's.

    `between` names the two factors of the pairs, and `chosen` the column that holds the choice. Both orders
    of a pair count together, unless `pooled=false`: then the row is the first of `between`.
    """
    trials, between = selected(selection), names(between)
    if len(between) != 2:
        raise UserError('between names the two factors of the pairs, as in between=["first", "second"].')
    words, units, field, pairs = Words(trials), Units(trials), trials.field(chosen), trials.groups(between)
    for pair, group in pairs.items():
        for trial in group:
            if (pick := field.get(trial)) is not None and text_of(pick) not in map(text_of, pair):
                raise UserError(
                    f'"{chosen}" must name one of the pair, '
                    f'but trial {trial.id} has "{pick}". Map it with a measure.'
                )
    titles = {
        entrant: words.value(between[0], entrant) for entrant in unique(e for pair in pairs for e in pair)
    }
    rows = []
    for row in titles:
        cells = [Cell(titles[row])]
        for column in titles:
            orders = [(row, column), (column, row)] if pooled else [(row, column)]
            how = f"where {titles[row]} meets {titles[column]}" + ("" if pooled else ", in that order")
            group = trials.subset((trial for order in orders for trial in pairs.get(order, ())), how)
            split = group.split({chosen: lambda pick, column=column: text_of(pick) == text_of(column)})
            if row == column or not split.n(of):
                cells.append(Cell("–", "blank"))
            else:
                cells.append(_shaded(group, split, {field.name: column}, of, units))
        rows.append(cells)
    lost = sum(field.get(trial) is None for trial in trials)
    note = sentences(
        f"Each share is out of all {denominator(of)} for that pair.",
        "Both orders of a pair count together." if pooled else "The row was always named first.",
        f"{plural(lost, 'trial')} gave no valid choice." if lost else "",
        words.clustering(units.names),
        if_not_run(trials),
    )
    default = f"How often the column was chosen over the row, in {words.place}."
    return Grid(caption or default, ["chosen over", *titles.values()], rows, style="matrix", note=note)


def _shaded(group: Trials, split: Split, outcome: dict[str, Any], of: str, units: Units) -> Cell:
    rate = rate_of(group, split, outcome, of, units)
    tone = next(tone for least, tone in _TONES if rate >= least)
    return Cell(
        Figure(rate, f"{percentage(float(rate))} ({rate.text})", rate.trials), tone, share=float(rate)
    )


@macro
def path(context: Context, trial: Any, *, rounds: str = "", caption: str | None = None) -> Grid:
    """A table of the rounds of one trial's tournament, in which each winner meets a new challenger.

    The trial's episode must note each round under the name of its stage, with `holder`, `challenger` and
    `winner`. `rounds` keeps only the notes whose names start with it.
    """
    found = trial.trial if isinstance(trial, TrialLink) else public(context.library.resolve(trial).trial)
    rows = []
    for name, note in found.notes.items():
        if not (name.startswith(rounds) and isinstance(note, dict) and note.keys() >= set(_ROUND)):
            continue
        link = link_to(found)
        link.text, link.stage = name_in_words(name), name if name in found.stages else None
        holder, challenger, winner = (note[key] for key in _ROUND)
        meeting = [
            Cell(Text(text_of(side)), "agrees" if side == winner else "") for side in (holder, challenger)
        ]
        result = "the holder stays" if winner == holder else "the challenger takes over"
        rows.append([Cell(link), *meeting, Cell(result)])
    if not rows:
        raise UserError(
            f"trial {found.id} noted no round. "
            f"Its episode should note each as NAME={{holder, challenger, winner}}."
        )
    default = f"The {plural(len(rows), 'round')} of trial {found.id[:8]}."
    header = ["round", "holder", "challenger", "result"]
    return Grid(caption or default, header, rows, style="prose", note="A tick marks who goes on.")
