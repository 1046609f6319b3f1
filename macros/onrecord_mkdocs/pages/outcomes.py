"""What a trial came to, and the opening of what it said: at the top of its page, and as a row of a list."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from onrecord.base.errors import clipped
from onrecord.publish.view import Stage, Status, StudyView, TrialView
from onrecord_mkdocs.pages.conditions import Conditions, opening_messages
from onrecord_mkdocs.pages.markup import macros_of
from onrecord_mkdocs.titles import outcome_columns, title_of, value_words

_IN_A_ROW, _IN_FULL = 3, 24
_LONGEST, _QUESTION = 300, 200  # characters of a value, and of a question
# As in study.js.
_SHORT_ANSWER, _NOT_APPLICABLE = 60, "no value"
_HEADING_OR_BOLD = re.compile(r"^#{1,6} |(?<![\w)])\*\*(\S.*?)\*\*(?![\w(])", re.MULTILINE)


class Fact(NamedTuple):
    title: str
    words: str
    lacking: bool = False  # whether the words say why there is no value


class Outcomes:
    """Words the outcomes of a study's trials."""

    def __init__(self, study: StudyView, conditions: Conditions) -> None:
        self._study, self._conditions = study, conditions
        self._columns = outcome_columns(study)
        self._names = [column.name for column in self._columns]
        self._known = {column.name for column in study.columns if column.kind != "text"}
        self._stage = self.stage_of(self._names[:1])
        self._scores = [
            *[column.name for column in self._columns if column.kind == "value"][:_IN_FULL],
            *(column.name for column in self._columns if column.kind == "measure"),
        ]
        self.shared_row = functools.lru_cache(maxsize=20_000)(self.row)  # a table's cells share their trials

    def stage_of(self, columns: Sequence[str]) -> str | None:
        return next(filter(None, map(self._study.stage_behind, columns)), None)

    def main_stage(self, trial: TrialView, wanted: str | None = None) -> Stage | None:
        """Gives the wanted stage, or the outcome's. Failing those, the last, or an import's first."""
        for name in (wanted, self._stage):
            if name and name in trial.stages and trial.stages[name].answered:
                return trial.stages[name]
        answered = [stage for stage in trial.in_order() if stage.answered]
        return answered[0 if trial.source else -1] if answered else None

    def _facts(self, trial: TrialView, names: Sequence[str]) -> list[Fact]:
        return [
            Fact(title_of(self._study, name), clipped(value_words(self._study, name, value), _LONGEST))
            for name in names
            if (value := trial[name]) is not None
        ]

    def in_full(self, trial: TrialView) -> tuple[Fact, ...]:
        """Lists the stages that are not valid, and then the answers that were read and the measures."""
        spoilt = [
            Fact(title_of(self._study, stage.name), stage.status.value, lacking=True)
            for stage in trial.stages.values()
            if stage.attempts and stage.status is not Status.VALID
        ]
        return (*spoilt[:_IN_FULL], *self._facts(trial, self._scores))

    def row(self, trial: TrialView, columns: tuple[str, ...], reason: str, length: int) -> Markup:
        """Renders the inside of a trial's link in a list."""
        given = [name for name in columns if name in self._known]
        names = given or self._names
        facts = self._facts(trial, names[:_IN_FULL])[: len(given) or _IN_A_ROW]
        if not reason and names and trial[names[0]] is None:
            reason = trial.why_missing(names[0])
            if reason == _NOT_APPLICABLE and not given:  # its panel has another outcome
                reason = ""
        flags = [str(flag) for flag in (trial.standing, reason) if flag]
        stage = self.main_stage(trial, self.stage_of(columns))
        label, said = _opening(stage) if stage else ("", None)
        said = said and _HEADING_OR_BOLD.sub(r"\1", clipped(said, length))
        condition = self._conditions.in_a_line(trial)
        row = macros_of("parts.html").row
        return Markup(row(trial.id, flags, facts, question_of(trial), label, said, condition))


def question_of(trial: TrialView) -> str:
    """Gives the start of what an imported trial was first asked. A designed trial's factors say that."""
    messages = opening_messages(trial) if trial.source else []
    asked = [message.content for message in messages if message.role == "user"]
    return clipped(asked[-1].strip(), _QUESTION) if asked else ""


def _opening(stage: Stage) -> tuple[str, str]:
    """Gives a label and a text for a row: the answer, or the reasoning where the answer is a bare value."""
    answer = (stage.answer or "").strip()
    if len(answer) < _SHORT_ANSWER and (reasoning := stage.reply_to(stage.answered[-1]).reasoning):
        return "Reasoning", reasoning.strip()
    return "", answer or stage.part("calls") or ""
