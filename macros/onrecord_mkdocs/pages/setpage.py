"""The trials behind a number: a page that reads without JavaScript, and the data that the panel opens."""

from collections.abc import Mapping
from typing import NamedTuple

from markupsafe import Markup

from onrecord.base.errors import plural
from onrecord.base.jsonio import Json, dumps
from onrecord.evidence.kinds import Group
from onrecord_mkdocs.browser.data import script
from onrecord_mkdocs.pages.backlinks import CitedSet
from onrecord_mkdocs.pages.escaping import to_bytes
from onrecord_mkdocs.pages.markup import SETS, render, trial_url
from onrecord_mkdocs.pages.studysite import StudySite
from onrecord_mkdocs.pages.writing import FileGroup

_OPENING = 260


class _Section(NamedTuple):
    label: str
    size: int
    counted_as: str
    paired: bool
    rows: list[tuple[str, Markup]]  # each link's address and content


class SetPage:
    """Makes the two files of one set of trials."""

    def __init__(self, cited: CitedSet, sites: Mapping[str, StudySite], site_name: str) -> None:
        self._cited, self._set, self._site_name = cited, cited.trials, site_name
        names = dict.fromkeys(trial.study.name for group in self._set.groups for trial in group.trials)
        self._sites = {name: sites[name] for name in names if name in sites}
        self._views = [site.study for site in sites.values()]
        stages = (site.outcomes.stage_of(self._set.columns) for site in self._sites.values())
        self._stage = next(filter(None, stages), None)
        self._words = {name: self._masked(getattr(self._set, name)) for name in ("value", "title", "method")}

    def group(self) -> FileGroup:
        def basis() -> object:
            states = [study.state for study in self._views]
            # The script holds all that the page says of the set itself.
            return self._script(), self._cited.rows, self._cited.citers, states, self._site_name

        key = self._set.key
        return FileGroup(
            SETS, (key,), basis, lambda: [(f"{key}.html", self._html()), (f"{key}.js", self._script())]
        )

    def _masked(self, text: str) -> str:
        for study in self._views:
            text = study.text(text)
        return text

    def _section(self, group: Group) -> _Section:
        rows = []
        for trial in group.trials[: -(-self._cited.rows // group.together) * group.together]:
            if site := self._sites.get(trial.study.name):
                url = f"{trial_url(trial)}?set={self._set.key}"
                if self._stage in trial.stages:
                    url += f"#stage-{self._stage}"
                reason = group.reasons.get(trial, "")
                rows.append((url, site.outcomes.shared_row(trial, self._set.columns, reason, _OPENING)))
        noun = {1: "trial", 2: "pair"}.get(group.together, "matched set")
        counted_as = plural(len(group.trials) // group.together, noun)
        return _Section(self._masked(group.label), len(group.trials), counted_as, group.together == 2, rows)

    def _html(self) -> bytes:
        studies = [site.study for site in self._sites.values()]
        page = render(
            "set.html",
            site_name=self._site_name,
            root="../../",
            study=studies[0] if len(studies) == 1 else None,
            studies=studies,
            key=self._set.key,
            **self._words,
            sections=list(map(self._section, self._set.groups)),
            citers=list(self._cited.citers.values()),
        )
        return to_bytes(page)

    def _positions(self, group: Group) -> Json:
        """Gives a group as the panel reads it, with each trial as its row in its study."""
        trials = [trial for trial in group.trials if trial.study.name in self._sites]
        found: Json = {
            "label": self._masked(group.label),
            "together": group.together,
            "rows": [self._sites[trial.study.name].position[trial.id] for trial in trials],
        }
        if group.reasons:
            found["reasons"] = [group.reasons.get(trial) for trial in trials]
        if len(self._sites) > 1:
            numbers = {name: number for number, name in enumerate(self._sites)}
            found["studies"] = [numbers[trial.study.name] for trial in trials]
        return found

    def _script(self) -> bytes:
        groups = list(map(self._positions, self._set.groups))
        about = {"columns": self._set.columns, "stage": self._stage, "studies": list(self._sites)}
        return script(dumps({**self._words, **about, "groups": groups}).encode())
