"""Manifests freeze a design. Each is named by its hash, and dated by a `freeze` event in the journal."""

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onrecord.base.errors import Problem, RecordsError, display_path, listed
from onrecord.base.jsonio import Json, dumps, sha256
from onrecord.base.project import write_atomically
from onrecord.base.values import text_of
from onrecord.design.schema import Design, Panel
from onrecord.design.yamlfile import Where
from onrecord.store.events import FreezeEvent
from onrecord.store.lines import FORMAT

Answered = set[tuple[str, str]]  # each panel and model that has a reply


@dataclass(frozen=True, eq=False)
class Manifest:
    """A frozen design, with the date, the changes and the reason of its freeze."""

    sha256: str
    study: str
    design: Design
    at: str
    changes: tuple[str, ...]
    reason: str
    content: Json  # as it is stored

    @property
    def sources(self) -> dict[str, str] | None:
        """The study's Python by file name. Early manifests hold none."""
        return self.content.get("sources")

    @property
    def panels(self) -> list[str]:
        """The names of its panels, without those of tries."""
        return [name for name, panel in self.design.panels.items() if not panel.only]

    @property
    def file(self) -> str:
        return manifest_file(self.sha256)


def history(manifests: Iterable[Manifest]) -> Iterator[tuple[Manifest, str, str]]:
    """Each manifest with what it was: "Tried", "Design frozen" or "Amendment", and the details."""
    is_frozen, tries = False, set()
    for manifest in manifests:
        new = [name for name, panel in manifest.design.panels.items() if panel.only and name not in tries]
        tries.update(new)
        changes = [change for change in manifest.changes if change.removeprefix("added panel ") not in new]
        for name in new:
            yield manifest, "Tried", f"{name}, {manifest.design.panels[name].title}"
        if is_frozen and (changes or not new):
            yield manifest, "Amendment", "; ".join(changes)
        elif manifest.panels and not is_frozen:
            yield manifest, "Design frozen", f"panels {listed(manifest.panels, 12)}"
            is_frozen = True


def manifest_file(digest: str) -> str:
    return f"manifest/{digest[:16]}.json"


def encode_manifest(content: Json) -> tuple[bytes, str]:
    """A manifest's bytes and its hash, which is of the content, so that line endings do not matter."""
    return (json.dumps(content, indent=1) + "\n").encode("ascii"), sha256(dumps(content))


def write_manifest(
    folder: Path, study: str, design: Design, sources: Mapping[str, bytes] | None = None
) -> str:
    """Freezes a design, with its Python in `sources` so that it can be scored again. Gives the hash."""
    content: Json = {"format": FORMAT, "study": study, "design": design.model_dump(exclude_defaults=True)}
    if sources:
        content["sources"] = {name: data.decode(errors="surrogateescape") for name, data in sources.items()}
    data, digest = encode_manifest(content)
    write_atomically(folder / manifest_file(digest), data)
    return digest


def read_manifest(folder: Path, event: FreezeEvent) -> Manifest:
    path = folder / manifest_file(event.manifest)
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        content = None
    if sha256(dumps(content)) != event.manifest:
        state = "was edited" if path.exists() else "is missing"
        message = f"this manifest {state}. Restore it from version control."
        raise RecordsError([Problem(display_path(path), 1, message)])
    design = Design.model_validate(content["design"])
    changes = tuple(event.changes)
    return Manifest(event.manifest, content["study"], design, event.at, changes, event.reason, content)


@dataclass
class Changes:
    """How a study file differs from its manifest."""

    amendments: list[str] = field(default_factory=list)
    refused: list[tuple[Where, str]] = field(default_factory=list)

    def add(self, locked: bool, where: Where, summary: str, detail: str = "") -> None:
        if locked:
            self.refused.append((where, f"{summary}\n{detail}".rstrip()))
        elif summary not in self.amendments:
            self.amendments.append(summary)

    def compare(self, locked: bool, where: Where, name: str, old: Any, new: Any) -> None:
        if old != new:
            self.add(locked, where, f"{name} changed", changed_lines(old, new))


def changed_lines(old: Any, new: Any) -> str:
    def lines(value: Any) -> list[str]:
        return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).split("\n")

    changed = list(difflib.unified_diff(lines(old), lines(new), n=0, lineterm=""))[2:]
    marks = {"-": "  recorded: ", "+": "  now:      "}
    return "\n".join(marks[line[0]] + line[1:] for line in changed if line[0] in marks)


def compare(old: Design, new: Design, answered: Answered) -> Changes:
    """Lists how two designs differ. Only each (panel, model) in `answered` has a reply, and is locked."""
    changes = Changes()
    panels = {panel for panel, _ in answered}
    tries = {name for name, panel in old.panels.items() if panel.only}  # which lock nothing but themselves
    models = {model for panel, model in answered if panel not in tries}
    changes.compare(bool(models), ("seed",), "the seed", old.seed, new.seed)
    for name in (name for name in old.models if name in new.models):
        for key in ("name", "api"):
            before, after = getattr(old.models[name], key), getattr(new.models[name], key)
            changes.compare(name in models, ("models", name, key), f"model {name}: {key}", before, after)
    seated = models - {model for panel in old.panels.values() for model in panel.models}
    for name in sorted(seated - new.models.keys()):
        changes.add(True, ("models",), f"model {name}, which answered in a seat, was removed")
    for name, panel in new.panels.items():
        if name not in old.panels:
            changes.amendments.append(f"added panel {name}")
        else:
            _compare_panels(changes, name, old.panels[name], panel, answered)
            if name not in tries:
                _compare_sampling(changes, name, old, new, answered)
    for name in old.panels:
        if name not in new.panels:
            changes.add(name in panels, ("panels",), f"panel {name} was removed")
    for kind, section in (("gate", "gates"), ("analysis", "analyses")):
        frozen, current = getattr(old, section), getattr(new, section)
        for name, item in frozen.items():
            before, locked = item.model_dump(exclude={"about"}), bool(panels.intersection(item.panel))
            after = current[name].model_dump(exclude={"about"}) if name in current else "removed"
            changes.compare(locked, (section, name), f"{kind} {name}", before, after)
        changes.amendments += [f"added {kind} {name}" for name in current if name not in frozen]
    changes.amendments += omission_changes(old, new)
    return changes


def omission_changes(old: Design, new: Design) -> list[str]:
    """Each change in which panels are withdrawn or stopped and which trials are excluded, or in why."""

    def reasons(design: Design) -> dict[tuple[str, str], str]:
        found = {(f"trial {trial}", "excluded"): reason for trial, reason in design.exclude.items()}
        for name, panel in design.panels.items():
            found[f"panel {name}", "withdrawn"] = panel.withdrawn
            found[f"panel {name}", "stopped"] = panel.stopped
        return {key: reason.rstrip(".") for key, reason in found.items() if reason}

    before, after = reasons(old), reasons(new)
    lifted = [f"{subject} is no longer {state}" for subject, state in before if (subject, state) not in after]
    given = [key for key in after if before.get(key) != after[key]]
    return lifted + [f"{subject} was {state}: {after[subject, state]}" for subject, state in given]


def sends_the_same(old: Panel, new: Panel) -> bool:
    """Whether each trial of the old panel is still one of the new, with the same requests."""
    changes = Changes()
    _compare_panels(changes, "", old, new, {("", model) for model in old.models})
    return not changes.refused and old.sampling == new.sampling


def scoring_changes(old: Design, new: Design) -> list[str]:
    """Changes to how replies are read and analysed. They are always allowed. The next run records them."""
    changes = [] if old.unit == new.unit else ["the unit changed"]
    for name, panel in new.panels.items():
        before = old.panels.get(name, panel)
        if before.unit != panel.unit:
            changes.append(f"panel {name}: the unit changed")
        changes += [
            f"panel {name}: the reading of {stage} changed"
            for stage, rule in panel.stages.items()
            if before.stages.get(stage) != rule
        ]
    return changes


def _compare_panels(changes: Changes, name: str, old: Panel, new: Panel, answered: Answered) -> None:
    locked, where = any(panel == name for panel, _ in answered), ("panels", name)
    before, after = _sent(old), _sent(new)
    for key in before | after:
        if key in before or key[0] != "vars":  # a new variable matters only once a step uses it
            label = f"step {key[-1] + 1}" if isinstance(key[-1], int) else " ".join(map(str, key))
            changes.compare(locked, (*where, *key), f"panel {name}: {label}", before.get(key), after.get(key))
    # Hidden variables and gates' dependants do not reach the model, but a reader should see them move.
    hidden = [{key: panel.vars.get(key) for key in old.hidden} for panel in (old, new)]
    changes.compare(False, where, f"panel {name}: hidden variables", *hidden)
    lifts_a_gate = bool(answered and set(old.needs) - set(new.needs))
    changes.compare(lifts_a_gate, where, f"panel {name}: needs", old.needs, new.needs)
    if old.repeats != new.repeats:
        summary = f"panel {name}: repeats went from {old.repeats} to {new.repeats}"
        changes.add(locked and new.repeats < old.repeats, (*where, "repeats"), summary)
    added = [model for model in new.models if model not in old.models]
    changes.amendments += [f"panel {name}: added model {model}" for model in added]
    for model in old.models:
        if model not in new.models:
            changes.add((name, model) in answered, ("models",), f"panel {name}: model {model} was removed")
    for factor in old.factors:
        if factor in new.factors:
            _compare_levels(changes, name, factor, old, new, locked)


def _compare_sampling(changes: Changes, name: str, old: Design, new: Design, answered: Answered) -> None:
    """Compares the settings that each model is sent, so one may move between a panel and a model."""
    panels = old.panels[name], new.panels[name]
    for alias in old.models:
        locked = (name, alias) in answered
        if alias not in new.models or not (locked or alias in panels[0].models):
            continue
        own = old.models[alias].sampling, new.models[alias].sampling
        before, after = panels[0].sampling | own[0], panels[1].sampling | own[1]
        for key in before | after:
            if before.get(key) == after.get(key):
                continue
            if own[0] != own[1] and (key in own[0] or key in own[1]):
                changes.compare(locked, ("models", alias, "sampling"), f"model {alias}: sampling", *own)
            else:
                where, label = ("panels", name, "sampling", key), f"panel {name}: sampling {key}"
                changes.compare(locked, where, label, before.get(key), after.get(key))


def _compare_levels(changes: Changes, name: str, factor: str, old: Panel, new: Panel, locked: bool) -> None:
    at = ("panels", name, factor)
    was, now = ({text_of(level.name): level.vars for level in p.factors[factor]} for p in (old, new))
    if added := [level for level in now if level not in was]:
        changes.amendments.append(f"panel {name}: added to {factor}: {listed(added)}")
    for level, variables in was.items():
        if level not in now:
            changes.add(locked, at, f"panel {name}: level {level} of {factor} was removed")
            continue
        for key in variables | now[level]:
            label = f"panel {name}: {key} of {factor} {level}"
            sent = locked and key not in old.hidden and (key in variables or key in old.vars)
            changes.compare(sent, (*at, level, key), label, variables.get(key), now[level].get(key))


def _sent(panel: Panel) -> dict[Where, Any]:
    """All of a panel that decides what its trials send, by its place in the study file."""
    found: dict[Where, Any] = {("factors",): sorted(panel.factors)}
    for index, step in enumerate(panel.steps):
        [(kind, value)] = step.model_dump(exclude_defaults=True).items()
        found["steps", index] = f"{kind}: {value}" if isinstance(value, str) else {kind: value}
    for stage, rule in panel.stages.items():
        found["stages", stage] = rule.request_settings() or None
        if rule.prefill:
            found["stages", stage, "prefill"] = rule.prefill
        if rule.tools:
            found["stages", stage, "tools"] = rule.model_dump(include={"tools", "max_rounds", "by_hand"})
    found |= {("vars", key): value for key, value in panel.vars.items() if key not in panel.hidden}
    fields = {"episode", "environment", "fork", "seeds", "send_reasoning", "distinct", "pilot"}
    return found | {(key,): value for key, value in panel.model_dump(include=fields).items()}
