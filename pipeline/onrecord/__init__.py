"""Run experiments on language models, and publish write-ups that agree with their records."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onrecord.base.errors import RecordsError, UserError
    from onrecord.collect.api import run, try_
    from onrecord.collect.episode import Episode
    from onrecord.collect.seat import Seat
    from onrecord.design.code import measure
    from onrecord.design.tools import ToolContext, tool
    from onrecord.importers.conversation import Conversation
    from onrecord.importers.frame import import_frame
    from onrecord.score.library import load
    from onrecord.score.selection import Trials
    from onrecord.score.stage import Stage
    from onrecord.score.stats import Estimate
    from onrecord.score.status import Status
    from onrecord.score.trial import Trial

__version__ = "0.1.0"
__all__ = [
    "Conversation",
    "Episode",
    "Estimate",
    "RecordsError",
    "Seat",
    "Stage",
    "Status",
    "ToolContext",
    "Trial",
    "Trials",
    "UserError",
    "import_frame",
    "load",
    "measure",
    "run",
    "tool",
    "try_",
]

# Imported on first use, so that `onrecord --help` starts at once.
_HOMES = {
    "Conversation": "importers.conversation",
    "Episode": "collect.episode",
    "Estimate": "score.stats",
    "RecordsError": "base.errors",
    "Seat": "collect.seat",
    "Stage": "score.stage",
    "Status": "score.status",
    "ToolContext": "design.tools",
    "Trial": "score.trial",
    "Trials": "score.selection",
    "UserError": "base.errors",
    "import_frame": "importers.frame",
    "load": "score.library",
    "measure": "design.code",
    "run": "collect.api",
    "tool": "design.tools",
    "try_": "collect.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'onrecord' has no attribute {name!r}")
    return getattr(importlib.import_module(f"onrecord.{_HOMES[name]}"), name)
