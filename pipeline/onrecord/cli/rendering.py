"""`render`: checked pages, for a blog, a paper or another site generator."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from onrecord.base.project import Project
from onrecord.cli.common import say, warn


class RenderFormat(StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    LATEX = "latex"


def render(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Pages of the site, or folders of them.")
    ],
    to: Annotated[RenderFormat, typer.Option("--to", help="The format to write.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="A file for one page, or else a folder.")
    ],
    site_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where the site is published. By default, site_url in mkdocs.yml."),
    ] = None,
) -> None:
    """Check pages, and write them with no macro left and with absolute links to their evidence.

    Charts become image files beside the output. The whole docs folder, as Markdown, also gets the record
    pages, so that another site generator can publish it.
    """
    from onrecord_mkdocs.render.files import render_pages

    written, problems = render_pages(Project.find(), files, to.value, site_url, output)
    for problem in problems:
        warn(problem)
    for path in written:
        say(f"Wrote {path}")
