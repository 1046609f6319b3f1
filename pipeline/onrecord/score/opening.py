"""Opens a study together with its audits."""

import functools
import warnings
from collections.abc import Iterator
from pathlib import Path

from onrecord.base.errors import Problem, RecordsError, display_path
from onrecord.base.jsonio import digest
from onrecord.base.project import Project
from onrecord.design.codebook import CODEBOOK_FILE
from onrecord.score.audits import Audit
from onrecord.score.columns import Column
from onrecord.score.selection import Trials
from onrecord.score.study import Study


class AuditedStudy(Study):
    """A study whose audits' labels are columns too. The audits are read when first needed."""

    @functools.cached_property
    def audits(self) -> dict[str, Audit]:
        return _read_audits(self)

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
