"""Settles which trials a study has: from its study file, its manifests and its journal."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from onrecord.base.errors import RecordsError, UserError, plural
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.design.lineage import Lineage
from onrecord.design.locks import Answered, Locks
from onrecord.design.manifest import Changes, Manifest, sends_the_same
from onrecord.design.plan import MOST_TRIALS, Condition, Planned, Plans, condition_of, expand, size_of
from onrecord.design.schema import Design, Level
from onrecord.design.yamlfile import YamlFile
from onrecord.store.events import TrialEvent
from onrecord.store.reader import Journal

_WAY_FORWARD = (
    "Recorded trials keep the design they ran under. Put it back as it was, and try the new version "
    "as a new panel, which may have its own steps, sampling and models, or as a new study. "
    "If the old version was a mistake, also give its panel `withdrawn: REASON`. "
    "`onrecord try` shows what the new version does, and freezes nothing."
)


@dataclass
class Roster:
    design: Design  # the one in force
    planned: list[Planned]
    manifest: Manifest | None = None  # the one that `changes` amend
    changes: Changes = field(default_factory=Changes)
    conflicts: list[UserError] = field(default_factory=list)


def roster_of(name: str, design: Design, document: YamlFile, lineage: Lineage, journal: Journal) -> Roster:
    """Settles a study's design and trials. `name` is the one under which the study was frozen."""
    _check_size(design, document)
    if not lineage.manifests:
        roster = Roster(design, list(expand(name, design)))
    elif design.redacted_from:
        kept = ("redacted_from", "unit", "titles", "aliases", "publish")
        own = {name: getattr(design, name) for name in kept}
        last = lineage.manifest_of(lineage.heads[-1].freezes[-1])
        roster = Roster(last.design.model_copy(update=own), [], last)
    else:
        roster = _reconciled(name, design, document, lineage, journal)
    roster.planned += _listed_trials(roster.design, journal)
    return roster


def _check_size(design: Design, document: YamlFile) -> None:
    sizes = {name: size_of(panel) for name, panel in design.panels.items()}
    if sum(sizes.values()) <= MOST_TRIALS:
        return
    name = max(sizes, key=sizes.__getitem__)
    panel = design.panels[name]
    terms = [f"{len(levels):,} of {factor}" for factor, levels in panel.factors.items()]
    terms += [plural(len(panel.models), "model"), plural(panel.repeats, "repeat")]
    raise document.error(
        ("panels", name),
        f"the design has {sum(sizes.values()):,} trials, and a study can hold {MOST_TRIALS:,}. Panel {name} "
        f"crosses {' x '.join(terms)}. Use fewer, or divide the design among several studies.",
    )


def _reconciled(name: str, design: Design, document: YamlFile, lineage: Lineage, journal: Journal) -> Roster:
    """The study file's plan, unless it would change recorded trials: then a manifest's that would not."""
    plans = Plans(name)
    locks = Locks(lineage, journal, plans)
    if clash := locks.clash_of_requests():
        raise RecordsError([UserError(locks.clash_of_manifests() or clash, document.path).problem()])
    design = _with_closed_panels(_with_pilots(design, locks.replies), lineage.manifests)
    refused = locks.refusals(design)
    if not refused:
        manifest, changes = locks.amendments(design)
        return Roster(design, plans.of(design), manifest, changes)
    conflicts = [_conflict(document, where, text) for where, text in refused]
    for manifest in reversed(lineage.manifests):
        if not locks.refusals(manifest.design):
            frozen = manifest.design.model_copy(update={"redact": design.redact, "publish": design.publish})
            return Roster(frozen, plans.of(frozen), manifest, locks.amendments(design)[1], conflicts)
    if clash := locks.clash_of_manifests():
        raise RecordsError([UserError(clash, document.path).problem()])
    raise conflicts[0]


def _with_pilots(design: Design, replies: dict[Manifest, Answered]) -> Design:
    """A pilot keeps the design it ran under while the study's prompts move on."""
    for manifest, answered in replies.items():
        frozen = manifest.design
        for name, panel in frozen.panels.items():
            if name in design.panels and design.panels[name].is_closed:
                continue
            if panel.pilot and any((name, model) in answered for model in panel.models):
                asked = {*panel.models, *(model for own, model in answered if own == name)}
                models = {alias: model for alias, model in frozen.models.items() if alias in asked}
                models |= design.models
                design = design.model_copy(update={"panels": design.panels | {name: panel}, "models": models})
    return design


def _with_closed_panels(design: Design, manifests: list[Manifest]) -> Design:
    """A withdrawn or stopped panel keeps its frozen design, so that the prompts it shares can be mended."""
    frozen = {name: panel for manifest in manifests for name, panel in manifest.design.panels.items()}
    models = {alias: model for manifest in manifests for alias, model in manifest.design.models.items()}
    for name, panel in design.panels.items():
        if not panel.is_closed or name not in frozen:
            continue
        if not sends_the_same(frozen[name], panel):
            panel = frozen[name].model_copy(update={"withdrawn": panel.withdrawn, "stopped": panel.stopped})
        panel = panel.model_copy(update={"models": frozen[name].models})
        own = {alias: models[alias] for alias in panel.models if alias not in design.models}
        update = {"panels": design.panels | {name: panel}, "models": design.models | own}
        design = design.model_copy(update=update)
    return design


def _conflict(document: YamlFile, where: tuple[str | int, ...], text: str) -> UserError:
    lines = document.lines
    inherited = len(where) > 2 and where[0] == "panels" and where[:3] not in lines and where[2:3] in lines
    return document.error(where[2:] if inherited else where, f"{text}\n{_WAY_FORWARD}")


def _listed_trials(design: Design, journal: Journal) -> Iterator[Planned]:
    """Imported trials have no design to expand, so the journal lists them."""
    conditions: dict[str, Condition] = {}
    for trial, entries in journal.by_trial.items():
        if entries[0].type != "trial":
            continue
        event = entries[0].read(TrialEvent)
        name, factors = event.panel, event.factors
        key = repr((name, factors))
        if key not in conditions:
            conditions[key] = _listed_condition(design, name, factors)
        yield Planned(trial, conditions[key], event.model, event.repeat)


def _listed_condition(design: Design, name: str, factors: Json) -> Condition:
    panel = design.panels.get(name)
    if panel is None:
        return Condition(name, factors, {}, {})
    levels = {
        factor: next(
            (x for x in panel.factors.get(factor, ()) if text_of(x.name) == text_of(level)),
            Level(name=level),
        )
        for factor, level in factors.items()
    }
    return condition_of(name, panel, levels)
