"""Runs one call of a tool. Whatever goes wrong becomes the call's result, so that it is on record."""

import asyncio
import functools
import inspect
import json
import queue
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from pydantic_core import to_jsonable_python

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json, dumps, loads
from onrecord.design.code import Code
from onrecord.design.tools import Malformed, Tool, ToolContext
from onrecord.score.stage import Call
from onrecord.store.patches import patch_between

_LONGEST_RESULT = 1_000_000  # characters, which is more than most models can read
_LARGEST_PATCH = 10_000_000
# The errors that are the tool's doing and not the model's, with the words in which a run warns of them.
TOOL_FAULTS = {"raised": "raised", "timed out": "timed out", "too long": "returned too much text"}


class TrialThread:
    """Runs a trial's plain functions, so that a slow one holds up neither other trials nor the journal.

    They share one thread, since some objects work only in the one that made them. A function that is given
    up keeps its thread, which does not hold up the end of the process, and the next function gets a new one.
    """

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] | None = None

    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        if self._jobs is None:
            self._jobs = queue.SimpleQueue()
            threading.Thread(target=_work, args=[self._jobs], daemon=True).start()
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._jobs.put((future, functools.partial(function, *args, **kwargs)))
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            self.close()
            raise

    def close(self) -> None:
        if self._jobs:
            self._jobs.put(None)
        self._jobs = None


def _work(jobs: queue.SimpleQueue[Any]) -> None:
    for future, function in iter(jobs.get, None):
        try:
            future.set_result(function())
        except StopIteration as error:  # which no awaitable can carry
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)


def failed_call(error: str, text: str) -> Json:
    return {"text": f"Error: {text}", "charged": 0, "data": {}, "error": error}


async def run_call(
    call: Call, tools: Mapping[str, Tool], context: ToolContext, code: Code, thread: TrialThread
) -> Json:
    """Runs a call, and gives the fields of its delivery."""
    if call.name not in tools:
        return failed_call("malformed", f'there is no tool "{call.name}". The tools are {", ".join(tools)}.')
    tool = tools[call.name]
    try:
        arguments = tool.bind(call.arguments, context)
    except Malformed as error:
        return failed_call("malformed", str(error))
    before = dumps(context.state)
    context.charge(tool.charged)
    try:
        async with asyncio.timeout(tool.timeout) as deadline:
            result: Json = {"text": _as_text(await thread.call(tool.function, **arguments)), "data": {}}
    except UserError:  # a misuse of onrecord is for the researcher to see, and fails the trial
        raise
    except Exception as error:
        if deadline.expired():  # it may still be running, so its state is not taken
            return failed_call("timed out", f"no result within {tool.timeout:g} s.") | {
                "charged": tool.charged
            }
        result = failed_call("raised", code.without_paths(f"{type(error).__name__}: {error}"))
    if (length := len(result["text"])) > _LONGEST_RESULT:
        note = f"\nError: this result was cut off. It had {length:,} characters."
        result |= {"text": result["text"][:_LONGEST_RESULT] + note, "error": "too long"}
    after = stored_state(context, f"the tool {tool.name}")
    patch = None if after == before else patch_between(loads(before), loads(after))
    if len(after) > _LARGEST_PATCH and len(dumps(patch)) > _LARGEST_PATCH:
        raise UserError(f"the tool {tool.name} added over {_LARGEST_PATCH / 1e6:g} MB to `state` in one call")
    return result | {"charged": context.charged, "patch": patch}


def stored_state(context: ToolContext, who: str) -> str:
    """A context's state as JSON. `who` last changed it."""
    try:
        return dumps(context.state)
    except TypeError as error:
        raise UserError(f"{who} left something in `state`, but {error}") from None


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(to_jsonable_python(value, fallback=_plain), ensure_ascii=False)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
