"""These names have moved. This module goes once nothing imports it."""

from onrecord.score.trial import Standing  # noqa: F401
