"""The samples that lm-evaluation-harness writes under `--log_samples`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from onrecord.base.jsonio import Json, digest
from onrecord.importers.conversation import Conversation, Score, present
from onrecord.importers.endings import NOT_STATED, ended
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Credit
from onrecord.importers.spool import in_groups

_CREDIT = Credit("lm_eval", "code", "lm-evaluation-harness")
_OWN = ("task", "doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics")


def recognises(log: LogFile) -> bool:
    keys = log.start.first.keys()
    return {"doc_id", "resps"} <= keys or {"results", "configs"} <= keys


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"arguments": "prompt", "resps": "reply", "doc and target": "factors", "metrics": "labels"}
    for group in in_groups((_key(sample), (log.line, sample)) for sample in _samples(log)):
        log.line = group[0][0]
        yield from _conversations([sample for _, sample in group], log)


def _key(sample: Json) -> str:
    """Tells a sample again, since a task with several filters writes it once for each."""
    return digest([sample.get("task"), sample["doc_id"], sample.get("arguments"), sample["resps"]])


def _samples(log: LogFile) -> Iterator[Json]:
    """Reads a file of samples, or the results of `simple_evaluate`, which hold them by task."""
    header = log.start.header
    if "configs" in header and not header.get("samples"):
        raise log.error(
            "this is lm-evaluation-harness's summary, with no replies. Import the samples_*.jsonl that "
            "--log_samples writes."
        )
    for task in header.get("samples") or [None]:
        for sample in log.entries(("samples", task) if task else ()):
            yield {"task": task} | sample if task else sample


def _requests(arguments: Any) -> list[list[Any]]:
    """Reads the requests, which are lists up to version 0.4.2, and objects with numbered keys since."""
    if isinstance(arguments, dict):
        return [list(request.values()) for request in arguments.values()]
    return [request if isinstance(request, list) else [request] for request in arguments or [[None]]]


def _conversations(samples: list[Json], log: LogFile) -> Iterator[Conversation]:
    sample = samples[0]
    requests = _requests(sample.get("arguments"))
    prompt, *rest = requests[0]
    if isinstance(prompt, list) and len(prompt) == 1 and isinstance(prompt[0], str):
        prompt = prompt[0]  # a chat, written as JSON
    base = Conversation(
        fields=present(sample, "task", "doc_id", "target", "doc"),
        settings=rest[0] if rest and isinstance(rest[0], dict) else {},
        scores=list(_scores(samples)),
        extra={"filtered_resps": [filtered.get("filtered_resps") for filtered in samples]},
    )
    base.user(prompt)
    replies = [
        reply for given in sample["resps"] for reply in (given if isinstance(given, list) else [given])
    ]
    # Requests to generate carry settings. Those for a likelihood carry a continuation, or nothing.
    generates = "arguments" not in sample or (len(requests) == 1 and rest and isinstance(rest[0], dict))
    if not (generates and replies and all(isinstance(reply, str) for reply in replies)):
        log.note("samples that hold log-likelihoods and no text have a prompt, scores and no reply.")
        yield base.copy(extra=base.extra | {"requests": requests, "resps": sample["resps"]})
        return
    if len(replies) > 1:
        # A filter such as a majority vote makes one score of them all, which is no score of any one reply.
        base.scores = [replace(score, question=f"document_{score.question}") for score in base.scores]
        log.note(
            "a document with several replies gives a trial for each. Its scores belong to no single reply, "
            "so each trial has them as lm_eval.document_METRIC. Select repeat=1 to count each document once."
        )
    for repeat, text in enumerate(replies, 1):
        conversation = base.copy(repeat=repeat)
        conversation.add([ended(NOT_STATED, {"content": text})])  # the harness keeps no reason
        yield conversation


def _scores(samples: list[Json]) -> Iterator[Score]:
    for index, sample in enumerate(samples, 1):
        names = sample.get("metrics") or [k for k in sample if k not in _OWN and not k.endswith("_hash")]
        suffix = f"_{sample.get('filter', index)}" if len(samples) > 1 else ""
        for name in names:
            yield Score(_CREDIT, name + suffix, sample.get(name))
