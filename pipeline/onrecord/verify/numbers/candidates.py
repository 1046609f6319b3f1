"""Weighs the records that a line of a table may have, or the fields that a crossing line may have."""

from typing import NamedTuple

import numpy as np

from onrecord.verify.numbers.grids import FIELDS, TableGrid, disagreement_bits
from onrecord.verify.numbers.index import PathPart, ValueIndex
from onrecord.verify.numbers.names import share_named, words_in_name
from onrecord.verify.numbers.rounding import SCALES
from onrecord.verify.spans import Notation

MOST_NAMED = 20


class Choice(NamedTuple):
    """The record of a line, or the field of a crossing line."""

    part: PathPart
    scale: int = 0  # for a field, an index into SCALES
    cost: float = 0.0
    evidence: float = 0.0
    agreeing: float = 0.0  # the share of its cells that agree
    is_named: bool = False  # whether no other choice fits the line's label better, and some fit it worse
    is_misplaced: bool = False  # whether the line's label and its numbers point different ways


Choices = dict[int, Choice]


class PartCandidates:
    """The parts of paths that complete those which the other side of a grid has chosen."""

    def __init__(self, index: ValueIndex, grid: TableGrid, side: int, others: Choices) -> None:
        self._index, self._grid, self._side, self._across = index, grid, side, list(others)
        found = [index.complements(choice.part) for choice in others.values()]
        parts = np.unique(np.concatenate([ids for ids, _ in found]))
        values = np.full((len(parts), len(others)), -1, np.intp)
        for column, (ids, own) in enumerate(found):
            values[parts.searchsorted(ids), column] = own
        is_common = (values >= 0).sum(axis=1) * 4 >= len(others)
        self._parts, values = parts[is_common], values[is_common]
        # The words that a candidate's first and last values share are its own.
        ends = (values >= 0).argmax(axis=1), len(others) - 1 - (values[:, ::-1] >= 0).argmax(axis=1)
        self._ends = [values[np.arange(len(values)), end] for end in ends]
        # A field brings its scale, and a record meets the scales of the fields.
        self._scales = np.array([[choice.scale for choice in others.values()]])
        if side == FIELDS:
            self._scales = np.arange(len(SCALES)).repeat(len(others)).reshape(len(SCALES), -1)
        stored = np.where(values >= 0, index.numbers[values], np.nan)
        self.numbers = stored.T.copy() * np.array(SCALES)[self._scales][..., None]  # by scale, cell and part
        self._are_whole = (index.is_whole[values] | (values < 0)).all(axis=1)
        self._standing = index.scores(grid.context, *self._ends) * 10**4 + index.plainness[self._ends[0]]

    def options(self, at: int, enough: float) -> tuple[list[Choice], list[Choice]]:
        """Gives the best few choices for one line, and those that its label names in full."""
        grid, label = self._grid, self._grid.labels[self._side][at]
        amounts, reaches, bits = grid.line(self._side, at, self._across)
        size = np.count_nonzero(~np.isnan(amounts))
        if not size or not len(self._parts):
            return [], []
        worth = bits[np.arange(len(amounts)), self._scales][:, :, None]
        low, high = (np.where(np.isnan(worth), np.nan, (amounts + r)[:, None]) for r in (-reaches, reaches))
        agrees = (self.numbers >= low) & (self.numbers <= high)
        named_by = self._index.scores(words_in_name(label), *self._ends)
        slots = grid.slots_in(self._side, at, self._across)
        if all(slot.typed.notation is Notation.FRACTION for slot in slots):
            named_by *= self._are_whole  # a share may have the same name, but is no half of a fraction
        is_named = (named_by == named_by.max()) & (named_by > named_by.min())
        standing = named_by * 10**8 + self._standing
        # Only the few that some cell agrees with, or that the label names, are weighed.
        live = np.flatnonzero(agrees.any(axis=(0, 1)) | is_named)
        agrees, is_named, first = agrees[..., live], is_named[live], self._ends[0][live]
        counts, gains = agrees.sum(axis=1), (agrees * np.nan_to_num(worth)).sum(axis=1)
        ranks = len(standing) - np.sort(standing).searchsorted(standing[live])
        costs = np.log2(np.outer(grid.scale_ranks(at) if self._side == FIELDS else [1], ranks))
        evidence = gains - costs - disagreement_bits(size)[counts]
        merit = evidence - self._index.listing_order[first] / len(self._index) / 10**3

        def choice(scale: int, place: int) -> Choice:
            part, share = self._index.parts[self._parts[live[place]]], counts[scale, place] / size
            return Choice(part, scale, costs[scale, place], evidence[scale, place], share, is_named[place])

        fitting = np.argwhere((evidence > np.where(is_named, 0, enough)) & (counts * 2 >= size))
        fitting = fitting[np.argsort(-merit[tuple(fitting.T)], kind="stable")[: grid.size(self._side)]]
        places = np.flatnonzero(is_named)
        places = places[np.lexsort((-merit[:, places].max(axis=0), -counts[:, places].max(axis=0)))]
        named = []
        for place in places[:MOST_NAMED]:
            if share_named(label, self._index.words(first[place])) == 1:
                # Where no cell shows the scale, it is the one that is nearest.
                misses = np.nansum(np.abs(self.numbers[..., live[place]] - amounts), axis=1)
                order = misses, -counts[:, place], np.isnan(worth).all(axis=(1, 2))
                named.append(choice(int(np.lexsort(order)[0]), place))
        return [choice(*pair) for pair in fitting.tolist()], named
