"""Searches a built site for private text, and takes the site away if any is there."""

import json
import re
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from onrecord.base.errors import Problem
from onrecord.publish.leaks import LeakSearch, withdraw
from onrecord.publish.records import MaskedRecords
from onrecord.publish.view import StudyView

_PACKED = re.compile(rb'onrecord\.receive\(("\d+ .*")\)\n', re.S)
_MOST_REPORTED = 10


def leaks_in_site(
    studies: Iterable[StudyView | MaskedRecords], folder: Path, skipped: Collection[str] = ()
) -> list[Problem]:
    """`skipped` are the files that came from the theme. If there is a problem, the folder is left empty."""
    problems = LeakSearch(studies, unpacked).in_folder(folder, skipped)
    if problems:
        withdraw(folder)
    return problems[:_MOST_REPORTED]


def unpacked(script: bytes) -> bytes:
    """What one of the browser's data files holds. It undoes `browser.packing.packed`."""
    found = _PACKED.fullmatch(script)
    if found is None:
        return script
    import numpy as np

    size, _, sevens = json.loads(found[1].decode("ascii"), strict=False).partition(" ")
    bits = np.unpackbits(np.frombuffer(sevens.encode("ascii"), np.uint8)).reshape(-1, 8)[:, 1:]
    return zlib.decompress(np.packbits(bits).tobytes()[: int(size)])
