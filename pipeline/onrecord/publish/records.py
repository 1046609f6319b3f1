"""Masks records from results files, which belong to no study, by the rules in mkdocs.yml."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from onrecord.base.errors import Problem
from onrecord.design.redaction import Mask, redaction_pattern
from onrecord.publish.masking import masked_value
from onrecord.publish.matched import Matches
from onrecord.publish.secrets import problems_of, secrets_in


class MaskedRecords:
    """The records that a site's pages cite. Like a study's view, it can be given to the last search.

    `redact` holds the rules as they are written. `records` are all that will be published.
    """

    name = "the results"

    def __init__(self, redact: Sequence[Any], publish: Collection[str], records: Iterable[Any]) -> None:
        self.masks, self._publish = bool(redact), publish
        self.matched = Matches(Mask(map(redaction_pattern, redact)))
        for record in records if redact else ():
            masked_value(record, self.matched.note)
            self.matched.note_credentials(json.dumps(record, default=str))

    def masked(self, value: Any) -> Any:
        """A copy of a text or a JSON value as it may be published. Offsets into a text still hold."""
        return masked_value(value, self.matched.mask) if self.masks else value

    def problems(self, records: Iterable[tuple[str, int, Any]]) -> list[Problem]:
        """What is still private in these records, each given with its file and line."""
        found = [
            (file, secret)
            for file, line, record in records
            for secret in secrets_in(self.masked(record), line, self._publish)
        ]
        return problems_of(found, "the onrecord plugin in mkdocs.yml")
