"""Notices when a panel's tools may now return other results than its recorded trials got."""

import ast
from collections.abc import Iterable, Mapping

from onrecord.base.errors import listed, plural
from onrecord.design.declared import data_hashes, statements_in
from onrecord.design.manifest import compare
from onrecord.score.frozen import frozen_sources
from onrecord.score.study import Study
from onrecord.score.trial import Trial


def changed_tools(study: Study, todo: Iterable[Trial]) -> list[tuple[str, str]]:
    """A caveat, with its model, for each panel that would go on with changed tools."""
    found = []
    for panel, model in dict.fromkeys((trial.panel, trial.model) for trial in todo):
        earlier = [t for t in study.trials if t.panel == panel and t.entries and _has_tool_results(t)]
        if earlier and (changes := _changes_since(study, max(earlier, key=lambda t: t.entries[-1].at))):
            message = (
                f"the tools of panel {panel} changed ({listed(changes)}) after they were used in "
                f"{plural(len(earlier), 'trial')}, so later trials may have got other results."
            )
            found.append((model, message))
    return found


def _has_tool_results(trial: Trial) -> bool:
    return any(entry.type == "delivery" and "tool" in entry.stored() for entry in trial.entries)


def _changes_since(study: Study, trial: Trial) -> list[str]:
    """The names of the definitions and data files that the tools use, and that have changed."""
    freeze, environment = study.lineage.freeze_of(trial.entries[-1]), trial.design.environment
    now = _used_by_tools(study.code.sources(), environment)
    before = _used_by_tools(frozen_sources(study, freeze) or study.code.sources(), environment)
    changes = [name for name in before | now if before.get(name) != now.get(name)]
    code, data = "".join(now.values()), data_hashes(study.folder, study.modules.values())
    last_run = max(file.path.stat().st_mtime_ns for file in study.journal.files)
    for path, digest in (freeze.data or {}).items():
        # A file that last changed during a run is one that the tools write, such as a log.
        is_edited = data.get(path, digest) != digest and (study.folder / path).stat().st_mtime_ns > last_run
        if is_edited and path.rpartition("/")[2] in code:
            changes.append(path)
    amended = compare(study.lineage.manifest_of(freeze).design, study.design, set()).amendments
    own = [change for change in amended if change.startswith(f"panel {trial.panel}: ")]
    if any(
        "hidden variables" in change or f": {key} of " in change for change in own for key in trial.hidden
    ):
        changes.append("hidden variables")
    return changes


def _used_by_tools(sources: Mapping[str, bytes], environment: str | None) -> dict[str, str]:
    """The syntax of each tool, and of each top-level definition that a tool names, however indirectly."""
    definitions: dict[str, list[ast.stmt]] = {}
    pending = [environment.rpartition(".")[2]] if environment else []
    for source in sources.values():
        for statement in statements_in(source):
            for name in _names_in(
                getattr(statement, "targets", None) or [getattr(statement, "target", None)]
            ):
                definitions.setdefault(name, []).append(statement)
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                definitions.setdefault(statement.name, []).append(statement)
                if "tool" in _names_in(
                    d for n in ast.walk(statement) for d in getattr(n, "decorator_list", ())
                ):
                    pending.append(statement.name)
    used: dict[str, str] = {}
    while pending:
        name = pending.pop()
        if name in definitions and name not in used:
            used[name] = "".join(map(ast.dump, definitions[name]))
            pending += _names_in(definitions[name])
    return used


def _names_in(trees: Iterable[ast.AST | None]) -> list[str]:
    nodes = (node for tree in trees if tree for node in ast.walk(tree))
    return [name for node in nodes if (name := getattr(node, "id", None) or getattr(node, "attr", None))]
