"""All the studies of a project, and the addresses of what is in them."""

from __future__ import annotations

import bisect
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from onrecord.base.errors import Problem, RecordsError, UserError, listed, suggest
from onrecord.base.project import Project
from onrecord.score.opening import AuditedStudy
from onrecord.score.stage import PARTS, Stage
from onrecord.score.study import SHORTEST_PREFIX
from onrecord.score.trial import Trial
from onrecord.score.verdicts import Verdicts


class Unavailable(UserError):
    """It cannot be checked, because a study could not be opened. That fault is reported by itself."""


@dataclass(frozen=True)
class Address:
    study: AuditedStudy
    trial: Trial
    stage: Stage | None = None
    part: str | None = None


@dataclass
class Library:
    project: Project
    studies: dict[str, AuditedStudy] = field(default_factory=dict)
    broken: dict[str, list[Problem]] = field(default_factory=dict)

    @classmethod
    def opened(cls, project: Project, open_study: Callable[[Path], AuditedStudy] = AuditedStudy) -> Library:
        library = cls(project)
        for name in project.study_names():
            try:
                study = library.studies[name] = open_study(project.records / name)
                study.verdicts = study.verdicts or Verdicts(project, name)
            except UserError as error:
                library.broken[name] = [error.problem()]
            except RecordsError as error:
                library.broken[name] = list(error.problems)
        return library

    def study(self, name: str) -> AuditedStudy:
        if isinstance(name, str) and name in self.broken:
            raise Unavailable(f"study {name} cannot be opened: {self.broken[name][0]}")
        if not isinstance(name, str) or name not in self.studies:
            raise UserError(f'there is no study "{name}" under records/. {suggest(name, self.studies)}')
        return self.studies[name]

    @functools.cached_property
    def _ids(self) -> list[str]:
        return sorted(trial.id for study in self.studies.values() for trial in study.trials)

    def _starting(self, prefix: str) -> list[str]:
        return self._ids[bisect.bisect_left(self._ids, prefix) : bisect.bisect_left(self._ids, prefix + "g")]

    def short(self, trial: str) -> str:
        """A prefix long enough to stay unique as a study grows."""
        for length in (8, 12):
            if len(self._starting(trial[:length])) == 1:
                return trial[:length]
        return trial

    def trial(self, prefix: str) -> Trial:
        if not re.fullmatch(rf"[0-9a-f]{{{SHORTEST_PREFIX},20}}", prefix):
            raise UserError(
                f'"{prefix[:40]}" is not a trial\'s id. An address is TRIAL[/STAGE[/PART]], where TRIAL is '
                f"{SHORTEST_PREFIX} to 20 hex digits. `onrecord find TEXT` gives the address of some words."
            )
        matches = self._starting(prefix)
        if len(set(matches)) > 1:
            raise UserError(f'"{prefix}" starts several trials: {listed(matches)}. Give more digits.')
        if not matches:
            if self.broken:
                name = next(iter(self.broken))
                raise Unavailable(
                    f"no trial {prefix} is found, but study {name} cannot be opened: {self.broken[name][0]}"
                )
            raise UserError(
                f'there is no trial "{prefix}" in any study. '
                f"`onrecord find TEXT` gives the address of some words."
            )
        found = [study.by_id[matches[0]] for study in self.studies.values() if matches[0] in study.by_id]
        if len(found) > 1:
            names = " and ".join(trial.study.name for trial in found)
            raise UserError(
                f"trial {prefix} is in both {names}: one is a copy of the other. Keep one in this project."
            )
        return found[0]

    def resolve(self, address: str) -> Address:
        first, *rest = address.strip().strip("/").split("/")
        trial = self.trial(first.lower())
        if len(rest) > 2:
            raise UserError(f'"{address}" has too many parts. An address is TRIAL[/STAGE[/PART]].')
        if rest and rest[0] not in trial.stages:
            raise UserError(f'trial {first} has no stage "{rest[0]}". {suggest(rest[0], trial.stages)}')
        if len(rest) == 2 and rest[1] not in PARTS:
            raise UserError(f'a stage has no part "{rest[1]}". {suggest(rest[1], PARTS)}')
        return Address(
            self.studies[trial.study.name],
            trial,
            trial.stages[rest[0]] if rest else None,
            rest[1] if len(rest) == 2 else None,
        )
