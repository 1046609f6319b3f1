"""These names have moved. This module goes once nothing imports it."""

from onrecord.score.usage import tally  # noqa: F401
