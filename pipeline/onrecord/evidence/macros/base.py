"""What all macros share: the registry, and selections as a page sees them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from onrecord.base.errors import UserError, suggest
from onrecord.base.values import text_of
from onrecord.evidence.kinds import Chart, Figure, Grid, Text, TrialLink
from onrecord.evidence.masking import masked_evidence
from onrecord.evidence.omissions import is_planned_size, note_omissions
from onrecord.publish.view import StudyView, TrialView, public, view_of
from onrecord.score.library import Library
from onrecord.score.selection import Trials
from onrecord.score.trial import Trial, describe_left_out

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
Where = Mapping[str, Any] | None
MACROS: dict[str, Callable[..., Any]] = {}
_OF_THE_DESIGN = ("detectable",)  # macros that read no reply, and so can be used before a run
_SIGNATURES: dict[str, inspect.Signature] = {}


def macro(function: F) -> F:
    MACROS[function.__name__] = function
    _SIGNATURES[function.__name__] = inspect.signature(function)
    return function


def _refuse(message: str) -> None:
    raise UserError(message)


@dataclass(frozen=True)
class Context:
    library: Library
    warn: Callable[[str], None]
    advise: Callable[[str], None] = lambda message: None  # a warning that `--strict` lets through
    fail: Callable[[str], None] = _refuse  # an error after which `serve` still shows the result

    def call(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        signature = _SIGNATURES[name]
        try:
            signature.bind(self, *args, **kwargs)
        except TypeError as error:
            names = [n for n in list(signature.parameters)[1:] if n != "caller"]
            unknown = [
                key for key in kwargs if key not in signature.parameters and "unexpected" in str(error)
            ]
            hint = suggest(unknown[0], names) if unknown else f"It takes: {', '.join(names)}."
            raise UserError(f"{name}(...) {error}. {hint}") from None
        try:
            evidence = MACROS[name](self, *args, **kwargs)
        except (TypeError, ValueError, AttributeError) as error:  # an argument of the wrong kind
            raise UserError(f"{name}(...) cannot use its arguments: {error}.") from None
        arguments = [*args, *kwargs.values()]
        sides = list(_selections_in(arguments))
        is_result = isinstance(evidence, Figure | Grid | Chart) and name not in _OF_THE_DESIGN
        if is_result and sides:
            counted = Trials.together(sides)
            why = note_omissions(evidence, counted)
            if why and not (name == "count" and is_planned_size(evidence, counted)):
                self.fail(why)
        return masked_evidence(evidence, self._studies_behind(arguments))

    def _studies_behind(self, arguments: Sequence[Any]) -> list[StudyView]:
        """Those of its selections, or the one that it names first. Where it does not say, any may be."""
        studies = [study for trials in _selections_in(arguments) for study in trials.studies]
        if arguments and isinstance(arguments[0], str):
            named = self.library.studies.get(arguments[0])
            studies = [*studies, named] if named else []
        return [view_of(study) for study in dict.fromkeys(studies or self.library.studies.values())]


def _selections_in(arguments: Iterable[Any]) -> Iterator[Trials]:
    for argument in arguments:
        if isinstance(argument, Selection):
            yield argument._trials
        elif isinstance(argument, list | tuple | dict):
            yield from _selections_in(argument.values() if isinstance(argument, dict) else argument)


class StoredValue(Text):
    """A text value from a trial's row. It compares as text, and prints without being read as Markdown."""

    def __eq__(self, other: object) -> bool:
        return self.text == (other.text if isinstance(other, Text) else other)

    def __hash__(self) -> int:
        return hash(self.text)

    def __bool__(self) -> bool:
        return bool(self.text)

    def __contains__(self, words: str) -> bool:
        return words in self.text


class PageTrial(TrialLink):
    """A trial in a page's loop.

    It prints as a link, and gives its columns as `t.note` or `t["decision.status"]`.
    """

    @property
    def id(self) -> str:
        return self.trial.id

    def __getitem__(self, column: str) -> Any:
        if column == "trial":
            return self.id
        value = self.trial[column]
        return StoredValue(text_of(value)) if isinstance(value, str | dict | list) else value


class Selection:
    """Trials as a page holds them."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials

    def __len__(self) -> int:
        return len(self._trials)

    def __iter__(self) -> Iterator[PageTrial]:
        return map(link_to, self._trials)

    def __getitem__(self, index: int | slice) -> PageTrial | Selection:
        return Selection(self._trials[index]) if isinstance(index, slice) else link_to(self._trials[index])

    def __str__(self) -> str:
        raise UserError("a selection cannot be printed. Give it to count(), rate() or table().")

    def where(self, where: Where = None, /, **filters: Any) -> Selection:
        return Selection(self._trials.where(merged(where, filters)))


def link_to(trial: Trial | TrialView) -> PageTrial:
    return PageTrial(public(trial), trial.id[:8])


def merged(where: Where, more: Mapping[str, Any]) -> dict[str, Any]:
    if where is not None and not isinstance(where, Mapping):
        raise UserError(
            f'filters are written as note="high" or as {{"note": "high"}}, not as {text_of(where)!r}.'
        )
    return {name: v.text if isinstance(v, Text) else v for name, v in {**(where or {}), **more}.items()}


def selected(selection: Any, may_be_empty: bool = False) -> Trials:
    if not isinstance(selection, Selection):
        raise UserError(f'this needs a selection, as trials("study") gives, not {type(selection).__name__}.')
    trials = selection._trials
    if not trials and not may_be_empty:
        why = f"Left out: {describe_left_out(trials.left_out)}." if trials.left_out else "Check the filters."
        raise UserError(f"no trial is selected by {trials.description}. {why}")
    return trials


def names(given: str | Sequence[str] | None) -> list[str]:
    if given is None:
        return []
    return [given] if isinstance(given, str) else list(given)


def option(trials: Trials, outcome: dict[str, Any], name: str, given: T | None) -> T | None:
    """An option's value. If the study has a column of that name, it is an outcome and joins the others."""
    if given is not None and any(study.columns.find(name) for study in trials.studies):
        outcome[name] = given
        return None
    return given


@macro
def trials(
    context: Context,
    study: str | Sequence[str],
    where: Where = None,
    /,
    *,
    pilots: bool = False,
    **filters: Any,
) -> Selection:
    """The trials of a study that pass the filters, as in `trials("poker", note="high")`.

    A selection spans studies only when it is given a list of them. Pilot panels are left out unless a
    filter names them, or with `pilots=true`.
    """
    studies = [context.library.study(name) for name in dict.fromkeys(names(study))]
    if not studies:
        raise UserError("name at least one study.")
    return Selection(Trials.of(studies, merged(where, filters), pilots))
