"""A run's progress bar, and its closing words."""

import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import typer

from onrecord.cli.common import say, warn
from onrecord.collect import report
from onrecord.collect.recorder import Progress
from onrecord.collect.run import INTERRUPTED, Outcome, RunOptions, run
from onrecord.score.study import Study

_TICK, _LOG_EVERY = 0.25, 30.0
_FINISHING = "finishing the requests in flight; Ctrl-C again gives them up"


def _log(progress: Progress, over: threading.Event) -> None:
    """For a log file, where a bar cannot be redrawn."""
    told, last = False, time.monotonic()
    while not over.wait(_TICK):
        if progress.stopped == INTERRUPTED and not told:
            told = True
            warn(_FINISHING)
        if time.monotonic() - last >= _LOG_EVERY:
            last = time.monotonic()
            warn(report.counts(progress))


def _watch(outcome: Outcome, over: threading.Event) -> None:
    progress = outcome.progress
    if not sys.stderr.isatty():
        _log(progress, over)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.BarColumn(),
        bars.TextColumn("{task.description}"),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False, speed_estimate_period=600
    ) as bar:
        task = bar.add_task("", total=None)
        while not over.wait(_TICK):
            bar.update(
                task,
                total=progress.total or None,
                completed=progress.done + progress.failed,
                description=_FINISHING if progress.stopped else report.counts(progress),
                refresh=True,
            )


def run_with_progress(open_study: Callable[[], Study], options: RunOptions) -> Outcome:
    outcome, over = Outcome(), threading.Event()
    watcher = threading.Thread(target=_watch, args=(outcome, over), daemon=True)
    watcher.start()
    try:
        run(open_study, replace(options, warn=lambda text: warn(f"warning: {text}")), outcome)
    finally:
        over.set()
        watcher.join()
    return outcome


def say_outcome(outcome: Outcome, resumes: bool = True) -> None:
    """Exits unless the run collected all that it set out to."""
    for caution in report.cautions(outcome):
        warn(f"warning: {caution}")
    say(report.summary(outcome.progress))
    for line in report.shortfalls(outcome, resumes):
        warn(line)
    if report.fell_short(outcome):
        raise typer.Exit(130 if outcome.progress.stopped == INTERRUPTED else 1)


def run_and_report(open_study: Callable[[], Study], options: RunOptions) -> None:
    say_outcome(run_with_progress(open_study, options))
