"""A run: collect what is missing from a study, or resume it."""

import asyncio
import contextlib
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from onrecord.base.errors import UserError, require_known
from onrecord.collect import fit, preflight
from onrecord.collect.attempts import Player, Record
from onrecord.collect.endpoint import check_reachable
from onrecord.collect.keys import key_for
from onrecord.collect.pilots import retired_pilots
from onrecord.collect.play import Ending, Played
from onrecord.collect.recorder import Progress, Recorder
from onrecord.collect.replay import Past, Unanswered
from onrecord.collect.spending import spent_on
from onrecord.collect.toolchanges import changed_tools
from onrecord.design.plan import Planned, interleaved
from onrecord.design.schema import Design
from onrecord.score.gates import GateResult, judge_gates
from onrecord.score.study import Study
from onrecord.score.trial import Trial
from onrecord.score.usage import usage
from onrecord.store.events import OverrideEvent
from onrecord.store.lines import now
from onrecord.store.locks import WHOLE, Shard, claim, in_shard, seal_abandoned
from onrecord.store.writer import Writer

INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class RunOptions:
    base_urls: tuple[str, ...] = ()
    concurrency: int = 8
    limit: int | None = None
    panels: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    shard: Shard = WHOLE
    ray: str | None = None
    budget: float | None = None
    override: tuple[str, ...] = ()
    reason: str = ""
    trying: bool = False  # whether `panels` is a new pilot, which may differ from all that is on record
    warn: Callable[[str], object] = warnings.warn  # for what must be said before anything is sent


@dataclass
class Outcome:
    progress: Progress = field(default_factory=Progress)
    warnings: list[str] = field(default_factory=list)
    blocked: list[GateResult] = field(default_factory=list)
    failed: int = 0  # trials that are still failed
    on_interrupt: Callable[[], object] | None = None  # set while trials are being played

    def interrupt(self) -> None:
        """Does what Ctrl-C does, from any thread."""
        self.progress.stopped = self.progress.stopped or INTERRUPTED
        if action := self.on_interrupt:
            with contextlib.suppress(RuntimeError):  # the run has just ended
                action()


class Players(Protocol):
    async def play(self, trial: Planned, past: Past, record: Record) -> Played: ...
    async def close(self) -> None: ...


def run(open_study: Callable[[], Study], options: RunOptions, outcome: Outcome) -> None:
    """Fills `outcome` as it goes, for a progress bar to read. Raises UserError before writing anything."""
    study = open_study()
    only = options.panels if options.trying else ()
    preflight.check_design(study, only)
    _check_options(study, options)
    with claim(study.folder, options.shard):
        if study.journal.is_stale(study.folder):  # another run ended while this one was reading
            study = open_study()
        preflight.check_prompts(study, only)
        tried: set[str] = set()
        # The controls go first. Their results then open the gates, or not.
        again = _one_pass(study, options, outcome, tried)
        try:
            while again:
                again = _one_pass(open_study(), options, outcome, tried)
        except UserError as error:  # replies are on record by now, so this is a stop and not a refusal
            outcome.progress.stopped = str(error).rstrip(".")


def _check_options(study: Study, options: RunOptions) -> None:
    require_known("panel", options.panels, study.design.panels)
    require_known("model", options.models, study.design.models)
    require_known("gate", options.override, study.design.gates)
    if options.override and not options.reason.strip():
        raise UserError('an override is published with its reason. Add --reason "...".')
    if options.concurrency < 1 or not 1 <= options.shard[0] <= options.shard[1]:
        raise UserError("concurrency must be at least 1, and a shard I of N must have I from 1 to N.")
    if options.budget is not None and options.budget <= 0:
        raise UserError("--budget must be above zero.")
    if options.budget and not all(model.price for model in study.written.models.values()):
        raise UserError("--budget needs prices. Give each model `price: {input: 1, output: 4}`.", study.file)


def _one_pass(study: Study, options: RunOptions, outcome: Outcome, tried: set[str]) -> bool:
    """Whether gates held trials back that this pass may have opened."""
    wanted = [
        trial
        for trial in study.trials
        if trial.panel in (options.panels or study.design.panels)
        and trial.model in (options.models or study.design.models)
        and in_shard(trial.id, options.shard)
        and trial.id not in tried
        and not (trial.design.is_closed or trial.is_left_out)
    ]
    left = wanted if options.trying else _left_to_play(study, wanted, options, outcome)
    gates = [
        gate
        for gate in judge_gates(study)
        if any(t.model == gate.model and t.panel in gate.stops for t in left)
    ]
    overridden = [g for g in gates if not g.open and g.name in options.override and g.is_decided]
    closed = [gate for gate in gates if not gate.open and gate not in overridden]
    held = {(panel, gate.model) for gate in closed for panel in gate.stops}
    outcome.blocked = closed
    order = interleaved((t.planned for t in left if (t.panel, t.model) not in held), study.design.seed)
    if options.limit is not None:
        order = order[: max(0, options.limit - len(tried))]
    todo = [study.by_id[planned.id] for planned in order]
    if todo:
        overrides = [
            OverrideEvent(gate=gate.name, model=gate.model, reason=options.reason) for gate in overridden
        ]
        _collect(study, todo, overrides, options, outcome)
    else:
        _tidy_up(study, options)
    tried.update(trial.id for trial in todo)
    if todo and held and not outcome.progress.stopped:
        return True
    outcome.failed = outcome.progress.failed + sum(t.failed for t in left if t.entries and t.id not in tried)
    return False


def _left_to_play(study: Study, wanted: list[Trial], options: RunOptions, outcome: Outcome) -> list[Trial]:
    retired = retired_pilots(study)
    for name in retired:
        unfinished = any(trial.panel == name and not trial.finished for trial in wanted)
        message = (
            f"the pilot {name} ran under a design that the study file no longer has, so it is sent nothing "
            f"more. `onrecord try {study.name}` plays the file as it stands into a new pilot."
        )
        if name in options.panels and unfinished:
            raise UserError(message, study.file)
        if name in options.panels or (unfinished and name in study.written.panels):
            outcome.warnings.append(message)
    return preflight.with_work_left(study, [trial for trial in wanted if trial.panel not in retired])


def _tidy_up(study: Study, options: RunOptions) -> None:
    """With nothing to send, a run still seals what a crash left open, and dates an amendment."""
    seal_abandoned(study.journal, options.shard)
    if study.changes.amendments:
        with Writer(study.folder, options.shard) as writer:
            for event in preflight.opening_events(study, [], options.reason):
                event.at = now()
                writer.append(event)


def _collect(
    study: Study, todo: list[Trial], overrides: list[OverrideEvent], options: RunOptions, outcome: Outcome
) -> None:
    asked = preflight.models_asked(study, todo)
    design = preflight.with_addresses(study.design, options.base_urls)
    if budget := options.budget or design.budget:
        # Shards cannot see each other's spending, so each keeps to an equal share.
        design = design.model_copy(update={"budget": budget / options.shard[1]})
    fit.check_settings(study, design, asked)
    keys = {alias: key_for(alias, design.models[alias]) for _, alias in asked}
    if options.ray is None:  # a cluster's workers check for themselves
        for alias in keys:
            check_reachable(alias, design.models[alias])
    progress = outcome.progress
    progress.total += len(todo)
    if not options.trying:
        progress.usage = usage(study)
    progress.spent = spent_on(design, (t for t in study.trials if in_shard(t.id, options.shard)))
    caveats = fit.model_caveats(design, asked) + changed_tools(study, todo)
    for alias, text in caveats:
        options.warn(f"model {alias}: {text}")

    async def collect() -> None:
        players = _players(study, design, keys, options)
        try:
            with Writer(study.folder, options.shard) as writer:
                seal_abandoned(study.journal, options.shard)
                recorder = Recorder(design, writer, options.concurrency, progress)
                recorder.failed_before = {trial.id for trial in todo if trial.entries and trial.failed}
                with contextlib.suppress(Unanswered):
                    recorder.append([*preflight.opening_events(study, caveats, options.reason), *overrides])
                await _play_all(iter(todo), players, recorder, min(options.concurrency, len(todo)), outcome)
        except OSError as error:
            progress.stopped = (
                f"the records cannot be written ({error.strerror}). Free some space and run again"
            )
        finally:
            await players.close()

    asyncio.run(collect())


def _players(study: Study, design: Design, keys: dict[str, str | None], options: RunOptions) -> Players:
    if options.ray is None:
        return Player(design, study.code, keys, options.concurrency)
    from onrecord.collect.ray.cluster import Cluster

    return Cluster(options.ray, design, study.code, keys, options.concurrency)


async def _play_all(
    queue: Iterator[Trial], players: Players, recorder: Recorder, width: int, outcome: Outcome
) -> None:
    progress = recorder.progress

    async def work() -> None:
        while not progress.stopped and (trial := next(queue, None)):
            try:
                played = await players.play(trial.planned, Past.of(trial), recorder.record)
            except UserError as error:  # the cluster is gone
                recorder.stop(error.message.rstrip("."))
                return
            finally:
                recorder.release(trial.planned)
            with contextlib.suppress(Unanswered):
                recorder.append(played.events)
            if played.ending is Ending.FINISHED:
                progress.done += 1
            elif played.ending is not Ending.UNANSWERED or trial.id in recorder.gave_up:
                progress.failed += 1
            if played.message:
                progress.failures[played.message] += 1

    workers = [asyncio.create_task(work()) for _ in range(width)]
    interrupts = 0

    def give_up() -> None:
        for worker in workers:
            worker.cancel()

    def interrupt() -> None:
        nonlocal interrupts
        interrupts += 1
        recorder.stop(INTERRUPTED)
        if interrupts > 1:
            give_up()

    with _on_interrupt(interrupt, outcome):
        try:
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.gather(*workers)
        finally:  # none may outlive the journal's seal
            give_up()
            await asyncio.wait(workers)


@contextlib.contextmanager
def _on_interrupt(action: Callable[[], object], outcome: Outcome) -> Iterator[None]:
    """Ctrl-C, and the SIGTERM with which a scheduler ends a job."""
    loop = asyncio.get_running_loop()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(action)) for number in numbers
    }
    outcome.on_interrupt = lambda: loop.call_soon_threadsafe(action)
    try:
        yield
    finally:
        outcome.on_interrupt = None
        for number, handler in before.items():
            signal.signal(number, handler)
