"""Invented studies for the browser tests: imports that say little, and trials that are set apart."""

import json

from support.server import MockServer

MARKDOWN = r"""## The **sum**

AI-driven maths gives \(x^2 + 1\), and 0.5*30 + 0.5*0 is 15. It costs $5 or $10 in `__init__`.

$$\frac{a}{b} = 50%$$

| Fruit | Price |
|---|---:|
| pear | 3 |

Run this:

      ```python
      print(1 < 2)
      ```

3. See [the docs](https://docs.invalid/page) on climate change-related risk.
4. Never <b>this</b> or ![that](https://images.invalid/x.png).
"""
LOSSY = "| a | b |\n|---|---|\n| P(x|y) | a cell too many |\n"
REPLIES = [MARKDOWN, LOSSY, "The AI's view of climate change.", "She said so, and the aim is air."]
APART = """\
title: Set apart
models: {m: {name: mock-model}}
repeats: 4
steps: [{user: 'Say {{ word }}.'}, {ask: first_reply}]
panels:
  kept: {word: [one]}
  broken: {word: [two]}
  early: {word: [three], pilot: true}
"""


def write_lines(workspace, name, rows):
    return workspace.write(name, "".join(json.dumps(row) + "\n" for row in rows).encode())


def add_imports(workspace):
    """`chat` has prompts, but no factor and no model. `bare` has 14 topics, two models and no prompt."""
    chats = [{"prompt": f"What is question {at}?", "response": reply} for at, reply in enumerate(REPLIES)]
    workspace.ok("import", write_lines(workspace, "chat.jsonl", chats), "--study", "chat")
    for model in ("alder", "birch"):
        rows = [{"topic": f"t{at}", "response": f"The {model} view, number {at}."} for at in range(14)]
        write_lines(workspace, f"{model}/runs.jsonl", rows)
    files = "alder/runs.jsonl", "birch/runs.jsonl"
    workspace.ok("import", *files, "--study", "bare", "--map", "reply=response", "--set", "model={folder}")


def add_study_set_apart(workspace):
    """Of its 12 trials, 4 are withdrawn, 1 is excluded and 4 are pilots. Gives the id of one of each."""
    workspace.write("records/apart/study.yml", APART)
    with MockServer(lambda body: "As you wish.") as server:
        workspace.ok("run", "apart", "--base-url", server.url)
    trials = workspace.load("apart", pilots=True)
    panels = {"EXCLUDED": "kept", "WITHDRAWN": "broken", "PILOT": "early"}
    ids = {word: trials.where(panel=panel)[0].id for word, panel in panels.items()}
    text = APART.replace("[two]", "[two], withdrawn: The prompt had a typing error")
    workspace.write("records/apart/study.yml", f"{text}exclude: {{'{ids['EXCLUDED']}': The sandbox died}}\n")
    return ids
