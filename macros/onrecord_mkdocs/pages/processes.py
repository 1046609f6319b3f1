"""Shares work among copies of this process where that is cheap and safe, which is on Linux."""

import contextlib
import gc
import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.process import BaseProcess

_MOST_HELPERS = 3
_WORTH_SHARING = 1000  # trials


def helpers_for(trials: int) -> int:
    """Says how many more processes the work on so many trials is worth."""
    if sys.platform != "linux" or trials < _WORTH_SHARING:
        return 0
    return min(_MOST_HELPERS, len(os.sched_getaffinity(0)) - 1)


@contextlib.contextmanager
def in_helpers(job: Callable[[], object], count: int) -> Iterator[list[BaseProcess]]:
    """Runs the job in up to `count` copies of this process. The end of the block stops any that is left.

    A copy may fail or never start, and says nothing then. So the caller joins them, and does what is still
    undone. It then meets any error itself.
    """

    def quietly() -> None:
        gc.freeze()  # a collection would duplicate every page of memory that it touches
        with contextlib.suppress(Exception):
            job()

    # Another thread might hold a lock that a copy needs.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    helpers: list[BaseProcess] = []
    try:
        with contextlib.suppress(OSError), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # about libraries' idle native threads
            for _ in range(count if can_fork else 0):
                helper = multiprocessing.get_context("fork").Process(target=quietly)
                helper.start()
                helpers.append(helper)
        yield helpers
    finally:
        for process in helpers:
            process.kill()
            process.join()


def shared(work: Callable[[], object], helpers: int) -> None:
    """Does some work here and in more processes at once. It must itself tell what another has taken."""
    with in_helpers(work, helpers) as processes:
        work()
        for process in processes:
            process.join()
