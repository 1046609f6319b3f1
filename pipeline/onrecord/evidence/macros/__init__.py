"""The macros that pages call."""

from onrecord.evidence.macros import (  # noqa: F401  (importing a module registers its macros)
    audits,
    claims,
    comparisons,
    computed,
    crossings,
    intervals,
    numbers,
    plans,
    quotes,
    regressions,
    tables,
    views,
)
from onrecord.evidence.macros.base import MACROS, Context

__all__ = ["MACROS", "Context"]
