"""A review in the browser: what is to be labelled next, and each label written down as it is given."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

from onrecord.audit.packets import Coder, shuffled, stored_label, typed_value
from onrecord.audit.shown import ShownTrials
from onrecord.base.errors import UserError, listed
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.design.parsers import Invalid
from onrecord.design.templates import fill_template
from onrecord.score.labels import span_at
from onrecord.score.stage import PARTS
from onrecord.score.trial import Trial
from onrecord.store.writer import Writer

_GIVEN_IN = {"name": "onrecord review --serve"}  # where a file's labels have the file


class Review:
    """One reviewer's pass over some trials. It starts at the first question that they have not answered.

    Only labels that were given since it started can be undone, since the reviewer may have seen the audit's
    own labels in between.
    """

    def __init__(self, shown: ShownTrials, trials: Iterable[Trial], coder: Coder, writer: Writer) -> None:
        self.shown, self.coder, self._audit, self._writer = shown, coder, shown.audit, writer
        self.trials = shuffled(self._audit, trials)
        earlier = self._audit.codings.get(coder.coding, {})
        self._answers: dict[Trial, dict[str, Any]] = {
            trial: {name: label.value for name, label in earlier.get(trial.id, {}).items()}
            for trial in self.trials
        }
        self._steps: list[tuple[Trial, Json | None]] = []  # each label that was given, or None for a skip

    def _open_question(self, trial: Trial) -> str | None:
        answers, questions = self._answers[trial], self._audit.book.questions
        return next((n for n in questions if n not in answers and questions[n].applies(answers)), None)

    @property
    def done(self) -> int:
        """How many trials have an answer to every question."""
        return sum(self._open_question(trial) is None for trial in self.trials)

    @property
    def current(self) -> tuple[Trial, str] | None:
        """The trial and the question that are next, or None at the end."""
        skipped = {trial for trial, label in self._steps if label is None}
        open_ones = ((trial, self._open_question(trial)) for trial in self.trials if trial not in skipped)
        return next(((trial, name) for trial, name in open_ones if name), None)

    def state(self) -> Json:
        """What the page shows beside the transcript. It holds nobody else's label."""
        book = self._audit.book
        state = {"audit": book.title or self._audit.name, "by": self.coder.by, "can_undo": bool(self._steps)}
        progress = {"done": self.done, "total": len(self.trials)}
        if self.current is None:
            return state | progress
        trial, name = self.current
        question, stage = book.questions[name], self._audit.stage_name(trial)
        return state | {
            **progress,
            "trial": trial.id,
            "condition": self.shown.condition(trial),
            "instructions": self._filled(book.instructions, trial),
            "question": name,
            "ask": self._filled(question.ask, trial) or name,
            "options": question.options,
            "cited": [option for option in question.options if question.needs_span(option)],
            "form": question.answer_form,
            "scope": f"Label the {book.part}" + ("." if book.reads_transcripts else f" of “{stage}”."),
        }

    def _filled(self, prompt: str, trial: Trial) -> str:
        if not self._audit.templates:
            return prompt
        seen = {name: self.shown.trial(trial)[name] for name in self._audit.columns_seen}
        return fill_template(
            prompt, {"text": "[the text]", "prompt": self.shown.stages(trial)[0].prompt, **seen}
        )

    def parts_shown(self, trial: Trial) -> set[tuple[str, str]] | None:
        """The stages and parts that the codebook lets a reader see. None for the whole transcript."""
        book = self._audit.book
        if book.reads_transcripts:
            return None
        [stage] = self._audit.stages_of(trial)
        parts: set[str] = {book.part}
        if book.context != "none":
            used_tools = book.part == "answer" and len(stage.answered) > 1
            parts |= {"prompt", "calls", "delivery"} if used_tools else {"prompt"}
        asked = trial.asked() if book.context == "conversation" else []
        before = [
            earlier for earlier in asked[: asked.index(stage) if asked else 0] if earlier.seat == stage.seat
        ]
        shown = {(earlier.name, part) for earlier in before for part in PARTS if part != "reasoning"}
        return shown | {(stage.name, part) for part in parts}

    def _require_current(self, target: str, name: str) -> Trial:
        current = self.current
        if current is None or (current[0].id, current[1]) != (target, name):
            raise UserError("That was answered already, perhaps in another tab. This is the next question.")
        return current[0]

    def give(self, target: str, name: str, typed: str, places: Sequence[str], comment: str) -> None:
        """Records one label. `places` are those of the words that it cites. It returns once it is on disk."""
        trial, question = self._require_current(target, name), self._audit.book.questions[name]
        try:
            value = typed_value(question, typed.strip())
        except Invalid as invalid:
            raise UserError(f"That cannot be read: {invalid}.") from None
        if not typed.strip() or (question.options and text_of(value) not in question.options):
            raise UserError(f"The answer must be {listed(question.options, 20) or question.answer_form}.")
        stages = self._audit.stages_of(trial)
        if not all(span_at(place, stages, self._audit.part).found for place in places):
            raise UserError(f"Cite words from the {self._audit.book.part} that is being labelled.")
        if question.needs_span(text_of(value)) and not places:
            raise UserError(f"The label “{text_of(value)}” needs a citation. Select the words that show it.")
        label = stored_label(self._audit, trial, name, value, spans=list(places), comment=comment.strip())
        self._record(trial, label)
        self._answers[trial][name] = value
        self._steps.append((trial, label))

    def skip(self, target: str, name: str) -> None:
        """Leaves a trial for a later review."""
        self._steps.append((self._require_current(target, name), None))

    def undo(self) -> None:
        """Takes back the last step. The journal keeps the label, and says that it was undone."""
        if not self._steps:
            raise UserError("There is nothing to undo.")
        trial, label = self._steps[-1]
        if label:
            self._record(trial, label | {"undone": True})
            del self._answers[trial][label["question"]]
        self._steps.pop()

    def _record(self, trial: Trial, label: Json) -> None:
        self._writer.append(self.coder.event(self._audit, trial.id, [label], _GIVEN_IN))
        asyncio.run(self._writer.durable())
