"""Reads study.yml into a Design."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from onrecord.base.errors import UserError, suggest
from onrecord.base.files import parse_json, read_text
from onrecord.base.jsonio import Json, map_strings
from onrecord.base.project import STUDY_FILE
from onrecord.design import schema
from onrecord.design.levels import beside, read_levels
from onrecord.design.redaction import redaction_pattern
from onrecord.design.schema import RESERVED, Design, Fork, Level, Names, Panel, Rule, Strict
from onrecord.design.steps import check_templates, read_steps
from onrecord.design.yamlfile import Where, YamlFile, read_yaml

Factors = dict[str, tuple[Level, ...]]
_OWN_COLUMNS = {"trial", "panel", "model", "repeat"}
# The settings of a study that a panel's own replace. It adds to the others.
_REPLACED = {"repeats", "seeds", "send_reasoning", "otherwise", "environment"}


class _Shared(Strict):
    """What a study sets for all its panels, and a panel may set again."""

    repeats: schema.Count = 1
    steps: Any = None
    episode: str | None = None
    environment: str | None = None
    stages: dict[str, Annotated[Rule, BeforeValidator(lambda rule: rule or {})]] = Field(default_factory=dict)
    sampling: schema.Sampling = Field(default_factory=dict)
    vars: Json = Field(default_factory=dict)
    hidden: Names = ()
    seeds: Literal["none", "distinct", "shared"] = "none"
    send_reasoning: bool = False
    otherwise: Literal["stop", "continue"] = "stop"


class _StudyFile(_Shared, Design):
    """A design as it is written, before its panels are read."""

    panels: dict[str, Json | None] = Field(default_factory=dict)  # type: ignore[assignment]
    redact: tuple[Annotated[str, BeforeValidator(redaction_pattern)], ...] = ()


class _Pairs(Strict):
    of: Any
    names: tuple[str, str] = Field(alias="as")


class _PanelFile(_Shared):
    title: schema.Text = ""
    models: Names = ()
    factors: Json = Field(default_factory=dict)
    pairs: _Pairs | None = None
    fork: str | None = None
    pilot: bool = False
    needs: Names = ()
    withdrawn: schema.Reason = ""
    stopped: schema.Reason = ""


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
    own = document.parse(_PanelFile, study.model_dump(include=_REPLACED) | settings, where)
    is_closed = bool(own.withdrawn or own.stopped)  # its manifest may be all that still describes it
    if not study.models and not is_closed:
        raise document.error((), '"models" is missing. Add one, like `models: {small: {name: some-model}}`.')
    others = {key: value for key, value in raw.items() if key not in settings}
    factors, unit = _factors_and_unit(document, study, own, others, where)
    source = own if own.steps or own.episode or own.fork else study
    scripts = bool(source.episode) + bool(source.steps or own.fork)
    if scripts > 1 or not (scripts or is_closed):
        raise document.error(
            where,
            f"panel {name} needs exactly one of `steps`, `episode` and `fork`. Only steps may follow a fork.",
        )
    steps_at = (*where, "steps") if source is own else ("steps",)
    steps, asked = read_steps(document, source.steps, steps_at) if source.steps else ((), {})
    fork = _fork(document, own.fork, asked, (*where, "fork")) if own.fork else None
    if fork and fork.stage:
        factors["prefix"] = tuple(Level(name=prefix) for prefix in fork.prefixes)
        asked = {fork.stage: None, **asked}
    inherited, secret = (fork.vars, fork.hidden) if fork else ({}, {})
    declared = study.stages | own.stages
    stages = {stage: rule or schema.rule_for(declared, stage) or Rule() for stage, rule in asked.items()}
    panel = Panel(
        **own.model_dump(include={"title", "pilot", "needs", "withdrawn", "stopped", *_REPLACED}),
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
        unit=unit,
    )
    _check_names(document, panel, where)
    if not is_closed:
        check_templates(document, name, panel, steps_at)
    return panel


def _fork(document: YamlFile, name: str, asked: Collection[str], where: Where) -> Fork:
    """Reads a fork's file. `asked` holds the stages of the steps that follow it."""
    path = beside(document, name, where)
    saved = YamlFile(path, parse_json(read_text(path), path), {})
    fork = saved.parse(Fork, saved.data)
    if fork.stage in asked or not (fork.stage or asked):
        remedy = f'ask a stage other than "{fork.stage}"' if asked else "say what follows it"
        raise document.error(where, f"the `steps` of this fork's panel must {remedy}.")
    return fork


def _factors_and_unit(
    document: YamlFile, study: _StudyFile, own: _PanelFile, others: Json, where: Where
) -> tuple[Factors, tuple[str, ...]]:
    """Reads a panel's factors, and its own unit. `others` holds the panel's keys that are no settings."""
    factors = {}
    for key, spec in others.items():
        if key == "unit":
            continue
        close = difflib.get_close_matches(key, _PanelFile.model_fields, n=1, cutoff=0.8)
        # A list is usually a factor's levels. But a misspelt `needs` would silently lift a gate.
        names_gates = isinstance(spec, list) and any(str(item) in study.gates for item in spec)
        has_levels = isinstance(spec, list) or (isinstance(spec, dict) and close == ["environment"])
        if close and (names_gates or not has_levels):
            raise document.error((*where, key), f'unknown key "{key}". {suggest(key, close)}')
        factors[key] = read_levels(document, spec, (*where, key))
    for key, spec in own.factors.items():
        factors[key] = read_levels(document, spec, (*where, "factors", key))
    if own.pairs:
        levels = read_levels(document, own.pairs.of, (*where, "pairs", "of"))
        for side in own.pairs.names:
            if side in factors:
                message = f'"{side}" names two factors. Give each its own name.'
                raise document.error((*where, "pairs", "as"), message)
            factors[side] = tuple(
                Level(name=level.name, vars={f"{side}_{key}": value for key, value in level.vars.items()})
                for level in levels
            )
    if "unit" not in others:
        return factors, ()
    # A panel may also have a factor called `unit`, so a list is a unit only if it names other factors.
    unit, columns = others["unit"], _variables(factors) | _OWN_COLUMNS
    if isinstance(unit, str):
        return factors, (unit,)
    if isinstance(unit, list) and unit and all(isinstance(name, str) and name in columns for name in unit):
        return factors, tuple(unit)
    factors["unit"] = read_levels(document, unit, (*where, "unit"))
    return {key: factors[key] for key in others} | factors, ()  # crossed in the order in which they stand


def _variables(factors: Factors) -> set[str]:
    """The names of the factors, and of all that their levels set."""
    return {*factors, *(name for levels in factors.values() for level in levels for name in level.vars)}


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
        for variable in _variables({factor: levels}):
            if (owner := owners.setdefault(variable, factor)) != factor:
                raise document.error(at, f'both {owner} and {factor} set "{variable}". Rename one.')


def _check_references(document: YamlFile, design: Design) -> None:
    require = document.require
    of_factors = {name for panel in design.panels.values() for name in _variables(panel.factors)}
    variables = of_factors.union(*(panel.vars for panel in design.panels.values()))
    for name, panel in design.panels.items():
        require("model", panel.models, design.models, ("panels", name, "models"))
        require("gate", panel.needs, design.gates, ("panels", name, "needs"))
        require("hidden variable", panel.hidden, variables, ("hidden",))
        require("factor", panel.unit, _variables(panel.factors) | _OWN_COLUMNS, ("panels", name, "unit"))
    if design.panels:  # an import's factors are in its journal, and are checked when a page uses them
        require("factor", design.unit, of_factors | _OWN_COLUMNS, ("unit",))
    for name, analysis in design.analyses.items():
        require("panel", analysis.panel, design.panels, ("analyses", name, "panel"))
    for name, gate in design.gates.items():
        require("panel", gate.panel, design.panels, ("gates", name, "panel"))
        if any(design.panels[control].needs for control in gate.panel):
            raise document.error(("gates", name), "a gate's control panel may not itself wait for a gate.")
    unpriced = [name for name, model in design.models.items() if model.price is None]
    if design.budget and unpriced:
        message = f"a budget needs prices. Give {unpriced[0]} `price: {{input: 1, output: 4}}`."
        raise document.error(("budget",), message)
