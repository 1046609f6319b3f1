"""What a judge or a reviewer is shown of a trial: the text to label, and what came before it."""

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.publish.view import StudyView, TrialView, view_of
from onrecord.score.audits import Audit
from onrecord.score.labels import CitedSpan
from onrecord.score.library import AuditedStudy
from onrecord.score.stage import Stage
from onrecord.score.trial import Trial


class ShownTrials:
    """An audit's trials as those who label them see them. The study's masks apply unless `unmasked`."""

    def __init__(self, audit: Audit, unmasked: bool = False) -> None:
        assert isinstance(audit.study, AuditedStudy)
        self.audit = audit
        self.study = StudyView(audit.study, apply_rules=False) if unmasked else view_of(audit.study)

    def trial(self, trial: Trial) -> TrialView:
        return self.study.by_id[trial.id]

    def stages(self, trial: Trial) -> list[Stage]:
        return [self.trial(trial).stages[stage.name] for stage in self.audit.stages_of(trial)]

    def text(self, trial: Trial) -> str | None:
        return self.audit.text_of(trial, through=lambda stage: self.trial(trial).stages[stage.name])

    def words(self, trial: Trial, span: CitedSpan) -> str:
        """The words that a label cites, as they stand in the trial."""
        if not (span.match and span.stage):
            return self.study.text(span.quote)
        text = self.trial(trial).stages[span.stage].part(span.part) or ""
        return " […] ".join(text[start:end] for start, end in span.match.spans)

    def condition(self, trial: Trial) -> str:
        """The model and the factors' levels, or nothing if the audit is blind."""
        if self.audit.book.blind:
            return ""
        condition = {"model": self.trial(trial).model, **self.trial(trial).factors}
        return "Condition: " + ", ".join(f"{name} = {text_of(level)}" for name, level in condition.items())

    def context(self, trial: Trial) -> str:
        """All that is shown besides the text."""
        book, parts = self.audit.book, [self.condition(trial)]
        if book.context != "none":
            [stage] = self.stages(trial)
            messages = stage.conversation()[-1 if book.context == "prompt" else 0 :]
            lines = [line for message in messages for line in _lines_of(message)]
            if book.part == "answer":
                lines += _tool_use(stage)
            parts.append("What came before the text:\n" + "\n".join(lines))
        return "\n\n".join(filter(None, parts))


def _lines_of(message: Json) -> list[str]:
    functions = [call["function"] for call in message.get("tool_calls", ())]
    calls = [f"Assistant calls: {function['name']}({function['arguments']})" for function in functions]
    if calls and not message["content"]:
        return calls
    return [f"{message['role'].capitalize()}: {message['content']}", *calls]


def _tool_use(stage: Stage) -> Iterator[str]:
    """What the stage itself called, and got back, before it answered."""
    for round_ in stage.rounds:
        if round_.remark.strip():
            yield f"Assistant: {round_.remark}"
        for call in round_.calls:
            yield f"Assistant calls: {call.text}"
            if call.result and not round_.final:
                yield f"Tool: {call.result.text}"
