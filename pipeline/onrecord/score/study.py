"""A study, opened: its design, its verified journal, and the trials they make."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from onrecord.base.errors import Problem, UserError, listed, plural, suggest
from onrecord.base.project import require_portable
from onrecord.design.code import Code, load_code
from onrecord.design.declared import declared_modules, functions_in
from onrecord.design.lineage import Lineage
from onrecord.design.manifest import omission_changes
from onrecord.design.schema import Design, Panel, Rule
from onrecord.design.studyfile import read_design
from onrecord.design.yamlfile import YamlFile
from onrecord.score.columns import Column, Columns, own_columns
from onrecord.score.reader import EventReader, Verdicts
from onrecord.score.roster import roster_of
from onrecord.score.trial import Trial
from onrecord.store.reader import Entry, Journal, read_journal

SHORTEST_PREFIX = 6  # digits of an id that may stand for a trial


class Study:
    """An opened study. Raises UserError for a faulty study file, and RecordsError for damaged records.

    It knows nothing of audits, since a model's audit is itself a study. AuditedStudy adds them.
    """

    def __init__(
        self,
        folder: Path,
        source: tuple[Design, YamlFile] | None = None,
        name: str | None = None,
        journal: Journal | None = None,
    ) -> None:
        self.folder = folder
        self.name = name or folder.name
        written, self.document = source or read_design(folder)
        self.written = written  # the study file as it stands, whatever is frozen
        self.file = self.document.path
        self.journal = read_journal(folder) if journal is None else journal
        if journal is None and not self.journal.files:  # one with records opens, and earns a warning
            require_portable(folder)
        self.lineage = Lineage(folder, self.journal)
        self.manifests = self.lineage.manifests
        # Ids keep the name under which the study was frozen, so renaming its folder loses nothing.
        self.frozen_name = self.manifests[0].study if self.manifests else self.name
        _put_in_order(self.journal, self.lineage)
        roster = roster_of(self.frozen_name, written, self.document, self.lineage, self.journal)
        self.manifest = roster.manifest  # the one in force, which `changes` would amend
        self.design, self.changes, self.conflicts = roster.design, roster.changes, roster.conflicts
        # As they are now, since a build that takes minutes must publish the code that it ran.
        self.modules = declared_modules(folder, functions_in(self.design))
        self.reader = EventReader()
        self.verdicts: Verdicts | None = None  # set where a project is checked
        self._listed_panel = Panel(stages=written.stages)
        self.trials = [Trial(self, plan, self.journal.by_trial.get(plan.id, [])) for plan in roster.planned]
        self.exclusions = self._find_exclusions()
        self._check_closed_panels()

    def _find_exclusions(self) -> dict[str, str]:
        """The reason for each excluded trial, by its whole id."""
        found = {}
        for start, reason in self.design.exclude.items():
            trials = [trial for trial in self.by_id if trial.startswith(start.lower())]
            if len(trials) != 1 or len(start) < SHORTEST_PREFIX:
                raise self.document.error(
                    ("exclude", start),
                    f'"{start}" starts the ids of {plural(len(trials), "trial")} of this study. '
                    f"Give at least {SHORTEST_PREFIX} digits of one trial's id.",
                )
            found[trials[0]] = reason
        return found

    def _check_closed_panels(self) -> None:
        for name, panel in self.design.panels.items():
            if not panel.is_scripted and not any(trial.panel == name for trial in self.trials):
                known = dict.fromkeys(trial.panel for trial in self.trials)
                message = f'there is no panel "{name}" to withdraw or stop. {suggest(name, known)}'
                raise self.document.error(("panels", name), message)

    def __repr__(self) -> str:
        return f"<Study {self.name}>"

    def panel(self, name: str) -> Panel:
        return self.design.panels.get(name, self._listed_panel)

    @property
    def is_frozen(self) -> bool:
        """Whether a run has frozen its design. A try freezes only itself."""
        return any(manifest.panels for manifest in self.manifests)

    @property
    def undated_omissions(self) -> list[str]:
        """What is withdrawn, stopped or excluded in the study file, and no run has yet recorded."""
        return omission_changes(self.manifest.design if self.manifest else Design(title=""), self.design)

    def cell(self, trial: Trial, column: str) -> Any:
        return self.columns[column].get(trial)

    @functools.cached_property
    def by_id(self) -> dict[str, Trial]:
        return {trial.id: trial for trial in self.trials}

    @functools.cached_property
    def code(self) -> Code:
        return load_code(self.folder)

    @functools.cached_property
    def code_when_needed(self) -> Callable[[], Code]:
        """One function, which all its trials hold."""
        return lambda: self.code

    @functools.cached_property
    def columns(self) -> Columns:
        return Columns(
            self.name,
            self.file,
            own_columns(self.name, self.trials, self.code, self.stage_rules),
            self.label_columns,
        )

    def label_columns(self) -> Iterable[Column]:
        return ()

    @functools.cached_property
    def stage_rules(self) -> dict[str, list[Rule]]:
        """Every stage's name, in order, with the rules under which it is read."""
        found: dict[str, dict[int, Rule]] = {}
        fixed: set[str] = set()
        settled = {name for p in self.design.panels.values() if not p.only for name in p.stages}
        for trial in self.trials:
            if trial.panel in fixed:
                continue
            if trial.design.steps:
                fixed.add(trial.panel)
            for name, stage in trial.stages.items():
                if trial.design.only and name in settled:  # a try's parser may since have been given up
                    continue
                rules = found.setdefault(name, {})
                if id(stage.rule) not in rules and stage.rule not in rules.values():
                    rules[id(stage.rule)] = stage.rule
        return {name: list(rules.values()) for name, rules in found.items()}

    def problems(self) -> list[Problem]:
        found = [*self.journal.problems, *(conflict.problem() for conflict in self.conflicts)]
        lost = [
            trial
            for trial, entries in self.journal.by_trial.items()
            if trial not in self.by_id and any(entry.type == "reply" for entry in entries)
        ]
        if lost:
            message = (
                f"the journal holds replies to trials that the design lacks: {listed(lost)}. "
                "If they came from another copy of the study, add its panels, levels or repeats to this file."
            )
            found.append(UserError(message, self.file).problem())
        return found


def _put_in_order(journal: Journal, lineage: Lineage) -> None:
    """A trial that was resumed has its events in several files, whose clocks may disagree."""
    places = {file: index for index, run in enumerate(lineage.runs) for file in run.files}

    def place(entry: Entry) -> tuple[bool, bool, int]:
        return entry.type != "trial", entry.type in ("reply", "failure", "end"), places[entry.file]

    for entries in journal.by_trial.values():
        if entries[0].file is not entries[-1].file:
            entries.sort(key=place)
