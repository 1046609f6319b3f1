"""Plays one trial: its YAML steps, its fork, or its Python episode."""

import asyncio
import contextlib
import inspect
from collections.abc import Container
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.values import typed
from onrecord.collect.episode import Episode
from onrecord.collect.replay import Diverged, Keep, Past, Replay, Respond, StageNotValid, Unanswered
from onrecord.design.code import Code, blame
from onrecord.design.plan import Planned
from onrecord.design.schema import Deliver, Design, Fork, Panel, SavedChat
from onrecord.design.tools import tool_of
from onrecord.score.study import Study
from onrecord.store.events import EndEvent, Event, FailureEvent
from onrecord.store.messages import Message, Origin


class Ending(Enum):
    FINISHED = auto()
    UNANSWERED = auto()
    RAISED = auto()
    DIVERGED = auto()


@dataclass(frozen=True)
class Played:
    ending: Ending
    events: list[Event]  # still to be journalled
    message: str = ""
    drew: bool = False  # whether a finished episode drew from the trial's own generator


async def play(
    design: Design, code: Code, trial: Planned, past: Past, respond: Respond, keep: Keep | None = None
) -> Played:
    """Plays a trial. Without `keep` no tool is run, and it ends unanswered at a call with no result."""
    replay = Replay(design, code, trial, past, respond, keep)
    raised: BaseException | None = None
    try:
        async with replay.setting():
            with contextlib.suppress(StageNotValid):
                await _run(Episode(replay), replay.panel, code)
    except BaseException as error:  # sys.exit() in an episode, too, fails only its own trial
        task = asyncio.current_task()
        given_up = isinstance(error, asyncio.CancelledError) and task and task.cancelling()
        if given_up or isinstance(error, KeyboardInterrupt | GeneratorExit):
            raise
        raised = error
    if isinstance(replay.ended, Unanswered):
        return Played(Ending.UNANSWERED, replay.unrecorded)
    if isinstance(replay.ended, Diverged):
        return Played(Ending.DIVERGED, [], str(replay.ended))
    if raised and (replay.ended is None or replay.panel.environment):
        message = code.without_paths(str(blame(raised, code.folder)))
        failure = episode_failure(trial.id, replay.panel, replay.stages, message)
        return Played(Ending.RAISED, [*replay.unrecorded, failure], message)
    if replay.ended is None and (skipped := replay.skipped()):
        return Played(Ending.DIVERGED, [], str(skipped))
    end = [] if past.finished else [EndEvent(trial=trial.id)]
    return Played(Ending.FINISHED, [*replay.unrecorded, *end], drew=replay.drew)


def episode_failure(trial: str, panel: Panel, answered: Container[str], message: str) -> FailureEvent:
    """The event for a trial that broke off outside any request. It fails the stage that was next."""
    waiting = next((stage for stage in panel.planned_stages() if stage not in answered), None)
    return FailureEvent(trial=trial, stage=waiting, kind="episode", message=message)


async def _run(episode: Episode, panel: Panel, code: Code) -> None:
    if panel.episode:
        await code.lookup(panel.episode)(episode)
    elif panel.fork:
        await _continue(episode, panel.fork)
    for step in panel.steps:
        if step.ask:
            await episode.ask(step.ask)
        elif step.system is not None:
            episode.system(episode.render(step.system))
        elif step.user is not None:
            episode.user(episode.render(step.user))
        elif step.assistant is not None:
            episode.assistant(episode.render(step.assistant))
        elif step.history:
            _plant(episode, step.history)
        elif step.deliver:
            await _deliver(episode, step.deliver, code)
        else:
            episode.restart()


async def _continue(episode: Episode, fork: Fork) -> None:
    messages = [Message(**dict(saved), origin=Origin.SUPPLIED, offered=fork.tools) for saved in fork.messages]
    text = fork.prefixes[str(episode.factors["prefix"])] if fork.stage else ""
    if fork.edited is not None:
        messages[fork.edited], text = replace(messages[fork.edited], content=text), ""
    episode.plant(messages)
    if fork.notes:
        episode.note(**fork.notes)
    if fork.stage:
        await episode.continue_turn(fork.stage, {"channel": fork.channel, "content": text} if text else None)


def _plant(episode: Episode, history: SavedChat) -> None:
    count = len(history.messages)
    upto = count if history.upto is None else typed(episode.render(history.upto))
    if not isinstance(upto, int) or not 0 <= upto <= count:
        raise UserError(f'upto is "{upto}", but the saved chat has messages 1 to {count}')
    episode.history(message.model_dump() for message in history.messages[:upto])


async def _deliver(episode: Episode, step: Deliver, code: Code) -> None:
    if step.call:
        result = code.lookup(step.call)(episode)
        if inspect.isawaitable(result):
            await result
        return
    revealed = {name: episode.hidden[name] for name in step.reveal if name in episode.hidden}
    text = episode.render(step.charged, **revealed)
    try:
        charged = float(text)
    except ValueError:
        raise UserError(f'a delivery must charge a number, not "{text}"') from None
    episode.deliver(
        episode.render(step.text or "", **revealed), int(charged) if charged.is_integer() else charged
    )


def runs_python(panel: Panel) -> bool:
    """Whether the study's Python has a say in what the panel's trials send."""
    calls = any(step.deliver and step.deliver.call for step in panel.steps)
    return (
        bool(panel.episode or panel.environment) or calls or any(rule.tools for rule in panel.stages.values())
    )


def check_functions(study: Study, panels: Container[str]) -> None:
    """Every function that the study file names must exist before anything is sent."""
    for name, panel in study.design.panels.items():
        if name not in panels or panel.is_closed or not runs_python(panel):
            continue
        own = ("panels", name, "episode" if panel.episode else "steps")
        with study.document.errors_at(own if own in study.document.lines else own[2:]):
            _check_functions(panel, study.code)


def _check_functions(panel: Panel, code: Code) -> None:
    def defined(function: str) -> Any:
        try:
            return code.lookup(function)
        except UserError as error:
            raise error if error.file else UserError(f"{error.message} Define it in study.py.") from None

    if panel.episode and not inspect.iscoroutinefunction(defined(panel.episode)):
        raise UserError(f"an episode must be `async def {panel.episode}(episode)`.")
    if panel.environment and not callable(defined(panel.environment)):
        raise UserError(
            f'the environment "{panel.environment}" must be a function or a class, to call for each trial.'
        )
    for step in panel.steps:
        if step.deliver and step.deliver.call:
            defined(step.deliver.call)
    for rule in panel.stages.values():
        for name in () if panel.described_tools(rule) else rule.tools:
            tool_of(defined(name))
