"""How a run is going and how it ended, in words, for the command line and for Python alike."""

from collections.abc import Iterator

from onrecord.base.errors import listed, plural
from onrecord.collect.calls import TOOL_FAULTS
from onrecord.collect.recorder import Progress
from onrecord.collect.run import Outcome
from onrecord.score.usage import usage_cautions


def counts(progress: Progress) -> str:
    spent = f", {progress.spent:.4g} spent" if progress.spent else ""
    trials = f"{progress.done:,}/{progress.total:,} done, {progress.failed:,} failed"
    return f"{trials}, {progress.tokens:,} tokens{spent}"


def summary(progress: Progress) -> str:
    if not progress.total:
        return "Nothing to send."
    return f"{counts(progress)}, in {plural(progress.attempts, 'attempt')}."


def cautions(outcome: Outcome) -> list[str]:
    progress = outcome.progress
    faults = [
        f"the tool {tool} {TOOL_FAULTS[error]} in {plural(count, 'call')}. The model was sent each error."
        for (tool, error), count in progress.tool_faults.items()
    ]
    return list(dict.fromkeys([*outcome.warnings, *usage_cautions(progress.usage), *faults]))


def shortfalls(outcome: Outcome, resumes: bool = True) -> Iterator[str]:
    """What was left uncollected, and what to do about it. A try is never resumed."""
    progress = outcome.progress
    if progress.stopped:
        kept = ", and the same command resumes" if resumes else ""
        yield f"Stopped: {progress.stopped}. Every reply so far is kept{kept}."
    elif outcome.failed:
        for message, count in progress.failures.most_common(5):
            yield f"  {count} x {message}"
        again = " The same command tries them again." if resumes else ""
        yield f"{plural(outcome.failed, 'trial')} still failed.{again}"
    for gate in outcome.blocked:
        yield f"{gate}. It holds back {listed(gate.stops)}."
    if any(gate.is_decided for gate in outcome.blocked):
        yield 'To collect them all the same, on record: --override GATE --reason "...".'


def fell_short(outcome: Outcome) -> bool:
    is_gated = any(gate.is_decided for gate in outcome.blocked)
    return bool(outcome.progress.stopped or outcome.failed or is_gated)
