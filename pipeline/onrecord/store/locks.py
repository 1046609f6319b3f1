"""One writer at a time for any trial. The system frees a dead process's lock."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from onrecord.base.errors import UserError
from onrecord.base.project import Project
from onrecord.store.reader import Journal
from onrecord.store.seals import Seal, write_seal

Shard = tuple[int, int]
WHOLE: Shard = (1, 1)


def in_shard(trial_id: str, shard: Shard) -> bool:
    return int(trial_id, 16) % shard[1] == shard[0] - 1


def shards_overlap(one: Shard, other: Shard) -> bool:
    return (one[0] - other[0]) % math.gcd(one[1], other[1]) == 0


@contextmanager
def claim(folder: Path, shard: Shard = WHOLE) -> Iterator[None]:
    """Holds a shard of the study or audit in `folder`."""
    project = Project.find(folder)
    name = folder.absolute().relative_to(project.root).as_posix()
    locks = project.scratch(f"locks/{name}")
    own = FileLock(locks / f"{shard[0]}-{shard[1]}.lock", timeout=0)
    try:
        with FileLock(locks / "door", timeout=60):
            for path in locks.glob("*.lock"):
                index, count = map(int, path.stem.split("-"))
                if shards_overlap(shard, (index, count)):
                    with FileLock(path, timeout=0):
                        pass
            own.acquire()
    except Timeout:
        raise UserError(
            f"another run is already writing these trials of {name}. Wait for it to end, or stop it."
        ) from None
    try:
        yield
    finally:
        own.release()


def seal_abandoned(journal: Journal, shard: Shard = WHOLE) -> None:
    """Seals the files of dead writers. Call it under `claim`, which proves that they are dead."""
    for file in journal.files:
        index, count = file.header.get("shard", WHOLE)
        # A file with no header yet may belong to a live shard that is just opening it.
        if not file.sealed and shards_overlap(shard, (index, count)) and (file.header or shard == WHOLE):
            write_seal(file.path, Seal(file.lines, file.last, recovered=True))
