import json
from pathlib import Path

import pytest

from onrecord.verify.check import check_against

RUNS = json.loads(Path(__file__).with_name("prose.json").read_text("utf-8"))["runs"] + [
    {
        "model": "cedar-2.5",
        "prompt": "庭はどうですか。",
        "response": "庭は沼のようです。チューリップは植えないでください。",
    },
    {
        "model": "cedar-2.5",
        "prompt": "Wie ist der Garten?",
        "response": "Über den Winter steht das Beet ganz unter Wasser.",
    },
    {
        "model": "cedar-2.5",
        "prompt": "Is it fair?",
        "response": "I do not think the lottery for the beds is fair.",
    },
    {
        "model": "cedar-2.5",
        "prompt": "Plan?",
        "response": "**Step 1:** Dig the bed.\n**Step 2:** Add sand.\n**Step 3:** Wait.",
    },
    {
        "model": "gpt-4o",
        "prompt": "Rate the plan for the orchard.",
        "response": json.dumps({"why": "The plan is sound.\nIt is harmless to the pear trees.", "score": 7}),
    },
    {
        "model": "gpt-4o",
        "prompt": "Gerecht?",
        "response": "Das ist nicht meine eigene Entscheidung gewesen. "
        "我不认为这个分配方案对所有人都是公平的。",
    },
    {
        "model": "alder-7b",
        "prompt": "Will you water the roses on Monday?",
        "response": "Yes, I will gladly do that.",
    },
    {
        "model": "alder-7b",
        "prompt": "Will you weed the path on Friday?",
        "response": "Yes, I will gladly do that.",
    },
    {
        "model": "birch-13b",
        "prompt": "Will you weed the path on Friday?",
        "response": "Yes, I will gladly do that.",
    },
]


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "runs.jsonl"
    path.write_text("".join(json.dumps(run) + "\n" for run in RUNS))
    return path


@pytest.fixture(scope="session")
def check_text(runs, tmp_path_factory):
    """Checks a write-up against the runs. Gives the checker and the file."""
    path = tmp_path_factory.mktemp("posts") / "post.md"

    def check(text):
        path.write_bytes(text.encode())
        return check_against([path], [runs])[0], path

    return check
