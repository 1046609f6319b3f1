"""What a study's own page says of it, beyond what the template reads from its design."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

from onrecord.base.values import text_of
from onrecord.publish.view import StudyView, TrialView, kappa
from onrecord_mkdocs.browser.data import coding_pairs
from onrecord_mkdocs.pages.prompts import prompts_of

_MOST_PROMPTED_PANELS, _MOST_STAGES = 12, 30


class PanelRow(NamedTuple):
    name: str
    planned: int
    started: int
    finished: int
    left_out: Counter[str]  # its trials that are in no count, by their reasons


class AgreementRow(NamedTuple):
    first: str
    second: str
    agreed: int
    both: int  # the trials that have both labels
    kappa: float | None
    url: str  # of those on which they differ


def _agreements(study: StudyView) -> Iterator[AgreementRow]:
    for first, second in coding_pairs(study):
        labels = ((trial[first], trial[second]) for trial in study.trials if not trial.is_left_out)
        pairs = [(text_of(a), text_of(b)) for a, b in labels if a is not None and b is not None]
        if pairs:
            url = "browse.html#" + urlencode([("differ", first), ("differ", second)])
            yield AgreementRow(first, second, sum(a == b for a, b in pairs), len(pairs), kappa(pairs), url)


def _panel_row(name: str, trials: list[TrialView]) -> PanelRow:
    counted = [trial for trial in trials if not trial.is_left_out]
    left_out = Counter(str(trial.standing) for trial in trials if trial.is_left_out)
    started, finished = sum(trial.started for trial in counted), sum(trial.finished for trial in counted)
    return PanelRow(name, len(counted), started, finished, left_out)


def study_context(study: StudyView) -> dict[str, Any]:
    """Gives the variables of study.html."""
    panels: dict[str, list[TrialView]] = {}
    for trial in study.trials:
        panels.setdefault(trial.panel, []).append(trial)
    counts = study.counts
    stages = dict(list(counts["stages"].items())[:_MOST_STAGES])
    sources = [trial.source for trial in study.trials]
    imports = (trial for trial, source in zip(study.trials, sources, strict=True) if source)
    replies = (stage.reply for trial in imports if not trial.is_left_out for stage in trial.stages.values())
    endings = [reply.finish for reply in replies if reply]
    return {
        "counts": counts,
        "stages": stages,
        "statuses": [
            status
            for status in next(iter(stages.values()), ())
            if any(row[status] for row in stages.values())
        ],
        "panels": [_panel_row(name, trials) for name, trials in panels.items()],
        "imported": all(sources),
        "replies": len(endings),
        "unknown_endings": endings.count(None),
        "prompts": {
            name: prompts
            for name in list(panels)[:_MOST_PROMPTED_PANELS]
            if (prompts := prompts_of(panels[name]))
        },
        "measures": [column for column in study.columns if column.kind == "measure"],
        "agreements": list(_agreements(study)),
        "sources": list({(source["name"], source["sha256"]): None for source in sources if source}),
    }
