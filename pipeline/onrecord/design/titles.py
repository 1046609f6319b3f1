"""What readers call a study's columns and their values. Titles are wording only, and are never frozen."""

from onrecord.base.values import text_of
from onrecord.design.schema import Design


def column_title(design: Design, column: str) -> str:
    given = design.titles.get(column)
    if given and given.title:
        return given.title
    stage = column.removesuffix(".status")
    return column if stage == column else f"the status of {column_title(design, stage)}"


def value_title(design: Design, column: str, value: object) -> str:
    text, given = text_of(value), design.titles.get(column)
    return given.values.get(text, text) if given else text


def model_title(design: Design, alias: str) -> str:
    """Its title, or else its full name. The short name is added where two models share the full one."""
    given = design.titles.get("model")
    if given and alias in given.values:
        return given.values[alias]
    model = design.models.get(alias)
    if model is None or model.name == alias:
        return alias
    is_shared = sum(other.name == model.name for other in design.models.values()) > 1
    return f"{model.name} ({alias})" if is_shared else model.name
