"""What a result does not count: trials that were left out, and trials that have yet to be run."""

from dataclasses import replace

from onrecord.base.errors import listed, plural
from onrecord.evidence.kinds import Chart, Figure, Grid
from onrecord.evidence.wording import capitalised, sentences
from onrecord.score.selection import Trials
from onrecord.score.trial import describe_left_out


def note_omissions(result: Figure | Grid | Chart, trials: Trials) -> str | None:
    """Says on a result how many of its trials were left out or are not yet run.

    Gives the error for a result that is partial. A table that only names trials as proposed is not.
    """
    grid = result.table if isinstance(result, Chart) else result
    unplayed = list(trials.unplayed)
    if isinstance(grid, Grid) and unplayed:
        has_begun = any(trial.started for trial in trials)
        unplayed = [trial for trial in unplayed if has_begun and trial.id not in grid.not_run]
    partial = f"partial: {plural(len(unplayed), 'trial')} not yet run" if unplayed else ""
    left_out = f"left out: {describe_left_out(trials.left_out)}" if trials.left_out else ""
    if note := "; ".join(filter(None, [partial, left_out])):
        _add_note(grid, note)
    if not unplayed:
        return None
    study, panels = unplayed[0].study.name, dict.fromkeys(trial.panel for trial in unplayed)
    return (
        f"this result is partial: {plural(len(unplayed), 'trial')} of panel {listed(panels)} of {study} "
        f"not yet run. Finish with `onrecord run {study}`, or give the panel `stopped: REASON` in study.yml."
    )


def is_planned_size(count: Figure, trials: Trials) -> bool:
    """Whether a count is just the size of a selection, whose unrun trials are of panels not yet begun."""
    begun = {(trial.study, trial.panel) for trial in trials if trial.started}
    proposed = {trial for trial in trials if (trial.study, trial.panel) not in begun}
    return int(count) == len(trials) and proposed.issuperset(trials.unplayed)


def _add_note(result: object, note: str) -> None:
    sentence = f"{capitalised(note)}."
    if isinstance(result, Grid):
        result.note = sentences(result.note, sentence)
    elif isinstance(result, Figure) and note not in result.note:
        result.note = "; ".join(filter(None, [result.note, note]))
        if result.trials:
            result.trials = replace(result.trials, method=sentences(result.trials.method, sentence))
    for part in result.parts.values() if isinstance(result, Figure | Grid) else ():
        _add_note(part, note)
