"""Each case is a write-up with its results folder, and what `check WRITE_UP --against results` gives."""

import json
from pathlib import Path

import pytest

from support.workspace import Workspace

CASES = json.loads(Path(__file__).with_name("checks.json").read_text("utf-8"))
TOPICS = ["numbers", "truth", "folders"]


def text_of(name, content):
    if isinstance(content, str):
        return content
    if isinstance(content, list) and not name.endswith(".json"):
        return "".join(json.dumps(row) + "\n" for row in content)
    return json.dumps(content)


@pytest.mark.parametrize("case", [c for c in CASES if c["topic"] in TOPICS], ids=lambda case: case["name"])
def test_a_write_up_gets_its_verdicts(case, tmp_path):
    folder = Workspace(tmp_path)
    (tmp_path / "mkdocs.yml").unlink()
    for name, content in case["files"].items():
        folder.write(name, text_of(name, content).encode())
    result = folder.cli("check", case["write_up"], "--against", "results", "--json")
    assert case["exit"] in (None, result.code), result.json["problems"]
    verdicts = {number["text"]: number["status"] for number in result.json["numbers"]}
    for text, wanted in case.get("numbers", {}).items():
        assert verdicts.get(text) in wanted.split("|"), (text, verdicts)
    if "quotations" in case:
        statuses = [item["status"] for item in result.json["quotations"]]
        assert len(statuses) == len(case["quotations"]), statuses
        pairs = zip(statuses, case["quotations"], strict=True)
        assert all(got in wanted.split("|") for got, wanted in pairs), statuses
