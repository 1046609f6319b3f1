"""Pilots: trying the study file as it stands, and leaving old pilots as they were."""

import itertools
import math
from collections.abc import Callable
from pathlib import Path

from onrecord.base.errors import UserError, require_known, suggest
from onrecord.base.values import text_of
from onrecord.design.manifest import sends_the_same
from onrecord.design.plan import Planned, expand, interleaved
from onrecord.design.schema import Design, Panel
from onrecord.score.library import AuditedStudy
from onrecord.score.study import Study


def retired_pilots(study: Study) -> list[str]:
    """The pilots with replies that the study file no longer describes. They are sent nothing more."""
    written = study.written.panels
    return [
        name
        for name, panel in study.design.panels.items()
        if panel.pilot and not (name in written and sends_the_same(panel, written[name]))
    ]


def new_pilot(
    folder: Path, count: int, panel: str | None, models: tuple[str, ...]
) -> tuple[str, Callable[[], AuditedStudy]]:
    """Its name, and what opens the study with this pilot as the only addition to what is frozen."""
    if count < 1:
        raise UserError(f"a try needs at least 1 trial, not {count}.")
    study = AuditedStudy(folder)
    written = study.written
    source = _source(study, panel)
    taken = {name for manifest in study.manifests for name in manifest.design.panels} | written.panels.keys()
    name = next(name for number in itertools.count(1) if (name := f"try-{number}") not in taken)
    frozen = study.manifest.design if study.manifest else Design(title=written.title)
    design = written.model_copy(
        update={
            "panels": frozen.panels | {name: _pilot(study, source, name, count, models)},
            "models": frozen.models | written.models,
            "gates": frozen.gates,
            "analyses": frozen.analyses,
            "unit": frozen.unit,
            "exclude": frozen.exclude,
        }
    )
    return name, lambda: AuditedStudy(folder, (design, study.document))


def _source(study: Study, panel: str | None) -> str:
    panels = study.written.panels
    if not panels or study.written.redacted_from:
        raise UserError("this study has no steps to try. Its trials were imported or copied.", study.file)
    if panel is None:
        return next(
            (name for name, own in panels.items() if not (own.pilot or own.is_closed)), next(iter(panels))
        )
    require_known("panel", [panel], panels)
    return panel


def _pilot(study: Study, source: str, name: str, count: int, models: tuple[str, ...]) -> Panel:
    """The trials that a run of the panel would play first, so that one try can be compared with the next."""
    written = study.written
    panel = written.panels[source]
    for model in models:
        if model not in panel.models:
            raise UserError(f'panel {source} has no model "{model}". {suggest(model, panel.models)}')

    def trials(name: str, panel: Panel) -> list[Planned]:
        return list(expand(study.frozen_name, written.model_copy(update={"panels": {name: panel}})))

    panel = panel.model_copy(update={"models": models or panel.models, "repeats": 1})
    once = len(trials(source, panel))
    if not once:
        raise UserError(f"panel {source} has no conditions to try.", study.file)
    panel = panel.model_copy(update={"repeats": math.ceil(count / once)})
    chosen = interleaved(trials(source, panel), written.seed)[:count]
    used = {(factor, text_of(level)) for trial in chosen for factor, level in trial.condition.factors.items()}
    factors = {
        factor: tuple(level for level in levels if (factor, text_of(level.name)) in used)
        for factor, levels in panel.factors.items()
    }
    pilot = panel.model_copy(
        update={
            "title": f"a try of panel {source}",
            "pilot": True,
            "needs": (),
            "withdrawn": "",
            "stopped": "",
            "factors": factors,
            "model_names": {alias: model.name for alias, model in written.models.items()},
        }
    )
    wanted = set(map(_place, chosen))
    only = tuple(trial.id for trial in trials(name, pilot) if _place(trial) in wanted)
    return pilot.model_copy(update={"only": only})


def _place(trial: Planned) -> tuple[str, str, int]:
    return repr(trial.condition.factors), trial.model, trial.repeat
