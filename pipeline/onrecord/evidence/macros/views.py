"""Charts. Each carries its table; drawing is left to the site."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from onrecord.base.errors import UserError, plural, suggest
from onrecord.base.jsonio import map_strings
from onrecord.evidence.kinds import Cell, Chart, Figure, Grid, Group, Point, TrialSet
from onrecord.evidence.macros.base import Context, Selection, Where, macro, merged, names, option, selected
from onrecord.evidence.macros.computed import call_python
from onrecord.evidence.macros.expect import as_points, percentage, written
from onrecord.evidence.macros.numbers import in_points
from onrecord.evidence.macros.rates import compared, counted, level_of, level_text, rate_of, units_of
from onrecord.evidence.macros.tables import Breakdown, BreakdownRow, break_down, if_not_run
from onrecord.evidence.wording import Words, capitalised, denominator, sentences
from onrecord.score import stats
from onrecord.score.stage import Stage
from onrecord.score.status import Status

_MOST_MARKS = 400
_CURVE_STEPS = 200
_FLOW: dict[str, Callable[[Stage], bool]] = {
    "planned": lambda stage: True,
    "sent": lambda stage: any(attempt.request for attempt in stage.attempts),
    "answered": lambda stage: stage.counted is not None,
    "valid": lambda stage: stage.status is Status.VALID,
}
Placing = Callable[[BreakdownRow, str], tuple[str | float, str]]  # gives a mark's place and series


def _marks(
    breakdown: Breakdown, level: float, caption: str | None, place: Placing
) -> tuple[Grid, list[Point]]:
    """A chart's marks, and a table that holds all that they show."""
    titles = breakdown.titles
    if (marks := len(breakdown.rows) * len(titles)) > _MOST_MARKS:
        raise UserError(
            f"the chart would have {marks} marks. Group by fewer columns, or pick values with value=..."
        )
    points, rows = [], []
    for row in breakdown.rows:
        estimates = breakdown.estimates(row, level)
        rows.append([cell for cell, _ in estimates])
        for title, (cell, ends) in zip(titles, estimates, strict=True):
            if ends and isinstance(cell.content, Figure):
                points.append(Point(*place(row, title), cell.content, *ends))
    return breakdown.grid(rows, caption, breakdown.interval_note(level)), points


@macro
def chart(
    context: Context,
    selection: Selection,
    by: str | Sequence[str] = (),
    show: str | None = None,
    *,
    mean: str | None = None,
    of: str = "assigned",
    value: Any = None,
    confidence_level: float | None = None,
    caption: str | None = None,
) -> Chart:
    """What `table` shows, drawn with intervals that are clustered by the study's unit."""
    breakdown = break_down(selected(selection), by, of, show, value, mean)
    words, by = breakdown.words, breakdown.by
    units_of(context, *(row.trials for row in breakdown.rows))

    def place(row: BreakdownRow, title: str) -> tuple[str, str]:
        return " · ".join(words.values(by, row.keys)) or "all", title

    grid, points = _marks(breakdown, level_of(confidence_level), caption, place)
    rows, column = " · ".join(map(words.heading, by)), words.heading(breakdown.field.name)
    if breakdown.averaged:
        return Chart("means", grid, f"mean {column}", rows, points, series=column)
    return Chart("rates", grid, f"share of {denominator(of)}", rows, points, series=column)


@macro
def curve(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    x: str,
    by: str | Sequence[str] = (),
    predicted: Mapping[str, str] | None = None,
    of: str = "assigned",
    confidence_level: float | None = None,
    caption: str | None = None,
    **outcome: Any,
) -> Chart:
    """A rate against the numeric factor `x`, with a series for each group in `by`.

    `predicted` maps the name of each line to a function of x in the study's Python.
    """
    trials, outcome, by = selected(selection), merged(where, outcome), names(by)
    caption = option(trials, outcome, "caption", caption)
    level = level_of(option(trials, outcome, "confidence_level", confidence_level))
    if len(outcome) != 1:
        raise UserError('give one outcome, as in decision="VERIFY".')
    [(show, wanted)] = outcome.items()
    words, field = Words(trials), trials.field(x)
    xs = sorted({field.number(field.get(trial)) for trial in trials})
    if not all(map(math.isfinite, xs)):
        raise UserError(f'"{x}" is not finite in every trial, so it cannot be an axis. Narrow the selection.')
    breakdown = Breakdown(trials, [x, *by], show, of, [wanted])
    units_of(context, *(row.trials for row in breakdown.rows))

    def place(row: BreakdownRow, title: str) -> tuple[float, str]:
        return float(row.keys[0]), " · ".join(words.values(by, row.keys[1:])) or "observed"

    grid, points = _marks(breakdown, level, caption, place)
    steps = [round(xs[0] + (xs[-1] - xs[0]) * step / _CURVE_STEPS, 9) for step in range(_CURVE_STEPS + 1)]
    lines = {}
    for name, function in (predicted or {}).items():
        ys = {at: float(call_python(trials.studies[0], function, at)) for at in (*steps, *xs)}
        if not all(0 <= y <= 1 for y in ys.values()):
            raise UserError(f"{function} must predict a rate from 0 to 1.")
        lines[name] = sorted(ys.items())
        grid.header = [*grid.header, name]
        grid.rows = [
            [*cells, Cell(percentage(ys[float(row.keys[0])]))]
            for cells, row in zip(grid.rows, breakdown.rows, strict=True)
        ]
    axis = f"share of trials in which {words.outcome(outcome)}"
    return Chart(
        "curve", grid, axis, words.heading(x), points, lines, series=" · ".join(map(words.heading, by))
    )


@macro
def forest(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    across: str,
    by: str | Sequence[str] = (),
    of: str = "assigned",
    confidence_level: float | None = None,
    caption: str | None = None,
    **outcome: Any,
) -> Chart:
    """The difference in a rate between the two levels of `across`, for each group in `by` and for all.

    The intervals are Newcombe's. They are clustered by the study's unit, and allow for units in both levels.
    """
    trials, outcome, by = selected(selection), merged(where, outcome), names(by)
    caption = option(trials, outcome, "caption", caption)
    confidence = level_of(option(trials, outcome, "confidence_level", confidence_level))
    words, units = Words(trials), units_of(context, trials)
    levels = [level for (level,) in trials.groups([across])]
    if len(levels) != 2:
        raise UserError(
            f'a forest plot needs two levels of "{across}", and the selection has {len(levels)}. Narrow it.'
        )
    titles = [words.value(across, level) for level in levels]
    groups = [
        (" · ".join(words.values(by, keys)), group) for keys, group in trials.groups(by).items() if keys
    ]
    method = sentences(
        f"The ranges are {level_text(confidence)} Newcombe intervals.",
        words.clustering(units.names) or "They treat all trials as independent.",
    )
    points, rows = [], []
    for label, group in [*groups, ("all together", trials)]:
        sides = [(side, side.split(outcome)) for side in (group.where({across: level}) for level in levels)]
        first, second = (rate_of(side, split, outcome, of, units) for side, split in sides)
        gap, last = first - second, Cell("none", "quiet")
        if not math.isnan(gap):
            samples = [units.sample(split.ones_and_zeros(of)) for _, split in sides]
            low, high = stats.newcombe(samples[0], samples[1], confidence)
            ends = f"{as_points(low)} to {as_points(high)}"
            ends_in_words = f"with an interval of {ends} percentage points"
            said = f"It is {first.text} minus {second.text}, {ends_in_words}. {method}"
            behind = replace(compared(sides, outcome, of, said), value=in_points(gap, 0))
            points.append(Point(label, "", Figure(gap, f"{first.text} − {second.text}", behind), low, high))
            last = Cell(Figure(gap, as_points(gap), behind), note=ends)
        rows.append([Cell(label), Cell(first), Cell(second), last])
    axis = f"{titles[0]} minus {titles[1]}"
    default = (
        f"How much more often {words.outcome(outcome)} when {words.column(across)} is {titles[0]} "
        f"than when it is {titles[1]}{words.by(by)}, in {words.place}."
    )
    rows_are = " · ".join(map(words.heading, by)) or "group"
    header = [rows_are, *titles, "difference, in percentage points"]
    note = sentences(f"Each count is out of all the group's {denominator(of)}.", method)
    return Chart("forest", Grid(caption or default, header, rows, note=note), axis, rows_are, points)


@macro
def flow(
    context: Context, selection: Selection, stages: str | Sequence[str] = (), *, caption: str | None = None
) -> Chart:
    """How many trials were planned, sent, answered and valid, at each of the `stages`, or at all of them."""
    trials = selected(selection)
    words, known = Words(trials), dict.fromkeys(name for trial in trials for name in trial.stages)
    points, rows = [], []
    for name in names(stages) or known:
        if name not in known:
            raise UserError(f'there is no stage "{name}". {suggest(name, known)}')
        title = words.column(name)
        planned, cells = [trial for trial in trials if name in trial.stages], [Cell(words.heading(name))]
        for step, test in _FLOW.items():
            lost = {t: t.stages[name].status.value for t in planned if not test(t.stages[name])}
            kept = [trial for trial in planned if trial not in lost]
            groups = Group(capitalised(step), kept), Group(f"Not {step}", tuple(lost), lost)
            behind = TrialSet(f"How often {title} was {step}, in {words.place}", groups, columns=(name,))
            figure = counted(len(kept), behind)
            points.append(Point(words.heading(name), step, figure, 0, len(kept)))
            cells.append(Cell(figure))
        rows.append(cells)
    default = f"How many trials were planned, sent, answered and valid at each stage, in {words.place}."
    not_run = frozenset(trial.id for trial in trials.unplayed)  # how many were sent is what it shows
    grid = Grid(caption or default, ["stage", *_FLOW], rows, note=if_not_run(trials), not_run=not_run)
    return Chart("flow", grid, "trials", "stage", points)


@macro
def own_chart(context: Context, selection: Selection, function: str, *, caption: str) -> Chart:
    """The Altair chart that `function`, in the study's Python, draws from the selection's DataFrame."""
    import altair as alt

    trials = selected(selection)
    words, drawn = Words(trials), call_python(trials.studies[0], function, trials.frame())
    if not isinstance(drawn, alt.TopLevelMixin):
        raise UserError(f"{function} must return an Altair chart, not {type(drawn).__name__}.")
    with alt.data_transformers.disable_max_rows():
        spec = map_strings(drawn.to_dict(), words.text)
    data = [row for rows in spec.get("datasets", {}).values() for row in rows]
    if not data:
        raise UserError(
            f"the chart from {function} holds no data. Draw it from the DataFrame that it is given."
        )
    used = repr({key: value for key, value in spec.items() if key != "datasets"})
    columns = [name for name in dict.fromkeys(key for row in data for key in row) if name in used]

    def cell(value: Any) -> Cell:
        return Cell(
            written(value) if isinstance(value, float) and math.isfinite(value) else words.text(value)
        )

    rows = [[cell(row.get(name)) for name in columns] for row in data]
    method = "The chart was drawn from these trials by the study's own code."
    behind = Figure(len(trials), plural(len(trials), "trial"), TrialSet.plain(trials, method))
    grid = Grid(caption, [words.heading(name) for name in columns], rows)
    return Chart("own", grid, points=[Point("", "", behind, 0, 0)], spec=spec)
