"""Inspect's logs: `.eval`, which is a ZIP of samples, and `.json`."""

import itertools
import re
from collections.abc import Iterator, Sequence

from onrecord.base.jsonio import Json, map_strings
from onrecord.base.jsonstream import Listed
from onrecord.base.values import text_of
from onrecord.dialects.logged import error_text
from onrecord.dialects.parts import read_parts
from onrecord.importers.conversation import Conversation, Score, present
from onrecord.importers.endings import ended, ending_of
from onrecord.importers.formats import petri
from onrecord.importers.logfile import LogFile, open_archive, read_member
from onrecord.importers.options import Credit
from onrecord.importers.spool import in_groups

FOLDER_FILES = ("logs.json", "listing.json", "eval-set.json")  # what Inspect keeps beside its logs
_HEADERS = ("header.json", "_journal/start.json")  # a run that was killed has only the second
_INVALIDATED = (
    "invalidated samples are recorded as failed, and are left out of every count and rate. "
    "What they held is kept with each trial's source. Select invalidated=true to see them."
)
_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")


def recognises(log: LogFile) -> bool:
    header = log.start.header
    is_log = isinstance(header.get("eval"), dict) and bool({"plan", "samples", "status"} & set(header))
    return is_log or any(name in _HEADERS for name in log.start.members or ())


def read(logs: Sequence[LogFile]) -> Iterator[tuple[LogFile, Conversation]]:
    """Reads all the logs of one import together, since a retry holds again the samples of an earlier log."""
    invalidated: set[str] = set()

    def by_sample() -> Iterator[tuple[str, tuple[str, int, Conversation]]]:
        for index, log in enumerate(logs):
            log.read_as |= {"epoch": "repeat", "id, target and metadata": "factors", "scores": "labels"}
            with log.record(None, "the file"):
                for number, conversation in enumerate(_log(log)):
                    asked = conversation.sample[0] if conversation.sample else f"{index}/{number}"
                    if "invalidated" in conversation.fields:
                        invalidated.add(asked)
                    yield asked, (conversation.extra.get("created", ""), index, conversation)

    for attempts in in_groups(by_sample()):
        *earlier, (_, index, conversation) = sorted(attempts, key=lambda attempt: attempt[:2])
        for _, other, _ in earlier:
            logs[other].left_out["samples that a later log of the same task holds again"] += 1
        if invalidated and conversation.fields.setdefault("invalidated", False):
            logs[index].note(_INVALIDATED)
        yield logs[index], conversation


def _log(log: LogFile) -> Iterator[Conversation]:
    if log.start.members is None:
        header = _noting_status(log.start.header, log)
        for sample in log.entries(("samples",)) if isinstance(header.get("samples"), Listed) else ():
            yield from _conversations(sample, header, log)
        return
    with open_archive(log.path) as archive:
        names = archive.namelist()
        if not (headers := [name for name in _HEADERS if name in names]):
            raise log.error("the archive has no header.json, so it is not an Inspect log.")
        header = _noting_status(read_member(archive, headers[0], log.path), log)
        # A sample that was run again stands twice, and the later one counts, as it does for Inspect.
        samples = {name for name in names if name.startswith("samples/") and name.endswith(".json")}
        for name in sorted(samples, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name)):
            with log.record(None, name):
                yield from _conversations(read_member(archive, name, log.path), header, log)


def _noting_status(header: Json, log: LogFile) -> Json:
    if (status := header.get("status", "started")) != "success":
        log.note(f'a run\'s status is "{status}", so samples may be missing from its log.')
    return header


def _conversations(sample: Json, header: Json, log: LogFile) -> Iterator[Conversation]:
    run, transcript = header["eval"], sample.get("transcript") or {}
    attachments = sample.get("attachments") or transcript.get("content") or {}
    events = sample.pop("events", None) or transcript.get("events") or []
    if events:
        log.left_out["event traces, with any model calls that are not in a sample's messages"] += 1

    def attached(text: str) -> str:
        found = _ATTACHMENT.fullmatch(text)
        return str(attachments.get(found[1], text)) if found else text

    sample = map_strings(sample, attached)
    further = ((sample.get("output") or {}).get("choices") or [])[1:]
    if further:
        log.note("of several choices the first is the reply; the others are kept with the trial's source.")
    place = f"{sample['id']}/{sample.get('epoch', 1)}"
    key = f"{run.get('run_id', '')}/{place}"
    conversation = Conversation(
        line=log.line,
        key=key,
        model=_model(run, sample),
        repeat=int(sample.get("epoch", 1)),
        fields={
            "task": run.get("task"),
            "id": sample["id"],
            **present(sample, "target", "choices", "metadata"),
            "task_args": run.get("task_args"),
            "limit": (sample.get("limit") or {}).get("type"),
        },
        settings=(run.get("model_generate_config") or {}) | ((header.get("plan") or {}).get("config") or {}),
        scores=list(_scores(sample, _graders(events))),
        extra=present({"further_choices": further, "scored_answers": _scored_answers(sample, log)})
        | present(sample, "store", "model_usage", "total_time", "limit", "invalidation")
        | present(run, "created", "packages"),
        sample=(f"{run['task_id']}/{place}", sample.get("uuid") or key) if run.get("task_id") else None,
    )
    found = [conversation]
    target = petri.target_of(run)
    if target:
        calls = [event for event in events if event.get("event") == "model" and event.get("role") == "target"]
        log.read_as["the target's side of Petri's audit"] = "a trial for each branch"
        conversation.model = target
    elif calls := _unkept_calls(sample, events, run.get("model")):
        log.read_as["model calls, where a sample's messages hold no reply"] = "a trial for each thread"
    if target or calls:
        pool = (sample.get("events_data") or {}).get("messages") or []
        history = petri.target_history(map_strings(calls, attached), pool)
        rebuilt = history.conversations(conversation, log) if target else history.threads(conversation)
        found = list(rebuilt) or found
        for number, branch in enumerate(found[1:], 2):  # the scorer took all the branches as one
            branch.scores, branch.extra = [], dict(branch.extra)
            branch.sample = branch.sample and (f"{branch.sample[0]}/{number}", branch.sample[1])
    else:
        _add_messages(conversation, sample, events)
    _add_error(found[0], sample.get("error"), log)
    for branch in found:
        if invalidation := sample.get("invalidation"):
            branch.extra |= present(sample, "messages", "scores")
            _invalidate(branch, invalidation)
        yield branch


def _model(run: Json, sample: Json) -> str | None:
    """Names the model. R's vitals writes its solver's code before the model's name."""
    named, answering = run.get("model"), (sample.get("output") or {}).get("model")
    return answering if text_of(named).endswith(f") ({answering})") else named


def _replies(messages: list[Json]) -> list[Json]:
    return [message for message in messages if message["role"] == "assistant"]


def _scored_answers(sample: Json, log: LogFile) -> Json:
    """Finds what the scorers took from an empty reply, which under structured output is all that is left."""
    replies = _replies(sample.get("messages") or [])
    if not replies or replies[-1].get("tool_calls") or read_parts(replies[-1].get("content")).text:
        return {}
    answers = present({name: score.get("answer") for name, score in (sample.get("scores") or {}).items()})
    if answers:
        log.note("where a reply is empty, the answer that was scored is kept with the trial's source.")
    return answers


def _unkept_calls(sample: Json, events: list[Json], model: str | None) -> list[Json]:
    """Finds the model calls of a solver that worked on copies of its state and left no reply in it."""
    if (
        _replies(sample.get("messages") or [])
        or (sample.get("output") or {}).get("choices")
        or sample.get("error")
    ):
        return []
    solving = itertools.takewhile(lambda event: event.get("type") not in ("scorer", "scorers"), events)
    return [event for event in solving if event.get("event") == "model" and event.get("model") == model]


def _add_error(conversation: Conversation, error: Json | None, log: LogFile) -> None:
    """Records a sample's error. One after the last reply was a tool's or a scorer's, and the reply stands."""
    if error and conversation.turns and not conversation.turns[-1].is_open:
        conversation.fields["sample_error"] = error_text(error)[:200].partition("\n")[0]
        log.note("some samples ended in an error after their last reply: see the factor sample_error.")
    elif error:
        conversation.fail(error)


def _invalidate(conversation: Conversation, invalidation: Json) -> None:
    """Records a sample as failed. Inspect runs an invalidated one again, as it does one that failed."""
    author, reason = invalidation.get("author") or "someone", invalidation.get("reason")
    conversation.fields |= {"invalidated": True, "invalidated_because": reason}
    conversation.scores = []
    for turn in conversation.turns:
        if turn.raw:
            turn.fail(f"invalidated in Inspect by {author}: {reason or 'no reason was given'}")
            turn.deliveries = []


def _add_messages(conversation: Conversation, sample: Json, events: list[Json]) -> None:
    """Adds a sample's messages, each with the ending and token counts that its model event has."""
    given, final = sample["input"], sample.get("output") or {}
    task = [{"role": "user", "content": given}] if isinstance(given, str) else given
    messages = _with_task(sample.get("messages") or task, task, events)
    planted, spoken = len(_replies(task)), _replies(messages)
    if final.get("choices") and messages[-1]["role"] == "user" and len(spoken) <= planted:
        spoken.append(final["choices"][0]["message"])  # a solver may set the output and leave the messages
        messages = [*messages, spoken[-1]]
    calls = [event for event in events if event.get("event") == "model"] + [{"output": final}]
    by_id = {
        call["output"]["choices"][0]["message"].get("id"): call
        for call in reversed(calls)
        if (call.get("output") or {}).get("choices")
    }
    for message in messages:
        if message["role"] != "assistant":
            conversation.add([message])
            continue
        planted -= 1
        if message.get("source") == "input" or (planted >= 0 and not message.get("source")):
            conversation.add([message], history=True)
            continue
        call = by_id.get(message["id"]) if message.get("id") else None
        is_last = message is spoken[-1] and not sample.get("error")
        _add_reply(conversation, message, call or {"output": final if is_last else {}})


def _with_task(messages: list[Json], task: list[Json], events: list[Json]) -> list[Json]:
    """Puts the task back among the messages, if compaction took it out."""
    roles = [message["role"] for message in messages]
    opening = messages[: roles.index("assistant")] if "assistant" in roles else messages
    asked = [message for message in opening if message["role"] == "user"]
    if any(event.get("event") == "compaction" for event in events):
        asked = [message for message in asked if message.get("source") == "input"]
    if asked or messages[:1] == task[:1]:
        return messages
    system = [message for message in opening if message["role"] == "system"]
    rest = [message for message in messages if message not in system]
    return [*system, *(message for message in task if message not in messages), *rest]


def _add_reply(conversation: Conversation, message: Json, call: Json) -> None:
    output, reason = call["output"], None
    if output.get("choices"):
        reason = output["choices"][0].get("stop_reason")
        message = message | present(output, "model", "usage")
        # Where an API rejects a request, Inspect writes the error as the reply, and counts no tokens.
        is_notice = output.get("error") or not (output.get("usage") or {}).get("output_tokens")
        text = read_parts(message.get("content")).text
        if is_notice and reason == "content_filter":
            conversation.extra["notice"], message["content"] = text, ""
        elif output.get("error") or (is_notice and reason == "model_length"):
            conversation.fail(output.get("error") or text, text)
            return
    conversation.add([ended(ending_of(reason), message)])
    conversation.turns[-1].model = call.get("model")


def _graders(events: list[Json]) -> set[str]:
    """Finds the scorers that called a model."""
    found, scorer = set(), None
    for event in events:
        if event.get("type") == "scorer" and event.get("event") in ("span_begin", "step"):
            scorer = event.get("name")
        elif event.get("event") == "model" and scorer:
            found.add(scorer)
    return found


def _scores(sample: Json, graders: set[str]) -> Iterator[Score]:
    oldest = {"score": sample["score"]} if sample.get("score") else {}
    for name, score in (sample.get("scores") or oldest).items():
        is_graded = name in graders or "model_graded" in name
        credit = Credit("inspect", "model" if is_graded else "code", "Inspect")
        comment = text_of(score.get("explanation"))
        edits = [edit for edit in score.get("history") or () if edit.get("value", "UNCHANGED") != "UNCHANGED"]
        if len(edits) > 1:
            old = edits[0]
            yield from _parts(credit, f"{name}_before_edit", old["value"], text_of(old.get("explanation")))
            editor = edits[-1].get("provenance") or {}
            credit = Credit("inspect", "person", editor.get("author") or "an unnamed editor")
            comment = text_of(editor.get("reason")) or comment
        yield from _parts(credit, name, score["value"], comment)


def _parts(credit: Credit, name: str, value: object, comment: str) -> Iterator[Score]:
    if isinstance(value, dict):
        yield from (Score(credit, f"{name}_{key}", part, comment) for key, part in value.items())
    else:
        yield Score(credit, name, value, comment)
