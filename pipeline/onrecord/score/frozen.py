"""A study scored again as it stood when its data began, to see whether any outcome has changed."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from onrecord.base.values import text_of
from onrecord.design.code import Code, code_hash, load_code
from onrecord.design.manifest import Manifest
from onrecord.design.plan import Condition, condition_of
from onrecord.design.schema import Design, Level, Panel
from onrecord.score.columns import Column
from onrecord.score.study import Study
from onrecord.score.trial import Trial
from onrecord.store.events import FreezeEvent

_STATEMENT = re.compile(rb"\n+(?=[^\s)\]}])|\n+\Z")  # the line breaks before a top-level statement
_MOST_PLACES = 100


def freezes_of(study: Study, panels: Iterable[str]) -> list[FreezeEvent]:
    """The freezes under which these panels' replies were collected, earliest first."""
    wanted, lineage = set(panels), study.lineage
    if not study.manifests:
        return []
    replies = (
        e for trial in study.trials if trial.panel in wanted for e in trial.entries if e.type == "reply"
    )
    used = {id(lineage.freeze_of(entry)) for entry in replies}
    return [event for run in lineage.runs for event in run.freezes if id(event) in used]


def frozen_sources(study: Study, freeze: FreezeEvent) -> dict[str, bytes] | None:
    """The study's Python at a freeze. None if only its hash was kept, and no text at hand has that hash."""
    own = study.lineage.manifest_of(freeze)
    if own.sources is not None:
        return _encoded(own)
    now = study.code.sources()
    candidates = itertools.chain([now, {}], map(_encoded, study.manifests), _before_an_addition(now))
    return next((sources for sources in candidates if code_hash(sources) == freeze.code), None)


def _encoded(manifest: Manifest) -> dict[str, bytes]:
    return {name: text.encode(errors="surrogateescape") for name, text in (manifest.sources or {}).items()}


def _before_an_addition(sources: Mapping[str, bytes]) -> Iterator[dict[str, bytes]]:
    """What the files were if one of them, or one run of statements, has been added since."""
    for name, text in sources.items():
        yield {other: kept for other, kept in sources.items() if other != name}
        breaks = list(_STATEMENT.finditer(text))[-_MOST_PLACES:]
        for first, last in itertools.combinations(breaks, 2):
            yield {**sources, name: text[: first.start()] + text[last.start() :]}
            if last is not breaks[-1]:
                yield {**sources, name: text[: first.end()] + text[last.end() :]}


class FrozenStudy(Study):
    """The same trials and replies, read with a manifest's parsers, hidden variables, unit and code."""

    def __init__(self, study: Study, frozen: Design, sources: dict[str, bytes]) -> None:
        self._study = study
        self.folder, self.name = study.folder, study.name
        self.file, self.document = study.file, study.document
        self.reader, self.verdicts, self.exclusions = study.reader, None, study.exclusions
        self.design = frozen.model_copy(update={"panels": study.design.panels | frozen.panels})
        self.code: Code = load_code(study.folder, sources)
        levels = {name: _levels(panel) for name, panel in frozen.panels.items()}
        conditions = {id(trial.planned.condition): trial.planned.condition for trial in study.trials}
        old = {key: _as_frozen(now, frozen, levels.get(now.panel)) for key, now in conditions.items()}
        self.trials = [
            Trial(self, trial.planned._replace(condition=old[id(trial.planned.condition)]), trial.entries)
            for trial in study.trials
        ]

    def panel(self, name: str) -> Panel:
        return self.design.panels.get(name) or self._study.panel(name)

    def label_columns(self) -> Iterator[Column]:
        """Labels are facts on record, so a measure that reads one gets it as it stands."""
        for column in self._study.label_columns():
            yield replace(column, get=_from(self._study, column), audit=None)


def _from(study: Study, column: Column) -> Callable[[Trial], Any]:
    return lambda trial: column.get(study.by_id[trial.id])


def _levels(panel: Panel) -> dict[tuple[str, str], Level]:
    return {
        (factor, text_of(level.name)): level for factor, levels in panel.factors.items() for level in levels
    }


def _as_frozen(condition: Condition, frozen: Design, known: dict[tuple[str, str], Level] | None) -> Condition:
    """A panel or a level that was added since stays as it is."""
    keys = [(factor, text_of(level)) for factor, level in condition.factors.items()]
    if known is None or any(key not in known for key in keys):
        return condition
    return condition_of(condition.panel, frozen.panels[condition.panel], {key[0]: known[key] for key in keys})
