"""What a study has sent: its trials, requests and attempts, the tokens used, and which model answered."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from onrecord.base.errors import plural
from onrecord.base.jsonio import Json
from onrecord.dialects.protocol import Reply
from onrecord.score.status import Status
from onrecord.score.study import Study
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


@dataclass
class Usage:
    tokens_in: int = 0
    tokens_out: int = 0
    served: Counter[str] = field(default_factory=Counter)
    tokens_cached: int = 0  # of `tokens_in`
    hidden_reasoning: int = 0  # replies

    def add(self, reply: Reply, names_model: bool = True) -> None:
        self.tokens_in += reply.tokens_in
        self.tokens_out += reply.tokens_out
        self.tokens_cached += reply.tokens_cached
        self.hidden_reasoning += reply.thought and not reply.reasoning
        if reply.model and names_model:
            self.served[reply.model] += 1


def usage(study: Study) -> dict[str, Usage]:
    """What each model used. Every reply is paid for, whether or not it counts."""
    found: dict[str, Usage] = {}
    for trial in study.trials:
        for stage in trial.stages.values() if trial.entries else ():
            for attempt in stage.attempts:
                if attempt.result == "reply":
                    used = found.setdefault(attempt.model or trial.model, Usage())
                    # A try may have used another model under this name.
                    used.add(stage.reply_to(attempt), names_model=not trial.design.only)
    return found


def usage_cautions(found: dict[str, Usage]) -> Iterator[str]:
    """What a reader should know of how the models were served."""
    for alias, used in found.items():
        if len(used.served) > 1:
            names = ", ".join(f"{name} ({count})" for name, count in used.served.items())
            yield f"model {alias} was answered by more than one model: {names}."
        if used.hidden_reasoning:
            yield (
                f"model {alias} reasoned in {plural(used.hidden_reasoning, 'reply')} for which the server "
                "returned no reasoning. Most servers return a summary only if `sampling` asks for one."
            )
