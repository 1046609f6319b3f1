"""All that can be refused before a run writes or sends anything."""

import asyncio
from collections.abc import Collection

from onrecord.base.errors import RecordsError, UserError
from onrecord.collect.keys import moved_to
from onrecord.collect.play import Ending, check_functions, play, runs_python
from onrecord.collect.rehearse import first_trials, preview, stand_in
from onrecord.collect.replay import Exchange, Past, PendingRequest, Unanswered
from onrecord.design.declared import data_hashes
from onrecord.design.manifest import scoring_changes, write_manifest
from onrecord.design.schema import Design, check_url
from onrecord.score.forks import check_forks
from onrecord.score.gates import check_analyses, judge_gates
from onrecord.score.status import Status
from onrecord.score.study import Study
from onrecord.score.trial import Trial
from onrecord.store.events import CaveatEvent, Event, FreezeEvent

_PREVIEWED = 20  # trials of a panel. A seat that none of them opens is set up when it is first asked
_WAY_FORWARD = (
    "Recorded trials keep the design they ran under. Put the episode back as it was, with its tools, and try "
    "the new one in a new panel. An episode may take randomness only from episode.rng and episode.rng_for."
)


def check_design(study: Study, only: Collection[str] = ()) -> None:
    """Refuses a study that cannot be run. With `only`, the functions of other panels need not exist."""
    if study.conflicts:
        raise study.conflicts[0]
    if errors := [problem for problem in study.problems() if problem.is_error]:
        raise RecordsError(errors)
    if not study.design.panels or study.design.redacted_from:
        raise UserError("this study has no steps to run. Its trials were imported or copied.", study.file)
    check_functions(study, only or study.written.panels)
    check_forks(study)
    check_analyses(study)
    judge_gates(study)


async def _no_answer(question: PendingRequest) -> Exchange:
    raise Unanswered


def check_prompts(study: Study, only: Collection[str] = ()) -> None:
    """A template that fails before its first request is a mistake in the design, not a failed trial."""

    async def attempt() -> None:
        for trial in first_trials(study):
            if trial.design.steps and not trial.started and (not only or trial.panel in only):
                calls = any(step.deliver and step.deliver.call for step in trial.design.steps)
                played = await play(
                    study.design, study.code, trial.planned, Past(), _no_answer if calls else stand_in
                )
                if played.ending is Ending.RAISED and not (calls and ".py:" in played.message):
                    own = ("panels", trial.panel, "steps")
                    where = own if own in study.document.lines else ("steps",)
                    raise study.document.error(where, f"in condition {trial.factors}: {played.message}")

    asyncio.run(attempt())


def models_asked(study: Study, trials: list[Trial]) -> list[tuple[str, str]]:
    """Each panel with each model that it asks: its trials' own, and those of the seats that they open."""
    found = dict.fromkeys((trial.panel, trial.model) for trial in trials)
    for name in dict.fromkeys(panel for panel, _ in found):
        if len(study.design.models) == 1 or not runs_python(study.design.panels[name]):
            continue
        own = [trial for trial in trials if trial.panel == name]
        for seen in preview(study, (trial.planned for trial in own[:_PREVIEWED])):
            found |= dict.fromkeys((name, question.model) for question in seen.questions)
        for trial in own:
            if trial.entries:
                found |= dict.fromkeys((name, stage.model) for stage in trial.stages.values())
    return list(found)


def with_addresses(design: Design, urls: Collection[str]) -> Design:
    """The design with --base-url in place of every model's own addresses."""
    if not urls:
        return design
    try:
        checked = tuple(map(check_url, urls))
    except ValueError as error:
        raise UserError(f"--base-url: {error}") from None
    moved = {alias: moved_to(model, checked) for alias, model in design.models.items()}
    return design.model_copy(update={"models": moved})


def code_changed(study: Study) -> bool:
    return any(run.freezes[-1].code != study.code.sha256() for run in study.lineage.heads)


def _played_by_other_code(study: Study, panels: set[str]) -> set[str]:
    """A try records new Python without replaying these panels against it."""
    if not panels or not any(panel.only for panel in study.design.panels.values()):
        return set()
    code = study.code.sha256()
    played = (trial for trial in study.trials if trial.panel in panels and trial.entries)
    return {trial.panel for trial in played if study.lineage.freeze_of(trial.entries[-1]).code != code}


def with_work_left(study: Study, trials: list[Trial]) -> list[Trial]:
    """Replays recorded trials to see which would ask again. Refuses if one would now ask otherwise."""
    # A panel's Python may read files of its own, so it is replayed before any trial joins the recorded ones.
    growing = {trial.panel for trial in trials if not trial.finished}
    with_python = {
        name for name, panel in study.design.panels.items() if runs_python(panel) and not panel.is_closed
    }
    if code_changed(study) or study.changes.amendments:
        doubted = with_python
    else:
        doubted = with_python & (growing | _played_by_other_code(study, with_python))

    async def has_work(trial: Trial) -> bool:
        if not any(stage.answered for stage in trial.stages.values()):
            return not trial.finished or trial.panel in doubted
        valid = all(stage.status is Status.VALID for stage in trial.stages.values())
        if trial.finished and valid and trial.panel not in doubted:
            return False
        played = await play(study.design, study.code, trial.planned, Past.of(trial), _no_answer)
        if played.ending is Ending.DIVERGED or (played.ending is Ending.RAISED and trial.finished and valid):
            if trial.design.pilot:  # a pilot is there so that the prompts can move on
                return False
            raise UserError(f"{played.message}\n{_WAY_FORWARD}", study.file)
        return played.ending is not Ending.FINISHED or bool(played.events)

    async def sift() -> list[Trial]:
        # This run will freeze the new code for the whole study, so no panel or shard may escape the check.
        chosen = {trial.id for trial in trials}
        for trial in study.trials:
            if (
                trial.panel in doubted
                and trial.entries
                and trial.id not in chosen
                and not (trial.source or trial.is_left_out)
            ):
                await has_work(trial)
        return [trial for trial in trials if not trial.entries or await has_work(trial)]

    return asyncio.run(sift())


def opening_events(study: Study, caveats: list[tuple[str, str]], reason: str) -> list[Event]:
    """Freezes or amends the design, and notes the settings that a server will ignore."""
    events: list[Event] = []
    changes = list(study.changes.amendments)
    if study.manifest:
        changes += scoring_changes(study.manifest.design, study.design)
    if code_changed(study):
        changes.append("the study's Python changed")
    if changes or study.manifest is None:
        # A manifest is published, so it holds no script that merely lies in the folder.
        sources = {
            name: text for name, text in study.code.sources().items() if study.folder / name in study.modules
        }
        manifest = write_manifest(study.folder, study.frozen_name, study.design, sources)
    else:
        manifest = study.manifest.sha256
    # Every run has a freeze, even of an unchanged design, to say which manifest its trials ran under.
    code, data = study.code.sha256(), data_hashes(study.folder, study.modules.values()) or None
    events.append(FreezeEvent(manifest=manifest, code=code, changes=changes, reason=reason, data=data))
    noted = {(event.model, event.message) for event in study.journal.events(CaveatEvent)}
    for alias, message in caveats:
        if (alias, message) not in noted:
            events.append(CaveatEvent(model=alias, message=message))
    return events
