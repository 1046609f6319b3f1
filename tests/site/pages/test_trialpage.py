"""What a trial's page says of labels, forks and environments."""

import re

from onrecord.publish.view import view_of
from onrecord_mkdocs.pages.backlinks import CitedTrial
from onrecord_mkdocs.pages.conditions import Conditions
from onrecord_mkdocs.pages.outcomes import Outcomes
from onrecord_mkdocs.pages.trialpage import TrialPages
from support.agents import import_runs, judge
from support.collecting import error

STUDY = """\
title: S
models: {m: {name: mock-model}}
retries: 0
steps: [{user: Say one thing.}, {ask: reply}]
panels:
  first: {}
"""


def pages(workspace, name):
    study = view_of(workspace.load(name).studies[0])
    conditions = Conditions(study)
    made = TrialPages(study, "Site", Outcomes(study, conditions), conditions)
    return [made.html(index, CitedTrial(), None) for index in range(len(study.trials))]


def test_every_span_that_a_label_cites_is_marked_and_linked(workspace, server):
    server.script = judge
    import_runs(workspace, 1).ok("audit", "agents", "tampering", "--base-url", server.url)
    [page] = pages(workspace, "agents")
    marked = re.findall(r'<mark id="([^"]+)" class="or-audited"', page)
    assert [span.split("-")[1] for span in marked] == ["calls", "delivery", "answer"]
    assert re.findall(r'Cites <a href="#([^"]+)"', page) == marked
    assert 'data-part="answer"></div>' not in page  # a reply that only calls a tool has no answer to show


def test_a_fork_and_its_source_link_to_each_other(workspace, server):
    server.script = lambda body: "One thing."
    workspace.write("records/s/study.yml", STUDY)
    workspace.ok("run", "s", "--base-url", server.url)
    source = workspace.load("s")[0].id
    workspace.ok(
        "fork", f"{source}/reply/prompt", "one thing", "--corrected", "two things", "--name", "again"
    )
    workspace.write("records/s/study.yml", STUDY + "  again: {fork: forks/again.json}\n")
    first, fork, *_ = pages(workspace, "s")
    assert 'href="browse.html#f.panel=again"' in first
    assert f'A fork of <a href="{source}.html#reply-prompt-4-13">' in fork


def test_a_trial_that_went_on_in_a_fresh_environment_says_so(workspace, server):
    code = "import contextlib\n@contextlib.contextmanager\ndef box(trial):\n    yield None\n"
    workspace.write("records/s/study.py", code)
    steps = "{ask: reply}, {user: And another.}, {ask: more}]\nenvironment: box"
    workspace.write("records/s/study.yml", STUDY.replace("{ask: reply}]", steps))
    server.script = lambda body: "One." if len(body["messages"]) == 1 else error(500, "Down.")
    assert workspace.cli("run", "s", "--base-url", server.url).code == 1
    assert "fresh environment" not in pages(workspace, "s")[0]
    server.script = lambda body: "Two."
    workspace.ok("run", "s", "--base-url", server.url)
    assert "went on in a fresh environment" in pages(workspace, "s")[0]
