"""The `onrecord` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator

import typer

import onrecord
from onrecord.base.errors import RecordsError, UserError, visible
from onrecord.base.memory import collect_garbage_seldom
from onrecord.cli import (
    auditing,
    checking,
    citing,
    collecting,
    finding,
    forking,
    importing,
    pinning,
    reading,
    rendering,
    sharing,
    starting,
    tabulating,
)

app = typer.Typer(
    help=onrecord.__doc__,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    starting.init,
    collecting.plan,
    collecting.try_,
    collecting.run,
    reading.status,
    reading.show,
    tabulating.table,
    sharing.export,
    checking.check,
    checking.accept,
    pinning.pin,
    finding.find,
    auditing.ask,
    auditing.audit,
    auditing.review,
    forking.fork,
    importing.import_,
    sharing.redact,
    rendering.render,
    citing.fingerprint,
):
    app.command(_command.__name__.rstrip("_"))(_command)


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        print(f"onrecord {onrecord.__version__}")
        raise typer.Exit


@contextlib.contextmanager
def _tidy_if_terminated() -> Iterator[None]:
    """Makes `kill` an ordinary exit, so that temporary folders are removed."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield


def main(arguments: list[str] | None = None) -> None:
    """Exit 0: done. 1: a check failed, or stages are still failed. 2: bad usage or input."""
    collect_garbage_seldom()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _tidy_if_terminated():
            app(arguments, prog_name="onrecord")
    except (UserError, RecordsError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except BrokenPipeError:  # as in `onrecord export | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(visible(f"{error.filename or 'onrecord'}: {error.strerror}."), file=sys.stderr)
        sys.exit(2)
