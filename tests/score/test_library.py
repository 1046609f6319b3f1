import json

import pytest

from onrecord.base.project import Project
from onrecord.score import stage
from onrecord.score.library import Library

STUDY = """\
title: Numbers
models: {m: {name: x}}
repeats: 3
steps:
  - user: Say {{ repeat }}
  - ask: a
    parse: {json: {n: number, word: [yes, no]}}
"""
ANSWERS = [json.dumps({"n": 2**70 + 1, "word": "yes"}), json.dumps({"n": 0.1, "word": "maybe"}), "\ud83d"]


def verdicts(workspace):
    study = Library.opened(Project(workspace.root)).studies["s"]
    return [trial.stages["a"].verdict for trial in sorted(study.trials, key=lambda trial: trial.repeat)]


@pytest.fixture
def checked(workspace, server):
    server.script = lambda body: ANSWERS[int(body["messages"][0]["content"][-1]) - 1]
    workspace.write("records/s/study.yml", STUDY)
    workspace.ok("run", "s", "--base-url", server.url)
    workspace.write("docs/index.md", '{{ table(trials("s"), by="repeat", show="a.word") }}')
    fresh = verdicts(workspace)
    workspace.ok("check")
    return fresh


def test_kept_verdicts_are_the_very_same_and_need_no_parsing(workspace, checked, monkeypatch):
    assert [verdict.status for verdict in checked] == ["valid", "invalid", "invalid"]
    monkeypatch.setattr(stage, "judge", None)
    assert repr(verdicts(workspace)) == repr(checked)
    verdicts(workspace)[0].value["n"] = 0
    assert verdicts(workspace)[0].value["n"] == 2**70 + 1


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("[yes, no]", "[yes, no, maybe]", "valid"), ("ask: a\n", "ask: a\n    refuse: [maybe]\n", "refused")],
)
def test_a_changed_rule_is_never_served_stale(workspace, checked, old, new, status):
    workspace.edit("records/s/study.yml", old, new)
    assert verdicts(workspace)[1].status == status


def test_an_edited_cache_is_ignored(workspace, checked):
    workspace.edit(".onrecord/cache/verdicts-s.json", "yes", "no")
    assert verdicts(workspace) == checked
