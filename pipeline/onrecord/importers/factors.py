"""Decides which fields become factors, and under what names, for all rows alike."""

import functools
import re
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import Scalar, is_missing, meaning_of, text_of, typed
from onrecord.design.schema import RESERVED
from onrecord.importers.conversation import Conversation
from onrecord.importers.logfile import LogFile

NOT_RECORDED = "not recorded"
PANEL = "imported"
LONGEST = 300
_DEEPEST, _MOST_KEYS = 3, 20  # of the objects whose plain values become factors
Place = tuple[str, ...]
GIVEN = "\0given"  # starts the place of a field that is a factor whatever it holds
_BUNDLES = frozenset(
    {"factors", "metadata", "meta", "vars", "variables", "condition", "params", "doc", "taskargs"}
)
_SECRET = re.compile(
    r".*(apikey|accesstoken|authtoken|secretkey|clientsecret)|authorization|(extra|default|request)?headers"
)


def whole_number(value: Any) -> int | None:
    found = re.fullmatch(r"(\d{1,18})(?:[.,]0+)?", text_of(value).strip())
    return int(found[1]) if found else None


def complete(own: Conversation, log: LogFile) -> Conversation:
    """Finishes a conversation, and adds what `--set` gives. A value that this replaces stays as a field."""
    own.finish()
    own.fields = without_secrets(own.fields, log)
    own.settings = without_secrets(own.settings, log)
    own.extra = without_secrets(own.extra, log)
    for name, text in log.values.items():
        if name not in ("model", "panel", "repeat"):
            if name in own.factors:
                own.fields[name] = own.factors[name]
            own.factors = own.factors | {name: typed(text)}
            continue
        value = whole_number(text) if name == "repeat" else text
        if value is None:
            raise UserError(f'--set repeat needs a whole number, not "{text}".', log.path)
        if getattr(own, name) not in (None, value):
            own.fields[name] = getattr(own, name)
        setattr(own, name, value)
    own.model, own.panel = text_of(own.model) or NOT_RECORDED, text_of(own.panel) or PANEL
    return own


@functools.lru_cache(maxsize=4096)
def _is_secret(key: str) -> bool:
    return bool(_SECRET.fullmatch(column_key(key)))


def without_secrets(value: Any, log: LogFile) -> Any:
    if isinstance(value, list):
        return [without_secrets(item, log) for item in value]
    if not isinstance(value, dict):
        return value
    if not value:
        return {}
    if secrets := list(filter(_is_secret, value)):
        log.left_out.update(f"the field {key}, since records hold no keys or headers" for key in secrets)
    return {key: without_secrets(item, log) for key, item in value.items() if key not in secrets}


def places(conversation: Conversation) -> dict[Place, Any]:
    """Lists the fields that hold something, with flat objects opened. A trial's id rests on this."""
    opened: dict[Place, Any] = {(GIVEN, name): value for name, value in conversation.factors.items()}
    for name, value in conversation.fields.items():
        flat = isinstance(value, dict) and not any(isinstance(item, dict | list) for item in value.values())
        if flat or (isinstance(value, dict) and column_key(name) in _BUNDLES):
            opened |= {(name, key): item for key, item in value.items()}
        else:
            opened[(name,)] = value
    return {at: value for at, value in opened.items() if _holds(value) or (at[0] == GIVEN and value == "")}


def with_nested(fields: dict[Place, Any]) -> dict[Place, Any]:
    """Adds the plain values inside small objects, such as `score.passed` beside a list `score.checks`."""
    found = dict(fields)
    for place, value in fields.items():
        is_small = isinstance(value, dict) and len(value) <= _MOST_KEYS
        if is_small and place[0] != GIVEN and len(place) < _DEEPEST:
            inner = with_nested({(*place, key): item for key, item in value.items() if _holds(item)})
            found |= {at: item for at, item in inner.items() if not _is_bulky(item)}
    return found


def _is_bulky(value: Any) -> bool:
    is_long = isinstance(value, str) and (len(value) > LONGEST or "\n" in value.strip())
    return is_long or isinstance(value, dict | list)


def _is_truth(value: Any) -> bool:
    return isinstance(value, str | bool) and meaning_of(value) in ("true", "false")


def _holds(value: Any) -> bool:
    return value not in (None, "", [], {}) and not is_missing(value)


def dotted(place: Place) -> str:
    return ".".join(place[1:] if place[0] == GIVEN else place)


def _word(text: str) -> str:
    word = re.sub(r"\W+", "_", text).strip("_") if not text.isidentifier() else text
    return word if word[:1].isidentifier() else f"field_{word}".rstrip("_")


def _wanted(place: Place) -> str:
    bare = place[0] == GIVEN or column_key(place[0]) in _BUNDLES
    return _word("_".join(place[1:] if bare and len(place) > 1 else place))


class FactorNames:
    """Sees every trial's fields, and then says which of them are factors."""

    def __init__(self) -> None:
        self._wanted: dict[Place, str] = {}
        self._bulky: set[Place] = set()
        self._not_truths: set[Place] = set()
        self._rivals: set[Place] = set()  # they want a name that another field of the same trial has
        self.names: dict[Place, str] = {}

    def see(self, fields: dict[Place, Any]) -> None:
        taken: dict[str, Any] = {}
        for place in sorted(fields, key=lambda place: (place[0] != GIVEN, len(place))):
            value = fields[place]
            name = self._wanted.get(place) or self._wanted.setdefault(place, _wanted(place))
            if place not in self._not_truths and (place[0] == GIVEN or not _is_truth(value)):
                self._not_truths.add(place)
            if place[0] != GIVEN and _is_bulky(value):
                self._bulky.add(place)
            if text_of(taken.setdefault(name, value)) != text_of(value):
                self._rivals.add(place)

    def settle(self, existing: Json) -> None:
        """Names the factors. One that the study has already stays one, and text stays text in it."""
        self._not_truths |= {at for at, name in self._wanted.items() if isinstance(existing.get(name), str)}
        self._bulky = {place for place in self._bulky if self._wanted[place] not in existing}
        used = set(self._wanted.values())
        for place, name in self._wanted.items():
            if place in self._bulky:
                continue
            if place in self._rivals or name in RESERVED or re.fullmatch(r"turn\d+", name):
                name = _word("_".join(place)) if len(place) > 1 and place[0] != GIVEN else f"source_{name}"
                while name in used:
                    name += "_"
                used.add(name)
            self.names[place] = name

    def split(self, fields: dict[Place, Any]) -> tuple[dict[str, Scalar], Json]:
        """Parts a trial's fields into its factors and the rest."""
        factors = {self.names[at]: self._level(at, value) for at, value in fields.items() if at in self.names}
        return factors, {dotted(place): value for place, value in fields.items() if place not in self.names}

    def _level(self, place: Place, value: Any) -> Scalar:
        if place not in self._not_truths:  # as in a table's column of True and False
            return meaning_of(value) == "true"
        return value if isinstance(value, str | int | float) else text_of(value)

    @property
    def renamed(self) -> dict[str, str]:
        return {
            dotted(place): name
            for place, name in self.names.items()
            if name not in (place[-1], "_".join(place)) or place in self._rivals
        }

    @property
    def kept_aside(self) -> list[str]:
        return [dotted(place) for place in self._wanted if place in self._bulky]
