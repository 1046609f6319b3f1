"""The columns of a study's table: the names that filters, `by` and `show` take."""

from __future__ import annotations

import enum
import functools
import operator
import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Protocol

from onrecord.base.errors import UserError, suggest
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.design.code import Code
from onrecord.design.schema import Rule
from onrecord.score.status import Status
from onrecord.score.trial import Trial

Kind = Literal["id", "design", "factor", "variable", "value", "status", "text", "measure", "label"]


class Labeller(Protocol):
    """What a column of labels needs of its audit."""

    name: str
    identity: str

    def why_missing(self, trial: Trial, column: str) -> str: ...

    def require_coverage(self, trials: Sequence[Trial], column: str) -> None: ...


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    get: Callable[[Trial], Any]
    options: tuple[Any, ...] | None = None  # every value it can have, where that is known
    stage: str | None = None
    audit: Labeller | None = None
    of_level: bool = False  # for a variable: whether levels set it, so that it differs between trials
    of_tries: bool = False  # whether only the pilots of `onrecord try` have it

    @property
    def is_outcome(self) -> bool:
        """Whether its values come from replies, and not from the design."""
        return self.kind not in ("id", "design", "factor", "variable")

    def why_missing(self, trial: Trial) -> str:
        """Why a trial has no value here."""
        if self.audit:
            return self.audit.why_missing(trial, self.name)
        if self.kind == "measure":
            spoilt = next((s for s in trial.stages.values() if s.status is not Status.VALID), None)
            if spoilt:
                return f"{spoilt.name} {spoilt.status}"
            return "failed" if trial.failed else "unsent" if trial.is_unplayed else "no value"
        stage = trial.stages.get(self.stage or "")
        return stage.status.value if stage and stage.status is not Status.VALID else "no value"


class Columns(dict[str, Column]):
    """A study's columns, by name. Labels are added on first use, since most pages need no audit."""

    def __init__(
        self, study: str, file: Path, own: Iterable[Column], labels: Callable[[], Iterable[Column]]
    ) -> None:
        self._study, self._labels = study, labels
        self._has_labels = False
        for column in own:
            if self.setdefault(column.name, column) is not column and column.kind != "variable":
                raise UserError(
                    f'"{column.name}" names both a {self[column.name].kind} and a {column.kind}. Rename one.',
                    file,
                )

    def everything(self) -> Columns:
        if not self._has_labels:
            self.update({column.name: column for column in self._labels()})
            self._has_labels = True
        return self

    def find(self, name: str) -> Column | None:
        """Looks a column up. `decision__status` stands for `decision.status` where a dot cannot be typed."""
        dotted = name.replace("__", ".")
        return self.get(name) or self.get(dotted) or self.everything().get(name) or self.get(dotted)

    def __missing__(self, name: str) -> Column:
        if column := self.find(name):
            return column
        labels = [other for other in self if self[other].audit and other.partition(".")[2] == name]
        hint = f"A label is named with its audit: {', '.join(labels)}." if labels else suggest(name, self)
        raise UserError(f'study {self._study} has no column "{name}". {hint}')


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def unique(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple({text_of(value): value for value in values if value is not None}.values())


def own_columns(
    study: str, trials: list[Trial], code: Code, stage_rules: dict[str, list[Rule]]
) -> Iterable[Column]:
    columns = list(_columns(study, trials, code, stage_rules))
    kept = [trial for trial in trials if not trial.design.only]
    if len(kept) == len(trials):
        return columns
    # A name that a try used may since have been dropped, or given to something else.
    tried = {name for trial in trials if trial.design.only for name in trial.stages}
    gone = {name for name in tried if not any(name in trial.stages for trial in kept)}
    rules = {name: own for name, own in stage_rules.items() if name not in gone}
    own = list(_columns(study, kept, code, rules))
    names = {column.name for column in own}
    tried_too = {(column.name, column.kind): column for column in columns}
    # The study's own columns keep their order, and also take the values that only a try has.
    return [
        *(replace(column, options=tried_too[column.name, column.kind].options) for column in own),
        *(replace(column, of_tries=True) for column in columns if column.name not in names),
    ]


def _columns(
    study: str, trials: list[Trial], code: Code, stage_rules: dict[str, list[Rule]]
) -> Iterable[Column]:
    conditions = list({id(t.planned.condition): t.planned.condition for t in trials}.values())
    yield Column("trial", "id", operator.attrgetter("id"))
    yield Column("study", "variable", lambda trial: trial.study.name, (study,))
    yield Column("panel", "design", operator.attrgetter("panel"), unique(c.panel for c in conditions))
    yield Column(
        "model", "design", operator.attrgetter("model"), tuple(dict.fromkeys(t.model for t in trials))
    )
    yield Column("repeat", "design", operator.attrgetter("repeat"), tuple(sorted({t.repeat for t in trials})))
    for factor in dict.fromkeys(factor for condition in conditions for factor in condition.factors):
        levels = unique(condition.factors.get(factor) for condition in conditions)
        yield Column(factor, "factor", functools.partial(_factor, factor), levels)
    for name, function in code.measures.items():
        yield Column(name, "measure", operator.methodcaller("measure", name), _declared_values(function))
    calling = _stages_with_calls(trials, stage_rules)
    for stage, rules in stage_rules.items():
        parsers = [rule.parser for rule in rules]
        keys = dict.fromkeys(key for parser in parsers for key in parser.keys())  # noqa: SIM118
        kind: Kind = "value" if all(rule.parse for rule in rules) and not keys else "text"
        for key in (None, *keys):
            known = [parser.options(key) for parser in parsers]
            options = None if None in known else unique(value for values in known for value in values or ())
            name = f"{stage}.{key}" if key else stage
            if key in ("status", "answer", "reasoning") or (key == "calls" and stage in calling):
                name = f"{stage}.value.{key}"
            yield Column(
                name, "value" if key else kind, functools.partial(_value, stage, key), options, stage
            )
        statuses = tuple(status.value for status in Status)
        yield Column(f"{stage}.status", "status", functools.partial(_status, stage), statuses, stage)
        for part in ("answer", "reasoning"):
            yield Column(f"{stage}.{part}", "text", functools.partial(_part, stage, part), stage=stage)
        if stage in calling:
            yield Column(f"{stage}.calls", "text", functools.partial(_calls, stage), stage=stage)
    of_levels = _variables_of_levels(trials)
    for variable in dict.fromkeys(name for c in conditions for name in (*c.vars, *c.hidden)):
        values = unique(c.vars.get(variable, c.hidden.get(variable)) for c in conditions)
        yield Column(
            variable,
            "variable",
            functools.partial(_variable, variable),
            values,
            of_level=variable in of_levels,
        )


def _variables_of_levels(trials: list[Trial]) -> set[str]:
    panels = [trial.design for trial in {trial.panel: trial for trial in trials}.values()]
    levels = (level for panel in panels for factor in panel.factors.values() for level in factor)
    return {variable for level in levels for variable in level.vars}


def _stages_with_calls(trials: list[Trial], stage_rules: dict[str, list[Rule]]) -> set[str]:
    """Those that offer tools, and those in which an import holds a call's result."""
    found = {stage for stage, rules in stage_rules.items() if any(rule.tools for rule in rules)}
    for trial in trials:
        if any(entry.type == "delivery" and entry.file.format > 1 for entry in trial.entries):
            found.update(name for name, stage in trial.stages.items() if name not in found and stage.calls)
    return found


def _calls(name: str, trial: Trial) -> list[Json] | None:
    stage = trial.stages.get(name)
    if stage is None or not stage.answered:
        return None
    return [{"name": call.name, "arguments": call.arguments} for call in stage.calls]


def _factor(name: str, trial: Trial) -> Any:
    return trial.planned.condition.factors.get(name)


def _variable(name: str, trial: Trial) -> Any:
    return trial.vars.get(name, trial.hidden.get(name))


def _value(name: str, key: str | None, trial: Trial) -> Any:
    stage = trial.stages.get(name)
    value = stage.value if stage else None
    if key is None:
        return value
    return value.get(key) if isinstance(value, dict) else None


def _status(name: str, trial: Trial) -> str | None:
    stage = trial.stages.get(name)
    return stage.status.value if stage else None


def _part(name: str, part: str, trial: Trial) -> str | None:
    stage = trial.stages.get(name)
    return stage.part(part) if stage else None


def _declared_values(function: Callable[..., Any]) -> tuple[Any, ...] | None:
    """A measure annotated with bool, a Literal or an Enum has a known set of values."""
    try:
        pending = [typing.get_type_hints(function).get("return")]
    except NameError:  # an annotation imported only for type checkers
        hint = function.__annotations__.get("return")
        return (True, False) if str(hint).replace(" | None", "") == "bool" else None
    values: list[Any] = []
    for hint in pending:
        if hint is bool:
            values += [True, False]
        elif typing.get_origin(hint) is Literal:
            values += typing.get_args(hint)
        elif isinstance(hint, enum.EnumMeta):
            values += [member.value for member in hint]  # type: ignore[var-annotated]
        elif type(None) in typing.get_args(hint):
            pending += [member for member in typing.get_args(hint) if member is not type(None)]
        else:
            return None
    return unique(values)
