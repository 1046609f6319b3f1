import json

import pytest

from support.workspace import Workspace

SUMMARY = {
    "heron-7": {"accuracy": 0.8125, "refusal": 0.0625, "latency": 12.41},
    "wren-2": {"accuracy": 0.6375, "refusal": 0.2125, "latency": 7.93},
    "ibis-4": {"accuracy": 0.7412, "refusal": 0.1187, "latency": 9.58},
    "kite-1": {"accuracy": 0.5531, "refusal": 0.3344, "latency": 4.27},
}
POST = """# Birds

Heron 7 reached an accuracy of 81.2%, with a latency of 12.4 s.

| Model | Correct | Declined | Seconds |
|---|---|---|---|
| Heron 7 | 81.2% | 0.06 | 12.4 |
| Wren 2 | 63.8% | 0.21 | 7.9 |
| Ibis 4 | 74.1% | 0.12 | 9.6 |
| Kite 1 | 55.3% | 0.33 | 4.3 |
"""


class Folder(Workspace):
    """A write-up beside its results, with no project."""

    def __init__(self, root):
        super().__init__(root)
        (root / "mkdocs.yml").unlink()

    def run(self, command, *arguments):
        return self.cli(command, *arguments, "--against", "results")

    def check(self, page="post.md"):
        return self.run("check", page, "--json")

    def numbers(self, status):
        return [number["text"] for number in self.check().json["numbers"] if number["status"] == status]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def post(folder):
    folder.write("post.md", POST)
    folder.write("results/summary.json", json.dumps(SUMMARY))
    return folder


@pytest.fixture
def pinned(post):
    assert post.run("pin", "post.md").code == 0
    return post
