"""Collecting from Python, in a script or a notebook."""

import sys
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from onrecord.base.project import Project
from onrecord.collect import report
from onrecord.collect import run as running
from onrecord.collect.pilots import new_pilot
from onrecord.collect.run import Outcome, RunOptions
from onrecord.score.library import AuditedStudy, load
from onrecord.score.selection import Trials
from onrecord.score.study import Study
from onrecord.store.locks import WHOLE, Shard

Names = str | Iterable[str]
_TICK = 1.0  # seconds between updates of the progress line


def run(
    study: str,
    *,
    limit: int | None = None,
    panel: Names = (),
    model: Names = (),
    base_url: Names = (),
    concurrency: int = 8,
    budget: float | None = None,
    shard: Shard = WHOLE,
    ray: str | None = None,
    override: Names = (),
    reason: str = "",
    project: Path | str | None = None,
) -> Trials:
    """Collects a study, or resumes it, and returns its trials as `load` would.

    The options are those of `onrecord run`, with `shard` as a pair such as `(2, 4)`. `project` is any folder
    inside the project. Bad input raises UserError before anything is sent. A run that leaves trials
    uncollected says so in a warning. Interrupting it keeps every reply, and the same call resumes.
    """
    folder = Project.find(project).study_folder(study)
    options = RunOptions(
        base_urls=_names(base_url),
        concurrency=concurrency,
        limit=limit,
        panels=_names(panel),
        models=_names(model),
        shard=shard,
        ray=ray,
        budget=budget,
        override=_names(override),
        reason=reason,
    )
    _collect(lambda: AuditedStudy(folder), options)
    if options.panels:  # a pilot that was asked for by name is not left out
        return load(study, pilots=True, project=project).where(panel=list(options.panels))
    return load(study, project=project)


def try_(
    study: str,
    n: int = 3,
    *,
    panel: str | None = None,
    model: Names = (),
    base_url: Names = (),
    concurrency: int = 8,
    project: Path | str | None = None,
) -> Trials:
    """Plays `n` trials of the study file as it stands into a new pilot, and returns them.

    It does what `onrecord try` does. Nothing but the pilot is frozen, so prompts can still be edited.
    """
    name, open_study = new_pilot(Project.find(project).study_folder(study), n, panel, _names(model))
    options = RunOptions(base_urls=_names(base_url), concurrency=concurrency, panels=(name,), trying=True)
    _collect(open_study, options)
    return Trials.of([open_study()], {"panel": name})


def _names(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def _collect(open_study: Callable[[], Study], options: RunOptions) -> None:
    """Runs a study in a thread, since a notebook's own thread is already running an event loop."""
    outcome = Outcome()
    interrupted = False
    with ThreadPoolExecutor(1) as thread:
        collecting = thread.submit(running.run, open_study, options, outcome)
        while not collecting.done():
            try:
                if wait([collecting], _TICK).not_done and outcome.progress.total:
                    print(report.counts(outcome.progress), end="\r", file=sys.stderr, flush=True)
            except KeyboardInterrupt:
                interrupted = True
                outcome.interrupt()
    collecting.result()
    print(report.summary(outcome.progress), file=sys.stderr)
    if interrupted:
        raise KeyboardInterrupt
    shortfall = "\n".join(report.shortfalls(outcome, resumes=not options.trying))
    for text in filter(None, [*report.cautions(outcome), shortfall]):
        warnings.warn(text, stacklevel=3)
