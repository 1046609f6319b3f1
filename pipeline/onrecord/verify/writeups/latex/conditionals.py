"""Follows TeX's conditionals, so that a branch which surely does not print is not checked."""

import re

# A name that is followed by a brace, as \ifthenelse is, takes arguments and has no \fi.
_CONDITIONAL = r"if(?!f\b|thenelse\b|toggle\b|bool\b)[A-Za-z@]*+(?!\{)"
_TOKEN = re.compile(
    rf"%[^\n]*|\\newif\s*\\\w+|\\(?:(?P<opens>{_CONDITIONAL})|(?P<ends>else|fi)\b|.)", re.DOTALL
)


class Conditionals:
    """Both branches are read wherever there is any doubt."""

    def __init__(self) -> None:
        self._values: dict[str, bool | None] = {"iftrue": True, "iffalse": False}
        self._doubtful: set[str] = set()
        self._open: list[bool | None] = []

    @property
    def is_sure(self) -> bool:
        """Whether this place is surely reached."""
        return None not in self._open

    def declare(self, name: str, like: str = "iffalse") -> None:
        r"""Takes \newif\ifNAME, or \let\ifNAME\LIKE."""
        self._values[name] = self._values.get(like) if self.is_sure else None

    def doubt(self, body: str) -> None:
        """Takes the body of a definition. A switch that it sets may change at any time."""
        self._doubtful.update(re.findall(r"\\([A-Za-z@]+)(?:true|false)\b", body))

    def skip(self, name: str, text: str, at: int) -> int | None:
        r"""Takes a macro that ends at `at`. Gives where printing goes on, or None if a \fi is missing."""
        if (setting := re.fullmatch("(.+)(true|false)", name)) and f"if{setting[1]}" in self._values:
            self.declare(f"if{setting[1]}", f"if{setting[2]}")
        elif re.fullmatch(_CONDITIONAL, name) and not (name not in self._values and text.startswith("{", at)):
            self._open.append(None if name[2:] in self._doubtful else self._values.get(name))
            if self._open[-1] is False:
                return self._end_of_branch(text, at)
        elif name == "else" and self._open and self._open[-1]:
            return self._end_of_branch(text, at)
        elif name == "fi" and self._open:
            self._open.pop()
        return at

    def _end_of_branch(self, text: str, at: int) -> int | None:
        depth = 0
        for token in _TOKEN.finditer(text, at):
            if token["ends"] and not depth:
                if token["ends"] == "fi":
                    self._open.pop()
                return token.end()
            depth += bool(token["opens"]) - (token["ends"] == "fi")
        return None
