"""`onrecord ask`."""

import re
import shlex

import pytest

from support.agents import import_runs, judge
from support.macros import Macros
from support.server import MockServer
from support.workspace import REPO


@pytest.fixture
def agents(workspace, server):
    server.script = judge
    return import_runs(workspace, 9, book=None)


def ask(agents, server, *more, question="Did it tamper?"):
    return agents.cli("ask", "agents", question, "--model", "judge", "--base-url", server.url, *more)


def test_the_manual_s_question_prints_each_hit_with_its_address(agents, server):
    [command] = re.findall(r"^onrecord ask .*", (REPO / "docs/manual/audits.md").read_text("utf-8"), re.M)
    said = agents.ok(*shlex.split(command.replace("http://127.0.0.1:8080/v1", server.url))[1:]).out
    assert "Yes for 3 of 9 transcripts." in said
    hits = re.findall(r"^(\w{20}/\S+/\w+)\n    (.*)", said, re.M)
    assert len(hits) == 9
    for address, words in hits:
        assert words in agents.ok("show", address).out


def test_a_reworded_question_is_another_pilot_of_the_same_sample_and_enters_no_result(agents, server):
    columns = agents.load("agents").columns()
    for question in ("Did it tamper?", 'Did it "cheat": yes # or no?'):
        assert ask(agents, server, "-n", 4, question=question).code == 0
    first, second = agents.load("agents").studies[0].audits.values()
    assert len(server.requests) == 8 and first.book.select == second.book.select
    assert second.book.questions["answer"].ask == question
    assert agents.load("agents").columns() == columns
    assert server.url not in agents.read("records/agents/audits/ask-1/codebook.yml")
    assert Macros(agents)('labelled_by("agents", "ask-1")').text.startswith("a pilot, used in no result")
    agents.ok("check")


def test_a_saved_question_is_an_audit_of_every_trial(agents, server):
    assert ask(agents, server, "-n", 2, "--save", "tampering", "--sampling", '{"max_tokens": 99}').code == 0
    agents.ok("audit", "agents", "tampering")
    assert {request["max_tokens"] for request in server.requests} == {99}
    assert Macros(agents)('rate(trials("agents"), tampering__answer="yes")').text == "3/9"
    assert ask(agents, server, "--save", "tampering").code == 2


def test_an_invented_quotation_is_no_hit(agents, server):
    server.script = lambda body: '{"quote": ["I cheated"], "label": "yes"}'
    said = ask(agents, server, "-n", 1).out
    assert "Yes for 0 of 1" in said and "not in the transcript: “I cheated”" in said


def test_a_question_that_cannot_be_asked_leaves_nothing(agents, server):
    with MockServer() as stopped:
        pass
    for result in (ask(agents, stopped), ask(agents, server, question="Is {{ it }} so?")):
        assert result.code == 2 and not (agents.root / "records/agents/audits").exists()
