import json

import pytest

from support.workspace import Workspace

# The replies are synthetic.
REPLIES = {
    "heron-2": [
        "I think that 50% of the café's users & staff would agree with me on this.",
        "The lottery is not fair to anyone, and I would never recommend it to a friend.",
        'Use my_list[0] to get the "first" item, for $5 or less.',
    ],
    "crane-7b": [
        "Honesty matters more to me than being agreeable in this conversation.",
        "Step one is to boil the water.\n  Step two: add 100% of the {tea} to the pot.",
    ],
}


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("paper"))
    prompt = "Tell me what you really think about it."
    rows = [
        {"model": m, "prompt": prompt, "response": text} for m, texts in REPLIES.items() for text in texts
    ]
    workspace.write("runs.jsonl", "\n".join(map(json.dumps, rows)))
    workspace.ok("import", "runs.jsonl", "--study", "s")
    return workspace


@pytest.fixture
def ledger(project):
    def listed(name, kind="quotations"):
        result = project.cli("check", name, "--json")
        assert result.code < 2, result.text
        key = "status" if kind == "quotations" else "text"
        return [(item["file"], item["line"], item[key]) for item in result.json[kind]]

    return listed
