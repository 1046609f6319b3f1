"""Charts, drawn to SVG at build time, for wide screens and for narrow. Marks link to their trials."""

import contextlib
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup, escape

from onrecord.base.cache import Cache
from onrecord.base.errors import plural
from onrecord.base.jsonio import digest, dumps, loads
from onrecord.evidence.kinds import Chart, Figure, Group, Point, TrialSet
from onrecord.publish.view import TrialView
from onrecord.verify.checker import Checker
from onrecord_mkdocs.pages.escaping import clipped
from onrecord_mkdocs.pages.markup import CHART_LINK, set_url, trial_url
from onrecord_mkdocs.pages.processes import meanwhile
from onrecord_mkdocs.pages.renderer import require_renderer

_SMALLEST_SCALE = 11.2 / 12  # of text drawn at 12 px
_PHONE = 356  # px, between a phone's margins


class Drawing(NamedTuple):
    svg: Markup
    least_width: int  # below which its text would be too small

    @property
    def scrolls(self) -> bool:
        return self.least_width > _PHONE


def _key(chart: Chart) -> str:
    if chart.spec:
        return digest(chart.spec)
    marks = [[p.row, p.series, float(p.figure), p.figure.text, p.low, p.high] for p in chart.points]
    return digest([chart.form, chart.axis, chart.by, chart.series, marks, chart.lines])


def _drawn(chart: Chart, narrow: bool) -> str:
    require_renderer()
    import vl_convert

    from onrecord_mkdocs.pages.chartspecs import specification

    svg = vl_convert.vegalite_to_svg(specification(chart, narrow), allowed_base_urls=[])
    # Vega numbers its ids across all that a process draws, and builds must be repeatable.
    names = {name: f"or-drawn-{index}" for index, name in enumerate(re.findall(r' id="([^"]+)"', svg))}
    svg = re.sub(r'(?<= id=")[^"]+|(?<=url\(#)[^)]+', lambda found: names.get(found[0], found[0]), svg)
    return re.sub(r' (?:role|aria-roledescription|aria-hidden)="[^"]*"', "", svg)


@contextlib.contextmanager
def drawing(checker: Checker, cache: Cache) -> Iterator[None]:
    """Draws the charts that the cache lacks while other work goes on. One that fails is a page's problem."""
    charts = {c: c.evidence for c in checker.citations if c.printed and isinstance(c.evidence, Chart)}
    keys = {citation: _key(chart) for citation, chart in charts.items()}
    missing = {key: charts[citation] for citation, key in keys.items() if cache.get(key) is None}
    with tempfile.TemporaryDirectory() as scratch:

        def draw_all() -> None:
            for key, chart in missing.items():
                try:
                    Path(scratch, key).write_text(
                        dumps([_drawn(chart, narrow) for narrow in (False, True)]), "utf-8"
                    )
                except ValueError as error:
                    Path(scratch, f"{key}.error").write_text(str(error), encoding="utf-8")

        # A process of its own also keeps the renderer's memory out of the build. But once the renderer has
        # started here, as a user's macro may start it, a copy would wait for ever on its missing thread.
        with meanwhile(draw_all, apart=bool(missing) and "vl_convert" not in sys.modules):
            yield
        for citation, key in keys.items():
            if (error := Path(scratch, f"{key}.error")).exists():
                reason = " ".join(error.read_text("utf-8").split())[:300]
                citation.writeup.report(citation.place, f"the chart cannot be drawn: {reason}")
            elif key in missing:
                cache.set(key, loads(Path(scratch, key).read_text("utf-8")))
            if charts[citation].spec and (drawn := cache.get(key)):
                _add_own_marks(charts[citation], drawn[0])


def _trials_drawn(chart: Chart) -> dict[str, TrialView]:
    behind = chart.points[0].figure.trials if chart.spec else None
    return {trial.id: trial for group in behind.groups for trial in group.trials} if behind else {}


def _add_own_marks(chart: Chart, svg: str) -> None:
    """Gives a study's own chart a point for each mark of several trials, which only its drawing can tell."""
    trials, points = _trials_drawn(chart), [chart.points[0]]
    for ids in dict.fromkeys(re.findall(rf'{re.escape(CHART_LINK)}trials/([^"]*)"', svg)):
        named = [trials[name] for name in dict.fromkeys(ids.split(",")) if name in trials]
        if len(named) > 1:
            words = plural(len(named), "trial")
            title = f"The trials behind one mark of this chart: {chart.table.caption}"
            behind = TrialSet(title, (Group("In this mark", named),), value=words)
            points.append(Point(ids, "", Figure(len(named), words, behind), 0, 0))
    chart.points = points


def drawings_of(chart: Chart, root: str, anchor: str, cache: Cache) -> list[Drawing]:
    """Gives the wide drawing and the narrow one, or none if `drawing` could not draw the chart."""
    trials, own_marks = _trials_drawn(chart), {point.row: point for point in chart.points}

    def link(found: re.Match[str]) -> str:
        kind, name = found.groups()
        point = own_marks.get(name) if kind == "trials" else chart.points[int(name)]
        if point and point.figure.trials and name:
            place = [] if chart.spec else [str(point.row), point.series]
            url, words = set_url(point.figure.trials), [*place, point.figure.text]
        elif trial := trials.get(name.partition(",")[0]):
            url, words = trial_url(trial), [f"Trial {trial.id[:8]}"]
        else:
            return "<a>"
        label = escape(clipped(", ".join(filter(None, words)), 160))
        # Material's instant navigation stops at an SVG link with a plain href.
        opening = f'<a xlink:href="{root}{url}" aria-label="{label}"'
        return f'{opening} tabindex="-1">' if kind == "label" else f"{opening}><title>{label}</title>"

    drawings = []
    for number, svg in enumerate(cache.get(_key(chart)) or ()):
        svg = re.sub(r'<a [^>]*xlink:href="(?!https?://)[^>]*>', "<a>", svg)
        svg = re.sub(rf'<a [^>]*{re.escape(CHART_LINK)}(mark|label|trials)/([^"]*)"[^>]*>', link, svg)
        width = re.search(r' width="([\d.]+)"', svg)
        assert width is not None
        html = Markup(svg.replace("or-drawn-", f"{anchor}-drawn-{number}-"))
        drawings.append(Drawing(html, round(float(width[1]) * _SMALLEST_SCALE)))
    return drawings
