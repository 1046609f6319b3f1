"""The list of named formats. A file is read by the first that recognises it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from onrecord.importers.conversation import Conversation
from onrecord.importers.formats import (
    aider,
    atif,
    batch,
    chat_exports,
    claude_code,
    codex,
    copilot,
    exported,
    gemini_cli,
    helm,
    inspect_log,
    llm_logs,
    lm_eval,
    openai_items,
    opencode,
    petri,
    promptfoo,
)
from onrecord.importers.logfile import LogFile


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[LogFile], bool]
    read: Callable[[LogFile], Iterator[Conversation]] | None = None
    # In the place of `read`, where the files of one import bear on each other:
    read_together: Callable[[Sequence[LogFile]], Iterator[tuple[LogFile, Conversation]]] | None = None
    has_subfolders: bool = False  # the tool keeps its subagents' logs in folders beside a session's


NAMED = (
    Format("inspect", inspect_log.recognises, read_together=inspect_log.read),
    Format("helm", helm.recognises, helm.read),
    Format("promptfoo", promptfoo.recognises, promptfoo.read),
    Format("lm-eval", lm_eval.recognises, lm_eval.read),
    Format("chatgpt", chat_exports.is_chatgpt, chat_exports.read_chatgpt),
    Format("anthropic-batch", batch.is_anthropic, read_together=batch.read),
    Format("openai-batch", batch.is_openai, read_together=batch.read),
    Format("gemini-batch", batch.is_gemini, read_together=batch.read),
    Format("claude-ai", chat_exports.is_claude_ai, chat_exports.read_claude_ai),
    Format("llm", llm_logs.recognises, llm_logs.read),
    Format("atif", atif.recognises, atif.read),
    Format("claude-code", claude_code.recognises, claude_code.read, has_subfolders=True),
    Format("codex", codex.recognises, codex.read),
    Format("openai-items", openai_items.recognises, openai_items.read),
    Format("gemini-cli", gemini_cli.recognises, gemini_cli.read, has_subfolders=True),
    Format("opencode", opencode.recognises, opencode.read),
    Format("aider", aider.recognises, aider.read),
    Format("copilot", copilot.recognises, copilot.read),
    Format("petri", petri.recognises, petri.read),
    Format("onrecord", exported.recognises, exported.read),
)
