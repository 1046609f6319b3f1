"""Moved to replies.py."""

from onrecord.dialects.replies import rejection

__all__ = ["rejection"]
