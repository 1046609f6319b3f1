"""Charts, drawn to SVG at build time, for wide screens and for narrow. Marks link to their trials."""

import functools
import re
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

from markupsafe import Markup, escape

from onrecord.base.cache import Cache
from onrecord.base.errors import clipped, plural
from onrecord.base.jsonio import digest
from onrecord.evidence.kinds import Chart, Figure, Group, Point, TrialSet
from onrecord.publish.view import TrialView
from onrecord.verify.checker import Checker
from onrecord_mkdocs.pages.markup import CHART_LINK, set_url, trial_url
from onrecord_mkdocs.pages.processes import in_helpers
from onrecord_mkdocs.pages.writing import site_code_version

_SMALLEST_SCALE = 11.2 / 12  # of text drawn at 12 px
_PHONE = 356  # px, between a phone's margins
_PROBE = "import vl_convert; vl_convert.vegalite_to_svg({'mark': 'point'})"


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


@functools.cache
def _memory_limit_in_the_way() -> int | None:
    """Tries the renderer apart where memory is limited, since it ends its process if it cannot start."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return None
    return limit if subprocess.run([sys.executable, "-c", _PROBE], capture_output=True).returncode else None


def _drawn(chart: Chart, narrow: bool) -> str:
    """Gives a chart as SVG. Raises ValueError if it cannot be drawn."""
    if limit := _memory_limit_in_the_way():
        raise ValueError(
            f"this shell limits virtual memory to {limit / 2**30:.1f} GB, and the renderer reserves far more "
            "than it uses. Build after `ulimit -v unlimited`, or on a machine with no such limit."
        )
    import vl_convert

    from onrecord_mkdocs.pages.chartspecs import specification

    svg = vl_convert.vegalite_to_svg(specification(chart, narrow), allowed_base_urls=[])
    # Vega numbers its ids across all that a process draws, and builds must be repeatable.
    names = {name: f"or-drawn-{index}" for index, name in enumerate(re.findall(r' id="([^"]+)"', svg))}
    svg = re.sub(r'(?<= id=")[^"]+|(?<=url\(#)[^)]+', lambda found: names.get(found[0], found[0]), svg)
    return re.sub(r' (?:role|aria-roledescription|aria-hidden)="[^"]*"', "", svg)


def draw_charts(checker: Checker, meanwhile: Callable[[], None] = lambda: None) -> Cache:
    """Gives a cache with the pages' charts, drawn while other work goes on. A failure is a page's problem."""
    charts = {c: c.evidence for c in checker.citations if c.printed and isinstance(c.evidence, Chart)}
    keys = {citation: _key(chart) for citation, chart in charts.items()}
    open_cache = functools.partial(Cache, checker.library.project, "charts", site_code_version())

    def draw_missing() -> Cache:
        cache = open_cache()
        for citation, key in keys.items():
            try:
                cache.set(
                    key, cache.get(key) or [_drawn(charts[citation], narrow) for narrow in (False, True)]
                )
            except ValueError as error:
                reason = " ".join(str(error).split())[:300]
                citation.writeup.report(citation.place, f"the chart cannot be drawn: {reason}")
        cache.save()
        return cache

    # A process of its own also keeps the renderer's memory out of the build. But once the renderer has
    # started here, as a user's macro may start it, a copy would wait for ever on its missing thread.
    apart = "vl_convert" not in sys.modules and not all(map(open_cache().get, keys.values()))
    with in_helpers(draw_missing, int(apart)) as helpers:
        meanwhile()
        for helper in helpers:
            helper.join()
    drawn = draw_missing()
    for citation, chart in charts.items():
        if chart.spec and (svgs := drawn.get(keys[citation])):
            _add_own_marks(chart, svgs[0])
    return drawn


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
    """Gives the wide drawing and the narrow one, or none if `draw_charts` could not draw the chart."""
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
