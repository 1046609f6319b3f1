"""A trial's page."""

import json
from typing import NamedTuple

from onrecord.base.errors import clipped
from onrecord.publish.view import LabelView, StudyView, TrialView
from onrecord_mkdocs.pages.attempts import attempts_of, settings_of
from onrecord_mkdocs.pages.backlinks import CitedTrial
from onrecord_mkdocs.pages.conditions import Conditions
from onrecord_mkdocs.pages.escaping import Mark
from onrecord_mkdocs.pages.markup import macros_of, render, span_id
from onrecord_mkdocs.pages.outcomes import Outcomes, question_of
from onrecord_mkdocs.pages.transcript import Backlink, turns_of
from onrecord_mkdocs.titles import title_of, value_words

_ROOT = "../../"
_LONGEST_STATE = 20_000  # characters. The raw JSON has it whole


class LabelRow(NamedTuple):
    id: str
    title: str
    value: str
    about: LabelView
    cited: list[tuple[str, str, bool]]  # its quotations, each with its span's id and whether it was found


class TrialPages:
    """Renders the pages of one study's trials."""

    def __init__(self, study: StudyView, site_name: str, outcomes: Outcomes, conditions: Conditions) -> None:
        self._study, self._outcomes, self._conditions = study, outcomes, conditions
        self._forks = {name: panel.fork for name, panel in study.design.panels.items() if panel.fork}
        self._site_name, self._crumbs = site_name, macros_of("parts.html").crumbs(study)

    def html(self, index: int, quoted: CitedTrial, raw_url: str | None) -> str:
        trial = self._study.trials[index]
        cited = {key: list(links) for key, links in quoted.spans.items()}
        labels = self._labels(trial, cited)
        turns, source = turns_of(trial, cited), trial.source
        stages = [turn.stage for turn in turns]
        return render(
            "trial.html",
            site_name=self._site_name,
            root=_ROOT,
            study=self._study,
            crumbs=self._crumbs,
            trial=trial,
            index=index,
            standing=trial.standing,
            asked=question_of(trial),
            state=_state_text(trial),
            opens=self._outcomes.main_stage(trial),
            outcome=self._outcomes.in_full(trial),
            condition=self._conditions.in_full(trial),
            private=trial.hidden | trial.notes,
            citers=quoted.citers,
            parent=_parent_url(trial),
            error=trial.error,
            stages=macros_of("transcript.html").stages(turns, _ROOT),
            labels=labels,
            repeats=self._conditions.repeats(trial),
            matched=self._conditions.matched(trial),
            forks=[name for name, fork in self._forks.items() if fork.parent.startswith(trial.id)],
            source=source,
            raw_url=raw_url,
            attempts=attempts_of(trial, stages, imported=bool(source)),
            settings=settings_of(stages),
        )

    def _labels(self, trial: TrialView, cited: dict[tuple[str, str], list[Backlink]]) -> list[LabelRow]:
        """Lists a trial's labels, and adds the spans that they cite to `cited`."""
        rows: list[LabelRow] = []
        for about in trial.labels():
            label, title = about.label, title_of(self._study, about.column)
            value = value_words(self._study, about.column, label.value)
            row = LabelRow(f"label-{len(rows) + 1}", title, value, about, [])
            words = f"Cited by the label {title}: {clipped(value, 40)}"
            for quote, stage, part, match, found in label.citations:
                span = ""
                if stage and match:
                    span = span_id(stage, part, match.spans)
                    link = Backlink(Mark(span, match.spans, "audited"), f"#{row.id}", words)
                    cited.setdefault((stage, part), []).append(link)
                row.cited.append((quote, span, found))
            rows.append(row)
        return rows

    def raw(self, index: int) -> bytes:
        """Gives a trial's journal lines as one JSON array: the very bytes, unless the study is redacted."""
        lines = self._study.trials[index].journal_lines()
        return b"[\n" + b",\n".join(lines) + b"\n]\n"


def article_of(page: str) -> str:
    """Gives the part of a trial's page that other pages show."""
    return page[page.index("<article") : page.rindex("</article>")] + "</article>"


def _state_text(trial: TrialView) -> str:
    state = trial.state
    return clipped(json.dumps(state, indent=2, ensure_ascii=False), _LONGEST_STATE) if state else ""


def _parent_url(trial: TrialView) -> str:
    """Gives the address of the span at which a fork's source was cut, or nothing for any other trial."""
    fork = trial.design.fork
    if fork is None:
        return ""
    parent, stage, part = fork.parent.split("/")
    place = span_id(stage, part, [fork.cut]) if fork.cut[0] < fork.cut[1] else f"stage-{stage}"
    return f"{parent}.html#{place}"
