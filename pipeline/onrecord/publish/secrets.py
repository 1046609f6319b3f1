"""Stops credentials, e-mail addresses and home folders from being published unless the author says so."""

import functools
import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from onrecord.base.cache import Cache
from onrecord.base.errors import Problem, display_path, plural
from onrecord.base.jsonio import digest, loads, sha256
from onrecord.design.credentials import scanner_version
from onrecord.design.redaction import MASK, PRESETS, Mask
from onrecord.design.spellings import plainest, without_escapes
from onrecord.publish.files import declared_files, manifest_files
from onrecord.publish.masking import joined_parts, masked_event, masked_value
from onrecord.publish.matched import may_hold
from onrecord.publish.view import view_of
from onrecord.score.library import AuditedStudy
from onrecord.store.reader import verified_bytes

_WORDS = {
    "api_keys": "what looks like a credential",
    "emails": "an e-mail address",
    "home_folders": "a home folder",
}
# These domains are reserved for examples (RFC 2606), so no one's address is in them.
_EXAMPLE_ADDRESS = re.compile(r"[@.](?:example\.(?:com|net|org)|example|test|invalid|localhost)\Z", re.I)
_MOST_LISTED = 20


class Secret(NamedTuple):
    """A private text, without the text itself, so that neither a cache nor a message gives it away."""

    kind: str
    line: int
    hint: str  # its first few characters
    key: str  # a hash of it, by which `publish` can name it


@functools.cache
def _finders() -> dict[str, Mask]:
    return {kind: Mask([pattern]) for kind, pattern in PRESETS.items()}


def _key(text: str) -> str:
    return f"sha256-{sha256(plainest(text))[:12]}"


def secrets_in(value: Any, line: int, publish: Collection[str]) -> Iterator[Secret]:
    """What is still private in a text or a JSON value, once it has been masked."""
    is_text = isinstance(value, str)
    text = without_escapes(value if is_text else json.dumps(value, ensure_ascii=False, default=str))
    for kind, finder in _finders().items():
        if kind in publish and kind != "api_keys":
            continue
        for start, end in finder.spans(text):
            words = plainest(text[start:end])
            is_listed = _key(words) in publish or any(words in plainest(listed) for listed in publish)
            if not (is_listed or MASK in words or (kind == "emails" and _EXAMPLE_ADDRESS.search(words))):
                at = line + _line_of(words, value) if is_text else line
                yield Secret(kind, at, words[: min(6, len(words) // 3)], _key(words))


def _line_of(words: str, text: str) -> int:
    """How many lines of a text come before some words."""
    return text.count("\n", 0, max(0, text.find(words.split()[0])))


def problems_of(found: Iterable[tuple[str, Secret]], settings: str) -> list[Problem]:
    """One error for each kind. `found` pairs files with their secrets, and `settings` is where rules go."""
    by_kind: dict[str, list[tuple[str, Secret]]] = {}
    for file, secret in found:
        by_kind.setdefault(secret.kind, []).append((file, secret))
    problems = []
    for kind, places in by_kind.items():
        file, first = places[0]
        lines = len({(file, secret.line) for file, secret in places})
        more = f", as {'does' if lines == 2 else 'do'} {plural(lines - 1, 'more line')}" if lines > 1 else ""
        message = [f"this line holds {_WORDS[kind]} ({first.hint}…){more}."]
        listed = [kind]
        if kind == "api_keys":
            others = list({secret.key: (file, secret) for file, secret in reversed(places)}.values())[::-1]
            others = others[:_MOST_LISTED]
            listed = [secret.key for _, secret in others]
            message += [
                f"  {secret.key} is {secret.hint}… at {file}:{secret.line}" for file, secret in others
            ]
            message.append("Revoke any that is real.")
        message += [
            f"Nothing can be published until {settings} has one of these lines:",
            f"  redact: [{kind}]   # to mask it",
            f"  publish: [{', '.join(listed)}]   # to publish it as it is",
        ]
        problems.append(Problem(file, first.line, "\n".join(message)))
    return problems


def find_secrets(study: AuditedStudy, cache: Cache | None = None) -> list[Problem]:
    """Reads all of a study that a site hands out, as its rules leave it."""
    design, found = study.design, []
    mask = view_of(study).matched.mask if design.redact else None
    rules = digest([design.redact, design.publish, mask and sorted(mask.words), scanner_version()])
    for path, content_hash, read in _files(study):
        key = digest([content_hash, rules])
        if (secrets := cache.get(key) if cache else None) is None:
            scan = _in_journal if path.parent.name == "journal" else _in_file
            secrets = [list(secret) for secret in scan(read(), mask, design.publish)]
            if cache:
                cache.set(key, secrets)
        found += [(display_path(path), Secret(*secret)) for secret in secrets]
    return problems_of(found, display_path(study.file))


def _files(study: AuditedStudy) -> Iterator[tuple[Path, str, Callable[[], bytes]]]:
    """Each with a hash of its content, which for a journal file is known without reading it."""
    others = {study.folder / name: data for name, data in declared_files(study).items()}
    audits = [(audit.folder, audit.journal) for audit in study.audits.values()]
    for folder, journal in [(study.folder, study.journal), *audits]:
        for file in journal.files:
            yield file.path, file.last, functools.partial(verified_bytes, file)
        others |= {folder / name: data for name, data in manifest_files(folder, journal)}
    for path, data in others.items():
        yield path, hashlib.sha256(data).hexdigest(), functools.partial(bytes, data)


def _in_journal(data: bytes, mask: Mask | None, publish: Collection[str]) -> Iterator[Secret]:
    anything = Mask(pattern for pattern in PRESETS.values() if not (mask and pattern in mask.patterns))
    for number, line in enumerate(data.splitlines(), 1):
        if may_hold(line, anything):
            event = masked_event(loads(line), mask) if mask else loads(line)
            yield from secrets_in([event, *joined_parts(event.get("raw"))], number, publish)


def _in_file(data: bytes, mask: Mask | None, publish: Collection[str]) -> Iterator[Secret]:
    text = data.decode(errors="replace")
    return secrets_in(masked_value(text, mask) if mask else text, 1, publish)
