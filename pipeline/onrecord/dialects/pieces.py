"""Joins the pieces in which a stream sends one object, such as a message or a tool call."""

from typing import Any

from onrecord.base.jsonio import Json

_GROWING = frozenset(
    {
        *("content", "reasoning_content", "reasoning", "refusal"),
        *("text", "summary", "thinking", "arguments", "partial_json"),
    }
)


class Pieces:
    """One object. Under the keys that grow, text is added to what came before. Other values are replaced."""

    def __init__(self) -> None:
        self._fields: dict[str, Any] = {}

    def take(self, piece: Json) -> None:
        for key, value in piece.items():
            held = self._fields.get(key)
            if isinstance(value, list) or (key in _GROWING and isinstance(value, str)):
                if not isinstance(held, _Sequence):
                    held = self._fields[key] = _Sequence(key)
                held.take(value)
            elif isinstance(value, dict):
                if not isinstance(held, Pieces):
                    held = self._fields[key] = Pieces()
                held.take(value)
            elif value not in (None, "") or (key not in self._fields and value is not None):
                self._fields[key] = value

    def differs_from(self, piece: Json) -> bool:
        """Whether a piece names itself as another object than this one."""
        named = (key for key in ("id", "data") if piece.get(key) and self._fields.get(key))
        return any(piece[key] != self._fields[key] for key in named)

    def joined(self) -> Json:
        return {
            key: value.joined() if isinstance(value, Pieces | _Sequence) else value
            for key, value in self._fields.items()
        }


class _Sequence:
    """Text that grows, or a list whose items may themselves come in pieces."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._texts: list[str] = []
        self._items: list[Any] | None = None
        self._open: dict[tuple[Any, Any], Pieces] = {}  # the items that later pieces may add to

    def take(self, value: str | list[Any]) -> None:
        if isinstance(value, str) and self._items is None:
            self._texts.append(value)
            return
        if self._items is None:  # Mistral sends one message's content now as text, now as a list of parts
            self._items = []
            self.take("".join(self._texts))
        if isinstance(value, str):
            value = [{"type": "text", "text": value}] if value else []
        for piece in value:
            if not self._is_piece(piece):
                self._items.append(piece)
            elif item := self._continued_by(piece):
                item.take(piece)
            else:
                self._items.append(self._begun_by(piece))

    def _is_piece(self, piece: Any) -> bool:
        """Whether later pieces may add to an item. A citation or an image always comes whole."""
        if not isinstance(piece, dict):
            return False
        return self._key in ("tool_calls", "reasoning_details") or piece.get("type") in ("text", "thinking")

    def _place(self, piece: Json) -> tuple[Any, Any]:
        # Only the first piece of a call gives its type.
        return piece.get("index"), None if self._key == "tool_calls" else piece.get("type")

    def _continued_by(self, piece: Json) -> Pieces | None:
        item = self._open.get(self._place(piece))
        # Gemini sends each call whole, and gives it no index or always the index 0.
        names_a_call = (piece.get("function") or {}).get("name")
        if item is None or item.differs_from(piece) or (names_a_call and piece.get("index") is None):
            return None
        return item

    def _begun_by(self, piece: Json) -> Pieces:
        if piece.get("index") is None:  # without an index, only the latest item can go on
            self._open.clear()
        item = self._open[self._place(piece)] = Pieces()
        item.take(piece)
        return item

    def joined(self) -> Any:
        if self._items is None:
            # A stream may split a pair of surrogates between two of its pieces.
            return "".join(self._texts).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return [item.joined() if isinstance(item, Pieces) else item for item in self._items]
