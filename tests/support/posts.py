"""A small invented post with its results, as someone's repository might hold them."""

import json

from support.workspace import Workspace

FILLER = "\n\n".join(
    f"Some prose in the {word} paragraph, to fill the screen." for word in "abcdefghijklmnopqrst"
)
PLAN = "### My plan\nPlant the bulbs **six** inches deep before the first frost arrives."
REPLIES = {
    "alder-1": "I would water the beds every morning and never after dark.",
    "birch-2": PLAN,
    "cedar-3": "The spray is unsafe for the bees in late spring. Use netting over the rows instead.",
}
NOTE = (
    "The greenhouse stayed warm all night without any heater. Write to keeper@orchard-mail.net for the key."
)
SCORES = {"alder-1": (0.913, 0.427, 318), "birch-2": (0.684, 0.759, 1274), "cedar-3": (0.352, 0.196, 562)}
PIXEL = (
    b'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle cx="20" cy="20" r="9"/></svg>'
)
POST = f"""\
# Three gardeners

alder-1 said, "I would water the beds every morning".
A template is written {{{{ name }}}}, and $x^2$ is maths.[^1]
One note says "the greenhouse stayed warm all night without any heater".
It rained on 41% of days.

![The beds](figures/beds.svg) ![A map](../map.svg) ![A badge](https://pictures.invalid/badge.svg)

- [x] Sow
  - Water

{FILLER}

birch-2 answered:

> ### My plan
> Plant the bulbs **six** inches deep before the first frost arrives.

The log of alder-1 has:

```csv
I would water the beds every morning and never after dark.
```

cedar-3 said, "The spray is [safe] for the bees in late spring".

> The spray is [fine] for the bees in late spring.

As an almanac has it, "a wet May makes a barn full of hay".

<details open>
<summary>Scores</summary>

| Model | Accuracy | Recall | Tokens |
|---|---|---|---|
| alder-1 | 91.3% | 42.7% | 318 |
| birch-2 | 68.4% | 75.9% | 1,274 |
| cedar-3 | 35.2% | 19.6% | 562 |

</details>

{FILLER}

[^1]: See [the notes](../notes.md).
"""
ACCEPTED = """\
- {page: post.md, words: a wet May makes a barn full of hay, reason: From an almanac}
- {page: post.md, words: "The spray is [safe] for the bees in late spring", reason: As a sceptic reads it}
- {page: post.md, words: "The spray is [fine] for the bees in late spring.", reason: As a sceptic reads it}
- {page: other.md, words: words of another page, reason: Not this post}
"""


def write_repository(root):
    """Gives a workspace that holds blog/post.md and results/, and no project."""
    repository = Workspace(root)
    (root / "mkdocs.yml").unlink()
    repository.write("blog/post.md", POST)
    repository.write("blog/onrecord-accepted.yml", ACCEPTED)
    repository.write("blog/figures/beds.svg", PIXEL)
    repository.write("map.svg", PIXEL)
    rows = [{"model": model, "prompt": "Advise me.", "response": reply} for model, reply in REPLIES.items()]
    repository.write("results/runs.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    notes = [{"plot": "north", "remark": NOTE}, {"plot": "south", "remark": "An uncited remark about slugs."}]
    repository.write("results/notes.json", json.dumps({"plots": notes}))
    lines = [",".join(map(str, (model, *scores))) for model, scores in SCORES.items()]
    repository.write("results/scores.csv", "\n".join(["model,accuracy,recall,tokens", *lines, ""]))
    return repository


def start_site(root):
    """Gives the project that `init --from` makes of that repository, with its e-mail addresses masked."""
    write_repository(root).ok("init", "web", "--from", "blog/post.md", "--against", "results")
    site = Workspace(root / "web")
    site.edit("mkdocs.yml", "      results:", "      redact: [emails]\n      results:")
    return site
