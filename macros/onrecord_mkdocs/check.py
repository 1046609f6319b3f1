"""Reads a site's pages through MkDocs itself, for `onrecord check`, and stops before anything is written."""

import contextlib
import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException

from onrecord.base.errors import Problem, RecordsError, UserError, display_path
from onrecord.base.project import Project
from onrecord.evidence.kinds import Chart
from onrecord.verify.checker import Checker
from onrecord_mkdocs.pages.charts import draw_charts
from onrecord_mkdocs.plugin import OnrecordPlugin, PagesRead
from onrecord_mkdocs.sitemap import SiteMap

_UNCHECKED = (
    "a build would check nothing: the onrecord or macros plugin is missing or disabled. "
    "Set `plugins: [search, macros, onrecord]`, with no `enabled: false`."
)


class _Errors(logging.Handler):
    """MkDocs logs why it stops, and then raises an exception that does not say."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def read_pages(project: Project, files: Sequence[Path] = ()) -> tuple[Checker, list[Problem], SiteMap]:
    """With `files`, only those of them that are pages are read. The checker is not yet concluded."""
    wanted = {path.resolve() for path in files}
    problems: list[Problem] = []
    with _quietly(project) as errors, tempfile.TemporaryDirectory() as unused:
        folders = _folders(project, Path(unused))
        try:
            config = _config(project, **folders)
            if not (_plugin(config) and any(name.rpartition("/")[2] == "macros" for name in config.plugins)):
                problems.append(Problem(project.config_file.name, 1, _UNCHECKED))
                config = _config(project, **folders, plugins=["macros", "onrecord"])
        except MkDocsException as error:
            raise UserError(" ".join(errors.messages) or str(error), project.config_file) from None
        plugin = _plugin(config)
        assert plugin is not None

        def is_read(path: Path) -> bool:
            return (not wanted or path.resolve() in wanted) and _is_utf8(path, problems)

        plugin.only_reading = is_read
        try:
            read = _read(config, errors, project)
        finally:
            plugin.only_reading = None
    checker = read.checker
    if files:
        checker.unread = []
    # Only a study's own code can make a chart that fails to draw.
    if any(isinstance(cited.evidence, Chart) and cited.evidence.form == "own" for cited in checker.citations):
        draw_charts(checker)
    return checker, problems, read.sitemap


def _folders(project: Project, scratch: Path) -> dict[str, str]:
    """MkDocs insists on a folder of pages, but a project that holds only records can be checked too."""
    folders = {"site_dir": str(scratch / "site")}
    if not (project.root / "docs").exists() and b"docs_dir" not in project.config_file.read_bytes():
        (scratch / "docs").mkdir()
        folders["docs_dir"] = str(scratch / "docs")
    return folders


def _read(config: MkDocsConfig, errors: _Errors, project: Project) -> PagesRead:
    config.plugins.on_startup(command="build", dirty=False)
    try:
        build(config)
    except PagesRead as read:
        return read
    except (UserError, RecordsError):
        raise
    except (Exception, SystemExit) as error:
        why = " ".join(errors.messages) or f"{type(error).__name__}: {error}"
        raise RecordsError(
            [Problem(project.config_file.name, 1, f"MkDocs cannot build the site. {why}")]
        ) from None
    finally:
        config.plugins.on_shutdown()
    raise AssertionError("the plugin ends every build that is a check")


def _config(project: Project, **changes: Any) -> MkDocsConfig:
    return load_config(str(project.config_file), strict=False, **changes)


def _plugin(config: MkDocsConfig) -> OnrecordPlugin | None:
    return next((plugin for plugin in config.plugins.values() if isinstance(plugin, OnrecordPlugin)), None)


def _is_utf8(path: Path, problems: list[Problem]) -> bool:
    try:
        if path.is_file():
            path.read_text("utf-8")
    except UnicodeDecodeError:
        problems.append(Problem(display_path(path), 1, "MkDocs reads only UTF-8. Save this page as UTF-8."))
        return False
    return True


@contextlib.contextmanager
def _quietly(project: Project) -> Iterator[_Errors]:
    """Runs where a build would, and keeps what MkDocs and users' macros print out of the report."""
    os.environ.setdefault("NO_MKDOCS_2_WARNING", "1")
    logger, errors = logging.getLogger("mkdocs"), _Errors()
    propagated, logger.propagate = logger.propagate, False
    logger.addHandler(errors)
    try:
        with contextlib.chdir(project.root), contextlib.redirect_stdout(sys.stderr):
            yield errors
    finally:
        logger.removeHandler(errors)
        logger.propagate = propagated
