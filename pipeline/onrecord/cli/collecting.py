"""`plan`, `try` and `run`."""

import re
from typing import Annotated

import typer

from onrecord.base.errors import UserError
from onrecord.base.project import Project
from onrecord.cli.common import AsJson, BaseUrls, Concurrency, Limit, Panels, StudyName

_Models = Annotated[
    list[str] | None, typer.Option("--model", metavar="NAME", help="Only this model. May be repeated.")
]


def plan(
    study: StudyName,
    panels: Panels = None,
    everything: Annotated[bool, typer.Option("--all", help="Print every condition and its prompts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a study's conditions, counts, cost and prompts, without asking any model.

    It also shows the words in which matched conditions' prompts differ, and exits with 1 if they differ
    anywhere that their factor does not.
    """
    from onrecord.cli.planning import print_plan
    from onrecord.score.library import AuditedStudy

    print_plan(AuditedStudy(Project.find().study_folder(study)), panels or [], everything, as_json)


def try_(
    study: StudyName,
    count: Annotated[int, typer.Option("-n", min=1, metavar="N", help="How many trials to play.")] = 3,
    panel: Annotated[
        str | None, typer.Option(metavar="NAME", help="Try this panel, in place of the first.")
    ] = None,
    models: _Models = None,
    base_urls: BaseUrls = None,
    concurrency: Concurrency = 8,
) -> None:
    """Play a few trials of the study file as it stands, and print the replies.

    They are kept as a new numbered pilot, which is left out of results. Nothing else is frozen, so prompts,
    settings and models can still be edited.
    """
    from onrecord.cli.common import say, warn
    from onrecord.cli.progress import run_with_progress, say_outcome
    from onrecord.cli.reading import say_trial
    from onrecord.collect.pilots import new_pilot
    from onrecord.collect.run import RunOptions

    name, open_study = new_pilot(Project.find().study_folder(study), count, panel, tuple(models or ()))
    options = RunOptions(
        base_urls=tuple(base_urls or ()), concurrency=concurrency, panels=(name,), trying=True
    )
    outcome = run_with_progress(open_study, options)
    opened = open_study()
    opened.audits = {}
    for trial in opened.trials:
        if trial.panel == name and trial.started:
            try:
                say_trial(opened, trial)
            except UserError as error:  # a faulty measure must not hide the replies
                warn(f"warning: {error}")
            say()
    say(f"These trials are kept as the pilot {name}, and are left out of results.")
    say_outcome(outcome, resumes=False)


def run(
    study: StudyName,
    base_urls: BaseUrls = None,
    concurrency: Concurrency = 8,
    limit: Limit = None,
    panels: Panels = None,
    models: _Models = None,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Have a script stand in for the models, and keep nothing.")
    ] = False,
    budget: Annotated[
        float | None, typer.Option(min=0, metavar="SUM", help="Use this in place of the study's `budget`.")
    ] = None,
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Play only share I of N, counting from 1.")
    ] = "1/1",
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play the episodes on a Ray cluster.")
    ] = None,
    override: Annotated[
        list[str] | None, typer.Option(metavar="GATE", help="Go past this failed gate. It needs --reason.")
    ] = None,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="The reason to record with an override or an amendment.")
    ] = "",
) -> None:
    """Send a study's prompts to its models, and record the replies.

    Only what is missing is sent, so the same command resumes a run that was stopped. The first reply freezes
    its panel's prompts.
    """
    from onrecord.cli.progress import run_and_report
    from onrecord.collect.run import RunOptions
    from onrecord.score.library import AuditedStudy

    found = re.fullmatch(r"(\d+)/(\d+)", shard)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UserError(f'--shard takes I/N with I from 1 to N, like 2/4, not "{shard}".')
    folder = Project.find().study_folder(study)
    options = RunOptions(
        base_urls=tuple(base_urls or ()),
        concurrency=concurrency,
        limit=limit,
        panels=tuple(panels or ()),
        models=tuple(models or ()),
        shard=(int(found[1]), int(found[2])),
        ray=ray,
        budget=budget,
        override=tuple(override or ()),
        reason=reason,
    )
    if rehearse:
        from onrecord.cli.rehearsing import print_rehearsal

        print_rehearsal(AuditedStudy(folder), options)
    else:
        run_and_report(lambda: AuditedStudy(folder), options)
