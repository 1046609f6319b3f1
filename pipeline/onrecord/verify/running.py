"""Runs a page's macros. A fault is noted at its line, and the rest of the page is still checked."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jinja2

from onrecord.base.errors import RecordsError, Severity, UserError, display_path, suggest
from onrecord.evidence.kinds import PLACEHOLDER_START, Evidence, citing
from onrecord.evidence.macros import MACROS, Context
from onrecord.evidence.macros.quotes import UnmatchedQuote
from onrecord.score.library import Library, Unavailable
from onrecord.verify import templating
from onrecord.verify.ledger import Citation, Place, QuotationBlock, WriteUp

_BRACES = "To show braces as they are, put {% raw %} and {% endraw %} round them."


class Runner:
    """Holds the evidence that all pages cite. `writeup` is the page whose macros are being run."""

    writeup: WriteUp

    def __init__(self, library: Library, environment: jinja2.Environment) -> None:
        self.citations: list[Citation] = []
        self.environment = templating.prepared(environment, self._undefined)
        context = Context(
            library,
            lambda message: self._report(message, Severity.WARNING),
            lambda message: self._report(message, Severity.WARNING, advice=True),
            self._report,
        )
        macros = {name: self._guarded(name, context) for name in MACROS}
        # A user's own macro keeps its name. Ours is then still there as onrecord.NAME.
        self.macros = {**macros, "onrecord": SimpleNamespace(**macros)}
        self.environment.globals = {**self.macros, **environment.globals}

    def cite(self, writeup: WriteUp, evidence: Evidence, place: Place) -> str:
        """Notes that a page cites some evidence, and gives the placeholder that stands for it there."""
        writeup.citations.append(Citation(evidence, writeup, place, f"evidence-{len(writeup.citations) + 1}"))
        self.citations.append(writeup.citations[-1])
        return f"{PLACEHOLDER_START}{len(self.citations) - 1}x"

    def citation(self, placeholder: re.Match[str]) -> Citation | None:
        index = int(placeholder[1])
        return self.citations[index] if index < len(self.citations) else None

    def render(self, writeup: WriteUp, text: str, variables: Mapping[str, Any]) -> str:
        self.writeup = writeup
        token = citing.set(lambda evidence: self.cite(writeup, evidence, self._here()))
        try:
            page = self.environment.from_string(text).make_module(dict(variables))
            writeup.values |= {name: value for name, value in vars(page).items() if not name.startswith("_")}
            return str(page)
        except jinja2.TemplateSyntaxError as error:
            writeup.report(
                self._place(error.filename, error.lineno), f"{str(error.message).rstrip('.')}. {_BRACES}"
            )
        except Exception as error:
            message = error.message if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            writeup.report(self._place_in(templating.raising_line(error)), message)
        finally:
            citing.reset(token)
        writeup.broken = True
        return text

    def _place(self, filename: str | None, line: int) -> Place:
        if filename and filename != "<template>":
            return Place(display_path(Path(filename)), line)
        source = self.writeup.source
        return Place(source.file, source.offset + line)

    def _here(self) -> Place:
        return self._place_in(templating.calling_line())

    def _place_in(self, found: tuple[jinja2.Template, int] | None) -> Place:
        return self._place(found[0].filename, found[1]) if found else self.writeup.source.place(0)

    def _report(self, message: str, severity: Severity = Severity.ERROR, advice: bool = False) -> None:
        self.writeup.report(self._here(), message, severity, advice)

    def _undefined(self, undefined: jinja2.Undefined) -> None:
        name = undefined._undefined_name
        if name and undefined._undefined_obj is jinja2.utils.missing:
            close = suggest(name, self.environment.globals)
            self._report(
                f'unknown macro or variable "{name}". {close if close.startswith("Did") else _BRACES}'
            )
        else:
            self._report(f"{undefined._undefined_message.rstrip('.')}.")

    def _guarded(self, name: str, context: Context) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if undefined := list(_undefined_among([args, kwargs])):
                for value in undefined:
                    str(value)  # reports it, unless it is the trace of a fault already reported
                return templating.Failed()
            try:
                return context.call(name, args, kwargs)
            except UnmatchedQuote as call:
                block = QuotationBlock()
                self.writeup.unmatched.append((self._here(), call, block))
                return block
            except (Unavailable, RecordsError):
                self._report(f"{name}(...) cannot be checked while a study's records or design are at fault.")
            except UserError as error:
                self._report(str(error))
            return templating.Failed()

        def macro(*args: Any, **kwargs: Any) -> Any:
            result = call(*args, **kwargs)
            # A call block's result goes straight into the page, so it must already be text.
            return str(result) if "caller" in kwargs else result

        return macro


def _undefined_among(values: Iterable[Any]) -> Iterator[jinja2.Undefined]:
    for value in values:
        if isinstance(value, jinja2.Undefined):
            yield value
        elif isinstance(value, dict):
            yield from _undefined_among(value.values())
        elif isinstance(value, list | tuple):
            yield from _undefined_among(value)
