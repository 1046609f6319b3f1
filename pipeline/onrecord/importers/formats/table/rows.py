"""Rows of named fields: tables, chat JSON Lines, ShareGPT and DataFrames."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from onrecord.base.errors import listed
from onrecord.base.files import Mendable
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import NUMBER, text_of
from onrecord.importers.conversation import Conversation
from onrecord.importers.formats.table.doubts import Doubts
from onrecord.importers.formats.table.fields import Field
from onrecord.importers.formats.table.groups import grouped
from onrecord.importers.formats.table.layout import Layout
from onrecord.importers.formats.table.offers import Doubt, Offer, Unsure, doubt_of
from onrecord.importers.formats.table.paths import EACH, expression
from onrecord.importers.formats.table.roles import find_layout
from onrecord.importers.formats.table.row import RowReader
from onrecord.importers.formats.table.search import Search
from onrecord.importers.formats.table.sources import Open, Source, rows_of
from onrecord.importers.formats.table.survey import Survey
from onrecord.importers.options import Role
from onrecord.importers.reading import Reading, fit_in_memory
from onrecord.importers.refusal import Undecided

_EXPORTED = ("trial", "panel", "model", "repeat", "messages")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average)\W*", re.IGNORECASE)
_LOCAL_NUMBER = re.compile(r"-?\d{1,3}([.,\s]\d{3})*(,\d+|\.\d+)?")
_UNIT = re.compile(r"\W+|\(.*\)|\[.*\]|m?s|sec|seconds|tokens|usd", re.IGNORECASE)


def read(open_source: Open, reading: Reading) -> Iterator[Conversation]:
    """Raises Undecided, with the readings that work, where the rows could be read in several ways."""
    slight: list[Doubt] = []
    source = None
    try:
        source = open_source(reading)
        yield from _conversations(reading, source, slight)
    except (Unsure, Mendable) as error:
        doubt = doubt_of(error)
        if reading.is_quiet:
            raise reading.error(doubt.reason, doubt.line) from None
        offers = doubt.offers
        if isinstance(error, Unsure) and source and source.wrapper and not reading.options.records:
            # The file's one list was taken for its records, but the object round it may be the record.
            listing = expression((source.wrapper, EACH))
            offers = [Offer(f"each of {listing} as a record", picks=listing), Offer(cost=0.1, picks="@")]
        search = Search(reading, open_source, _conversations)
        choices = search.choices(offers)
        survey = error.survey if isinstance(error, Unsure) else search.survey
        texts = survey.samples() if survey else None
        raise Undecided(reading, doubt.reason, doubt.line, choices, texts) from None
    firsts = [next(iter(doubt.offers)) for doubt in slight]
    for doubt, offer in zip(slight, firsts, strict=True):
        reading.other_readings[doubt.reason] = offer.added_to(reading.options)
    if len(firsts) == 2 and not firsts[0].mapped and firsts[1].mapped:  # they cannot be at odds
        both = firsts[1].added_to(firsts[0].added_to(reading.options))
        reading.other_readings["the two notes above could both be true."] = both


def _conversations(reading: Reading, source: Source, slight: list[Doubt]) -> Iterator[Conversation]:
    """The rows are gone through twice, first to learn what their fields are."""
    options = reading.options
    held = list(rows_of(source, reading)) if fit_in_memory([reading]) else []
    survey = Survey(held or rows_of(source, reading), source.cells)
    if not survey.rows:
        if options.records:
            raise reading.error(f"--records picks nothing: {options.records}. Check the names in it.")
        return
    if tuple(survey.names[:4]) == _EXPORTED[:4] and survey.field("messages").chats and not options.mapped:
        yield from _exported(reading, source)
        return
    with reading.record(None if source.cells else survey.lines[0]):
        layout = find_layout(survey, options)
    for doubt in Doubts(survey, layout, options, reading.path):
        if not doubt.is_slight:
            raise Unsure(doubt, survey)
        slight.append(doubt)
    _describe(layout, survey, reading)
    reader = RowReader(reading, layout, source.cells)
    rows = ((line, survey.respelled(row)) for line, row in held or rows_of(source, reading))
    rows = (each for each in rows if not _is_margin(*each, reader, survey))
    if layout.is_grouped:
        yield from grouped(reader, rows, survey)
        return
    for line, row in rows:
        with reading.record(line):
            conversations = list(reader.conversations(line, row))
        yield from conversations


def _describe(layout: Layout, survey: Survey, reading: Reading) -> None:
    reading.read_as |= layout.described()
    if model := layout.inferred.get(Role.MODEL):
        reading.read_as[model.name] = "model"
    reading.left_out.update(f"the field {name}, as asked" for name in layout.given.get(Role.IGNORE, ()))
    prompts, replies = (survey.column(layout.turns[0].get(role)) for role in (Role.PROMPT, Role.REPLY))
    if all(
        len(prompt) > 20 and reply.startswith(prompt) for prompt, reply in zip(prompts, replies, strict=True)
    ):
        reading.note("each reply starts with its prompt, and that part too counts as the model's words.")
    if spelt := [each.name for each in survey.fields if _has_local_numbers(each, layout)]:
        reading.note(f"numbers with commas or spaces in them stay text, as in {listed(spelt)}.")
    if unread := [each.name for each in survey.fields if _could_be_said(each, layout, survey)]:
        reading.note(f"no stage holds the text in {listed(unread)}. If a model wrote it, name it with --map.")
    if layout.sides:
        reading.note(
            "the numbered replies belong to numbered players, so each stands alone and keeps its column."
        )


def _could_be_said(field: Field, layout: Layout, survey: Survey) -> bool:
    """Whether a field that was given no role holds text which is much like the replies."""
    if not field.is_flat or not field.is_prose or {field.name, field.wanted, field.steps[0]} & layout.used:
        return False
    if field.is_aside or field.is_cue or field.is_constant or field.is_a_persons(survey.fields):
        return False
    replies = [survey.field(name) for name in layout.replies]
    is_long = field.length * 3 > min((each.length for each in replies), default=math.inf)
    is_later = any(field.position > each.position for each in replies)
    is_named = field.sounds_like_reply and column_key(field.name) != "answer"
    return is_long and (is_named or is_later) and not any(map(field.is_within, replies))


def _has_local_numbers(field: Field, layout: Layout) -> bool:
    texts = [] if field.name in layout.used or not field.is_flat else field.texts
    return bool(texts) and all(map(_LOCAL_NUMBER.fullmatch, texts))


def _is_margin(line: int, row: Json, reader: RowReader, survey: Survey) -> bool:
    """A spreadsheet's row of totals or of units, or a log's line of settings, in which nothing was said."""
    layout = reader.layout
    if not reader.cells:
        spoken = reader.spoken
        if not spoken.isdisjoint(row):
            return False
        usual = next((each for each in survey.rows if not spoken.isdisjoint(each)), {})
        if is_other := len(row.keys() & usual.keys()) * 2 < len(row):
            reader.reading.left_out["records of another shape, with no prompt and no reply"] += 1
        return is_other
    if any(row.get(name, "").strip() for name in layout.spoken if isinstance(row.get(name), str)):
        if is_footer := _is_footer(row, layout, survey):
            reader.reading.left_out[f"line {line}: a footer, with no prompt and few other cells"] = 1
        return is_footer
    filled = [(name, cell.strip()) for name, cell in row.items() if isinstance(cell, str) and cell.strip()]
    totals = bool(filled) and bool(_TOTAL.fullmatch(filled[0][1]))
    said = {name for turn in layout.turns for name in turn.values()}
    if any(name in said for name, _ in filled[totals:]):
        return False
    is_numbers = len(filled) > 1 and all(NUMBER.fullmatch(cell) for _, cell in filled)
    totals = totals or (is_numbers and _is_footer(row, layout, survey))
    if margin := totals or all(_UNIT.fullmatch(cell) for _, cell in filled):
        reader.reading.left_out[f"line {line}: a row of {'totals' if totals else 'units'}, with no reply"] = 1
    return margin


def _is_footer(row: Json, layout: Layout, survey: Survey) -> bool:
    """A script may write its result under the replies, as in "Accuracy: 57%"."""
    name = layout.turns[0].get(Role.PROMPT, "")
    if text_of(row.get(name, "none")).strip() or layout.is_grouped:
        return False
    filled = [text for cell in row.values() if (text := text_of(cell).strip())]
    is_sparse = len(filled) * 2 < len(row) and max(map(len, filled)) < 60
    return is_sparse and sum(map(bool, survey.column(name))) > 0.9 * len(survey.rows)


def _exported(reading: Reading, source: Source) -> Iterator[Conversation]:
    """What `onrecord export --format chat` wrote. Every other field is a factor, whatever its name."""
    reading.read_as |= {name: name for name in _EXPORTED[1:]} | {"trial": "the key of its source"}
    for line, row in rows_of(source, reading):
        with reading.record(line):
            conversation = Conversation(
                line=line,
                key=row["trial"],
                model=row["model"],
                panel=row["panel"],
                repeat=int(row["repeat"]),
                factors={name: value for name, value in row.items() if name not in _EXPORTED},
            )
            conversation.add(row["messages"])
        yield conversation
