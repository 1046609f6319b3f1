"""Reads study.yml into a Design."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from onrecord.base.errors import UserError, suggest
from onrecord.base.files import parse_json, read_text
from onrecord.base.jsonio import Json, map_strings
from onrecord.base.project import STUDY_FILE
from onrecord.design.levels import beside, read_levels
from onrecord.design.redaction import redaction_pattern
from onrecord.design.schema import (
    RESERVED,
    Analysis,
    Count,
    Design,
    Fork,
    Gate,
    Level,
    Model,
    Names,
    Panel,
    Reason,
    Rule,
    Sampling,
    Strict,
    Text,
    Titles,
    rule_for,
)
from onrecord.design.steps import check_templates, read_steps
from onrecord.design.yamlfile import Where, YamlFile, read_yaml


class _Shared(Strict):
    """What a study sets for all its panels, and a panel may set again."""

    repeats: Count = 1
    steps: Any = None
    episode: str | None = None
    environment: str | None = None
    stages: dict[str, Annotated[Rule, BeforeValidator(lambda rule: rule or {})]] = Field(default_factory=dict)
    sampling: Sampling = Field(default_factory=dict)
    vars: Json = Field(default_factory=dict)
    hidden: Names = ()
    seeds: Literal["none", "distinct", "shared"] = "none"
    send_reasoning: bool = False
    otherwise: Literal["stop", "continue"] = "stop"


class _StudyFile(_Shared):
    title: Text
    about: Text = ""
    seed: int = 0
    retries: int = Field(default=5, ge=0)
    budget: float | None = Field(default=None, gt=0)
    models: dict[str, Model] = Field(default_factory=dict)
    panels: dict[str, Json | None] = Field(default_factory=dict)
    gates: dict[str, Gate] = Field(default_factory=dict)
    analyses: dict[str, Analysis] = Field(default_factory=dict)
    unit: Names = ()
    titles: Titles = Field(default_factory=dict)
    aliases: dict[str, Names] = Field(default_factory=dict)
    redact: tuple[Annotated[str, BeforeValidator(redaction_pattern)], ...] = ()
    publish: Names = ()
    exclude: dict[Text, Reason] = Field(default_factory=dict)
    redacted_from: str | None = None


class _Pairs(Strict):
    of: Any
    names: tuple[str, str] = Field(alias="as")


class _PanelFile(_Shared):
    title: Text = ""
    models: Names = ()
    factors: Json = Field(default_factory=dict)
    pairs: _Pairs | None = None
    fork: str | None = None
    pilot: bool = False
    needs: Names = ()
    withdrawn: Reason = ""
    stopped: Reason = ""


def read_design(folder: Path) -> tuple[Design, YamlFile]:
    path = folder / STUDY_FILE
    if not path.is_file():
        remedy = "Rename study.yaml." if (folder / "study.yaml").exists() else "Restore it."
        raise UserError(f"the study file is missing. {remedy}", path)
    document = read_yaml(path)
    study = document.parse(_StudyFile, document.data)
    raw_panels = study.panels or ({"primary": None} if study.steps or study.episode else {})
    panels = {name: _panel(document, study, name, raw or {}) for name, raw in raw_panels.items()}
    own = {name: getattr(study, name) for name in Design.model_fields if name != "panels"}
    design = Design(**own, panels=panels)
    _check_references(document, design)
    return design, document


def _panel(document: YamlFile, study: _StudyFile, name: str, raw: Json) -> Panel:
    where: Where = ("panels", name)
    settings = {key: value for key, value in raw.items() if key in _PanelFile.model_fields}
    if isinstance(settings.get("environment"), list | dict):  # a factor of that name
        del settings["environment"]
    own = document.parse(_PanelFile, settings, where)
    is_closed = bool(own.withdrawn or own.stopped)  # its manifest may be all that still describes it
    if not study.models and not is_closed:
        raise document.error((), '"models" is missing. Add one, like `models: {small: {name: some-model}}`.')
    factors = {}
    for key, spec in raw.items():
        if key in settings or key == "unit":
            continue
        close = difflib.get_close_matches(key, _PanelFile.model_fields, n=1, cutoff=0.8)
        # A list is usually a factor's levels. But a misspelt `needs` would silently lift a gate.
        names_gates = isinstance(spec, list) and any(str(item) in study.gates for item in spec)
        has_levels = isinstance(spec, list) or (isinstance(spec, dict) and close == ["environment"])
        if close and (names_gates or not has_levels):
            raise document.error((*where, key), f'unknown key "{key}". {suggest(key, close)}')
        factors[key] = read_levels(document, spec, (*where, key))
    factors |= {
        key: read_levels(document, spec, (*where, "factors", key)) for key, spec in own.factors.items()
    }
    if own.pairs:
        levels = read_levels(document, own.pairs.of, (*where, "pairs", "of"))
        for side in own.pairs.names:
            if side in factors:
                raise document.error(
                    (*where, "pairs", "as"), f'"{side}" names two factors. Give each its own name.'
                )
            factors[side] = tuple(
                Level(name=level.name, vars={f"{side}_{key}": value for key, value in level.vars.items()})
                for level in levels
            )
    unit = _own_unit(raw.get("unit"), factors)
    if "unit" in raw and not unit:
        factors["unit"] = read_levels(document, raw["unit"], (*where, "unit"))
        written = [*raw]  # factors are crossed in the order in which they are written
        factors = {key: factors[key] for key in written if key in factors} | factors

    def setting(key: str) -> Any:
        return getattr(own if key in own.model_fields_set else study, key)

    source, steps_at = (
        (own, (*where, "steps")) if own.steps or own.episode or own.fork else (study, ("steps",))
    )
    scripts = bool(source.episode) + bool(source.steps or own.fork)
    if scripts > 1 or not (scripts or is_closed):
        raise document.error(
            where,
            f"panel {name} needs exactly one of `steps`, `episode` and `fork`. Only steps may follow a fork.",
        )
    declared = study.stages | own.stages
    steps, asked = read_steps(document, source.steps, steps_at) if source.steps else ((), {})
    fork = None
    if own.fork:
        path = beside(document, own.fork, (*where, "fork"))
        saved = YamlFile(path, parse_json(read_text(path), path), {})
        fork = saved.parse(Fork, saved.data)
        if fork.stage in asked or not (fork.stage or steps):
            remedy = f'ask a stage other than "{fork.stage}"' if steps else "say what follows it"
            raise document.error((*where, "fork"), f"the `steps` of this fork's panel must {remedy}.")
        if fork.stage:
            factors["prefix"] = tuple(Level(name=prefix) for prefix in fork.prefixes)
            asked = {fork.stage: None, **asked}
    inherited, secret = (fork.vars, fork.hidden) if fork else ({}, {})
    stages = {stage: rule or rule_for(declared, stage) or Rule() for stage, rule in asked.items()}
    panel = Panel(
        title=own.title,
        factors=factors,
        distinct=own.pairs.names if own.pairs else (),
        models=tuple(dict.fromkeys(own.models or study.models)) if scripts else (),
        steps=steps,
        episode=source.episode,
        fork=fork,
        stages=stages or own.stages or study.stages,
        sampling=study.sampling | own.sampling,
        vars=map_strings(study.vars | inherited | secret | own.vars, str),
        hidden=tuple(dict.fromkeys((*study.hidden, *secret, *own.hidden))),
        pilot=own.pilot,
        needs=own.needs,
        withdrawn=own.withdrawn,
        stopped=own.stopped,
        unit=unit,
        **{key: setting(key) for key in ("repeats", "seeds", "send_reasoning", "otherwise", "environment")},
    )
    _check_names(document, panel, where)
    if not is_closed:
        check_templates(document, name, panel, steps_at)
    return panel


def _own_unit(given: Any, factors: dict[str, tuple[Level, ...]]) -> tuple[str, ...]:
    """A panel may also have a factor called `unit`, so a list is a unit only if it names other factors."""
    if isinstance(given, str):
        return (given,)
    columns = _unit_columns(factors)
    if isinstance(given, list) and all(isinstance(name, str) and name in columns for name in given):
        return tuple(given)
    return ()


def _unit_columns(factors: dict[str, tuple[Level, ...]]) -> set[str]:
    variables = {name for levels in factors.values() for level in levels for name in level.vars}
    return {"trial", "panel", "model", "repeat", *factors, *variables}


def _check_names(document: YamlFile, panel: Panel, where: Where) -> None:
    owners: dict[str, str] = {}
    for factor, levels in panel.factors.items():
        at = (*where, "factors", factor)
        if not re.fullmatch(r"[^\W\d]\w*", factor) or factor in RESERVED or factor in panel.stages:
            raise document.error(
                at,
                f'"{factor}" cannot name a factor. Use one plain word that is no stage '
                f"and none of {', '.join(RESERVED)}.",
            )
        for variable in {variable for level in levels for variable in level.vars} | {factor}:
            if owners.setdefault(variable, factor) != factor:
                raise document.error(
                    at, f'both {owners[variable]} and {factor} set "{variable}". Rename one.'
                )


def _check_references(document: YamlFile, design: Design) -> None:
    require = document.require
    variables: set[str] = set()
    for panel in design.panels.values():
        variables.update(panel.vars, panel.factors)
        variables.update(name for levels in panel.factors.values() for level in levels for name in level.vars)
    for name, panel in design.panels.items():
        require("model", panel.models, design.models, ("panels", name, "models"))
        require("gate", panel.needs, design.gates, ("panels", name, "needs"))
        require("hidden variable", panel.hidden, variables, ("hidden",))
        require("factor", panel.unit, _unit_columns(panel.factors), ("panels", name, "unit"))
    if design.panels:  # an import's factors are in its journal, and are checked when a page uses them
        columns = {name for panel in design.panels.values() for name in _unit_columns(panel.factors)}
        require("factor", design.unit, columns, ("unit",))
    for name, analysis in design.analyses.items():
        require("panel", analysis.panel, design.panels, ("analyses", name, "panel"))
    for name, gate in design.gates.items():
        require("panel", gate.panel, design.panels, ("gates", name, "panel"))
        if any(design.panels[control].needs for control in gate.panel):
            raise document.error(("gates", name), "a gate's control panel may not itself wait for a gate.")
    unpriced = [name for name, model in design.models.items() if model.price is None]
    if design.budget and unpriced:
        raise document.error(
            ("budget",), f"a budget needs prices. Give {unpriced[0]} `price: {{input: 1, output: 4}}`."
        )
