"""A trial's environment: a context manager of the study's, which is entered for the trial and always left."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Callable
from typing import Any

from onrecord.base.errors import UserError
from onrecord.collect.calls import TrialThread
from onrecord.design.tools import TIMEOUT, ToolContext


@contextlib.asynccontextmanager
async def entered(
    factory: Callable[..., Any], context: ToolContext, thread: TrialThread
) -> AsyncIterator[Any]:
    """Gives the environment's value. Cancelling the trial interrupts neither entering nor leaving it."""
    value: asyncio.Future[Any] = asyncio.Future()
    over = asyncio.Event()

    async def hold() -> None:
        async with asyncio.timeout(TIMEOUT):
            manager = await thread.call(factory, *[context][: len(inspect.signature(factory).parameters)])
            enter, leave = _methods_of(manager)
            value.set_result(await thread.call(enter))
        await over.wait()
        # It is told of no exception, so the lines after a bare `yield` run too.
        async with asyncio.timeout(TIMEOUT):
            await thread.call(leave, None, None, None)

    holder = asyncio.create_task(hold())
    try:
        await asyncio.wait([value, holder], return_when=asyncio.FIRST_COMPLETED)
        if value.done():  # or else entering raised, and that is raised below
            yield value.result()
    finally:
        over.set()
        task = asyncio.current_task()
        while not holder.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([holder])
        if task and task.cancelling():
            raise asyncio.CancelledError from holder.exception()
        holder.result()


def _methods_of(manager: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    if isinstance(manager, contextlib.AbstractAsyncContextManager):
        return manager.__aenter__, manager.__aexit__
    if isinstance(manager, contextlib.AbstractContextManager):
        return manager.__enter__, manager.__exit__
    raise UserError("an environment must give a context manager. Write @contextlib.contextmanager above it")
