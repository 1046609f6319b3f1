"""Selections of trials, and how an outcome divides one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, overload

from onrecord.base.errors import UserError, plural, suggest
from onrecord.base.jsonio import sha256
from onrecord.base.values import text_of
from onrecord.score.columns import Column
from onrecord.score.filters import Field, describe
from onrecord.score.study import Study
from onrecord.score.transcript import as_html
from onrecord.score.trial import Home, Standing, Trial

if TYPE_CHECKING:
    import pandas as pd

DENOMINATORS = ("assigned", "valid")
_DISPLAYED = 5
Step = Mapping[str, Any] | str  # what narrowed a selection: conditions, or a phrase such as "a slice"


def check_denominator(of: str) -> None:
    if of not in DENOMINATORS:
        raise UserError(f'unknown denominator of="{of}". {suggest(of, DENOMINATORS)}')


@dataclass(frozen=True)
class Split:
    """A selection by one outcome. Both denominators are always at hand."""

    hits: tuple[Trial, ...]
    misses: tuple[Trial, ...]
    missing: dict[Trial, str]  # those with no valid outcome, and why

    @property
    def k(self) -> int:
        return len(self.hits)

    @property
    def valid(self) -> int:
        return len(self.hits) + len(self.misses)

    @property
    def assigned(self) -> int:
        return self.valid + len(self.missing)

    def n(self, of: str) -> int:
        check_denominator(of)
        return self.valid if of == "valid" else self.assigned

    def ones_and_zeros(self, of: str) -> dict[Trial, float]:
        """Each trial in the denominator, with 1 if it has the outcome."""
        rest = self.misses if self.n(of) == self.valid else (*self.misses, *self.missing)
        return dict.fromkeys(rest, 0.0) | dict.fromkeys(self.hits, 1.0)


class Trials(Sequence[Trial]):
    """A sequence of trials, in the order of their plan. A notebook shows the first few as conversations."""

    def __init__(self, trials: Iterable[Trial], studies: Sequence[Study]) -> None:
        self._trials = tuple(trials)
        self.studies = tuple(studies)
        self.steps: tuple[Step, ...] = ()
        self._set_aside: tuple[Trial, ...] = ()  # the trials that were left out, before any of its steps
        self._unplayed: tuple[Trial, ...] = ()  # likewise, those that have yet to be run

    @classmethod
    def of(
        cls, studies: Sequence[Study], conditions: Mapping[str, Any] | None = None, pilots: bool = False
    ) -> Trials:
        """Pilot panels and invalidated samples are left out unless asked for, or named.

        Withdrawn and excluded trials, and those that a stopped panel did not run, are always left out.
        """
        wanted = (conditions or {}).get("panel")
        named = wanted if isinstance(wanted, list | tuple) else [wanted]
        kept: list[Trial] = []
        for study in studies:
            hidden = {
                name
                for name, p in study.design.panels.items()
                if p.pilot and not pilots and name not in named
            }
            kept += [trial for trial in study.trials if trial.panel not in hidden]
        set_aside = tuple(trial for trial in kept if trial.is_left_out)
        if set_aside:
            kept = [trial for trial in kept if not trial.is_left_out]
        trials = cls(kept, studies)
        trials._set_aside, trials._unplayed = set_aside, tuple(trial for trial in kept if trial.is_unplayed)
        if not pilots and "invalidated" not in (conditions or {}):
            sound = [trial for trial in kept if not trial.is_invalidated]
            if left_out := len(kept) - len(sound):
                trials = trials.subset(sound, f"without {plural(left_out, 'invalidated sample')}")
        return trials.where(conditions)

    @classmethod
    def together(cls, sides: Sequence[Trials]) -> Trials:
        studies = dict.fromkeys(study for side in sides for study in side.studies)
        joined = cls((trial for side in sides for trial in side), list(studies))
        joined._set_aside = tuple({trial: 0 for side in sides for trial in side._matching(side._set_aside)})
        joined._unplayed = tuple({trial: 0 for side in sides for trial in side.unplayed})
        return joined

    @property
    def left_out(self) -> dict[Standing, int]:
        """How many more trials it would hold, had none been withdrawn, excluded or stopped, by reason."""
        return Counter(filter(None, (trial.standing for trial in self._matching(self._set_aside))))

    def _matching(self, trials: Iterable[Trial]) -> list[Trial]:
        """Those that pass its filters, or might once they have the outcome that a filter asks about."""
        found = list(trials)
        for step in self.steps if found else ():
            for name, wanted in step.items() if isinstance(step, Mapping) else ():
                field = Field.of(self.studies, name)
                test, is_outcome = field.test(wanted), field.first.is_outcome
                found = [
                    trial
                    for trial in found
                    if test(field.get(trial)) or (is_outcome and _is_open(trial, field))
                ]
        return found

    @property
    def unplayed(self) -> tuple[Trial, ...]:
        """The trials that have yet to be run to their end, and that it holds or might then hold."""
        return tuple(self._matching(self._unplayed))

    @overload
    def __getitem__(self, index: int) -> Trial: ...
    @overload
    def __getitem__(self, index: slice) -> Trials: ...
    def __getitem__(self, index: int | slice) -> Trial | Trials:
        return (
            self.subset(self._trials[index], "a slice") if isinstance(index, slice) else self._trials[index]
        )

    def __iter__(self) -> Iterator[Trial]:
        return iter(self._trials)

    def __len__(self) -> int:
        return len(self._trials)

    def __repr__(self) -> str:
        return f"<{len(self)} trials of {self.description}>"

    def _repr_html_(self) -> str:
        """A notebook shows the first few as conversations."""
        shown = self._trials[:_DISPLAYED]
        more = f" The first {len(shown)} are shown." if len(self) > len(shown) else ""
        head = as_html(f"{plural(len(self), 'trial')} of {self.description}.{more}", ())
        return head + "".join(trial._repr_html_() for trial in shown)

    @property
    def description(self) -> str:
        names = " and ".join(study.name for study in self.studies)
        filters = ", ".join(step if isinstance(step, str) else describe(step) for step in self.steps)
        return f"{names} ({filters})" if filters else names

    def subset(self, trials: Iterable[Trial], how: Step = "") -> Trials:
        narrowed = Trials(trials, self.studies)
        narrowed.steps = (*self.steps, how) if how else self.steps
        narrowed._set_aside, narrowed._unplayed = self._set_aside, self._unplayed
        return narrowed

    def field(self, name: str) -> Field:
        """A column, once it is known to cover these trials."""
        field = Field.of(self.studies, name)
        field.require_coverage(self._trials)
        return field

    def where(self, conditions: Mapping[str, Any] | None = None, /, **more: Any) -> Trials:
        """The trials that pass the filters, which are written as in a page: `where(note="high")`."""
        conditions = {**(conditions or {}), **more}
        kept = self
        # Labels come last, since an audit need cover only what the other filters leave.
        for name in sorted(conditions, key=lambda name: Field.of(self.studies, name).first.audit is not None):
            field = kept.field(name)
            test = field.test(conditions[name])
            kept = self.subset([trial for trial in kept if test(field.get(trial))], conditions)
        return kept

    def split(self, outcome: Mapping[str, Any] | None = None, /, **more: Any) -> Split:
        """Divides the trials by an outcome, as in `split(decision="VERIFY")`.

        The result counts those that have it as `.k`, out of `.assigned` trials or `.valid` outcomes.
        """
        outcome = {**(outcome or {}), **more}
        if not outcome:
            raise UserError('say which outcome to count, as in decision="VERIFY".')
        fields = [self.field(name) for name in outcome]
        tests = [(field, field.test(wanted)) for field, wanted in zip(fields, outcome.values(), strict=True)]
        hits: list[Trial] = []
        misses: list[Trial] = []
        missing: dict[Trial, str] = {}
        for trial in self._trials:
            hit = True
            for field, test in tests:
                value = field.get(trial)
                if not test(value):
                    hit = False
                    if value is None:
                        missing[trial] = field.why_missing(trial)
                        break
            else:
                (hits if hit else misses).append(trial)
        return Split(tuple(hits), tuple(misses), missing)

    def groups(self, by: Sequence[str]) -> dict[tuple[Any, ...], Trials]:
        """The trials of each combination of the columns in `by` that occurs, keyed by their values."""
        fields = [self.field(name) for name in by]
        found: dict[tuple[str, ...], tuple[tuple[Any, ...], list[Trial]]] = {}
        for trial in self._trials:
            values = tuple([field.get(trial) for field in fields])
            found.setdefault(tuple(map(text_of, values)), (values, []))[1].append(trial)
        ranks = [
            {text_of(value): rank for rank, value in enumerate(field.options() or ())} for field in fields
        ]
        ordered = sorted(
            found.values(), key=lambda group: [order(v, r) for v, r in zip(group[0], ranks, strict=True)]
        )
        return {
            tuple(text_of(v) if isinstance(v, dict | list) else v for v in values): self.subset(
                trials, {field.name: value for field, value in zip(fields, values, strict=True)}
            )
            for values, trials in ordered
        }

    def sample(self, count: int, seed: int) -> Trials:
        """A random sample. The same seed gives the same trials on any machine."""
        if not 0 < count <= len(self):
            raise UserError(f"cannot draw {count} from {len(self)} trials.")
        drawn = set(sorted(self._trials, key=lambda trial: sha256(f"draw:{seed}:{trial.id}"))[:count])
        return self.subset([trial for trial in self if trial in drawn], f"{count} drawn with seed {seed}")

    def columns(self) -> list[str]:
        """The export's columns. Of the variables, it has those that levels set, after all else."""
        every = [column for study in self.studies for column in study.columns.everything().values()]
        if not any(trial.design.only for trial in self._trials):
            every = [column for column in every if not column.of_tries]
        found = [c for c in every if c.kind != "variable"] + [c for c in every if c.of_level]
        return ["study"] * (len(self.studies) > 1) + list(dict.fromkeys(column.name for column in found))

    def rows(self) -> Iterator[dict[str, Any]]:
        """A dict for each trial, with the columns of an export."""
        getters: dict[Home, list[tuple[str, Column | None]]] = {
            study: [(name, study.columns.get(name)) for name in self.columns()] for study in self.studies
        }
        for trial in self._trials:
            row = {name: column.get(trial) if column else None for name, column in getters[trial.study]}
            yield {
                name: float(value) if isinstance(value, Fraction) else value for name, value in row.items()
            }

    def frame(self) -> pd.DataFrame:
        """The same table as a pandas DataFrame."""
        import pandas as pd

        rows = list(self.rows())
        # Arrow-backed strings cannot hold a lone surrogate.
        with pd.option_context("mode.string_storage", "python"):
            frame = pd.DataFrame(rows, columns=self.columns())
        for name in frame.select_dtypes(float).columns:  # beside a missing value, a long id would be rounded
            if any(isinstance(row[name], int) and abs(row[name]) > 2**53 for row in rows):
                frame[name] = pd.Series([row[name] for row in rows], dtype=object)
        return frame


def _is_open(trial: Trial, outcome: Field) -> bool:
    """Whether a trial's outcome is unknown: it is unplayed, or no audit has labelled it."""
    return trial.is_unplayed or (outcome.first.audit is not None and outcome.get(trial) is None)


def order(value: Any, ranks: Mapping[str, int]) -> tuple[int, float, str]:
    """Declared order first, then numbers by size, then text, then the missing."""
    text = text_of(value)
    if value is None:
        return 3, 0, ""
    if text in ranks:
        return 0, ranks[text], ""
    return (1, float(value), "") if isinstance(value, int | float | Fraction) else (2, 0, text)
