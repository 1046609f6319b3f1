"""The one table of servers: where each is, and what it wants of a request."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from onrecord.base.jsonio import Json
from onrecord.design.schema import Model, Server

CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_OLLAMA_PORT = 11434
_AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
# Settings of the servers for open weights, which most hosted APIs do not have.
_LOCAL = ("top_k", "min_p", "repetition_penalty", "chat_template_kwargs")
_LOGPROBS = ("logprobs", "top_logprobs")


@dataclass(frozen=True)
class Habits:
    """What one kind of server is known to do, from its own documentation or SDK."""

    url: str | None = None
    key_variable: str | None = None  # is read for that address only
    cap: str | None = None  # its name for the limit on tokens, if it takes only one
    renames: Mapping[str, str] = field(default_factory=dict)
    ignores: tuple[str, ...] = ()
    may_ignore: tuple[str, ...] = ()  # some of its models do, and none says so
    rejects: tuple[str, ...] = ()
    continues: tuple[str, ...] = ()  # the channels of an unfinished turn that it can go on with


SERVERS = {
    Server.OPENAI: Habits(
        "https://api.openai.com/v1", "OPENAI_API_KEY", "max_completion_tokens", rejects=_LOCAL
    ),
    Server.AZURE: Habits(cap="max_completion_tokens", rejects=_LOCAL),
    Server.ANTHROPIC: Habits(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        "max_tokens",
        ignores=(
            *("response_format", "seed", "reasoning_effort", "presence_penalty", "frequency_penalty"),
            *("logit_bias", *_LOGPROBS),
        ),
    ),
    Server.GEMINI: Habits(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "max_tokens",
        may_ignore=("temperature", "top_p"),
        rejects=("seed", "frequency_penalty", "logit_bias", *_LOCAL),
    ),
    Server.MISTRAL: Habits(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        "max_tokens",
        renames={"seed": "random_seed"},
        rejects=("logit_bias", *_LOGPROBS, *_LOCAL),
    ),
    Server.XAI: Habits("https://api.x.ai/v1", "XAI_API_KEY", "max_completion_tokens"),
    Server.GROQ: Habits(
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        "max_completion_tokens",
        rejects=("logit_bias", *_LOGPROBS, *_LOCAL),
    ),
    Server.DEEPSEEK: Habits(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        "max_tokens",
        ignores=("top_k", "min_p", "repetition_penalty", "seed"),
        may_ignore=("top_p",),
        continues=("content", "reasoning"),
    ),
    Server.OPENROUTER: Habits("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", continues=("content",)),
    Server.VLLM: Habits(continues=("content", "reasoning")),
    Server.LLAMA_CPP: Habits(
        cap="max_tokens",
        ignores=("repetition_penalty",),  # its own name for it is repeat_penalty
        continues=("content", "reasoning"),
    ),
    Server.OLLAMA: Habits(cap="max_tokens", ignores=(*_LOCAL, "logit_bias")),
    Server.OTHER: Habits(),
}
_BY_HOST = {urlsplit(habits.url).hostname: server for server, habits in SERVERS.items() if habits.url}


def server_at(url: str) -> Server:
    address = urlsplit(url)
    if (address.hostname or "").endswith(_AZURE_HOSTS):
        return Server.AZURE
    return _BY_HOST.get(address.hostname, Server.OLLAMA if address.port == _OLLAMA_PORT else Server.OTHER)


def urls_of(model: Model) -> tuple[str, ...]:
    """Lists a model's addresses: its `base_url`, or else its server's own, or that of its API's maker."""
    if model.base_url:
        return model.base_url
    maker = Server.ANTHROPIC if model.api == "messages" else Server.OPENAI
    url = SERVERS[model.server or maker].url or SERVERS[maker].url
    assert url is not None
    return (url,)


def server_of(model: Model) -> Server:
    return model.server or server_at(urls_of(model)[0])


def server_name(model: Model) -> str:
    """Names the server, or the API, that sets a model's limits."""
    return server_of(model) if model.api == "chat" else f"the {model.api.title()} API"


def token_cap(settings: Json) -> int | None:
    return next((int(settings[name]) for name in CAPS if settings.get(name) is not None), None)


def why_no_continuing(model: Model, channel: str) -> str | None:
    server = server_of(model)
    if model.api == "chat" and channel in SERVERS[server].continues:
        return None
    able = ", ".join(name for name, habits in SERVERS.items() if channel in habits.continues)
    if server is Server.OTHER and model.api == "chat":
        return (
            "it is not known whether this endpoint can continue an unfinished turn. "
            f"Set `server` if it is one of {able}."
        )
    what = "unfinished reasoning" if channel == "reasoning" else "an unfinished turn"
    return (
        f"{server_name(model)} cannot be relied on to continue {what}, and a user message would be another "
        f"experiment. Use one of {able}."
    )
