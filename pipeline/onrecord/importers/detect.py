"""Tells formats apart by their content, and hands each file to its reader."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from onrecord.base.errors import UserError, suggest
from onrecord.importers.conversation import Conversation
from onrecord.importers.formats import (
    aider,
    atif,
    batch,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    copilot,
    gemini_cli,
    helm,
    inspect_log,
    llm_logs,
    lm_eval,
    opencode,
    petri,
    promptfoo,
)
from onrecord.importers.formats.table import labelled, rows, sources
from onrecord.importers.formats.transcript import reader as transcript
from onrecord.importers.jsonstream import Listed
from onrecord.importers.options import Options, Shape
from onrecord.importers.outside import added_formats, own_reader
from onrecord.importers.reading import Reading
from onrecord.importers.refusal import Choice, Undecided

_OTHERS_SHOWN = 3
Read = Callable[[Reading], Iterator[Conversation]]
ReadTogether = Callable[[Sequence[Reading]], Iterator[tuple[Reading, Conversation]]]


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Reading], bool]
    read: Read | None = None
    read_together: ReadTogether | None = None  # where files of one import bear on each other

    def read_all(self, readings: Sequence[Reading]) -> Iterator[tuple[Reading, Conversation]]:
        if self.read_together:
            yield from self.read_together(readings)
        for reading in readings if self.read else ():
            with reading.record(None, "the file"):
                yield from ((reading, each) for each in self.read(reading))  # type: ignore[misc]


def _rows(source: sources.Open) -> Read:
    return functools.partial(rows.read, source)


def _either(read: Read, other: Read, option: str, value: str) -> Read:
    """Text with labels may be a transcript or records, so a refusal of one gives the other's readings too."""

    def either(reading: Reading) -> Iterator[Conversation]:
        options = reading.options
        try:
            yield from read(reading)
        except Undecided as refusal:
            is_told = options.mapped or options.shape or options.pattern or options.format
            if not is_told and not reading.is_quiet and labelled.field_names(reading):
                refusal.choices += _choices(other, Reading(reading.path, options.having(option, value)))
            raise

    return either


def _choices(read: Read, reading: Reading) -> list[Choice]:
    try:
        next(read(reading), None)
    except UserError as error:
        return error.choices[:_OTHERS_SHOWN] if isinstance(error, Undecided) else []
    return []


def _is_sharegpt(reading: Reading) -> bool:
    messages = reading.glance.first.get("conversations")
    first = messages.first if isinstance(messages, Listed) else None
    if isinstance(messages, list) and messages:
        first = messages[0]
    return isinstance(first, dict) and "from" in first


def _is_table(reading: Reading) -> bool:
    members = reading.glance.members
    return members is None or any(name.startswith("xl/") for name in members)


# Their fields are fixed by their makers.
_FIXED = (
    Format("inspect", inspect_log.recognises, read_together=inspect_log.read),
    Format("helm", helm.recognises, helm.read),
    Format("promptfoo", promptfoo.recognises, promptfoo.read),
    Format("lm-eval", lm_eval.recognises, lm_eval.read),
    Format("chatgpt", chatgpt.recognises, chatgpt.read),
    Format("anthropic-batch", batch.is_anthropic, read_together=batch.read),
    Format("openai-batch", batch.is_openai, read_together=batch.read),
)
# The same holds of these, but an earlier version read them with --map, so that still may.
_SESSIONS = (
    Format("gemini-batch", batch.is_gemini, read_together=batch.read),
    Format("claude-ai", claude_ai.recognises, claude_ai.read),
    Format("llm", llm_logs.recognises, llm_logs.read),
    Format("atif", atif.recognises, atif.read),
    Format("claude-code", claude_code.recognises, claude_code.read),
    Format("codex", codex.recognises, codex.read),
    Format("gemini-cli", gemini_cli.recognises, gemini_cli.read),
    Format("opencode", opencode.recognises, opencode.read),
    Format("aider", aider.recognises, aider.read),
    Format("copilot", copilot.recognises, copilot.read),
    Format("petri", petri.recognises, petri.read),
)
_GENERAL = (
    Format("sharegpt", _is_sharegpt, _rows(sources.of_json)),
    Format("chat", lambda reading: reading.glance.is_json, _rows(sources.of_json)),
    Format("parquet", lambda reading: reading.glance.is_parquet, _rows(sources.of_parquet)),
    Format(
        "transcript",
        transcript.recognises,
        _either(transcript.read, _rows(sources.of_table), "shape", Shape.LABELLED),
    ),
    Format("table", _is_table, _either(_rows(sources.of_table), transcript.read, "format", "transcript")),
)


def formats_for(options: Options) -> list[Format]:
    """Those that may read a file under these options, in the order in which they are asked."""
    if options.reader:
        return [Format("reader", lambda _: True, own_reader(options.reader))]
    added = [Format(each.name, each.recognises, each.read) for each in added_formats()]
    every = [*added, *_FIXED, *_SESSIONS, *_GENERAL]
    if options.format:
        named = {each.name.lower(): each for each in every}
        if options.format not in named:
            raise UserError(f'unknown format "{options.format}". {suggest(options.format, named)}')
        chosen = named[options.format]
        return [Format(chosen.name, lambda _: True, chosen.read, chosen.read_together)]
    if options.shape or options.pattern:
        return [each for each in _GENERAL if each.name == "table"]
    if options.records:
        return [each for each in _GENERAL if each.name != "transcript"]
    return [*_FIXED, *_GENERAL] if options.mapped else every


def format_of(reading: Reading, formats: list[Format]) -> Format:
    found = next((each for each in formats if each.recognises(reading)), None)
    if found is None:
        raise reading.error(
            "the archive is not an Inspect log, an export of ChatGPT or Claude.ai, or an xlsx workbook. "
            "Unpack it, or save it as xlsx or CSV."
        )
    is_general = any(found.name == each.name for each in _GENERAL)
    if (reading.options.mapped or reading.options.records) and not is_general:
        raise reading.error(
            f"--map does not apply to {found.name} files, whose fields are fixed. Leave it out, or read the "
            "file as plain JSON with --format chat."
        )
    reading.format = found.name
    return found


def read_all(readings: Sequence[Reading], options: Options) -> Iterator[tuple[Reading, Conversation]]:
    formats = formats_for(options)
    together: dict[ReadTogether, list[Reading]] = {}
    for reading in readings:
        found = format_of(reading, formats)
        if found.read_together:
            together.setdefault(found.read_together, []).append(reading)
        elif found.read:
            with reading.record(None, "the file"):
                yield from ((reading, each) for each in found.read(reading))
    for read, files in together.items():
        yield from read(files)
