"""The journal: one event a line, each line tied by hash to the one before.

    {"sha256":"<64 hex>","prev":"<64 hex>","type":"...",...}

`sha256` covers the line's bytes from `"prev"` to the closing brace. The line ending is outside it.
"""

import hashlib
from datetime import UTC, datetime

from onrecord.base.jsonio import Json, dumps

FORMAT = 3  # of every file that is written. All earlier ones are read too.
START = "0" * 64
OPENING = b'{"sha256":"'
HASH = slice(11, 75)
BODY = 77
PREV = slice(85, 149)


def encode(event: Json, prev: str) -> tuple[bytes, str]:
    """The line, with its ending, and its hash."""
    body = f'"prev":"{prev}",{dumps(event)[1:]}'.encode("ascii")
    digest = hashlib.sha256(body).hexdigest()
    return b'%b%b",%b\n' % (OPENING, digest.encode(), body), digest


def intact(line: bytes) -> bool:
    """Whether a line, without its ending, matches its own hash."""
    digest = hashlib.sha256(memoryview(line)[BODY:]).hexdigest()
    return line[:BODY] == b'%b%b",' % (OPENING, digest.encode())


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
