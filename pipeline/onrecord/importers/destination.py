"""The study that an import goes into. It gets all the trials as the journal's events, or none."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json, sha256
from onrecord.base.project import STUDY_FILE, Project, require_portable, sync_folder, write_atomically
from onrecord.dialects.replies import read_reply
from onrecord.importers.conversation import Conversation, Turn, stage_name
from onrecord.store.events import (
    DeliveryEvent,
    EndEvent,
    Event,
    FailureEvent,
    RequestEvent,
    TrialEvent,
    reply_to,
)
from onrecord.store.lines import now
from onrecord.store.messages import EarlierReply
from onrecord.store.writer import Writer

_STUDY = """\
title: TITLE

# Replies are the stages turn1, turn2, ... To read a value from them, add a parser:
# stages:
#   "turn*": {parse: {json: {decision: [VERIFY, SKIP]}}}
# Anything else that you compute from a trial goes in measures.py, beside this file.
"""


def study_folder(project: Project, name: str) -> Path:
    name = name.rstrip("/\\").removeprefix("records/")
    if not re.fullmatch(r"[A-Za-z0-9_][\w-]{0,99}", name, re.ASCII):
        raise UserError(f'"{name}" cannot name a study. Use letters, digits, - and _, as in my-study.')
    if name not in project.study_names():
        require_portable(project.records / name)
    return project.records / name


class Staging:
    """Takes what an import writes. With no scratch folder it keeps nothing, which is a dry run."""

    def __init__(self, study: Path, scratch: Path | None, stack: ExitStack) -> None:
        self._study, self._scratch, self._stack = study, scratch, stack
        self._writers: dict[str, Writer] = {}

    def append(self, inside: str, event: Event) -> None:
        if self._scratch is None:
            return
        if inside not in self._writers:
            # A new journal file names those sealed before it, which it learns from their seals.
            if (seals := self._study / inside / "seals").is_dir():
                shutil.copytree(seals, self._scratch / inside / "seals")
            self._writers[inside] = self._stack.enter_context(Writer(self._scratch / inside, hold=2**20))
        self._writers[inside].append(event)

    def write(self, name: str, text: str) -> None:
        if self._scratch is not None:
            write_atomically(self._scratch / name, text.encode("utf-8", "backslashreplace"))


@contextmanager
def staged(project: Project, study: Path, dry_run: bool) -> Iterator[Staging]:
    """Stages an import, which enters the study only if the block ends without an error."""
    if dry_run:
        yield Staging(study, None, ExitStack())
        return
    with project.staging("import") as parent:
        scratch = parent / study.name
        scratch.mkdir()
        with ExitStack() as stack:
            staging = Staging(study, scratch, stack)
            if not (study / STUDY_FILE).exists():
                staging.write(STUDY_FILE, _STUDY.replace("TITLE", json.dumps(study.name)))
            yield staging
        _move_in(scratch, study)


def _move_in(scratch: Path, study: Path) -> None:
    study.parent.mkdir(exist_ok=True)
    if not study.exists():
        shutil.move(scratch, study)
        sync_folder(study.parent)
        return
    # In this order the study is sound at every step: trials before their labels, files before their seals.
    names = sorted(
        (path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file()),
        key=lambda name: (name.parts[0] == "audits", name.suffix != ".yml", name),
    )
    before: dict[Path, bytes | None] = {}
    try:
        for name in names:
            target = study / name
            if target.exists() and name.suffix != ".yml":
                continue
            before[target] = target.read_bytes() if target.exists() else None
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(scratch / name, target)
            sync_folder(target.parent)
    except BaseException:
        for target, data in reversed(before.items()):
            if data is not None:
                write_atomically(target, data)
                continue
            target.unlink(missing_ok=True)
            for folder in target.parents[: len(target.relative_to(study).parts) - 1]:
                with suppress(OSError):
                    folder.rmdir()
        raise


def answer_hash(turn: Turn) -> str | None:
    if turn.raw is None:
        return None
    reply = read_reply(turn.raw)
    return sha256(reply.answer or reply.refusal or "")


def trial_events(trial: str, conversation: Conversation, factors: Json, source: Json) -> Iterator[Event]:
    at = now()
    yield TrialEvent(
        trial=trial,
        at=at,
        panel=conversation.panel or "",
        model=conversation.model or "",
        repeat=conversation.repeat or 0,
        factors=factors,
        source=source,
    )
    follows, delivered = None, 0
    for index, turn in enumerate(conversation.turns):
        attempt = f"i{index + 1}"
        about: Json = {"trial": trial, "stage": stage_name(index), "at": at}
        earlier = []
        if index and not turn.restart:
            earlier.append(EarlierReply(stage_name(index - 1), answer_hash(conversation.turns[index - 1])))
        request = RequestEvent(
            **about,
            attempt=attempt,
            follows=follows,
            messages=(*earlier, *turn.messages),
            settings=conversation.settings,
            seat=turn.seat,
            model=turn.model,
        )
        yield request
        if turn.raw is not None:
            yield reply_to(request, turn.raw)
            follows = attempt
        elif turn.failure is not None:
            yield FailureEvent(
                **about, attempt=attempt, kind="imported", message=turn.failure, body=turn.body
            )
        for delivery in turn.deliveries:
            yield DeliveryEvent(
                **about,
                follows=follows,
                index=delivered,
                text=delivery.text,
                charged=0,
                data=delivery.data,
                call=delivery.call,
                tool=delivery.data.get("tool"),
                error="raised" if delivery.data.get("error") else None,
            )
            delivered += 1
    yield EndEvent(trial=trial, at=at)
