"""These names have moved. This module goes once nothing imports it."""

from onrecord.score.labels import CitedSpan  # noqa: F401
