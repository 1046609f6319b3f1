"""Writes the manual's reference pages from signatures, docstrings and `--help`. Run it with `make reference`.

It rewrites all between a comment such as `<!-- describe_macros("rate") -->` and the next `<!-- end -->`.
"""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import typer

import onrecord
from onrecord.cli import app
from onrecord.evidence.macros import MACROS

PAGES = [
    Path(__file__).parents[2] / "docs/manual" / name for name in ("commands.md", "macros.md", "reference.md")
]
_GENERATED = re.compile(
    r"(?P<opening><!-- (?P<function>\w+)\((?P<arguments>.*?)\) -->).*?<!-- end -->", re.DOTALL
)
_CODE_OR_SIGN = re.compile(r"(`[^`]*`)|([*_\[\]|])")
_NOT_SHOWN = ("context", "caller", "where")  # the first two are filled in, and the page explains the third
_INTERNAL = ("self", "cast")  # parameters that are no part of the public Python
_ANY_NUMBER = {"outcome": "OUTCOME", "filters": "FILTERS", "args": "ARGUMENTS", "kwargs": "KEYWORDS"}


def updated(page: str) -> str:
    """The page with each generated part written anew."""
    functions = {each.__name__: each for each in (describe_commands, describe_macros, describe_python)}

    def written(part: re.Match[str]) -> str:
        text = functions[part["function"]](*json.loads(f"[{part['arguments']}]"))
        return f"{part['opening']}\n\n{text.strip()}\n\n<!-- end -->"

    return _GENERATED.sub(written, page)


def describe_commands() -> str:
    """A table of all the commands, and then each with its arguments and options."""
    group: Any = typer.main.get_command(app)
    rows, sections = [], []
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=f"onrecord {name}")
        shown = [parameter for parameter in command.params if not parameter.hidden]
        arguments = [each.metavar for each in shown if each.param_type_name == "argument"]
        usage = " ".join(["onrecord", name, *arguments])
        text = _described(f"onrecord {name}", command.help)
        rows.append((f"[`{name}`](#{name})", text.partition("\n\n")[0]))
        options = _table(("Argument or option", "Meaning"), (_option(p, context) for p in shown))
        sections.append(f"## {name}\n\n`{usage}`\n\n{text}\n\n{options}")
    return "\n\n".join([_table(("Command", "What it does"), rows), *sections])


def _option(parameter: Any, context: typer.Context) -> tuple[str, str]:
    spelling = parameter.metavar
    if parameter.param_type_name == "option":
        spelling = parameter.get_help_record(context)[0].replace("|", ", ")
    text = _described(f"{context.info_name} {spelling}", parameter.help)
    if parameter.required and spelling.startswith("-"):
        text += " It is required."
    elif parameter.default is not False and parameter.default not in (None, ""):
        text += f" The default is `{parameter.default}`."
    return f"`{spelling}`", text


def describe_macros(*names: str) -> str:
    sections = []
    for name in names:
        parameters = inspect.signature(MACROS[name]).parameters.values()
        arguments = ", ".join(_as_in_a_page(each) for each in parameters if each.name not in _NOT_SHOWN)
        sections.append(f"### {name}\n\n`{name}({arguments})`\n\n{_described(name, MACROS[name].__doc__)}")
    return "\n\n".join(sections)


def _as_in_a_page(parameter: inspect.Parameter) -> str:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return _ANY_NUMBER[parameter.name]
    if parameter.default is None:
        return f"{parameter.name}=none"
    if parameter.default is not parameter.empty:
        return f"{parameter.name}={json.dumps(parameter.default)}"
    return f"{parameter.name}=…" if parameter.kind is parameter.KEYWORD_ONLY else parameter.name


def describe_python(name: str, members: str = "") -> str:
    """`members` names a class's public members. Its own docstring must describe its plain attributes."""
    public = getattr(onrecord, name)
    text = _described(name, public.__doc__)
    if not inspect.isclass(public):
        return f"### {name}\n\n`onrecord.{name}{_signature(public)}`\n\n{text}"
    rows = []
    for member in members.split():
        found = getattr(public, member, None)
        if inspect.isfunction(found):
            call = f"{'await ' if inspect.iscoroutinefunction(found) else ''}{member}{_signature(found)}"
            rows.append((f"`{call}`", _described(f"{name}.{member}", found.__doc__)))
        elif hasattr(found, "fget") or hasattr(found, "func"):  # a property, or a cached one
            rows.append((f"`{member}`", _described(f"{name}.{member}", found.__doc__)))
        elif f"`{member}`" not in text:
            raise LookupError(f"the docstring of {name} does not describe `{member}`")
    return f"### {name}\n\n{text}\n\n{_table(('Member', 'Meaning'), rows) if rows else ''}"


def _signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name not in _INTERNAL]
    return str(inspect.Signature(bare))


def _described(what: str, docstring: str | None) -> str:
    """As Markdown, in which only `code` is markup."""
    if not docstring:
        raise LookupError(f"{what} has no description. Give it a docstring, or a `help`")
    return _CODE_OR_SIGN.sub(lambda found: found[1] or f"\\{found[2]}", inspect.cleandoc(docstring))


def _table(header: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
    lines = [header, ("---", "---"), *rows]
    return "\n".join(f"| {first} | {' '.join(second.split())} |" for first, second in lines)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated(path.read_text("utf-8")), "utf-8")
