"""Shares rendering among processes where that is cheap and safe, which is on Linux."""

import contextlib
import gc
import itertools
import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.process import BaseProcess

_MOST_HELPERS = 3
_WORTH_SHARING = 1000  # trials
_LOCK_WAIT = 10.0


def helpers_for(trials: int) -> int:
    """Says how many more processes the work on so many trials is worth."""
    if sys.platform != "linux" or trials < _WORTH_SHARING:
        return 0
    return min(_MOST_HELPERS, len(os.sched_getaffinity(0)) - 1)


@contextlib.contextmanager
def meanwhile(job: Callable[[], None], apart: bool) -> Iterator[None]:
    """Runs the job in a copy of this process if `apart`. Without a copy that succeeds, it runs here after."""
    with _copies(job, int(apart)) as statuses:
        yield
    if statuses != [0]:
        job()


@contextlib.contextmanager
def in_background(job: Callable[[], None]) -> Iterator[BaseProcess | None]:
    """Gives the copy that runs the job, or None if none can. The end of the block stops it."""
    child = _start(job)
    try:
        yield child
    finally:
        if child:
            child.kill()
            child.join()


def share(count: int, do: Callable[[int], None], helpers: int) -> None:
    """Does each number below `count`, in this process or in a copy of it."""
    own = itertools.count()
    taken = multiprocessing.Value("i", 0) if helpers else None

    def next_number() -> int:
        if taken is None:
            return next(own)
        # A helper that was killed while it held the lock must not stop the others.
        if not taken.get_lock().acquire(timeout=_LOCK_WAIT):
            return count
        number: int = taken.value
        taken.value += 1
        taken.get_lock().release()
        return number

    def work() -> None:
        while (number := next_number()) < count:
            do(number)

    with _copies(work, helpers) as statuses:
        work()
    if any(statuses):  # which number the failed helper held is not known
        for number in range(count):
            do(number)


@contextlib.contextmanager
def _copies(job: Callable[[], None], count: int) -> Iterator[list[int | None]]:
    """Runs the job in copies of this process. After the block, the list holds their exit statuses."""
    statuses: list[int | None] = []
    if count:
        gc.freeze()  # a collection in a copy would duplicate every page that it touches
    children = [child for _ in range(count) if (child := _start(job))]
    try:
        yield statuses
    except BaseException:
        for child in children:
            child.kill()
        raise
    finally:
        for child in children:
            child.join()
            statuses.append(child.exitcode)
        gc.unfreeze()


def _start(job: Callable[[], None]) -> BaseProcess | None:
    """Starts a copy of this process, unless none can be made or a thread might hold a lock that it needs."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return None
    child = multiprocessing.get_context("fork").Process(target=_quietly, args=[job])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # about libraries' idle native threads
            child.start()
    except OSError:
        return None
    return child


def _quietly(job: Callable[[], None]) -> None:
    """Runs a job with no traceback. If it fails, the build does it again, and then reports the error."""
    try:
        job()
    except Exception:
        sys.exit(1)
