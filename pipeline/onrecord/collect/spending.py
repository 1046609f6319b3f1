"""What requests cost: before they are sent, and once they are on record."""

from collections.abc import Iterable

from onrecord.base.jsonio import Json
from onrecord.design.schema import Design, Model
from onrecord.dialects.servers import token_cap
from onrecord.score.stage import Attempt, Stage
from onrecord.score.trial import Trial
from onrecord.store.events import RequestEvent

CHARS_PER_TOKEN = 4
_UNCAPPED_GUESS = 1024


def cost_of(model: Model, tokens_in: float, tokens_out: float, cached: float = 0) -> float:
    """The cost of some tokens. `cached` are among `tokens_in`, and cost as much unless they have a price."""
    price = model.price
    if price is None:
        return 0.0
    saved = 0 if price.cached is None else min(cached, tokens_in) * (price.input - price.cached)
    return (tokens_in * price.input - saved + tokens_out * price.output) / 1e6


def expected_tokens(characters: int, settings: Json) -> tuple[int, int]:
    """The tokens in and out, for a prompt of this length whose reply runs to its cap."""
    return characters // CHARS_PER_TOKEN + 1, token_cap(settings) or _UNCAPPED_GUESS


def spent_on(design: Design, trials: Iterable[Trial]) -> float:
    """The cost of these trials' replies. One without token counts is charged as it was expected to be."""
    spent = 0.0
    if not any(model.price for model in design.models.values()):
        return spent
    for trial in trials:
        if not trial.entries:
            continue
        for stage in trial.stages.values():
            for attempt in stage.attempts:
                model = design.models.get(attempt.model or trial.model)
                if model and attempt.result == "reply" and not trial.source:
                    spent += cost_of(model, *_tokens_of(stage, attempt))
    return spent


def _tokens_of(stage: Stage, attempt: Attempt) -> tuple[int, ...]:
    reply = stage.reply_to(attempt)
    if reply.tokens_in or reply.tokens_out:
        return reply.tokens_in, reply.tokens_out, reply.tokens_cached
    assert attempt.request is not None
    size = sum(len(message["content"]) for message in stage.conversation())
    return expected_tokens(size, attempt.request.read(RequestEvent).settings)
