"""Writes options as the command, or as the arguments of `import_frame`, that gives them."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path

from onrecord.importers.options import Options


def import_command(paths: Sequence[Path], study: str, options: Options) -> str:
    files = (f"./{path}" if str(path).startswith("-") else str(path) for path in paths)
    return " ".join(map(_quoted, ["onrecord", "import", *files, "--study", study, *options.arguments()]))


def frame_arguments(options: Options) -> str:
    columns = {role.value: names[0] if len(names) == 1 else names for role, names in options.mapped.items()}
    given = {"columns": columns, "records": options.records, "values": options.values}
    return ", ".join(f"{name}={value!r}" for name, value in given.items() if value)


def _quoted(word: str) -> str:
    """Quotes a word for a shell. One with single quotation marks reads better between double ones."""
    return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)
