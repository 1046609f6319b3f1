"""What the site calls a study's columns, values and models, and which columns are its outcome."""

from __future__ import annotations

from onrecord.base.values import text_of
from onrecord.design.titles import column_title, model_title, value_title
from onrecord.publish.view import ColumnView, StudyView


def title_of(study: StudyView, column: str) -> str:
    """Without an article, since it stands as a label."""
    return column_title(study.design, column).removeprefix("the ")


def value_words(study: StudyView, column: str, value: object) -> str:
    if column == "model":
        return model_title(study.design, text_of(value))
    if isinstance(value, dict) and value:
        fields = {key: value_words(study, f"{column}.{key}", inner) for key, inner in value.items()}
        if len(fields) == 1:
            return next(iter(fields.values()))
        return ", ".join(f"{key}: {words}" for key, words in fields.items())
    title = value_title(study.design, column, value)
    if isinstance(value, bool) and title == text_of(value):
        return "yes" if value else "no"
    return title


def outcome_columns(study: StudyView) -> list[ColumnView]:
    """What the planned analyses count comes first, then other measures, the answers read, and labels."""
    design = study.design
    planned = [name for analysis in design.analyses.values() for name in analysis.outcome or ()]
    explaining = {analysis.by for analysis in design.analyses.values() if isinstance(analysis.by, str)}
    kinds = ("measure", "value", "label")
    columns = [
        column
        for column in study.columns
        if column.kind in kinds and (column.options is None or len(column.options) > 1)
    ]

    def rank(column: ColumnView) -> tuple[bool, bool, bool, int]:
        is_verdict = column.kind == "measure" and column.options == (True, False)
        return column.name not in planned, column.name in explaining, not is_verdict, kinds.index(column.kind)

    return sorted(columns, key=rank)
