"""Counts trials, requests and attempts, and the stages by status."""

from collections import Counter
from collections.abc import Sequence

from onrecord.base.jsonio import Json
from onrecord.score.status import Status
from onrecord.score.trial import Trial


def tally(trials: Sequence[Trial]) -> Json:
    """Trials, requests and attempts are three counts. Trials that are left out are counted apart."""
    everything, trials = trials, [trial for trial in trials if not trial.is_left_out]
    stages: dict[str, Counter[str]] = {}
    results: Counter[str] = Counter()
    requests = 0
    for trial in trials:
        for name, stage in trial.stages.items():
            stages.setdefault(name, Counter())[stage.status] += 1
            sent = [attempt for attempt in stage.attempts if attempt.request]
            results.update(attempt.result for attempt in sent)
            requests += len({attempt.round for attempt in sent})
    return {
        "trials": len(trials),
        "left_out": len(everything) - len(trials),
        "finished": sum(trial.finished for trial in trials),
        "requests": requests,
        "attempts": results.total(),
        "failed_attempts": results["failure"],
        "interrupted_attempts": results["interrupted"],
        "stages": {
            name: {status.value: counts[status] for status in Status} for name, counts in stages.items()
        },
    }
