"""What each model used, and which model really answered."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from onrecord.base.errors import plural
from onrecord.dialects.replies import Reply
from onrecord.score.study import Study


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
