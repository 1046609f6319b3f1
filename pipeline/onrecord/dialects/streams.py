"""Reads server-sent events, and has their dialect join them into one reply."""

import contextlib

from onrecord.base.jsonio import Json, loads
from onrecord.dialects.errors import Failure, Kind
from onrecord.dialects.protocol import Dialect
from onrecord.dialects.replies import checked

_KEEP_ALIVES = ("ping", "keepalive")


class Stream:
    def __init__(self, dialect: Dialect) -> None:
        self._pending = bytearray()
        self._joiner = dialect.joiner()

    @property
    def finished(self) -> bool:
        return self._joiner.finished

    def feed(self, data: bytes) -> bool:
        """Takes more bytes, and says whether any of the reply was in them, and not only comments or pings."""
        self._pending += data
        if b"\n" not in data:
            return False
        advanced = False
        # Split as bytes: text would also break at U+2028, which JSON may hold unescaped.
        *lines, self._pending = self._pending.split(b"\n")
        for line in lines:
            payload = line[5:].strip() if line.startswith(b"data:") else b""
            if payload and payload != b"[DONE]":
                try:
                    event = loads(payload.decode("utf-8", "replace"))
                    self._joiner.take(event)
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    raise self.broken(Kind.MALFORMED, "the stream held a malformed event") from None
                advanced = advanced or event.get("type") not in _KEEP_ALIVES
        return advanced

    def broken(self, kind: Kind, message: str) -> Failure:
        return Failure(kind, message, 200, body=self._joiner.received())

    def reply(self) -> Json:
        with contextlib.suppress(Failure):  # a last line without its ending may be whole, or cut anywhere
            self.feed(b"\n")
        if not (self._joiner.finished or self._joiner.failed):
            raise self.broken(Kind.CONNECTION, "the stream ended before the reply did")
        try:
            return checked(self._joiner.joined())
        except Failure as failure:
            failure.body = self._joiner.received()
            raise
