"""Disposable results, keyed by all that they depend on. Deleting them never changes an outcome."""

import contextlib
import functools
import hashlib
from pathlib import Path
from typing import Any

from onrecord.base.jsonio import digest, dumps, loads, sha256
from onrecord.base.project import Project


@functools.cache
def code_version(package: Path = Path(__file__).parents[1]) -> str:
    sources = sorted(package.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class Cache:
    """One file of JSON values. What a run does not use is dropped when it saves."""

    def __init__(self, project: Project, name: str, depends_on: object = None) -> None:
        self._project, self._name = project, f"{name}.json"
        self._version = digest([code_version(), depends_on])
        self._stored: dict[str, Any] = {}
        self._used: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError):
            seal, _, body = (
                (project.root / ".onrecord" / "cache" / self._name).read_text("ascii").partition(" ")
            )
            if seal == sha256(self._version + body):
                self._stored = loads(body)

    def get(self, key: str) -> Any:
        if key in self._stored:
            self._used[key] = self._stored[key]
        return self._used.get(key)

    def set(self, key: str, value: Any) -> None:
        self._used[key] = value

    def table(self, key: str) -> dict[str, Any]:
        """A mapping that is saved with whatever has been added to it."""
        if key not in self._used:
            self._used[key] = dict(self._stored.get(key, {}))
        table: dict[str, Any] = self._used[key]
        return table

    def save(self) -> None:
        if self._used != self._stored:
            body = dumps(self._used)
            with contextlib.suppress(OSError):  # a read-only checkout is only slower
                (self._project.scratch("cache") / self._name).write_text(
                    f"{sha256(self._version + body)} {body}", "ascii"
                )
