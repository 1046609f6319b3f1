"""Plays trials on Ray. The driver alone journals, so no disk is shared and a lost worker loses no record."""

import asyncio
import contextlib
import logging
import socket
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from onrecord.base.errors import UserError
from onrecord.collect.attempts import Record
from onrecord.collect.play import Ending, Played, episode_failure
from onrecord.collect.ray.worker import Kit, Worker
from onrecord.collect.replay import Past, Unanswered
from onrecord.design.code import Code
from onrecord.design.plan import Planned
from onrecord.design.schema import Design
from onrecord.design.tools import TIMEOUT
from onrecord.store.events import Event

_EVIDENCE = ("journal", "seals", "manifest", "audits")
_MOST_BYTES = 256 * 2**20
_MOST_LOSSES = 4  # of workers under one trial, whose episode may be what kills them
_START_WITHIN, _CLOSE_WITHIN = 300.0, 10.0


@dataclass
class _Slot:
    """A place for one worker. A lost worker's successor takes it over."""

    actor: Any
    opened: Any  # the reference to what `Worker.open` returns
    trials: int = 0


class Cluster:
    """A run's Ray workers. Raises UserError if they cannot be reached, or cannot play the study."""

    def __init__(
        self, address: str, design: Design, code: Code, keys: dict[str, str | None], concurrency: int
    ) -> None:
        self._kit = Kit(
            version("onrecord"), code.folder.name, files_for_workers(code), design, keys, concurrency
        )
        self._ray = ray = _connect(address)
        # Each trial has one call open at a time, and closing needs one more.
        options = {"num_cpus": 1, "max_concurrency": concurrency + 2, "scheduling_strategy": "SPREAD"}
        self._class = ray.remote(**options)(Worker)
        self._slots: list[_Slot] = []
        try:
            free = int(ray.available_resources().get("CPU", 0))
            self._slots += [_Slot(*self._start()) for _ in range(max(1, min(concurrency, free)))]
            for refusal in ray.get([slot.opened for slot in self._slots], timeout=_START_WITHIN):
                _require_willing(refusal)
        except BaseException as error:
            ray.shutdown()
            if isinstance(error, ray.exceptions.RayError):
                raise _no_worker(error) from None
            raise

    def _start(self) -> tuple[Any, Any]:
        actor = self._class.remote()
        return actor, actor.open.remote(self._kit)

    def _replace(self, slot: _Slot) -> None:
        try:
            self._ray.kill(slot.actor)  # it may only be cut off, and must not play on
            slot.actor, slot.opened = self._start()
        except (self._ray.exceptions.RayError, ConnectionError):
            raise UserError("the Ray cluster can no longer be reached. Start it again.") from None

    async def play(self, trial: Planned, past: Past, record: Record) -> Played:
        """Plays a trial on the least busy worker. Raises UserError if a lost one cannot be replaced."""
        slot = min(self._slots, key=lambda slot: slot.trials)
        slot.trials += 1
        recorded: list[Event] = []
        try:
            for _ in range(_MOST_LOSSES):
                actor = slot.actor
                try:
                    _require_willing(await asyncio.wait_for(_result(slot.opened), _START_WITHIN))
                    return await _relay(actor, trial, past.including(recorded), record, recorded)
                except TimeoutError as error:
                    raise _no_worker(error) from None
                except self._ray.exceptions.RayError:
                    if slot.actor is actor:  # else another of its trials has replaced it already
                        self._replace(slot)
        finally:
            slot.trials -= 1
        message = f"its Ray worker was lost {_MOST_LOSSES} times. See the cluster's logs."
        panel = self._kit.design.panels[trial.condition.panel]
        failure = episode_failure(trial.id, panel, past.including(recorded).stages, message)
        return Played(Ending.RAISED, [failure], message)

    async def close(self) -> None:
        has_environments = any(panel.environment for panel in self._kit.design.panels.values())
        patience = TIMEOUT if has_environments else _CLOSE_WITHIN
        closing = (_result(slot.actor.close.remote()) for slot in self._slots)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*closing, return_exceptions=True), patience)
        self._ray.shutdown()


async def _relay(actor: Any, trial: Planned, past: Past, record: Record, recorded: list[Event]) -> Played:
    """The worker goes on only once its events are durable here, so it sends nothing off the record."""
    step = await _result(actor.begin.remote(trial, past))
    while not isinstance(step, Played):
        try:
            await record(trial, step.events, step.size)
        except Unanswered:
            step = await _result(actor.go_on.remote(trial.id, False))
        else:
            recorded += step.events
            step = await _result(actor.go_on.remote(trial.id, True))
    return step


async def _result(reference: Any) -> Any:
    # Ray sets the result from its own thread, and logs an error if the future was cancelled meanwhile.
    return await asyncio.shield(asyncio.wrap_future(reference.future()))


def _require_willing(refusal: str | None) -> None:
    if refusal:
        raise UserError(f"a Ray worker cannot play this study: {refusal}")


def _no_worker(error: Exception) -> UserError:
    if isinstance(error, TimeoutError):
        return UserError(f"no Ray worker started within {_START_WITHIN:g} s. See that a CPU is free.")
    cause = str(error).strip().splitlines()[-1:] or [type(error).__name__]
    return UserError(f"a Ray worker could not start ({cause[0]}). Install onrecord on every node.")


def files_for_workers(code: Code) -> dict[str, bytes]:
    """The study's Python, and whatever else in its folder an episode may read. Hidden files stay behind."""
    paths = {}
    for top in code.folder.iterdir():
        if top.name in _EVIDENCE:
            continue
        for path in (top, *top.rglob("*")):
            name = path.relative_to(code.folder)
            if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
                paths[name.as_posix()] = path
    if sum(path.stat().st_size for path in paths.values()) > _MOST_BYTES:
        raise UserError(
            f"the study's files are over {_MOST_BYTES >> 20} MB, too much to send to each worker. "
            "Move out what its episodes do not read.",
            code.folder,
        )
    return {name: path.read_bytes() for name, path in paths.items()} | code.sources()


def _connect(address: str) -> Any:
    try:
        import ray
    except ImportError:
        raise UserError('--ray needs Ray. In a clone of onrecord, run `pip install ".[ray]"`.') from None
    remedy = "Start it with `ray start --head`, and give the address that it prints. Nothing was sent."
    try:
        if address != "auto":
            _knock(address)
        ray.init(address=address, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise UserError(f"cannot reach a Ray cluster at {address} ({cause.rstrip('.')}). {remedy}") from None
    return ray


def _knock(address: str) -> None:
    """Ray itself retries a dead address for minutes, and takes some words as a wish for a new cluster."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError("an address is HOST:PORT, ray://HOST:PORT or auto")
    socket.create_connection((parts.hostname, parts.port), 10).close()
