"""The `steps` of a study file: reading them, and checking their templates."""

from collections.abc import Iterator
from typing import Any

import jinja2

from onrecord.base.errors import UserError, suggest
from onrecord.base.files import read_text
from onrecord.design.levels import beside, read_rows
from onrecord.design.schema import NAME, RESERVED, Panel, Rule, Step
from onrecord.design.templates import names_in
from onrecord.design.yamlfile import Where, YamlFile

_KINDS = tuple(Step.model_fields)


def read_steps(document: YamlFile, raw: Any, where: Where) -> tuple[tuple[Step, ...], dict[str, Rule | None]]:
    """The steps, and each stage that they ask, with its rule if the step gives one."""
    if not isinstance(raw, list):
        raise document.error(where, "steps should be a list, each line starting with `- `.")
    steps = []
    rules: dict[str, Rule | None] = {}
    for index, item in enumerate(raw):
        at = (*where, index)
        kind = _kind_of(document, item, at)
        value, rest = item[kind], {key: given for key, given in item.items() if key != kind}
        if kind == "ask":
            if not isinstance(value, str) or not NAME.fullmatch(value) or value in RESERVED:
                raise document.error(
                    at, f'"{value}" cannot name a stage. Use one plain word, like "decision".'
                )
            if value in rules:
                raise document.error(at, f'the stage "{value}" is asked twice. Give each its own name.')
            rules[value] = document.parse(Rule, rest, at) if rest else None
        elif rest:
            key = next(iter(rest))
            raise document.error(
                (*at, key), f'"{key}" does not belong to a {kind} step. Start a new step with `- `.'
            )
        steps.append(document.parse(Step, {kind: _expanded(document, kind, value, (*at, kind))}, at))
    if not rules:
        raise document.error(where, "the steps never ask the model. Add a step like `- ask: answer`.")
    return tuple(steps), rules


def _kind_of(document: YamlFile, item: Any, at: Where) -> str:
    if not isinstance(item, dict) or not item:
        raise document.error(at, "a step is a kind and its text, like `- user: Hello`.")
    kind: str | None = next((key for key in item if key in _KINDS), None)
    if kind is None:
        key = next(iter(item))
        raise document.error(at, f'unknown step "{key}". {suggest(key, _KINDS)}')
    if item[kind] is None:
        raise document.error(at, f"this {kind} step is empty. Give it a value.")
    return kind


def _expanded(document: YamlFile, kind: str, value: Any, at: Where) -> Any:
    if kind == "deliver":
        return value if isinstance(value, dict) else {"text": value}
    if kind == "history":
        spec = value
        if not isinstance(value, dict):
            spec = {"from": value} if isinstance(value, str) else {"messages": value}
        messages = spec.get("messages")
        if "from" in spec:
            messages = _saved_chat(document, spec["from"], at)
        elif isinstance(messages, list):
            messages = [_message(message) for message in messages]
        return {**{key: given for key, given in spec.items() if key != "from"}, "messages": messages}
    if isinstance(value, dict) and value.keys() == {"from"}:
        return read_text(beside(document, value["from"], at))
    return value


def _saved_chat(document: YamlFile, name: Any, at: Where) -> list[Any]:
    path = beside(document, name, at)
    items = [item for _, item in read_rows(path)]
    chats = [item["messages"] for item in items if isinstance(item, dict) and "messages" in item]
    if len(chats) > 1:
        raise UserError(f"the file holds {len(chats)} chats. Keep the one to continue.", path)
    return [_message(message) for message in (chats[0] if chats else items)]


def _message(message: Any) -> Any:
    """Takes `{role: user, content: Hi}`, and the short `{user: Hi}`."""
    if not isinstance(message, dict):
        return message
    if len(message) == 1:
        [(role, content)] = message.items()
        return {"role": role, "content": content}
    return {key: message[key] for key in ("role", "content") if key in message}


def check_templates(document: YamlFile, name: str, panel: Panel, where: Where) -> None:
    """Every variable must exist in every condition, and must not be hidden."""
    known = {*panel.vars, *panel.factors, "repeat", "answers"}
    if panel.fork and panel.fork.stage:
        known.add(panel.fork.stage)
    partial: dict[str, str] = {}
    for factor, levels in panel.factors.items():
        for variable in {variable for level in levels for variable in level.vars}:
            lacking = next((level for level in levels if variable not in level.vars), None)
            if lacking is None:
                known.add(variable)
            else:
                partial[variable] = f'the level "{lacking.name}" of {factor} does not set it. Add it there.'
    for index, step in enumerate(panel.steps):
        revealed = step.deliver.reveal if step.deliver else ()
        for template in _templates(step, panel):
            try:
                used = names_in(template)
            except jinja2.TemplateSyntaxError as error:
                raise document.error((*where, index), f"the template is malformed: {error.message}") from None
            for variable in sorted(used):
                if variable in panel.hidden and variable not in revealed:
                    raise document.error(
                        (*where, index),
                        f'"{variable}" is hidden from the model, so a prompt cannot use it. '
                        "Only a deliver step that lists it under `reveal` can.",
                    )
                if variable not in known:
                    remedy = partial.get(variable) or suggest(variable, sorted(known))
                    raise document.error(
                        (*where, index), f'unknown variable "{variable}" in panel {name}. {remedy}'
                    )
        if step.ask:
            known.add(step.ask)


def _templates(step: Step, panel: Panel) -> Iterator[str]:
    found = [step.system, step.user, step.assistant, step.history.upto if step.history else None]
    if step.ask:
        found.append(panel.stages[step.ask].prefill)
    if step.deliver:
        found += [step.deliver.text, step.deliver.charged]
    return (text for text in found if text is not None)
