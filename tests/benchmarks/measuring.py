"""Runs a command in a process of its own, and says what it took."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

ENVIRONMENT = {**os.environ, "NO_MKDOCS_2_WARNING": "1"}
BUILD = ("mkdocs", "build", "--quiet")


class Cost(NamedTuple):
    seconds: float  # on the clock
    cpu: float  # with that of its children
    memory: float  # the most MB seen
    out: str
    rounds: tuple[float, ...] = ()  # the seconds of each, if this is the median of several

    def __str__(self):
        spread = f", from {min(self.rounds):.2f} to {max(self.rounds):.2f} s" if self.rounds else ""
        return f"{self.seconds:.2f} s ({self.cpu:.1f} s of CPU, {self.memory:.0f} MB{spread})"


def _memory_of(process):
    """MB in a process and its children, with shared pages counted once. Linux only."""
    try:
        rollup = Path(f"/proc/{process}/smaps_rollup").read_text()
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        return int(rollup.split("Pss:")[1].split()[0]) * 1024 / 1e6 + sum(map(_memory_of, children))
    except (OSError, IndexError):
        return 0


def _cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


def measured(folder, *command, status=0):
    """Runs a Python module with its arguments, which must end with this status."""
    return measured_program(folder, sys.executable, "-m", *command, status=status)


def measured_program(folder, *command, status=0):
    os.sync()  # so that an earlier command's files are not still being written out
    start, cpu, memory = time.perf_counter(), _cpu_of_children(), 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out:
        with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=out) as process:
            waiter = threading.Thread(target=process.wait)
            waiter.start()
            while waiter.is_alive():
                memory = max(memory, _memory_of(process.pid))
                waiter.join(0.25)
        seconds = time.perf_counter() - start
        out.seek(0)
        assert process.returncode == status, (command, out.read()[-2000:])
        return Cost(seconds, _cpu_of_children() - cpu, memory, out.read())


def cold(root):
    """A build with no site and no cache to start from."""
    for name in ("site", ".onrecord"):
        shutil.rmtree(root / name, ignore_errors=True)
    return measured(root, *BUILD)


def size_of(folder):
    """In MB."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
