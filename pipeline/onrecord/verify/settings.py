"""The plugin's options in mkdocs.yml. None is needed."""

from __future__ import annotations

import fnmatch
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from onrecord.base.errors import UserError, suggest
from onrecord.base.values import text_of

_CHOICES = {
    "hand_typed": ("list", "error", "all"),
    "quoted": ("list", "error"),
    "compact": ("auto", "true", "false"),
}


@dataclass(frozen=True)
class Settings:
    hand_typed: str = "list"  # what becomes of results typed by hand on a findings page
    findings: tuple[str, ...] = ("findings/*",)  # a page that cites evidence is a findings page too
    compact: str = "auto"
    quoted: str = "error"  # `list` is for drafts: a quotation that does not hold is listed, and fails nothing
    results: tuple[str, ...] = ()  # files and folders, from the folder of mkdocs.yml
    redact: tuple[Any, ...] = ()  # rules for those files, as in a study
    publish: tuple[str, ...] = ()  # what may be published of them although it looks private

    def is_findings(self, path: str, cites_evidence: bool) -> bool:
        return cites_evidence or any(fnmatch.fnmatch(path, pattern) for pattern in self.findings)

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> Settings:
        given = {key: value for key, value in options.items() if key != "enabled"}
        for key, value in given.items():
            if key not in (known := [field.name for field in fields(cls)]):
                raise UserError(
                    f'the onrecord plugin has no option "{key}". {suggest(key, known)}', "mkdocs.yml"
                )
            if key not in _CHOICES:
                items = value if isinstance(value, list) else [value]
                given[key] = tuple(items if key == "redact" else map(str, items))
            elif (text := text_of(value)) in _CHOICES[key]:
                given[key] = text
            else:
                raise UserError(
                    f'the option {key} cannot be "{text}". {suggest(text, _CHOICES[key])}', "mkdocs.yml"
                )
        return cls(**given)
