"""When a request may go: limits a minute, and concurrency that backs off."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from onrecord.design.schema import Model

_MINUTE = 60.0
FOREVER = float("inf")


@dataclass
class Ticket:
    """A request in flight, with the most it is expected to use."""

    sent: float
    tokens: int
    cost: float
    narrowings: int  # how often the width had been halved when it was sent


class Throttle:
    """One model's limits."""

    def __init__(self, model: Model, concurrency: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._model, self._most, self._clock = model, concurrency, clock
        self.width = float(concurrency)
        self.in_flight = 0
        self._window: deque[Ticket] = deque()
        self._paused_until = -FOREVER
        self._narrowings = 0

    def delay(self, tokens: int) -> float:
        """Seconds until a request of this size may go. FOREVER means once another has ended."""
        now, window = self._clock(), self._window
        while window and window[0].sent <= now - _MINUTE:
            window.popleft()
        if now < self._paused_until:
            return self._paused_until - now
        if self.in_flight >= int(self.width):
            return FOREVER
        return window[0].sent + _MINUTE - now if self._minute_is_full(tokens) else 0.0

    def _minute_is_full(self, tokens: int) -> bool:
        most_requests, most_tokens = self._model.requests_per_minute, self._model.tokens_per_minute
        if most_requests and len(self._window) >= most_requests:
            return True
        if not most_tokens or not self._window:  # a request that is over the limit by itself goes alone
            return False
        return sum(ticket.tokens for ticket in self._window) + tokens > most_tokens

    def admit(self, tokens: int, cost: float) -> Ticket:
        ticket = Ticket(self._clock(), tokens, cost, self._narrowings)
        self.in_flight += 1
        if self._model.requests_per_minute or self._model.tokens_per_minute:
            self._window.append(ticket)
        return ticket

    def answered(self, ticket: Ticket, tokens: int) -> None:
        self.in_flight -= 1
        ticket.tokens = tokens or ticket.tokens
        self.width = min(self._most, self.width + 1 / self.width)

    def failed(self, ticket: Ticket, rate_limited: bool, wait: float) -> None:
        self.in_flight -= 1
        if rate_limited:
            self._paused_until = max(self._paused_until, self._clock() + wait)
            if ticket.narrowings == self._narrowings:  # one burst of 429s halves the width once
                self.width = max(1.0, self.width / 2)
                self._narrowings += 1
