"""These names have moved. This module goes once nothing imports it."""

from onrecord.evidence.kinds import RecordQuotation  # noqa: F401
from onrecord.evidence.passages import AnyPassage, RecordPassage  # noqa: F401
