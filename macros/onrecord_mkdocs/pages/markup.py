"""The templates, and the site's addresses."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from onrecord.base.errors import clipped, plural
from onrecord.base.values import text_of
from onrecord.evidence.kinds import TrialSet
from onrecord.evidence.passages import model_name
from onrecord.publish.view import TrialView
from onrecord.text.words import Span
from onrecord_mkdocs.pages.escaping import breakable, exact
from onrecord_mkdocs.titles import name_in_words, title_of, value_words

ASSETS = Path(__file__).parents[1] / "assets"
SETS = "trials-behind/"  # under records/
# vl-convert gives a relative link a foreign prefix, so a chart's go in absolute and are swapped afterwards.
CHART_LINK = "https://onrecord.invalid/"
SCRIPTS = ("common.js", "findings.js")  # what a write-up's page loads from ASSETS


def study_url(study: str, page: str = "index.html") -> str:
    return f"records/{quote(study)}/{page}"


def trial_url(trial: TrialView) -> str:
    return study_url(trial.study.name, f"{trial.id}.html")


def set_url(trials: TrialSet) -> str:
    return f"records/{SETS}{trials.key}.html"


def span_id(stage: str, part: str, spans: Sequence[Span]) -> str:
    return f"{stage}-{part}-" + "_".join(f"{start}-{end}" for start, end in spans)


def condition_words(trial: TrialView, most: int = 6) -> str:
    levels = [
        f"{title_of(trial.study, name)}: {clipped(value_words(trial.study, name, level), 40)}"
        for name, level in list(trial.factors.items())[:most]
    ]
    if len(trial.factors) > most:
        levels.append("…")
    return " · ".join(levels)


@functools.cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1] / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    helpers = (
        breakable,
        clipped,
        condition_words,
        exact,
        model_name,
        title_of,
        value_words,
        name_in_words,
        plural,
        set_url,
        study_url,
        text_of,
        trial_url,
    )
    templates.globals.update({helper.__name__: helper for helper in helpers})
    return templates


def template_sources() -> list[tuple[str, str]]:
    """Gives each template's name and text."""
    loader = environment().loader
    assert loader is not None
    return [(name, loader.get_source(environment(), name)[0]) for name in loader.list_templates()]


def render(template: str, **context: Any) -> str:
    return _template(template).render(context)


def macros_of(template: str) -> Any:
    """Gives a template's macros, as attributes that can be called."""
    return _template(template).module


@functools.cache
def _template(name: str) -> jinja2.Template:
    template = environment().get_template(name)
    # Jinja copies these for each page, and a ChainMap copies slowly.
    template.globals = dict(template.globals)
    return template
