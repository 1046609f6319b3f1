"""These names have moved. This module goes once nothing imports it."""

from onrecord.score.library import AuditedStudy, load, open_study  # noqa: F401
