"""HELM's scenario_state.json, with the per_instance_stats.json beside it."""

from collections.abc import Iterator
from dataclasses import replace

from onrecord.base.jsonio import Json, canonical
from onrecord.base.jsonstream import json_records
from onrecord.dialects.logged import logged_completion
from onrecord.importers.conversation import Conversation, Score, present, without
from onrecord.importers.endings import ending_of
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Credit

STATS_FILE = "per_instance_stats.json"
_CREDIT = Credit("helm", "code", "HELM")


def recognises(log: LogFile) -> bool:
    return "request_states" in log.start.header


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"request": "prompt", "completions": "reply", "id, split and references": "factors"}
    stats = _stats(log)
    for state in log.entries(("request_states",)):
        yield from _conversations(state, stats, log)


def _key(instance_id: str, state: Json, perturbation: Json | None) -> str:
    return canonical([instance_id, state.get("train_trial_index", 0), perturbation])


def _stats(log: LogFile) -> dict[str, list[Score]]:
    path = log.path.with_name(STATS_FILE)
    found: dict[str, list[Score]] = {}
    if not path.is_file():
        return found
    log.read_as[STATS_FILE] = "labels"
    for line, entry in json_records(path):
        with replace(log, path=path).record(line):
            scores = found.setdefault(_key(entry["instance_id"], entry, entry.get("perturbation")), [])
            scores += [Score(_CREDIT, _metric(stat["name"]), stat.get("mean")) for stat in entry["stats"]]
    return found


def _metric(name: Json) -> str:
    """Names a metric, which stands again for each perturbation that it was computed under."""
    perturbation = name.get("perturbation") or {}
    return "_".join(filter(None, (name["name"], perturbation.get("name"), perturbation.get("computed_on"))))


def _conversations(state: Json, stats: dict[str, list[Score]], log: LogFile) -> Iterator[Conversation]:
    instance, request, result = state["instance"], state["request"], state.get("result") or {}
    references = instance.get("references") or []
    outputs = [reference["output"] for reference in references if "correct" in reference.get("tags", ())]
    correct = [output["text"] if isinstance(output, dict) else output for output in outputs]
    # An instance may make a request for each of its options, and its scores must count once.
    is_first = not state.get("reference_index") and state.get("request_mode") != "calibration"
    scored = stats.get(_key(instance.get("id"), state, instance.get("perturbation")), [])
    base = Conversation(
        model=request.get("model"),
        fields={
            **present(instance, "id", "split", "sub_split"),
            **present(state, "train_trial_index", "reference_index", "request_mode", "prompt_truncated"),
            "target": " | ".join(correct),
            "perturbation": (instance.get("perturbation") or {}).get("name"),
        },
        settings=without(request, "prompt", "messages", "model", "multimodal_prompt"),
        scores=scored if is_first else [],
        extra=present(instance, "references", "extra_data") | present(state, "output_mapping", "annotations"),
    )
    base.user(request.get("messages") or request.get("prompt"))
    completions = result.get("completions") or []
    if result and not (result.get("success", True) and completions):
        base.fail(result.get("error") or "HELM recorded no completion")
    elif request.get("echo_prompt") and not request.get("max_tokens"):
        log.note("requests that only score a given text have a prompt and no reply.")
        base.extra["logprob"] = [choice.get("logprob") for choice in completions]
    elif completions:
        for repeat, choice in enumerate(completions, 1):
            if choice.get("tokens"):
                log.left_out["lists of tokens, which spell out the reply again"] += 1
            finish, thinking = choice.get("finish_reason") or {}, choice.get("thinking") or {}
            echo = request.get("prompt", "") if request.get("echo_prompt") else ""
            raw = logged_completion(choice["text"].removeprefix(echo), reasoning_content=thinking.get("text"))
            # HELM's statistics are those of the first completion.
            conversation = base.copy(repeat=repeat, scores=base.scores if repeat == 1 else [])
            conversation.answer(raw, ending=ending_of(finish.get("reason")))
            yield conversation
        return
    yield base
