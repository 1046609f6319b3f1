"""What is independent in an analysis: each trial, unless the study names a unit such as `item`."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from onrecord.base.errors import UserError
from onrecord.base.values import text_of
from onrecord.score.filters import Field
from onrecord.score.selection import Trials
from onrecord.score.stats import Sample
from onrecord.score.study import Study
from onrecord.score.trial import Home, Trial

_MANY_LEVELS = 8


class Units:
    """The unit of each trial in a selection. `columns` takes the place of what the studies say."""

    def __init__(self, trials: Trials, columns: Sequence[str] = ()) -> None:
        self._fields: dict[tuple[Home, str], list[Field]] = {}
        for study in trials.studies:
            named = study.design.unit or any(panel.unit for panel in study.design.panels.values())
            panels = dict.fromkeys(t.panel for t in trials if t.study is study) if named or columns else {}
            for panel in panels:
                fields = [trials.field(name) for name in columns] or _named_fields(study, panel)
                self._fields[study, panel] = fields
        self.declared = any(self._fields.values())  # true of `unit: trial` too
        found = (field.name for fields in self._fields.values() for field in fields)
        self.names = [name for name in dict.fromkeys(found) if name != "trial"]

    def of(self, trial: Trial) -> Hashable:
        """A trial that has none of the unit's columns, as in a control with no items, is its own unit."""
        return self._values(trial) or trial

    def _values(self, trial: Trial) -> tuple[tuple[str, str], ...]:
        fields = self._fields.get((trial.study, trial.panel), ())
        values = ((field.name, field.get(trial)) for field in fields)
        return tuple((name, text_of(value)) for name, value in values if value is not None)

    def of_pair(self, pair: Sequence[Trial], across: str) -> Hashable:
        """The two trials differ in `across`, so the rest of the unit is what they share."""
        if self.names == [across]:
            raise UserError(f'"{across}" is the unit, so each side of this comparison would be one unit.')
        first, second = ([v for v in self._values(trial) if v[0] not in (across, "trial")] for trial in pair)
        if first != second:
            raise UserError(
                f"trials {pair[0].id} and {pair[1].id} make a pair, but belong to different units. "
                "Name a unit that both trials of each pair share."
            )
        own = any(name == "trial" for name, _ in self._values(pair[0]))
        return tuple(first) if first and not own else pair[0]

    def sample(self, values: Mapping[Trial, float]) -> Sample:
        return [(self.of(trial), value) for trial, value in values.items()]

    def numbered(self, trials: Iterable[Trial]) -> list[int]:
        """Each trial's unit as a number from 0, in the order in which the units occur."""
        numbers: dict[Hashable, int] = {}
        return [numbers.setdefault(self.of(trial), len(numbers)) for trial in trials]

    def count(self, trials: Iterable[Trial]) -> int:
        return len(set(map(self.of, trials)))


def _named_fields(study: Study, panel: str) -> list[Field]:
    names = study.panel(panel).unit or study.design.unit
    with study.document.errors_at(("unit",), "the unit cannot be used: "):
        return [Field.of([study], name) for name in names]


def pooled_factor(trials: Sequence[Trial]) -> tuple[str, int] | None:
    """A factor with so many levels that they look like a sample of items, if conditions are repeated."""
    if len({trial.repeat for trial in trials}) < 2:
        return None
    levels: dict[str, set[str]] = {}
    for factors in {id(trial.factors): trial.factors for trial in trials}.values():
        for factor, level in factors.items():
            if not isinstance(level, float):  # an imported score
                levels.setdefault(factor, set()).add(text_of(level))
    many = [
        (factor, len(found)) for factor, found in levels.items() if _MANY_LEVELS <= len(found) < len(trials)
    ]
    return max(many, key=lambda counted: counted[1], default=None)
