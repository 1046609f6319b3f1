"""Appending to the journal. Each writer owns its files, so shards merge by copying."""

import asyncio
import contextlib
import os
import secrets
import sys
from pathlib import Path
from typing import Self

from onrecord.base.project import sync_folder
from onrecord.store.events import Event, OpenEvent
from onrecord.store.lines import FORMAT, START, encode, now
from onrecord.store.seals import Seal, write_seal

ROTATE_AT = 16 * 2**20


class Writer:
    """Appends events to a journal. It creates a file at the first, and seals its last file when closed."""

    def __init__(
        self, folder: Path, shard: tuple[int, int] = (1, 1), rotate_at: int = ROTATE_AT, hold: int = 0
    ) -> None:
        """Up to `hold` bytes wait in memory. That suits a folder that counts only once it is closed."""
        self._hold, self._held = hold, bytearray()
        self._folder, self._shard, self._rotate_at = folder, shard, rotate_at
        stamp = now()[:19].replace("-", "").replace(":", "")
        self.name = f"{stamp}-{secrets.token_hex(4)}"
        self._part = 0
        self._descriptor: int | None = None
        self._prev = START
        self._lines = self._size = 0
        self._appended = self._synced = 0
        self._syncing: asyncio.Task[None] | None = None
        self._broken: OSError | None = None

    @property
    def _path(self) -> Path:
        return self._folder / "journal" / f"{self.name}-{self._part:04}.jsonl"

    def append(self, event: Event) -> None:
        """Hands the line to the system at once, so it survives this process. See `durable` for power loss."""
        if self._broken:  # a line after a half-written one would turn a torn end into damage
            raise self._broken
        try:
            if self._size >= self._rotate_at:
                self._finish()
            if self._descriptor is None:
                self._open()
            self._write(event)
        except OSError as error:
            self._broken = error
            raise
        self._appended += 1

    async def durable(self) -> None:
        """Returns once all appended so far is on disk. Waiters share one sync."""
        wanted = self._appended
        while self._synced < wanted:
            if self._broken:
                raise self._broken
            if self._syncing is None:
                self._syncing = asyncio.create_task(self._sync())
            await asyncio.shield(self._syncing)

    async def _sync(self) -> None:
        try:
            upto = self._appended
            if self._descriptor is not None:
                # A copy of the descriptor, since rotation may close the original meanwhile.
                await asyncio.to_thread(_sync_and_close, os.dup(self._descriptor))
            self._synced = upto
        except OSError as error:
            self._broken = error
        finally:
            self._syncing = None

    def _open(self) -> None:
        self._part += 1
        self._path.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._descriptor = os.open(self._path, flags, 0o666)
        sync_folder(self._path.parent)
        sync_folder(self._folder)
        self._prev, self._lines, self._size = START, 0, 0
        # Naming the files sealed before this one shows if one is later deleted along with its seal.
        earlier = sorted(path.stem for path in (self._folder / "seals").glob("[!.]*.json"))
        name, shard = self._path.stem, list(self._shard)
        self._write(OpenEvent(at=now(), format=FORMAT, file=name, shard=shard, after=earlier))

    def _write(self, event: Event) -> None:
        assert self._descriptor is not None
        line, digest = encode(event.as_stored(), self._prev)
        self._held += line
        if len(self._held) > self._hold:
            self._flush(self._descriptor)
        self._prev = digest
        self._lines += 1
        self._size += len(line)

    def _flush(self, descriptor: int) -> None:
        while self._held:
            del self._held[: os.write(descriptor, self._held)]

    def _finish(self) -> None:
        if self._descriptor is None:
            return
        descriptor, self._descriptor, self._size = self._descriptor, None, 0
        if self._broken:
            os.close(descriptor)
            return
        try:
            self._flush(descriptor)
        finally:
            _sync_and_close(descriptor)
        write_seal(self._path, Seal(self._lines, self._prev))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._finish()


def _sync_and_close(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where fsync stops at the drive's own cache
            import fcntl

            with contextlib.suppress(OSError):  # network file systems do not offer it
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
