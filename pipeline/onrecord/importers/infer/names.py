"""The usual names of fields. Only an exact name counts, in any letter case and with or without spaces."""

import functools
import re
from collections.abc import Sequence

from onrecord.base.errors import UserError, suggest
from onrecord.base.tables import column_key
from onrecord.importers.options import Role

_USUAL = {
    Role.MESSAGES: "messages conversations conversation chat dialogue dialog transcript request.messages "
    "request.contents chat_history history trajectory turns",
    Role.REPLY: "response response_text model_response assistant_response llm_response ai_response reply "
    "model_reply completion model_output llm_output model_answer assistant assistant_message generation "
    "generated_text responses completions raw_response raw_output output_text output prediction answer",
    Role.PROMPT: "prompt prompt_text user_prompt user_message user_input full_prompt instruction input "
    "input_text question query user human",
    Role.SYSTEM: "system system_prompt system_message system_instruction",
    Role.REASONING: "reasoning reasoning_content reasoning_text thinking chain_of_thought cot "
    "thoughts thought",
    Role.ERROR: "error error_message exception",
    Role.FINISH: "finish_reason stop_reason",
    Role.MODEL: "model model_name model_id engine llm generator target_model",
    Role.PANEL: "panel",
    Role.REPEAT: "repeat repetition replicate rep epoch",
    Role.CONVERSATION: "conversation_id conv_id chat_id dialogue_id dialog_id thread_id session_id "
    "conversation",
    Role.TURN: "turn turn_number turn_index turn_id",
    Role.SPEAKER: "role speaker from sender",
    Role.CONTENT: "content text message value",
}
USUAL = {role: [column_key(name) for name in names.split()] for role, names in _USUAL.items()}
ROLES_OF = {key: [role for role in USUAL if key in USUAL[role]] for keys in USUAL.values() for key in keys}
# These often hold something else, such as the right answer, the topic or a user's id.
WEAK = frozenset({"answer", "output", "prediction", "input", "question", "query", "user", "human"})
SETTINGS = frozenset(
    {"args", "config", "metadata", "meta", "params", "settings", "request"}
)  # may name the model


def usual_role_of(name: str) -> Role | None:
    return next(iter(ROLES_OF.get(column_key(name), ())), None)


def named(wanted: str, names: Sequence[str]) -> str:
    """Finds the field that an option names."""
    if wanted in names:
        return wanted
    found = [name for name in names if column_key(name) == column_key(wanted)]
    if not found:
        raise UserError(f'there is no field "{wanted}". {suggest(wanted, names)}')
    return found[0]


@functools.lru_cache(maxsize=4096)
def numbered(name: str) -> tuple[str, int] | None:
    """Splits a name into its stem and number: `Response_2` and `turn 2 response` are the second response."""
    parts = re.fullmatch(r"(\D*?)(?:turn|round)?(\d{1,4})(\D*)", column_key(name))
    return (parts[1] + parts[3], int(parts[2])) if parts and re.search(r"[^\W\d]", name) else None


def series(names: Sequence[str], stems: Sequence[str]) -> dict[int, str]:
    """Finds the numbered fields of the first of these stems that has any, in the order of their numbers."""
    found = [(parts, name) for name in names if (parts := numbered(name))]
    for stem in stems if found else ():
        if own := sorted((parts[1], name) for parts, name in found if parts[0] == stem):
            if len(dict(own)) < len(own):
                raise UserError(f"two fields like {own[0][1]} have the same number. Rename one.")
            return dict(own)
    return {}
