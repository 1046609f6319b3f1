"""Reads a site's pages through MkDocs itself, for `onrecord check`, and stops before anything is written."""

import contextlib
import functools
import io
import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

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


def read_pages(project: Project, files: Sequence[Path] = ()) -> tuple[Checker, list[Problem], SiteMap]:
    """With `files`, only those of them that are pages are read. The checker is not yet concluded."""
    wanted = {path.resolve() for path in files}
    problems: list[Problem] = []
    with _quietly(project) as errors, tempfile.TemporaryDirectory() as unused:
        folders = _folders(project, Path(unused))
        load = functools.partial(load_config, str(project.config_file), strict=False, **folders)
        try:
            config = load()
            if not (_plugin(config) and any(name.rpartition("/")[2] == "macros" for name in config.plugins)):
                problems.append(Problem(project.config_file.name, 1, _UNCHECKED))
                config = load(plugins=["macros", "onrecord"])
        except MkDocsException as error:
            raise UserError(errors.getvalue().strip() or str(error), project.config_file) from None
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


def _read(config: MkDocsConfig, errors: io.StringIO, project: Project) -> PagesRead:
    config.plugins.on_startup(command="build", dirty=False)
    try:
        build(config)
    except PagesRead as read:
        return read
    except (UserError, RecordsError):
        raise
    except (Exception, SystemExit) as error:
        why = errors.getvalue().strip() or f"{type(error).__name__}: {error}"
        raise RecordsError(
            [Problem(project.config_file.name, 1, f"MkDocs cannot build the site. {why}")]
        ) from None
    finally:
        config.plugins.on_shutdown()
    raise AssertionError("the plugin ends every build that is a check")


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
def _quietly(project: Project) -> Iterator[io.StringIO]:
    """Runs where a build would, and keeps what MkDocs and users' macros print out of the report.

    It gives the errors that MkDocs logs, since the exception with which that stops does not say why.
    """
    os.environ.setdefault("NO_MKDOCS_2_WARNING", "1")
    logger, handler = logging.getLogger("mkdocs"), logging.StreamHandler(io.StringIO())
    handler.level, handler.terminator = logging.ERROR, " "
    propagated, logger.propagate = logger.propagate, False
    logger.addHandler(handler)
    try:
        with contextlib.chdir(project.root), contextlib.redirect_stdout(sys.stderr):
            yield handler.stream
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagated
