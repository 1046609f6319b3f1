"""The `steps` of a study file: reading them, and checking their templates."""

from typing import Any

import jinja2

from onrecord.base.errors import UserError, suggest
from onrecord.base.files import read_text
from onrecord.design.levels import beside, read_items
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
                message = f'"{value}" cannot name a stage. Use one plain word, like "decision".'
                raise document.error(at, message)
            if value in rules:
                raise document.error(at, f'the stage "{value}" is asked twice. Give each its own name.')
            rules[value] = document.parse(Rule, rest, at) if rest else None
        elif rest:
            key = next(iter(rest))
            message = f'"{key}" does not belong to a {kind} step. Start a new step with `- `.'
            raise document.error((*at, key), message)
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
        short_for = "from" if isinstance(value, str) else "messages"
        spec = dict(value) if isinstance(value, dict) else {short_for: value}
        messages = _saved_chat(document, spec.pop("from"), at) if "from" in spec else spec.get("messages")
        return spec | {"messages": list(map(_message, messages)) if isinstance(messages, list) else messages}
    if isinstance(value, dict) and value.keys() == {"from"}:
        return read_text(beside(document, value["from"], at))
    return value


def _saved_chat(document: YamlFile, name: Any, at: Where) -> list[Any]:
    path = beside(document, name, at)
    items = [item for _, item in read_items(path)]
    chats = [item["messages"] for item in items if isinstance(item, dict) and "messages" in item]
    if len(chats) > 1:
        raise UserError(f"the file holds {len(chats)} chats. Keep the one to continue.", path)
    return list(chats[0] if chats else items)


def _message(message: Any) -> Any:
    """Takes `{role: user, content: Hi}`, and the short `{user: Hi}`."""
    if not isinstance(message, dict):
        return message
    if len(message) == 1:
        [(role, content)] = message.items()
        return {"role": role, "content": content}
    return {key: message[key] for key in ("role", "content") if key in message}


def check_templates(document: YamlFile, name: str, panel: Panel, where: Where) -> None:
    """Refuses a template that uses a hidden variable, or one that some condition lacks."""
    known = {*panel.vars, *panel.factors, "repeat", "answers"}
    if panel.fork and panel.fork.stage:
        known.add(panel.fork.stage)
    partial: dict[str, str] = {}
    for factor, levels in panel.factors.items():
        for variable in {variable for level in levels for variable in level.vars}:
            if lacking := next((level for level in levels if variable not in level.vars), None):
                partial[variable] = f'the level "{lacking.name}" of {factor} does not set it. Add it there.'
            else:
                known.add(variable)
    for index, step in enumerate(panel.steps):
        at, revealed = (*where, index), step.deliver.reveal if step.deliver else ()
        try:
            used = [variable for text in _templates(step, panel) for variable in sorted(names_in(text))]
        except jinja2.TemplateSyntaxError as error:
            raise document.error(at, f"the template is malformed: {error.message}") from None
        for variable in used:
            if variable in panel.hidden and variable not in revealed:
                why = f'"{variable}" is hidden from the model, so a prompt cannot use it.'
                raise document.error(at, f"{why} Only a deliver step that lists it under `reveal` can.")
            if variable not in known:
                remedy = partial.get(variable) or suggest(variable, sorted(known))
                raise document.error(at, f'unknown variable "{variable}" in panel {name}. {remedy}')
        if step.ask:
            known.add(step.ask)


def _templates(step: Step, panel: Panel) -> list[str]:
    found = [step.system, step.user, step.assistant, step.history.upto if step.history else None]
    if step.ask:
        found.append(panel.stages[step.ask].prefill)
    if step.deliver:
        found += [step.deliver.text, step.deliver.charged]
    return [text for text in found if text is not None]
