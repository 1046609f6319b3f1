"""What keeps a reload under `mkdocs serve` quick: studies stay open, and record pages are made on request."""

import contextlib
import hashlib
import mimetypes
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from watchdog.events import FileSystemEvent, FileSystemEventHandler

from onrecord.base.project import Project
from onrecord.design.code import PACKAGE
from onrecord.score.library import AuditedStudy

App = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]
_WRITING = os.O_WRONLY | os.O_RDWR


class OpenStudies:
    """Opens a study again whenever any byte in its folder has changed.

    One with Python of its own is always opened again, since its measures may read any file.
    """

    def __init__(self) -> None:
        self._kept: dict[Path, tuple[list[tuple[Path, bytes]], AuditedStudy]] = {}

    def __call__(self, folder: Path) -> AuditedStudy:
        if any(folder.glob("*.py")):
            return AuditedStudy(folder)
        named = self._kept[folder][1].document.files if folder in self._kept else ()  # which may lie outside
        files = (path for path in sorted({*folder.rglob("*"), *named}) if path.is_file())
        content = [(path, hashlib.sha256(path.read_bytes()).digest()) for path in files]
        if folder not in self._kept or self._kept[folder][0] != content:
            self._kept[folder] = content, AuditedStudy(folder)
        return self._kept[folder][1]


class FilesRead:
    """Notes the files that studies' Python opens, so that `serve` reloads when one of them changes."""

    def __init__(self) -> None:
        self._paths: set[Path] = set()
        self._server: Any = None

    def start(self) -> None:
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], str | Path) or arguments[2] & _WRITING:
            return
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
        if any(name.startswith(PACKAGE) for name in modules):
            self._paths.add(Path(arguments[0]).absolute())

    def watch(self, project: Project, server: Any = None) -> None:
        """Watches those noted so far, once it has been given the server."""
        self._server = server or self._server
        unwatched = (project.records, project.root / ".onrecord", Path(sys.prefix), Path(sys.base_prefix))
        while self._server and self._paths:
            path = self._paths.pop().resolve()
            if path.is_file() and not any(map(path.is_relative_to, unwatched)):
                self._server.watch(str(path))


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


def on_request(inner: App, mount: str, make: Callable[[str], bytes], lock: threading.RLock) -> App:
    """Wraps the server's application, so that `make` answers for the files under records/ that it has."""

    def app(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        path = environ["PATH_INFO"].encode("latin-1").decode("utf-8", "replace").removeprefix(mount)
        if path.endswith("/"):
            path += "index.html"
        data = None
        if path.startswith("records/"):
            with lock, contextlib.suppress(FileNotFoundError):
                data = make(path.removeprefix("records/"))
        if data is None:
            return inner(environ, start_response)
        kind = "text/javascript" if path.endswith(".js") else mimetypes.guess_type(path)[0]
        start_response(
            "200 OK",
            [("Content-Type", kind), ("Content-Length", str(len(data))), ("Cache-Control", "no-store")],
        )
        return [data]

    return app
