"""`status` and `show`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated

import typer

from onrecord.base.errors import plural
from onrecord.base.jsonio import Json
from onrecord.base.project import Project
from onrecord.base.values import text_of
from onrecord.cli.common import AsJson, StudyName, indented, say, say_table, study_named, warn

if TYPE_CHECKING:
    from onrecord.score.study import Study
    from onrecord.score.trial import Trial


def status(study: StudyName, as_json: AsJson = False) -> None:
    """Count trials, requests and attempts, and each stage by status."""
    from onrecord.collect.spending import spent_on
    from onrecord.score.gates import judge_gates
    from onrecord.score.usage import tally, usage, usage_cautions

    opened = study_named(study)
    counts, used, gates = tally(opened.trials), usage(opened), judge_gates(opened)
    runs = {"the study": opened} | {f"audit {name}": audit.run for name, audit in opened.audits.items()}
    spent = {name: cost for name, run in runs.items() if run and (cost := spent_on(run.design, run.trials))}
    for caution in usage_cautions(used):
        warn(f"warning: {caution}")
    if as_json:
        more = {
            "models": {
                alias: {"tokens_in": model.tokens_in, "tokens_out": model.tokens_out, "served": model.served}
                for alias, model in used.items()
            },
            "spent": sum(spent.values()),
            "gates": [
                {"gate": g.name, "model": g.model, "state": g.state, "overridden": bool(g.override)}
                for g in gates
            ],
            "fingerprint": opened.fingerprint,
        }
        print(json.dumps({"study": opened.name, **counts, **more}, indent=2))
        return
    say(f"{opened.name}: {opened.design.title}")
    say_counts(counts)
    say()
    for alias, model in used.items():
        cached = f" ({model.tokens_cached:,} cached)" if model.tokens_cached else ""
        tokens = f"{model.tokens_in:,} tokens in{cached}, {model.tokens_out:,} out"
        served = f"; served as {', '.join(model.served)}" if model.served else ""
        say(f"model {alias}: {tokens if model.tokens_out else 'tokens not recorded'}{served}")
    if spent:
        shares = ", ".join(f"{cost:.4g} on {name}" for name, cost in spent.items())
        say(f"{sum(spent.values()):.4g} spent: {shares}")
    for gate in gates:
        say(f"{gate}{' (overridden)' if gate.override else ''}")
    say(f"fingerprint {opened.fingerprint}")


def say_counts(counts: Json) -> None:
    say(
        f"{plural(counts['trials'], 'trial')} ({counts['finished']:,} finished), "
        f"{plural(counts['requests'], 'request')}, "
        f"{plural(counts['attempts'], 'attempt')} ({counts['failed_attempts']:,} failed, "
        f"{counts['interrupted_attempts']:,} interrupted)\n"
    )
    if counts["left_out"]:
        say(f"Not counted: {plural(counts['left_out'], 'trial')} withdrawn, excluded or stopped.\n")
    if stages := counts["stages"]:
        header = ["stage", *next(iter(stages.values()))]
        say_table([header, *([name, *row.values()] for name, row in stages.items())])


def show(
    trial: Annotated[
        str,
        typer.Argument(
            metavar="TRIAL", help="TRIAL, TRIAL/STAGE or TRIAL/STAGE/PART. Six digits of the id will do."
        ),
    ],
) -> None:
    """Print one trial, one of its stages, or the exact text of one part."""
    from onrecord.score.library import Library

    address = Library.opened(Project.find()).resolve(trial)
    if address.stage and address.part:
        say(address.stage.part(address.part) or "")
    else:
        say_trial(address.study, address.trial, address.stage.name if address.stage else None)


def say_trial(study: Study, trial: Trial, only: str | None = None) -> None:
    from onrecord.score.transcript import heading_of, laid_out

    say(trial.heading)
    for stage, blocks in laid_out(stage for stage in trial.in_order() if only in (None, stage.name)):
        say(f"\n== {heading_of(stage)}")
        for block in blocks:
            say(f"{block.label}:\n{indented(block.text)}")
        if trial.source and stage.reply and stage.reply.finish is None:
            say("The log does not say how this reply ended.")
        if len(stage.attempts) > len(stage.answered):
            say("attempts: " + ", ".join(attempt.result for attempt in stage.attempts))
    columns = [c for c in study.columns.everything().values() if c.kind in ("measure", "label")]
    private = {**trial.hidden, **trial.notes, **{column.name: column.get(trial) for column in columns}}
    if not only and (private := {name: value for name, value in private.items() if value is not None}):
        say("\n== for the researcher only")
        say_table([[name, text_of(value)] for name, value in private.items()])
    if not only and (state := trial.state):
        say(f"\n== the tools' last state\n{json.dumps(state, indent=2, ensure_ascii=False)}")
    if trial.resumed_afresh:
        say("\nThis trial was resumed in a fresh environment.")
    if trial.error:
        say(f"\nThe episode raised: {trial.error}")
