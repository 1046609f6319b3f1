"""The Agent Trajectory Interchange Format, which Harbor and Terminal-Bench write."""

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.endings import NOT_STATED
from onrecord.importers.logfile import LogFile

_ROLES = {"agent": "assistant", "user": "user", "system": "system"}


def recognises(log: LogFile) -> bool:
    return text_of(log.start.first.get("schema_version")).startswith("ATIF")


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"each step of the agent": "a stage", "observations": "results"}
    for trajectory in log.entries():
        yield from _conversations(trajectory, None)


def _conversations(trajectory: Json, subagent: bool | None) -> Iterator[Conversation]:
    agent = trajectory.get("agent") or {}
    conversation = Conversation(
        key=trajectory.get("trajectory_id") or trajectory.get("session_id"),
        model=agent.get("model_name"),
        fields={"agent": agent.get("name"), "agent_version": agent.get("version"), "subagent": subagent},
        extra=present(trajectory, "notes", "final_metrics", "extra", "continued_trajectory_ref"),
    )
    conversation.add(message for step in trajectory["steps"] for message in _messages(step))
    yield conversation
    for inner in trajectory.get("subagent_trajectories") or ():
        yield from _conversations(inner, True)


def _messages(step: Json) -> Iterator[Json]:
    # No model wrote a step here that was copied from another trajectory, or made without a call.
    is_supplied = step.get("is_copied_context") or step.get("llm_call_count") == 0
    yield {
        "role": _ROLES[step["source"]],
        "content": step.get("message"),
        "ending": NOT_STATED,  # the format has no field for it
        "origin": "supplied" if is_supplied and step["source"] == "agent" else None,
        "model": step.get("model_name"),
        "usage": present(step.get("metrics") or {}, "prompt_tokens", "completion_tokens"),
        **present(step, "reasoning_content", "tool_calls"),
    }
    for result in (step.get("observation") or {}).get("results") or ():
        if result.get("content") is not None:
            yield {"role": "tool", "tool_call_id": result.get("source_call_id"), "content": result["content"]}
