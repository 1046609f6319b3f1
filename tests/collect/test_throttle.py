import threading
from collections import Counter

import pytest

from onrecord.collect.throttle import FOREVER, Throttle
from onrecord.design.schema import Model
from support.collecting import PATIENCE, TWO_STAGES, error, events, status, statuses, write_study
from support.server import MockServer, completion

PRICED = "price: {input: 0, output: 200000}"  # a mock reply of five tokens costs 1
CROSSED = """
panels: {primary: {side: [a, b, c]}}
steps: [{user: "{{ side }}"}, {ask: decision}]
"""


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def minutes(monkeypatch):
    """Gives runs a clock that jumps over every wait, and notes when each request is let go."""
    clock, admitted = Clock(), []

    class Jumping(Throttle):
        def __init__(self, model, concurrency):
            super().__init__(model, concurrency, clock)

        def delay(self, tokens):
            while 0 < (wait := super().delay(tokens)) < FOREVER:
                clock.now += wait
            return wait

        def admit(self, tokens, cost):
            admitted.append(clock.now)
            return super().admit(tokens, cost)

    monkeypatch.setattr("onrecord.collect.recorder.Throttle", Jumping)
    return admitted


def test_requests_a_minute_are_limited(workspace, server, minutes):
    write_study(workspace, server, model="requests_per_minute: 2", repeats=5)
    workspace.ok("run", "s")
    assert minutes == [0, 0, 60, 60, 120]


def test_tokens_a_minute_are_reserved_at_the_cap_and_settled_at_what_was_used(workspace, server, minutes):
    write_study(workspace, server, model="tokens_per_minute: 90", sampling={"max_tokens": 50}, repeats=4)
    workspace.ok("run", "s", "--concurrency", 1)
    assert minutes == [0, 0, 0, 60]  # each uses 15, and the next reserves 52


def test_concurrency_is_reached_and_never_passed(workspace, server):
    together = threading.Barrier(3)

    def script(body):
        together.wait(PATIENCE)
        return "Fine."

    server.script = script
    write_study(workspace, server, repeats=9)
    workspace.ok("run", "s", "--concurrency", 3)
    assert max(in_flight(workspace)) == 3


def in_flight(workspace):
    """How many requests were open as each was sent."""
    count, counts = 0, []
    for event in events(workspace, "request", "reply", "failure"):
        count += 1 if event["type"] == "request" else -1
        counts += [count] if event["type"] == "request" else []
    return counts


def test_concurrency_backs_off_under_429(workspace, server):
    server.script = lambda body: error(429, "Slow down", {"Retry-After": 0})
    write_study(workspace, server, repeats=8, retries=5)
    workspace.cli("run", "s", "--concurrency", 8)
    counts = in_flight(workspace)
    assert (len(counts), max(counts), max(counts[-10:])) == (48, 8, 1)


def test_one_burst_of_429s_halves_the_width_once_and_replies_restore_it():
    clock = Clock()
    throttle = Throttle(Model(name="x"), 8, clock)
    burst = [throttle.admit(1, 0) for _ in range(8)]
    clock.now = 1
    for ticket in burst:
        throttle.failed(ticket, rate_limited=True, wait=5)
    assert (throttle.width, throttle.delay(1)) == (4, 5)
    for _ in range(40):
        throttle.answered(throttle.admit(1, 0), 1)
    assert throttle.width == 8


@pytest.mark.parametrize(
    "usage", [{"prompt_tokens": 10, "completion_tokens": 5}, None], ids=["told", "untold"]
)
def test_a_budget_stops_the_run_cleanly_and_holds_across_runs(workspace, server, usage):
    server.script = lambda body: completion("Fine.") | {"usage": usage}
    write_study(workspace, server, model=PRICED, sampling={"max_tokens": 5}, repeats=10, budget=3.5)
    for _ in range(2):
        result = workspace.cli("run", "s")
        assert result.code == 1 and "budget of 3.5 (3 spent)" in result.err
        assert statuses(workspace) == {"valid": 3, "unsent": 7}
    workspace.ok("run", "s", "--budget", 10.5)
    assert status(workspace)["attempts"] == 10


def test_shards_share_a_budget_equally(workspace, server):
    write_study(workspace, server, model=PRICED, sampling={"max_tokens": 5}, repeats=30, budget=4.5)
    for shard, sent in (("1/2", 2), ("2/2", 4)):
        assert workspace.cli("run", "s", "--shard", shard).code == 1
        assert len(server.requests) == sent


def test_a_budget_needs_prices(workspace, server):
    write_study(workspace, server)
    result = workspace.cli("run", "s", "--budget", 1)
    assert result.code == 2 and "needs prices" in result.err


def test_plan_estimates_the_cost_with_earlier_replies_carried_forward(workspace, server):
    model = "price: {input: 1000, output: 2000}"
    write_study(workspace, server, TWO_STAGES, model=model, sampling={"max_tokens": 100}, repeats=10)
    # In: 6 and then 6 + 17 + 7 characters at four a token, and one reply carried forward at its cap.
    assert "estimated cost up to 5.09 (1,090 tokens in, 2,000 out)" in workspace.ok("plan", "s").out
    assert server.requests == []


def test_plan_gives_no_estimate_without_a_cap(workspace, server):
    write_study(
        workspace, server, model=PRICED + ", sampling: {max_tokens: null}", sampling={"max_tokens": 5}
    )
    assert "set max_tokens for a cost estimate" in workspace.ok("plan", "s").out


def test_every_condition_is_spread_over_the_replicas_and_the_replica_is_recorded(workspace, server):
    with MockServer() as other:
        write_study(workspace, [server.url, other.url], CROSSED, repeats=4)
        workspace.ok("run", "s")
    for number, replica in enumerate((server, other), 1):
        assert Counter(body["messages"][0]["content"] for body in replica.requests) == dict.fromkeys("abc", 2)
        assert sum(event["replica"] == number for event in events(workspace, "request")) == 6


def test_a_failed_attempt_moves_to_the_next_replica(workspace, server):
    with MockServer(lambda body: error(500, "Oops")) as sick:
        write_study(workspace, server, repeats=4, retries=1)
        workspace.ok("run", "s", "--base-url", sick.url, "--base-url", server.url)
    assert (len(sick.requests), statuses(workspace)) == (2, {"valid": 4})


def test_every_condition_is_played_once_before_any_is_repeated(workspace, server):
    write_study(workspace, server, CROSSED, repeats=6)
    workspace.ok("run", "s", "--concurrency", 1)
    order = "".join(body["messages"][0]["content"] for body in server.requests)
    rounds = [order[start : start + 3] for start in range(0, 18, 3)]
    assert all(sorted(each) == list("abc") for each in rounds) and len(set(rounds)) > 1
