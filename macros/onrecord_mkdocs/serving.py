"""What keeps a reload under `mkdocs serve` quick: studies stay open, and record pages are made on request."""

from __future__ import annotations

import hashlib
import mimetypes
import threading
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from watchdog.events import FileSystemEvent, FileSystemEventHandler

from onrecord.base.project import Project
from onrecord.score.opening import AuditedStudy

App = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]


class OpenStudies:
    """Opens a study again whenever any byte in its folder has changed.

    One with Python of its own is always opened again, since its measures may read any file.
    """

    def __init__(self) -> None:
        self._kept: dict[Path, tuple[list[tuple[Path, bytes]], AuditedStudy]] = {}

    def __call__(self, folder: Path) -> AuditedStudy:
        if any(folder.glob("*.py")):
            return AuditedStudy(folder)
        files = (path for path in sorted(folder.rglob("*")) if path.is_file())
        content = [(path, hashlib.sha256(path.read_bytes()).digest()) for path in files]
        if folder not in self._kept or self._kept[folder][0] != content:
            self._kept[folder] = content, AuditedStudy(folder)
        return self._kept[folder][1]


def watch_files(server: Any, project: Project, names: Collection[str]) -> None:
    """Has the server reload when one of these files beside mkdocs.yml is written, though it is not there yet.

    MkDocs watches only what exists. So a change to one of them is passed on to a folder that it does watch.
    """
    try:
        signal = project.scratch("serving")
    except OSError:  # in a read-only checkout they cannot change
        return

    class Relay(FileSystemEventHandler):
        def on_any_event(self, event: FileSystemEvent) -> None:
            if any(Path(str(path)).name in names for path in (event.src_path, event.dest_path)):
                (signal / "changed").write_text(str(time.time_ns()))

    server.watch(str(signal))
    server.observer.schedule(Relay(), str(project.root), recursive=False)


def on_request(inner: App, mount: str, make: Callable[[str], bytes | None], lock: threading.RLock) -> App:
    """Wraps the server's application, so that `make` answers for the files under records/."""

    def app(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        path = environ["PATH_INFO"].encode("latin-1").decode("utf-8", "replace").removeprefix(mount)
        if path.endswith("/"):
            path += "index.html"
        data = None
        if path.startswith("records/"):
            with lock:
                data = make(path)
        if data is None:
            return inner(environ, start_response)
        kind = "text/javascript" if path.endswith(".js") else mimetypes.guess_type(path)[0]
        start_response(
            "200 OK",
            [("Content-Type", kind), ("Content-Length", str(len(data))), ("Cache-Control", "no-store")],
        )
        return [data]

    return app
