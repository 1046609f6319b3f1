"""What the panel and the records browser load: a table of columns, a word index, and the trials in chunks.

All of it is scripts, since a page opened from disk may not fetch.
"""

import itertools
from array import array
from typing import Any

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.publish.view import ColumnView, StudyView, TrialView, order
from onrecord_mkdocs.browser.packing import packed
from onrecord_mkdocs.titles import outcome_columns, title_of, value_words

_CHUNK_BYTES, _MOST_IN_A_CHUNK = 120_000, 32
_FILTERED_FROM = 24  # chunks. Fewer are simply read
_MOST_CODINGS = 12


def script(payload: bytes) -> bytes:
    return b"onrecord.receive(%b)\n" % payload


def data_file(name: str, payload: bytes) -> tuple[str, bytes]:
    """Gives a file's path within the study's part of the site, and its content."""
    return f"data/{name}.js", script(packed(payload))


def chunk_size(study: StudyView) -> int:
    """Says how many trials are fetched together."""
    journal = sum(file.size for file in study.journal_files)
    return max(1, min(_MOST_IN_A_CHUNK, _CHUNK_BYTES * len(study.trials) // max(1, journal)))


def coding_pairs(study: StudyView) -> list[tuple[str, str]]:
    """Pairs the columns of labels that answer a question of the same name with the same labels."""
    alike: dict[tuple[str, frozenset[str]], list[str]] = {}
    for column in study.columns:
        if column.kind == "label" and column.options:
            question = column.name.partition(".")[2].partition("@")[0]
            alike.setdefault((question, frozenset(map(text_of, column.options))), []).append(column.name)
    pairs = (pair for names in alike.values() for pair in itertools.combinations(names, 2))
    return list(itertools.islice(pairs, _MOST_CODINGS))


class _Column:
    """Holds each trial's value, or the reason why it has none, as a code."""

    def __init__(self, about: ColumnView) -> None:
        self._about = about
        self._codes: dict[tuple[bool, str], int] = {}
        self._values: list[Any] = []
        self._rows = array("I")

    def add(self, trial: TrialView) -> None:
        value = trial[self._about.name]
        key = (False, trial.why_missing(self._about.name)) if value is None else (True, text_of(value))
        if key not in self._codes:
            self._codes[key] = len(self._values)
            self._values.append(value)
        self._rows.append(self._codes[key])

    def as_json(self, study: StudyView) -> Json:
        name, values, texts = self._about.name, self._values, [text for _, text in self._codes]
        ranks = {text_of(value): rank for rank, value in enumerate(self._about.options or ())}
        ranked = sorted(range(len(values)), key=lambda code: (order(values[code], ranks), texts[code]))
        place = {code: rank for rank, code in enumerate(ranked)}
        known = [value for value in values if value is not None]
        return {
            "name": name,
            "title": title_of(study, name),
            "kind": self._about.kind,
            "stage": study.stage_behind(name),
            "numeric": all(isinstance(n, int | float) and not isinstance(n, bool) for n in known),
            "values": [None if values[code] is None else texts[code] for code in ranked],
            "labels": [
                texts[code] if values[code] is None else value_words(study, name, values[code])
                for code in ranked
            ],
            "codes": [place[code] for code in self._rows],
        }


def word_shards(study: StudyView) -> int:
    return min(256, max(1, len(study.trials) // 40))


def has_pair_filter(study: StudyView) -> bool:
    return len(study.trials) > _FILTERED_FROM * chunk_size(study)


def table_of(study: StudyView) -> Json:
    """Gives every trial's values, and how to find the rest of the study's data."""
    trials, outcomes = study.trials, outcome_columns(study)
    kinds = "design", "factor", "status", "measure", "value", "label"
    others = [column for kind in kinds for column in study.columns if column.kind == kind]
    columns = list(map(_Column, {column.name: column for column in (*outcomes, *others)}.values()))
    requests, attempts = [], []
    for trial in trials:
        for column in columns:
            column.add(trial)
        sent = [
            (stage.name, attempt.round)
            for stage in trial.stages.values()
            for attempt in stage.attempts
            if attempt.request
        ]
        requests.append(len(set(sent)))
        attempts.append(len(sent))
    return {
        "ids": [trial.id for trial in trials],
        "columns": [column.as_json(study) for column in columns],
        "outcomes": [column.name for column in outcomes],
        "codings": coding_pairs(study),
        "texts": [text.name for text in study.columns if text.kind == "text" and text.name != text.stage],
        "standings": {
            str(row): [str(standing), standing.is_left_out]
            for row, trial in enumerate(trials)
            if (standing := trial.standing)
        },
        "imported": all(trial.source for trial in trials),
        "fingerprint": study.fingerprint,
        "requests": requests,
        "attempts": attempts,
        "shards": word_shards(study),
        "pairs": has_pair_filter(study),
        "chunk": chunk_size(study),
    }
