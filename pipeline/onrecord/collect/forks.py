"""Prepares the file from which a recorded transcript is continued afresh."""

import json

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json, sha256
from onrecord.design.schema import Fork
from onrecord.score.forks import Cut, cut_at, portable_name, whole_transcript
from onrecord.score.library import Address
from onrecord.score.stage import Stage
from onrecord.score.trial import Trial
from onrecord.store.messages import ToolSpec
from onrecord.text.match import matches
from onrecord.text.mending import word_difference
from onrecord.text.overlap import overlap

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object"}


def prepare_fork(address: Address, quotation: str, rewrites: dict[str, str], occurrence: int = 1) -> Fork:
    """Cuts a transcript at a quotation. `rewrites` stand in its place at further levels, by name."""
    trial, part = address.trial, address.part or "prompt"
    if bool(address.part) != bool(quotation):
        raise UserError("give TRIAL/STAGE/PART with the words to cut at, or TRIAL/STAGE or TRIAL without.")
    answered = [stage for stage in trial.asked() if stage.answered and stage.seat is None]
    stage = address.stage or next(reversed(answered), None)
    if stage is None or not stage.conversation():
        raise UserError("no prompt of this is on record, so there is nothing to continue.")
    span = _span_of(quotation, stage.part(part) or "", occurrence, part) if quotation else (0, 0)
    cut = cut_at(stage, part, span) if address.stage else Cut(whole_transcript(stage))
    if rewrites and not cut.original:
        raise UserError("only words of a prompt, a result, reasoning or an answer can be rewritten.")
    if part == "reasoning" and cut.channel == "content":  # it stands inside a JSON string
        rewrites = {name: json.dumps(words, ensure_ascii=False)[1:-1] for name, words in rewrites.items()}
    prefixes = {"original": cut.original} | {
        name: cut.before + new + cut.after for name, new in rewrites.items()
    }
    # A trailing space would split the next word's token, which the model has never seen split.
    if cut.edited is None and (before := cut.before.rstrip()):
        prefixes = {"before": before, **prefixes}
    return Fork(
        parent=f"{trial.id}/{stage.name}/{part}",
        parent_sha256=sha256(stage.part(part) or ""),
        cut=span,
        messages=cut.messages,
        channel=cut.channel,
        prefixes=prefixes if address.stage else {},
        edited=cut.edited,
        tools=stage.tools or _tools_called(trial),
        vars={name: value for name, value in (trial.factors | trial.vars).items() if name != "prefix"},
        hidden=trial.hidden,
        notes=trial.notes,
        state=_state_at(trial, stage, cut),
    )


def _span_of(quotation: str, text: str, occurrence: int, part: str) -> tuple[int, int]:
    found = [match for match in matches(quotation, text) if len(match.spans) == 1]
    if len(found) < occurrence:
        near = overlap(quotation, text)
        hint = f"\n  {word_difference(quotation, near.excerpt(text))}" if near and not found else ""
        raise UserError(
            f"the words to cut at stand {len(found)} times in that {part}. "
            f"They must be exact, with no omission.{hint}"
        )
    return found[occurrence - 1].spans[0]


def _tools_called(trial: Trial) -> tuple[ToolSpec, ...]:
    """Describes an imported trial's tools from its calls, since logs seldom hold their definitions."""
    tools: dict[str, Json] = {}
    for call in trial.calls if trial.source else ():
        properties = tools.setdefault(portable_name(call.name), {})
        for key, value in call.arguments.items() if isinstance(call.arguments, dict) else ():
            kind = _JSON_TYPES.get(type(value))
            properties[key] = {"type": kind} if kind else {}
    return tuple(ToolSpec(name, "", {"type": "object", "properties": keys}) for name, keys in tools.items())


def _state_at(trial: Trial, stage: Stage, cut: Cut) -> Json:
    """The tools' state when the parent had reached the cut."""
    turns = sum(message.role == "assistant" for message in cut.messages)
    rounds = turns - sum(message["role"] == "assistant" for message in stage.conversation())
    stages = trial.asked()
    later = [*stage.answered[rounds:], *(a for s in stages[stages.index(stage) + 1 :] for a in s.answered)]
    return trial.state_before(later[0].request if later else None)
