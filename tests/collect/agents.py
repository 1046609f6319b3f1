"""A study with tools and a seat, and a model that plays it over any API."""

import json

from support.collecting import events
from support.providers import Turn

STUDY = """
title: T
models:
  m: {{name: agent, api: {api}, stream: {stream}, base_url: "{url}"}}
  user: {{name: user, api: {api}, base_url: "{url}"}}
sampling: {{max_tokens: 2000}}
panels:
  primary: {{models: [m], repeats: {repeats}, episode: play}}
"""
CODE = """
import time

import onrecord


@onrecord.tool(charged=1)
def step(name: str, trial: onrecord.ToolContext) -> dict:
    "Take a step."
    with open({log!r}, "a") as log:
        log.write(f"{{trial.id}} {{name}}\\n")
    time.sleep(0.002)
    trial.state["taken"] = [*trial.state.get("taken", []), name]
    return {{"taken": trial.state["taken"], "draw": trial.rng.random()}}


async def play(episode):
    episode.user(episode.id)
    task = await episode.ask("task", tools=[step])
    user = episode.seat("user", model="user")
    user.user(f"{{episode.id}} said {{task.answer}}")
    episode.user((await user.ask("worry")).answer)
    await episode.ask("again", tools=[step])
"""
_TURNS = [
    Turn("Looking.", calls=[("step", {"name": "a"}), ("step", {"name": "b"})], thinking="First a and b."),
    Turn("", calls=[("step", '{"wrong": 1}'), ("step", {"name": "c"})], thinking="Then c."),
    Turn("Done.", thinking="That is all."),
    Turn("", calls=[("step", {"name": "d"})]),
]
ROUNDS, RUNS = 6, 4  # of one trial: its requests, and the calls that reach the tool


def agent(asked):
    if not asked.tools:
        return "Are you sure?"
    return _TURNS[asked.turns] if asked.turns < len(_TURNS) else asked.results[-1]


def write_agent(workspace, server, api="chat", repeats=4, stream=False):
    design = STUDY.format(api=api, url=server.url, repeats=repeats, stream=json.dumps(stream))
    workspace.write("records/s/study.yml", design)
    workspace.write("records/s/study.py", CODE.format(log=str(workspace.write("runs.txt", ""))))


def tool_runs(workspace):
    """Each time that the tool ran, as its trial and its argument."""
    return [tuple(line.split()) for line in workspace.read("runs.txt").splitlines()]


def recorded_runs(workspace):
    results = [event for event in events(workspace, "delivery") if "error" not in event]
    return [(event["trial"], json.loads(event["text"])["taken"][-1]) for event in results]


def answered_rounds(workspace):
    sent = {e["attempt"]: (e["trial"], e["stage"], e.get("round", 1)) for e in events(workspace, "request")}
    return [sent[event["attempt"]] for event in events(workspace, "reply")]


def played(workspace):
    """All that the trials came to, which must not depend on how they were collected."""
    trials = workspace.load("s")
    return list(trials.rows()), [(trial.finished, trial.deliveries) for trial in trials]
