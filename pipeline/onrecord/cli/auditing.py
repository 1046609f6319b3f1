"""`ask`, `audit` and `review`: the commands that label recorded replies."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onrecord.base.errors import UserError, display_path, plural
from onrecord.base.project import Project
from onrecord.cli.common import BaseUrls, Concurrency, Limit, StudyName, indented, say, warn

if TYPE_CHECKING:
    from onrecord.audit.shown import ShownTrials
    from onrecord.score.audits import Audit

AuditName = Annotated[str, typer.Argument(metavar="AUDIT", help="A folder under the study's audits/.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed of the sample.")]
Unmasked = Annotated[
    bool, typer.Option("--unmasked", help="Show the judge or the reviewer what the study's `redact` hides.")
]


def _audit_named(study: str, name: str) -> Audit:
    from onrecord.score.library import open_study

    return open_study(Project.find(), study).audit(name)


def ask(
    study: StudyName,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="One that takes yes or no.")],
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The judge: one of the study's models, or any model's name.")
    ],
    base_urls: BaseUrls = None,
    count: Annotated[int, typer.Option("-n", min=1, metavar="N", help="Ask about this many trials.")] = 20,
    seed: Seed = 0,
    save: Annotated[
        str | None, typer.Option(metavar="AUDIT", help="Also write a codebook that asks it of every trial.")
    ] = None,
    sampling: Annotated[
        str, typer.Option(metavar="JSON", help="The judge's settings, as in '{\"max_tokens\": 500}'.")
    ] = "{}",
    concurrency: Concurrency = 8,
    unmasked: Unmasked = False,
) -> None:
    """Put a yes-or-no question to a judge about whole transcripts, and print the hits.

    It stays on record as a pilot, and enters no result, so the question can be reworded freely.
    """
    from onrecord.audit.coder import runnable
    from onrecord.audit.pilots import judge_named, new_audit_pilot, write_codebook
    from onrecord.audit.shown import ShownTrials
    from onrecord.base.project import require_portable
    from onrecord.cli.progress import run_with_progress, say_outcome
    from onrecord.collect.run import RunOptions
    from onrecord.design.schema import NAME
    from onrecord.score.library import open_study

    opened, urls = open_study(Project.find(), study), tuple(base_urls or ())
    audits = opened.folder / "audits"
    if not question.strip() or not model.strip():
        raise UserError("the question and the model's name cannot be empty.")
    if save is not None:
        if not NAME.fullmatch(save) or (audits / save).exists():
            raise UserError(f'"{save}" cannot name a new audit. Use one plain word that no audit has.')
        require_portable(audits / save)
    pilot = new_audit_pilot(opened, question, judge_named(opened, model, sampling), count, seed)
    try:
        options = RunOptions(base_urls=urls, concurrency=concurrency)
        outcome = run_with_progress(lambda: runnable(_audit_named(study, pilot.name), unmasked), options)
    finally:
        if not (pilot / "journal").exists():  # nothing was asked
            shutil.rmtree(pilot if len(list(audits.iterdir())) > 1 else audits)
    if pilot.exists():
        _say_hits(ShownTrials(_audit_named(study, pilot.name), unmasked))
    if save:
        path = write_codebook(audits / save, question, judge_named(opened, model, sampling, urls))
        say(f"Wrote {display_path(path)}. To ask it of every trial: onrecord audit {study} {save}")
    say_outcome(outcome, resumes=False)


def _say_hits(shown: ShownTrials) -> None:
    from onrecord.audit.pilots import QUESTION, YES
    from onrecord.score.labels import ACCEPTED, REJECTED

    pilot, hits, unusable = shown.audit, 0, []
    for trial in pilot.selection:
        label = pilot.label(trial, QUESTION)
        if label is None or label.state != ACCEPTED:
            why = f"{label.state}. {label.comment}" if label else "no reply"
            if label and label.state == REJECTED:
                lost = "; ".join(f"“{shown.words(trial, s)}”" for s in label.citations if not s.found)
                why = (
                    f"yes, but this is not in the transcript: {lost}" if lost else "yes, but it cites nothing"
                )
            unusable.append(f"{trial.id}: {why}".strip())
        elif label.value == YES:
            hits += 1
            for span in label.citations:
                say("/".join(filter(None, [trial.id, span.stage, span.part])))
                say(indented(shown.words(trial, span)))
            say()
    say(f"Yes for {hits:,} of {plural(len(pilot.selection), 'transcript')}.")
    if unusable:
        say(f"No usable answer for {len(unusable):,}:\n" + indented("\n".join(unusable)))
    say(f"On record as the pilot {display_path(pilot.folder)}.")


def audit(
    study: StudyName,
    name: AuditName,
    base_urls: BaseUrls = None,
    concurrency: Concurrency = 8,
    limit: Limit = None,
    unmasked: Unmasked = False,
) -> None:
    """Label recorded replies as a codebook says: by a model, from a file, or by a rule."""
    from onrecord.audit.coder import runnable
    from onrecord.audit.packets import Coder, read_labels
    from onrecord.cli.progress import run_and_report
    from onrecord.collect.run import RunOptions
    from onrecord.design.levels import beside
    from onrecord.score.audits import statement

    opened, shortfall = _audit_named(study, name), None
    if opened.book.judges:
        options = RunOptions(base_urls=tuple(base_urls or ()), concurrency=concurrency, limit=limit)
        try:
            run_and_report(lambda: runnable(_audit_named(study, name), unmasked), options)
        except typer.Exit as exit_:  # what was labelled, and what failed, is still to be told
            shortfall = exit_
    elif opened.book.file:
        path = beside(opened.document, opened.book.file, ("from",))
        _say_read(*read_labels(opened, path, Coder(*opened.book.coder)))
    labelled = _audit_named(study, name)
    say(f"{name}: {statement(labelled)}.")
    if why := labelled.why_useless():
        warn(f"error: {why}")
    if shortfall or why:
        raise shortfall or typer.Exit(1)


def _say_read(new: int, known: int) -> None:
    say(f"Recorded {plural(new, 'label')}" + (f"; {known} were on record already." if known else "."))


def review(
    study: StudyName,
    name: AuditName,
    serve: Annotated[bool, typer.Option("--serve", help="Label in the browser.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a packet, as .xlsx or .csv.")
    ] = None,
    read: Annotated[Path | None, typer.Option(metavar="FILE", help="Read a filled packet back.")] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who gives the labels.")] = None,
    by_model: Annotated[bool, typer.Option("--by-model", help="A model gives them, not a person.")] = False,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N", help="Review only N trials.")] = None,
    seed: Seed = 0,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="Serve on this port. 0 takes any free one.")
    ] = 0,
    unmasked: Unmasked = False,
) -> None:
    """Label an audit's trials yourself, in the browser or in a spreadsheet, and list the disagreements."""
    from onrecord.audit.packets import Coder, read_labels, write_packet
    from onrecord.audit.shown import ShownTrials

    by = (by or "").strip()
    if sum(map(bool, (serve, out, read))) > 1 or bool(read or serve) != bool(by):
        raise UserError("give one of: --serve --by NAME; --out FILE; --read FILE --by NAME.")
    opened = _audit_named(study, name)
    shown = ShownTrials(opened, unmasked)
    trials = opened.selection.sample(sample, seed) if sample else opened.selection
    if out:
        say(f"Wrote {plural(write_packet(shown, trials, out), opened.book.noun)} to {out}. The questions:")
        for key, question in opened.book.questions.items():
            say(f"  {key}: {question.ask} [{question.answer_form}]")
        say(f"When it is filled in: onrecord review {study} {name} --read {out} --by NAME")
        return
    if by:
        coder = Coder.reviewer(opened, "model" if by_model else "person", by)
        if read:
            _say_read(*read_labels(opened, read, coder))
        else:
            from onrecord.cli.reviewing import serve_review

            if not serve_review(shown, trials, coder, port):
                return  # the reviewer is to stay blind until they have finished
    _say_agreement(_audit_named(study, name))


def _say_agreement(opened: Audit) -> None:
    from onrecord.score.agreement import compare_codings
    from onrecord.score.audits import statement

    say(f"{opened.name}: {statement(opened)}.")
    for found in compare_codings(opened):
        say(f"{opened.column_name(found.question, found.coding)}: {found.summary}")
        for trial, (own, other) in found.differing.items():
            say(f"  {trial}: {own}, but {found.coding} says {other}")
