"""`fork`: continuing a recorded transcript from a point within it."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from onrecord.base.errors import UserError, display_path
from onrecord.base.project import Project, write_atomically
from onrecord.cli.common import say


def fork(
    address: Annotated[str, typer.Argument(metavar="ADDRESS", help="TRIAL/STAGE/PART of the parent reply.")],
    quotation: Annotated[str, typer.Argument(metavar="QUOTATION", help="The exact words to cut at.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="What to call the fork.")],
    corrected: Annotated[str | None, typer.Option(metavar="TEXT", help="Those words, put right.")] = None,
    sham: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Those words, reworded but no better.")
    ] = None,
    occurrence: Annotated[
        int, typer.Option(min=1, metavar="N", help="Which occurrence, if the words are repeated.")
    ] = 1,
) -> None:
    """Cut a recorded reply at some words, so that a model can continue it afresh.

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
    path = parent.trial.study.folder / "forks" / f"{name}.json"
    if path.exists():
        raise UserError("a fork has this name already. Choose another.", path)
    write_atomically(path, (json.dumps(prepared.model_dump(), indent=1) + "\n").encode("ascii"))
    assert parent.stage is not None
    rule = parent.stage.rule.model_dump(exclude_defaults=True)
    settings = parent.stage.request.settings if parent.stage.request else {}
    sampling = {key: value for key, value in settings.items() if key not in ("seed", "response_format")}
    say(
        f"Wrote {display_path(path)}, with the prefixes {', '.join(prepared.prefixes)}. "
        f"Add this under `panels` in study.yml:\n"
    )
    say(f"  {name}:\n    fork: forks/{name}.json\n    models: [{parent.trial.model}]\n    repeats: 8")
    say(f"    sampling: {json.dumps(sampling)}\n    stages: {json.dumps({parent.stage.name: rule})}")
