"""Masks evidence on its way from a macro into a page, so that no macro has to remember to."""

import dataclasses
import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeVar

from onrecord.base.errors import UserError
from onrecord.base.values import text_of
from onrecord.design.redaction import MASK
from onrecord.evidence.kinds import Figure, Group
from onrecord.evidence.passages import Passage
from onrecord.publish.matched import SHORTEST_EVERYWHERE
from onrecord.publish.view import StudyView
from onrecord.text.match import Match

T = TypeVar("T")
_NOT_TEXT = frozenset(("tone", "style", "form", "stage", "columns"))  # fields that code looks up
_DATA = frozenset(("row", "datasets"))  # where a number is a trial's own value, and not a result
_SHORTEST_RESULT = 4
_WORD = re.compile(r"[^\W\d]{2}")


def masked_evidence(evidence: T, studies: Iterable[StudyView]) -> T:
    """Masks all the text of a piece of evidence by these studies' rules, whatever its kind."""
    for study in studies:
        if study.masks:
            evidence = _Masking(study).of(evidence)
    return evidence


class _Masking:
    def __init__(self, study: StudyView) -> None:
        self._study = study
        # Each object with its masked form, by identity, since the parts of a figure share their trials.
        self._done: dict[int, tuple[Any, Any]] = {}

    def of(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._study.masked(value)
        if isinstance(value, Real) and not isinstance(value, Figure):
            return self._study.masked(value) if self._is_secret(value) else value
        if isinstance(value, Passage | Match):  # read through the masked view already
            return value
        if isinstance(value, Mapping):
            return {self.of(key): self._of_field(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.of, value))
        if isinstance(value, tuple):
            items = map(self.of, value)
            return value._make(items) if hasattr(value, "_make") else tuple(items)
        if id(value) not in self._done:
            self._done[id(value)] = value, self._of_object(value)
        return self._done[id(value)][1]

    def _of_field(self, name: Any, value: Any) -> Any:
        if name not in _DATA:
            return self.of(value)
        masked = self._study.masked(value)
        if isinstance(value, Real) and isinstance(masked, str):
            raise UserError("a redaction rule matches a number that this chart's axis would give away.")
        return masked

    def _of_object(self, value: Any) -> Any:
        if isinstance(value, Group):  # its trials and reasons are read through the masked view
            return value.renamed(self.of(value.label))
        if isinstance(value, Figure):
            return self._of_figure(value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in dataclasses.fields(value) if field.name not in _NOT_TEXT]
            fields = {name: self._of_field(name, getattr(value, name)) for name in names}
            return dataclasses.replace(value, **fields)
        return value

    def _of_figure(self, figure: Figure) -> Figure:
        for name, value in vars(figure).items():
            if name != "text" or math.isnan(figure) or _WORD.search(figure.text):
                setattr(figure, name, self.of(value))
        if self._is_secret(float(figure)):
            figure.text = MASK * len(figure.text)
        return figure

    def _is_secret(self, number: Any) -> bool:
        """A count may fit a rule by chance. The mean of one private number gives it away."""
        digits = text_of(abs(number)).partition(".")[0]
        if len(digits) < _SHORTEST_RESULT:
            return False
        if len(digits) < SHORTEST_EVERYWHERE and text_of(abs(number)) not in self._study.matched.words:
            return False
        return isinstance(self._study.masked(number), str)
