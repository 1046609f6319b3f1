"""What the panel and the records browser load: a table of columns, a word index, and the trials in chunks.

All of it is scripts, since a page opened from disk may not fetch.
"""

import itertools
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


def _column(study: StudyView, about: ColumnView, values: list[Any]) -> Json:
    """Gives a column with each trial's value, or the reason why it has none, as a code."""
    name, ranks = about.name, {text_of(value): rank for rank, value in enumerate(about.options or ())}
    keys = [
        (False, trial.why_missing(name)) if value is None else (True, text_of(value))
        for trial, value in zip(study.trials, values, strict=True)
    ]
    distinct = dict(zip(reversed(keys), reversed(values), strict=True))  # the first value with each key
    ranked = sorted(distinct, key=lambda key: (order(distinct[key], ranks), key[1]))
    codes = {key: code for code, key in enumerate(ranked)}
    return {
        "name": name,
        "title": title_of(study, name),
        "kind": about.kind,
        "stage": study.stage_behind(name),
        "numeric": all(
            isinstance(n, int | float | None) and not isinstance(n, bool) for n in distinct.values()
        ),
        "values": [text if is_known else None for is_known, text in ranked],
        "labels": [value_words(study, name, distinct[key]) if key[0] else key[1] for key in ranked],
        "codes": [codes[key] for key in keys],
    }


def _rounds_sent(trial: TrialView) -> list[tuple[str, int]]:
    """Gives the stage and round of each attempt that was sent."""
    stages = trial.stages.values()
    return [(stage.name, attempt.round) for stage in stages for attempt in stage.attempts if attempt.request]


def word_shards(study: StudyView) -> int:
    return min(256, max(1, len(study.trials) // 40))


def has_pair_filter(study: StudyView) -> bool:
    return len(study.trials) > _FILTERED_FROM * chunk_size(study)


def table_of(study: StudyView) -> Json:
    """Gives every trial's values, and how to find the rest of the study's data."""
    trials, outcomes = study.trials, outcome_columns(study)
    kinds = "design", "factor", "status", "measure", "value", "label"
    others = [column for kind in kinds for column in study.columns if column.kind == kind]
    columns = {column.name: column for column in (*outcomes, *others)}
    rows = [[trial[name] for name in columns] for trial in trials]  # a trial's replies are then read once
    sent = list(map(_rounds_sent, trials))
    return {
        "ids": [trial.id for trial in trials],
        "columns": [
            _column(study, about, [row[at] for row in rows]) for at, about in enumerate(columns.values())
        ],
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
        "requests": [len(set(attempts)) for attempts in sent],
        "attempts": list(map(len, sent)),
        "shards": word_shards(study),
        "pairs": has_pair_filter(study),
        "chunk": chunk_size(study),
    }
