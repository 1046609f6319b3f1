"""Reads a folder of results as it stands: any file as records, with their texts and values.

It knows no roles and keeps no journal.
"""

from onrecord.results.files import Record, ResultFile, Shape
from onrecord.results.folders import Results
from onrecord.results.keys import Keys, expression

__all__ = ["Keys", "Record", "ResultFile", "Results", "Shape", "expression"]
