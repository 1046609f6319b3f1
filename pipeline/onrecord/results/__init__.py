"""Reads a folder of results as it stands: any file as records, with their texts and values.

It knows no roles and keeps no journal.
"""

from onrecord.results.files import Keys, Record, ResultFile, Shape, expression
from onrecord.results.folders import Results

__all__ = ["Keys", "Record", "ResultFile", "Results", "Shape", "expression"]
