"""Whether each model's server can take what a design asks of it, and what it will silently not do."""

from collections.abc import Collection, Iterable, Iterator

from onrecord.base.jsonio import Json
from onrecord.design.schema import Design, Panel, Rule, Server
from onrecord.dialects import settings as dialect_settings
from onrecord.dialects.reasoning import prefix_of
from onrecord.dialects.servers import server_of, why_no_continuing
from onrecord.score.study import Study

_VLLM_FORK = (
    "vllm is sent unfinished reasoning as `<think>` and its text. A chat template that writes that tag "
    "itself then doubles it. Check the true prompt with the server's /tokenize."
)
_UNSENT_REASONING = "the Responses API is sent earlier reasoning only in a conversation that has tools."


def _settings(design: Design, panel: Panel, alias: str, rules: Collection[Rule]) -> Iterator[Json]:
    """The settings that a model is sent under each of the rules."""
    seed = {} if panel.seeds == "none" else {"seed": 0}
    return (rule.settings_for(panel, design.models[alias]) | seed for rule in rules or [Rule()])


def check_settings(study: Study, design: Design, asked: Iterable[tuple[str, str]]) -> None:
    """Refuses what a server is known to reject. `asked` holds each panel with each model that it asks."""
    for name, alias in asked:
        panel, model = design.panels[name], design.models[alias]
        # Which of the stages a seat's model is asked is for the episode to decide.
        rules = list(panel.stages.values()) if alias in panel.models else []
        reasons = [
            dialect_settings.why_rejected(model, sent) for sent in _settings(design, panel, alias, rules)
        ]
        reasons += [why_no_continuing(model, channel) for channel in _continued_channels(panel, rules)]
        if why := next(filter(None, reasons), None):
            raise study.document.error(("models", alias), f"panel {name} cannot run on model {alias}: {why}")


def _continued_channels(panel: Panel, rules: Iterable[Rule]) -> list[str]:
    """The channels in which a fork or a prefill starts the model's turn."""
    channels = [prefix["channel"] for rule in rules if (prefix := prefix_of(rule.prefill or ""))]
    return [*channels, panel.fork.channel] if panel.fork and panel.fork.starts_a_turn else channels


def model_caveats(design: Design, asked: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each caveat, with the model that it is about."""
    found = []
    for name, alias in asked:
        panel, model = design.panels[name], design.models[alias]
        for settings in _settings(design, panel, alias, panel.stages.values()):
            found += [(alias, text) for text in dialect_settings.caveats(model, settings)]
        if (
            "reasoning" in _continued_channels(panel, panel.stages.values())
            and server_of(model) is Server.VLLM
        ):
            found.append((alias, _VLLM_FORK))
        if panel.send_reasoning and model.api == "responses":
            found.append((alias, _UNSENT_REASONING))
    return list(dict.fromkeys(found))
