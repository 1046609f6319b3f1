"""Prepares the prefixes from which a recorded reply is continued afresh."""

from __future__ import annotations

import json

from onrecord.base.errors import UserError
from onrecord.base.jsonio import sha256
from onrecord.design.schema import Fork
from onrecord.score.forks import prefix_upto
from onrecord.score.library import Address
from onrecord.text.difference import word_difference
from onrecord.text.match import matches
from onrecord.text.overlap import overlap


def prepare_fork(address: Address, quotation: str, rewrites: dict[str, str], occurrence: int = 1) -> Fork:
    """`rewrites` are what stands in the quotation's place in the further prefixes, by their names."""
    stage, part = address.stage, address.part
    if stage is None or part not in ("reasoning", "answer") or not (text := stage.part(part)):
        raise UserError(
            "a fork needs generated text. Give its address as TRIAL/STAGE/reasoning or TRIAL/STAGE/answer."
        )
    if address.trial.design.fork or address.trial.source:
        raise UserError("only a reply that was collected here, from its start, can be forked.")
    if stage.seat or stage.rule.tools or any("tool_calls" in message for message in stage.conversation()):
        raise UserError("a reply from a seat, or from a conversation with tools, cannot be forked.")
    found = [match for match in matches(quotation, text) if len(match.spans) == 1]
    if len(found) < occurrence:
        near = overlap(quotation, text)
        hint = f"\n  {word_difference(quotation, near.excerpt(text))}" if near and not found else ""
        raise UserError(
            f"the words to cut at stand {len(found)} times in that {part}. "
            f"They must be exact, with no omission.{hint}"
        )
    cut = found[occurrence - 1].spans[0]
    (channel, before), (_, original) = (prefix_upto(stage, part, offset) for offset in cut)
    in_json = stage.reply is not None and stage.reply.channel == "field" and part == "reasoning"
    # A trailing space would split the next word's token, which the model has never seen split.
    prefixes = {"before": before.rstrip(), "original": original}
    for name, words in rewrites.items():
        prefixes[name] = before + (json.dumps(words, ensure_ascii=False)[1:-1] if in_json else words)
    if not prefixes["before"]:
        del prefixes["before"]  # nothing to continue: that condition is the parent's own
    return Fork.model_validate(
        {
            "parent": f"{address.trial.id}/{stage.name}/{part}",
            "parent_sha256": sha256(text),
            "cut": cut,
            "messages": [{"role": m["role"], "content": m["content"]} for m in stage.conversation()],
            "channel": channel,
            "prefixes": prefixes,
        }
    )
