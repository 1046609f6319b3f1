"""`fork`: continuing a recorded transcript from a point within it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from onrecord.base.errors import UserError, display_path
from onrecord.base.jsonio import Json
from onrecord.base.project import Project, write_atomically
from onrecord.cli.common import say

if TYPE_CHECKING:
    from onrecord.design.schema import Fork
    from onrecord.score.library import Address


def fork(
    address: Annotated[
        str,
        typer.Argument(metavar="ADDRESS", help="TRIAL/STAGE/PART, or without words TRIAL/STAGE or TRIAL."),
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="What to call the fork.")],
    quotation: Annotated[str, typer.Argument(metavar="[QUOTATION]", help="The exact words to cut at.")] = "",
    corrected: Annotated[str | None, typer.Option(metavar="TEXT", help="Those words, put right.")] = None,
    sham: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Those words, reworded but no better.")
    ] = None,
    occurrence: Annotated[
        int, typer.Option(min=1, metavar="N", help="Which occurrence, if the words are repeated.")
    ] = 1,
) -> None:
    """Cut a recorded transcript at any point, so that a model can continue it afresh.

    It writes a file under the study's forks/, and prints the panel to add to study.yml.
    """
    from onrecord.collect.forks import prepare_fork
    from onrecord.design.schema import NAME
    from onrecord.score.library import Library

    if not NAME.fullmatch(name):
        raise UserError(f'"{name}" cannot name a fork. Use one plain word.')
    parent = Library.opened(Project.find()).resolve(address)
    rewrites = {key: words for key, words in (("corrected", corrected), ("sham", sham)) if words}
    prepared = prepare_fork(parent, quotation, rewrites, occurrence)
    path = parent.study.folder / "forks" / f"{name}.json"
    if path.exists():
        raise UserError("a fork has this name already. Choose another.", path)
    content = json.dumps(prepared.model_dump(exclude_defaults=True), indent=1)
    write_atomically(path, f"{content}\n".encode("ascii"))
    levels = f", with the prefixes {', '.join(prepared.prefixes)}" if prepared.stage else ""
    say(f"Wrote {display_path(path)}{levels}.")
    for note in _notes(parent, prepared):
        say(note)
    say("Add this under `panels` in study.yml:\n")
    say(f"  {name}:\n    fork: forks/{name}.json\n    repeats: 8")
    for key, value in _panel_keys(parent, prepared).items():
        say(f"    {key}: {json.dumps(value)}")


def _notes(parent: Address, prepared: Fork) -> Iterator[str]:
    """How the continuation will differ from the parent, and what the user must still supply."""
    _, name, part = prepared.parent.split("/")
    stage = parent.trial.stages[name]
    if not parent.study.design.models:
        yield "Name the model that is to continue it, as in `models: {mine: {name: NAME, base_url: URL}}`."
    if prepared.tools and not stage.tools:
        yield "The log does not define its tools, so that file describes them from their calls."
    if part == "answer" and stage.reply and stage.reply.channel not in (None, "tags"):
        yield "The reasoning that came before this answer is not sent."


def _panel_keys(parent: Address, prepared: Fork) -> Json:
    """The keys with which a panel asks as the parent was asked."""
    stage, panel = parent.trial.stages[prepared.parent.split("/")[1]], parent.trial.design
    settings = stage.request.settings if stage.request and not parent.trial.source else {}
    rule = stage.rule.model_dump(exclude_defaults=True, exclude={"prefill"})
    if prepared.tools and not all(name in parent.study.code.names for name in rule.get("tools") or [""]):
        # No function of the study stands behind these tools, so the model's next turn ends the stage.
        rule = {**rule, "tools": [tool.name for tool in prepared.tools], "by_hand": True}
        rule.pop("max_rounds", None)
    keys = {
        "models": [stage.model] if stage.model in parent.study.design.models else None,
        "sampling": {key: value for key, value in settings.items() if key not in ("seed", "response_format")},
        "environment": panel.environment,
        "stages": {stage.name: rule} if prepared.stage else None,
        "steps": None if prepared.stage else [{"user": "Why did you do that?"}, {"ask": "followup"}],
    }
    return {key: value for key, value in keys.items() if value}
