"""Opens studies with their audits: one by its name, or all of a project's, with the addresses in them."""

from __future__ import annotations

import bisect
import functools
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from onrecord.base.errors import Problem, RecordsError, UserError, display_path, listed, suggest
from onrecord.base.jsonio import digest
from onrecord.base.project import Project
from onrecord.design.codebook import CODEBOOK_FILE
from onrecord.score.audits import Audit
from onrecord.score.columns import Column
from onrecord.score.reader import Verdicts
from onrecord.score.selection import Trials
from onrecord.score.stage import PARTS, Stage
from onrecord.score.study import SHORTEST_PREFIX, Study
from onrecord.score.trial import Trial


class AuditedStudy(Study):
    """A study whose audits' labels are columns too. The audits are read when first needed."""

    @functools.cached_property
    def audits(self) -> dict[str, Audit]:
        return _read_audits(self)

    def audit(self, name: str) -> Audit:
        if name not in self.audits:
            raise UserError(
                f"study {self.name} has no audits/{name}/codebook.yml. {suggest(name, self.audits)}"
            )
        return self.audits[name]

    def label_columns(self) -> Iterator[Column]:
        for audit in self.audits.values():
            yield from audit.columns()

    @functools.cached_property
    def fingerprint(self) -> str:
        """Covers its journals and manifests, and those of its audits."""
        audits = {name: audit.fingerprint for name, audit in self.audits.items() if audit.fingerprint}
        return digest([self.journal.fingerprint, audits])


def _read_audits(study: Study) -> dict[str, Audit]:
    marks = (CODEBOOK_FILE, "journal", "seals")
    folders = sorted({path.parent for mark in marks for path in study.folder.glob(f"audits/*/{mark}")})
    for folder in folders:
        if not (folder / CODEBOOK_FILE).is_file():
            message = "this audit's codebook is missing. Restore it."
            raise RecordsError([Problem(display_path(folder / CODEBOOK_FILE), 1, message)])
    return {folder.name: Audit(study, folder) for folder in folders}


def open_study(project: Project, name: str) -> AuditedStudy:
    """Opens a study to read. The frozen design stands in for a study file that no longer fits it."""
    study = AuditedStudy(project.study_folder(name))
    errors = [problem for problem in study.problems() if problem.is_error]
    if errors and not study.conflicts:
        raise RecordsError(errors)
    return study


def load(study: str, *, pilots: bool = False, project: Path | str | None = None) -> Trials:
    """Opens a study, verifies its records, and returns its `Trials`.

    Pilot panels are left out unless `pilots` is true. `project` is any folder inside the project, and is the
    current one by default.
    """
    opened = open_study(Project.find(project), study)
    for conflict in opened.conflicts:
        warnings.warn(f"the frozen design is used, not the study file. {conflict}", stacklevel=2)
    return Trials.of([opened], pilots=pilots)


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
