"""What a result does not count: trials that were left out, and trials that have yet to be run."""

from __future__ import annotations

from dataclasses import replace

from onrecord.base.errors import listed, plural
from onrecord.evidence.kinds import Chart, Figure, Grid
from onrecord.evidence.wording import capitalised, sentences
from onrecord.score.selection import Trials
from onrecord.score.standing import describe_left_out


def why_partial(trials: Trials) -> str | None:
    """The error for a result over trials that are still to be run."""
    if not (unplayed := trials.unplayed):
        return None
    study, panels = unplayed[0].study.name, dict.fromkeys(trial.panel for trial in unplayed)
    return (
        f"this result is partial: {plural(len(unplayed), 'trial')} of panel {listed(panels)} of {study} "
        f"not yet run. Finish with `onrecord run {study}`, or give the panel `stopped: REASON` in study.yml."
    )


def note_omissions(result: object, trials: Trials) -> None:
    """Says on a number, a table or a chart how many of its trials were left out or are not yet run."""
    unplayed = f"partial: {plural(len(trials.unplayed), 'trial')} not yet run" if trials.unplayed else ""
    left_out = f"left out: {describe_left_out(trials.left_out)}" if trials.left_out else ""
    if note := "; ".join(filter(None, [unplayed, left_out])):
        _add_note(result, note)


def _add_note(result: object, note: str) -> None:
    sentence = f"{capitalised(note)}."
    if isinstance(result, Chart):
        _add_note(result.table, note)
    elif isinstance(result, Grid):
        result.note = sentences(result.note, sentence)
    elif isinstance(result, Figure) and note not in result.note:
        result.note = "; ".join(filter(None, [result.note, note]))
        if result.trials:
            result.trials = replace(result.trials, method=sentences(result.trials.method, sentence))
    for part in result.parts.values() if isinstance(result, Figure | Grid) else ():
        _add_note(part, note)
