"""What the user says about an import, checked before any file is read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, get_args

from onrecord.base.errors import UserError, suggest
from onrecord.base.tables import column_key
from onrecord.design.codebook import Source
from onrecord.design.schema import NAME

_AUDIT = "labels"


class Role(StrEnum):
    """What a field can be read as."""

    REPLY = "reply"
    RIVAL = "rival"  # one of several replies to one prompt, each of which is a trial
    PROMPT = "prompt"
    SYSTEM = "system"
    REASONING = "reasoning"
    MESSAGES = "messages"
    ERROR = "error"
    FINISH = "finish_reason"
    MODEL = "model"
    PANEL = "panel"
    REPEAT = "repeat"
    CONVERSATION = "conversation"
    TURN = "turn"
    SPEAKER = "role"
    CONTENT = "content"
    SEAT = "seat"
    USER = "user"  # takes a speaker's name, and not a field
    SUPPLIED = "supplied"  # takes the number of opening messages that no model wrote
    FAILED = "failed"  # takes words that mark a reply as a script's error message
    FACTOR = "factor"
    FIELD = "field"  # has no role, whatever its name
    IGNORE = "ignore"


Roles = dict[Role, list[str]]
NO_FIELDS = (Role.USER, Role.SUPPLIED, Role.FAILED)


class TextShape(StrEnum):
    """How a file that names no fields is laid out."""

    HEADLESS = "headless"  # a table whose first row is data
    LABELLED = "labelled"  # text in which each record has the same labels
    LINES = "lines"  # a reply on each line
    WHOLE = "whole"  # one reply


@dataclass(frozen=True)
class Credit:
    """Whose labels these are, and the audit that holds them."""

    audit: str
    source: Source
    by: str

    @classmethod
    def parse(cls, credit: str | None, audit: str) -> Credit:
        kind, _, by = (credit or "").partition(":")
        sources: dict[str, Source] = {source: source for source in get_args(Source)}
        if kind.lower() not in sources or not by.strip():
            raise UserError(
                "say who gave these labels, as in --labelled-by model:gpt-4o, "
                '--labelled-by code:grade.py or --labelled-by "person:A. Smith".'
            )
        if not NAME.fullmatch(audit):
            raise UserError(f'"{audit}" cannot name an audit. Use one word of letters, digits, - and _.')
        return cls(audit, sources[kind.lower()], by.strip())


@dataclass(frozen=True)
class LabelTable:
    path: Path
    credit: Credit
    keys: tuple[tuple[str, str], ...] = ()  # the table's column, and the trials' field

    @classmethod
    def parse(cls, path: Path, credit: str | None, keys: Iterable[str], audit: str) -> LabelTable:
        pairs = tuple((column, other or column) for column, _, other in (key.partition("=") for key in keys))
        return cls(path, Credit.parse(credit, audit), pairs)

    def arguments(self) -> list[str]:
        words = ["--labels", str(self.path), "--labelled-by", f"{self.credit.source}:{self.credit.by}"]
        for column, other in self.keys:
            words += ["--key", f"{column}={other}"]
        if self.credit.audit != _AUDIT:
            words += ["--audit", self.credit.audit]
        return words


@dataclass(frozen=True)
class Options:
    mapped: Roles = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    format: str | None = None
    sheet: str | None = None
    labels: LabelTable | None = None
    errors_as_failed: bool = False
    dry_run: bool = False
    records: str | None = None
    reader: str | None = None
    damaged: str | None = None
    shape: str | None = None
    pattern: str | None = None

    def having(self, option: str, value: Any) -> Options:
        return replace(self, **{option: value})

    def mapping(self, roles: Roles) -> Options:
        """Adds these `--map` options to those that were given."""
        return replace(self, mapped=self.mapped | {role: names for role, names in roles.items() if names})

    def arguments(self) -> list[str]:
        """Lists the words of a command line that gives these options."""
        words = []
        for option in ("format", "shape", "pattern", "sheet", "damaged", "records"):
            if value := getattr(self, option):
                words += [f"--{option}", value]
        for role, names in self.mapped.items():
            for name in names:
                words += ["--map", f"{role}={name}"]
        for name, value in self.values.items():
            words += ["--set", f"{name}={value}"]
        if self.labels:
            words += self.labels.arguments()
        flags = {"--errors-as-failed": self.errors_as_failed, "--dry-run": self.dry_run}
        return words + [flag for flag, given in flags.items() if given]


def split_pairs(option: str, example: str, given: Iterable[str]) -> list[tuple[str, str]]:
    pairs = []
    for pair in given:
        name, _, value = pair.partition("=")
        if not name.strip() or not value:
            raise UserError(f'{option} needs a name and a value, as in {option} {example}, not "{pair}".')
        pairs.append((name.strip(), value))
    return pairs


def mapped_roles(pairs: Iterable[tuple[str, str]]) -> Roles:
    roles = {column_key(role): role for role in Role}
    mapped: Roles = {}
    for name, column in pairs:
        if column_key(name) not in roles:
            raise UserError(f'a field cannot be read as "{name}". {suggest(name, Role)}')
        if roles[column_key(name)] is Role.SUPPLIED and not column.isdecimal():
            raise UserError(
                f'--map supplied takes a number of messages, as in supplied=4, and not "{column}".'
            )
        mapped.setdefault(roles[column_key(name)], []).append(column)
    return mapped


def reading_options(
    mapped: Iterable[str] | None = None,
    records: str | None = None,
    reader: str | None = None,
    sheet: str | None = None,
    damaged: str | None = None,
    shape: str | None = None,
    pattern: str | None = None,
) -> Options:
    """Checks the options that every command which reads logs takes."""
    if reader and (mapped or records):
        raise UserError("a reader decides for itself how a file is read. Leave out --map and --records.")
    if shape and shape not in list(TextShape):
        raise UserError(f'--shape takes headless, labelled, lines or whole, and not "{shape}".')
    if pattern and (shape or reader):
        raise UserError("--pattern decides for itself how a text is read. Leave out --shape and --reader.")
    roles = mapped_roles(split_pairs("--map", "reply=text", mapped or ()))
    return Options(
        roles, records=records, reader=reader, sheet=sheet, damaged=damaged, shape=shape, pattern=pattern
    )
