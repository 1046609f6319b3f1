"""Puts a study's sampling settings in a server's terms, and says what is lost on the way."""

from dataclasses import replace

from onrecord.base.jsonio import Json
from onrecord.design.schema import Model, Server
from onrecord.dialects.servers import CAPS, SERVERS, Habits, server_name, server_of, token_cap

_NOT_IN_EITHER = ("seed", "presence_penalty", "frequency_penalty", "logit_bias")
_API_HABITS = {
    "responses": Habits(cap="max_output_tokens", rejects=(*_NOT_IN_EITHER, "stop")),
    "messages": Habits(
        cap="max_tokens",
        renames={"stop": "stop_sequences"},
        rejects=(*_NOT_IN_EITHER, "logprobs", "top_logprobs", "min_p", "repetition_penalty"),
    ),
}
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_CONVERSATION = ("model", "messages", "input", "system", "tools")


def _habits(model: Model, settings: Json) -> Habits:
    """Gives the server's habits, as they are for this API, this model and these settings."""
    server = server_of(model)
    habits = SERVERS[server]
    if model.api != "chat":
        habits = replace(_API_HABITS[model.api], may_ignore=habits.may_ignore)
        if server not in (Server.OPENAI, Server.AZURE, Server.ANTHROPIC):
            habits = replace(habits, rejects=("seed",))  # a local server may take more than the API has
    if server is Server.DEEPSEEK and _thinks(settings, by_default=True):
        doubtful = ("temperature", "top_p", "presence_penalty", "frequency_penalty")
        return replace(habits, may_ignore=doubtful)
    return habits


def _thinks(settings: Json, by_default: bool) -> bool:
    thinking = settings.get("thinking")
    return thinking.get("type") != "disabled" if isinstance(thinking, dict) else by_default


def _left_out(model: Model, settings: Json) -> list[str]:
    """Lists the settings that a study gives all its models, and that this one has no way to take."""
    server, names = server_of(model), []
    if "seed" in _habits(model, settings).rejects:
        names.append("seed")
    if server is Server.ANTHROPIC and _thinks(settings, by_default=False):
        names += ["temperature", "top_k"]
    return [name for name in names if name in settings and (name == "seed" or settings[name] != 1)]


def _schema_in(settings: Json) -> Json | None:
    wanted = settings.get("response_format")
    schema = wanted.get("json_schema", {}).get("schema") if isinstance(wanted, dict) else None
    return schema if isinstance(schema, dict) else None


def _takes_no_schema(model: Model) -> bool:
    return server_of(model) is Server.DEEPSEEK and model.api == "chat"


def translated(model: Model, settings: Json) -> Json:
    """Renames the settings as this server wants them, less those that it has no way to take."""
    habits, left_out = _habits(model, settings), _left_out(model, settings)
    sent = {habits.renames.get(key, key): value for key, value in settings.items() if key not in left_out}
    if habits.cap and (cap := token_cap(settings)) is not None:
        sent = {key: value for key, value in sent.items() if key not in CAPS} | {habits.cap: cap}
    if schema := _schema_in(settings):
        wanted = settings["response_format"]
        typed = {**wanted, "json_schema": {**wanted["json_schema"], "schema": _with_typed_enums(schema)}}
        sent["response_format"] = {"type": "json_object"} if _takes_no_schema(model) else typed
    return sent


def _with_typed_enums(schema: Json) -> Json:
    """Gives each list of values its type, since OpenAI's strict schemas need one for each property."""
    properties = {}
    for name, shape in schema.get("properties", {}).items():
        properties[name] = shape
        if isinstance(shape, dict) and "enum" in shape and "type" not in shape:
            kinds = sorted({_JSON_TYPES.get(type(value), "null") for value in shape["enum"]})
            if "number" in kinds and "integer" in kinds:
                kinds.remove("integer")
            properties[name] = {"type": kinds[0] if len(kinds) == 1 else kinds, **shape}
    return {**schema, "properties": properties} if properties else schema


def sent_otherwise(body: Json, settings: Json) -> Json:
    """Picks what a request's body holds, beside the conversation, that its settings do not say."""
    return {key: sent for key, sent in body.items() if settings.get(key) != sent and key not in _CONVERSATION}


def why_rejected(model: Model, settings: Json) -> str | None:
    """Says why the server would reject every request with these settings, if it would."""
    left_out = _left_out(model, settings)
    names = [name for name in _habits(model, settings).rejects if name in settings and name not in left_out]
    if not names:
        return None
    return (
        f"{server_name(model)} rejects {', '.join(names)}. Remove the setting, or give it only to the models "
        f"that take it: `sampling: {{{names[0]}: null}}` under this model leaves it out."
    )


def caveats(model: Model, settings: Json) -> list[str]:
    """Lists what a reader must know, where the manifest states settings that this server may not apply."""
    server, name, habits, found = server_of(model), server_name(model), _habits(model, settings), []
    if ignored := [key for key in habits.ignores if key in settings]:
        found.append(f"{server} ignores {', '.join(ignored)}, so the replies were sampled without it.")
    if unsure := [key for key in habits.may_ignore if key in settings]:
        found.append(
            f"some of {server}'s models ignore or clamp {', '.join(unsure)} without saying so, "
            "so the replies may have been sampled without it."
        )
    if left_out := _left_out(model, settings):
        found.append(f"{name} takes no {', '.join(left_out)} for {model.name}, so it was not sent.")
    if _schema_in(settings) and _takes_no_schema(model):
        what = f"{name} takes no JSON schema for {model.name}"
        found.append(f"{what}, so it was asked only for some JSON object.")
    doubtful = [key for key in settings if key not in (*CAPS, "provider")]
    may_drop = server is Server.OPENROUTER and not settings.get("provider", {}).get("require_parameters")
    if may_drop and doubtful:
        found.append(
            "openrouter silently drops what a provider does not support, "
            f"so {', '.join(doubtful)} may not apply. "
            "The sampling setting `provider: {require_parameters: true}` rules that out."
        )
    if server is Server.ANTHROPIC and model.api == "chat" and _thinks(settings, by_default=False):
        found.append("anthropic returns no thinking through its compatible endpoint. Use `api: messages`.")
    return found
