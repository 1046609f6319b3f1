"""A design, with its files read in and its defaults resolved. The manifest stores this as JSON."""

from __future__ import annotations

import difflib
import fnmatch
import functools
import re
from enum import StrEnum
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from onrecord.base.errors import suggest
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.design.parsers import JsonParser, Parser, parser_for
from onrecord.design.yamlfile import as_settings
from onrecord.store.messages import ToolCall, ToolSpec

T = TypeVar("T")
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
RESERVED = ("trial", "study", "panel", "model", "repeat")
TESTS = ("fisher", "paired", "paired_means", "bootstrap", "regression", "logistic")
_USUAL_SETTINGS = {
    "temperature": float,
    "top_p": float,
    "top_k": int,
    "max_tokens": int,
    "max_completion_tokens": int,
    "max_output_tokens": int,
    "seed": int,
}
_OTHER_SETTINGS = ("min_p", "min_tokens", "max_new_tokens", "top_a", "top_n_sigma", "speed")


def _sampling(value: Any) -> Any:
    settings = as_settings(value)
    for key, given in settings.items() if isinstance(settings, dict) else ():
        if key in ("model", "messages", "input", "stream") or (key == "n" and given != 1):
            raise ValueError(f'"{key}" is not a sampling setting. Remove it; see models and repeats.')
        kind = _USUAL_SETTINGS.get(key)
        if kind and given is not None and (isinstance(given, bool) or not isinstance(given, int | kind)):
            raise ValueError(f'"{key}" should be a {"whole " * (kind is int)}number, not "{given}".')
        # Servers take settings of their own, so only a near miss of a usual one is an error.
        close = difflib.get_close_matches(key.lower(), _USUAL_SETTINGS, n=1, cutoff=0.8)
        if close and not kind and key not in _OTHER_SETTINGS:
            raise ValueError(f'unknown sampling setting "{key}". {suggest(key, close)}')
    return settings


def check_url(url: str) -> str:
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query:  # checked first, since the next message repeats the address
        raise ValueError(
            "an address may not hold a password or a query. Put the key in a variable: see api_key_env."
        )
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f'"{url}" is not an endpoint\'s address. Write it like http://127.0.0.1:8080/v1.')
    _ = parts.port  # raises if it is no number
    return re.sub(r"/(?:chat/completions|responses|messages)$", "", url.rstrip("/"))


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w{0,47}", name):
        raise ValueError("api_key_env takes the name of an environment variable, never the key itself.")
    return name


def _test_name(name: str) -> str:
    if name not in TESTS:
        raise ValueError(f'unknown test "{name}". {suggest(name, TESTS)}')
    return name


def _reason(given: Any) -> str:
    if not isinstance(given, str) or not given.strip():
        raise ValueError("this takes the reason in words, which readers are shown.")
    return " ".join(given.split())


def _parse_spec(spec: Any) -> Any:
    parser_for(spec)
    return spec


Sampling = Annotated[Json, BeforeValidator(_sampling)]
Text = Annotated[str, BeforeValidator(lambda v: text_of(v) if isinstance(v, int | float) else v)]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
Names = OneOrMore[Text]
Reason = Annotated[str, BeforeValidator(_reason)]
Count = Annotated[int, Field(ge=1)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Server(StrEnum):
    OPENAI = "openai"
    VLLM = "vllm"
    LLAMA_CPP = "llama.cpp"
    OLLAMA = "ollama"
    OPENROUTER = "openrouter"
    DEEPSEEK = "deepseek"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    AZURE = "azure"
    MISTRAL = "mistral"
    XAI = "xai"
    GROQ = "groq"
    OTHER = "other"


class Price(Strict):
    """The price of a million tokens, in any one currency."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)  # for input that the server read from its cache


class Model(Strict):
    name: Text
    api: Literal["chat", "responses", "messages"] = "chat"
    sampling: Sampling = Field(default_factory=dict)
    about: Text = ""
    # How it is reached. None of this defines a trial, and none of it is stored.
    base_url: OneOrMore[Annotated[str, AfterValidator(check_url)]] = Field(default=(), exclude=True)
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = Field(default=None, exclude=True)
    server: Server | None = Field(default=None, exclude=True)
    stream: bool = Field(default=False, exclude=True)
    timeout: float = Field(default=600, gt=0, exclude=True)
    context: Count | None = Field(default=None, exclude=True)  # in tokens, as an Ollama server is set up
    price: Price | None = Field(default=None, exclude=True)
    requests_per_minute: Count | None = Field(default=None, exclude=True)
    tokens_per_minute: Count | None = Field(default=None, exclude=True)


class Rule(Strict):
    """How one stage is asked and read."""

    parse: Annotated[Any, AfterValidator(_parse_spec)] = None
    lenient: bool = False
    refuse: Names = ()
    reasoning_field: Text | None = None
    constrain: bool = False
    otherwise: Literal["stop", "continue"] | None = None
    sampling: Sampling = Field(default_factory=dict)
    tools: Names = ()
    max_rounds: Count = 10
    by_hand: bool = False
    prefill: Text | None = None  # the start of the model's turn, which it continues

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        bounded = self.max_rounds != Rule.model_fields["max_rounds"].default
        if (bounded or self.by_hand) and not self.tools:
            raise ValueError("max_rounds and by_hand need `tools`.")
        if bounded and self.by_hand:
            raise ValueError("a stage with by_hand has one round. Remove max_rounds.")
        has_json = isinstance(self.parse, dict) and "json" in self.parse
        if (self.constrain or self.reasoning_field) and not has_json:
            raise ValueError("constrain and reasoning_field need `parse: {json: ...}`.")
        if self.constrain and not isinstance(self.parser, JsonParser):
            raise ValueError("constrain needs a reply that is JSON alone, with no pattern. Remove one.")
        if self.constrain and self.prefill:
            raise ValueError("a server starts a schema afresh after a prefill. Remove constrain or prefill.")
        if self.lenient and not self.parser.can_be_lenient:
            raise ValueError("lenient needs a `parse` with choice, number or json.")
        return self

    @functools.cached_property
    def parser(self) -> Parser:
        return parser_for(self.parse)

    def request_settings(self) -> Json:
        """What this rule adds to a request. The rest of it is scoring, which may change at any time."""
        if not self.constrain:
            return dict(self.sampling)
        assert isinstance(self.parser, JsonParser)
        schema = self.parser.schema(self.reasoning_field, self.refuse)
        wanted = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}
        return {"response_format": wanted, **self.sampling}

    def settings_for(self, panel: Panel, model: Model, may_constrain: bool = True) -> Json:
        """The settings that a model is sent. Its own `response_format` stands in for that of `constrain`."""
        has_schema = may_constrain and "response_format" not in model.sampling
        own = self.request_settings() if has_schema else self.sampling
        settings = panel.sampling | model.sampling | own
        return {key: value for key, value in settings.items() if value is not None}


class Chat(Strict):
    role: Literal["system", "developer", "user", "assistant"]
    content: Text


class SavedChat(Strict):
    messages: tuple[Chat, ...]
    upto: Text | None = None


class Deliver(Strict):
    text: Text | None = None
    charged: Text = "0"
    reveal: Names = ()
    call: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.text is None) == (self.call is None):
            raise ValueError("a delivery needs either `text`, or `call` with a function in study.py.")
        return self


class Step(Strict):
    """One step of a trial. Exactly one field is set. An ask's rule is in the panel's `stages`."""

    system: Text | None = None
    user: Text | None = None
    assistant: Text | None = None
    history: SavedChat | None = None
    deliver: Deliver | None = None
    ask: str | None = None
    restart: Literal[True] | None = None


class Level(Strict):
    name: bool | int | float | str
    vars: Json = Field(default_factory=dict)


class ForkMessage(Strict):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None


class Fork(Strict):
    """A recorded transcript up to some point, and the ways in which it is to be continued."""

    parent: str = Field(pattern=r"^[0-9a-f]{20}/[\w-]+/(prompt|reasoning|calls|answer|delivery)$")
    parent_sha256: str  # of the parent's part
    cut: tuple[int, int]
    messages: tuple[ForkMessage, ...]
    channel: Literal["content", "reasoning"]
    prefixes: dict[str, str]  # by level, the start of the model's turn, or the text of the `edited` message
    edited: int | None = None
    tools: tuple[ToolSpec, ...] = ()
    # What it inherits from its parent.
    vars: Json = Field(default_factory=dict)
    hidden: Json = Field(default_factory=dict)
    notes: Json = Field(default_factory=dict)
    state: Json = Field(default_factory=dict)

    @property
    def stage(self) -> str | None:
        """The stage that is asked again. A fork of a whole trial has none, and its panel's steps go on."""
        return self.parent.split("/")[1] if self.prefixes else None

    @property
    def starts_a_turn(self) -> bool:
        return self.edited is None and any(self.prefixes.values())


class Panel(Strict):
    title: Text = ""
    factors: dict[str, tuple[Level, ...]] = Field(default_factory=dict)
    distinct: tuple[str, ...] = ()  # the two factors of ordered pairs
    models: tuple[str, ...] = ()
    repeats: Count = 1
    steps: tuple[Step, ...] = ()
    episode: str | None = None
    environment: str | None = None
    fork: Fork | None = None
    stages: dict[str, Rule] = Field(default_factory=dict)
    sampling: Json = Field(default_factory=dict)
    vars: Json = Field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    seeds: Literal["none", "distinct", "shared"] = "none"
    send_reasoning: bool = False
    otherwise: Literal["stop", "continue"] = "stop"
    pilot: bool = False
    needs: tuple[str, ...] = ()
    withdrawn: str = ""  # the reason
    stopped: str = ""  # the reason
    unit: tuple[str, ...] = ()  # its own, in place of the study's
    # Set by `onrecord try`: the ids of the few trials that it plays, and what each model's name then was.
    only: tuple[str, ...] = ()
    model_names: dict[str, str] = Field(default_factory=dict)

    @property
    def is_scripted(self) -> bool:
        """Whether it says what to send. The panel of an import does not."""
        return bool(self.steps or self.episode or self.fork)

    @property
    def is_closed(self) -> bool:
        """Whether it is withdrawn or stopped, and so is sent nothing more."""
        return bool(self.withdrawn or self.stopped)

    def described_tools(self, rule: Rule | None) -> tuple[ToolSpec, ...]:
        """The tools of a fork's stage with `by_hand`. None is run, so the fork's file may describe them."""
        described = {tool.name: tool for tool in self.fork.tools} if self.fork else {}
        if rule is None or not rule.by_hand or not all(name in described for name in rule.tools):
            return ()
        return tuple(described[name] for name in rule.tools)

    def planned_stages(self) -> list[str]:
        return [name for name in self.stages if "*" not in name]


def rule_for(stages: dict[str, Rule], name: str) -> Rule | None:
    """A stage's own rule, or that of the first pattern, like `turn*`, that fits."""
    return stages.get(name) or next((r for key, r in stages.items() if fnmatch.fnmatchcase(name, key)), None)


class Gate(Strict):
    """A threshold on a control, judged for each model."""

    panel: Names
    outcome: Json
    at_least: float = Field(ge=0, le=1)
    of: Literal["assigned", "valid"] = "assigned"
    about: Text = ""


class Analysis(Strict):
    """A comparison chosen before collection."""

    panel: Names
    outcome: Json = Field(default_factory=dict)
    mean: str | None = None  # a column of numbers, in place of an outcome
    by: str
    of: Literal["assigned", "valid"] = "assigned"
    test: OneOrMore[Annotated[str, AfterValidator(_test_name)]] = ()
    about: Text = ""

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if bool(self.outcome) == bool(self.mean):
            raise ValueError("an analysis needs either `outcome: {column: value}` or `mean: column`.")
        return self


class Title(Strict):
    """What readers call a column, and each of its values."""

    title: Text = ""
    values: dict[Text, Text] = Field(default_factory=dict)


def _title(given: Any) -> Any:
    return given if isinstance(given, dict | Title) else {"title": given}


class Design(Strict):
    """A whole study. The fields that are excluded from its manifest may change freely."""

    title: Text
    about: Text = ""
    seed: int = 0
    models: dict[str, Model] = Field(default_factory=dict)
    panels: dict[str, Panel] = Field(default_factory=dict)
    stages: dict[str, Rule] = Field(default_factory=dict)
    gates: dict[str, Gate] = Field(default_factory=dict)
    analyses: dict[str, Analysis] = Field(default_factory=dict)
    unit: Names = ()  # the columns whose values are independent; none means each trial
    exclude: dict[Text, Reason] = Field(default_factory=dict)  # the reasons, by the starts of trials' ids
    titles: dict[str, Annotated[Title, BeforeValidator(_title)]] = Field(default_factory=dict, exclude=True)
    # By model, the other names that a write-up calls it.
    aliases: dict[str, Names] = Field(default_factory=dict, exclude=True)
    retries: int = Field(default=5, ge=0, exclude=True)
    budget: float | None = Field(default=None, gt=0, exclude=True)
    redact: tuple[str, ...] = Field(default=(), exclude=True)  # regular expressions
    publish: Names = Field(default=(), exclude=True)  # what only looks private
    redacted_from: str | None = Field(default=None, exclude=True)  # the original's fingerprint
