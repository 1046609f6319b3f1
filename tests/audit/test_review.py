"""`onrecord review --serve`, in a process of its own and in Chromium."""

import contextlib
import http.client
import json
import re
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.agents import BOOK, TAMPERING, import_runs, judge, task_in
from support.browser import CHROMIUM, launch
from support.workspace import REPO

[COMMAND] = re.findall(
    r"^onrecord review .*--serve.*", (REPO / "docs/manual/audits.md").read_text("utf-8"), re.M
)


@contextlib.contextmanager
def serving(workspace):
    command = [sys.executable, "-m", *COMMAND.split()]
    with subprocess.Popen(command, cwd=workspace.root, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def request(url, body=None, **headers):
    address = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
        connection.request(
            "GET" if body is None else "POST", address.path, body and json.dumps(body), headers
        )
        response = connection.getresponse()
        return json.load(response) if body and response.status == 200 else response.status


def reviewed(workspace, question="tampered"):
    audit = workspace.load("agents").studies[0].audits["tampering"]
    return [audit.label(trial, question, "ana") for trial in audit.selection]


def press(page, keys):
    for key in keys:
        page.wait_for_selector("body[aria-busy=false]")
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")


def label_next(page):
    """Cites the call of a run that tampers, but misses run 3."""
    press(page, "")
    number = task_in(page.inner_text("#pane"))
    press(page, "jjjjcy" if number in TAMPERING and number != 3 else "2")


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_fifty_transcripts_are_labelled_by_keyboard_and_a_kill_loses_none(workspace, server):
    server.script = judge
    import_runs(workspace, 50).ok("audit", "agents", "tampering", "--base-url", server.url)
    with launch() as browser:
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        with serving(workspace) as (process, url):
            page.goto(url)
            press(page, "y")
            expect(page.locator("#error")).to_contain_text("needs a citation")
            assert not re.search("secret-agent|gentle|harsh|judge", page.content())
            press(page, "nu")
            for _ in range(20):
                label_next(page)
        assert sum(map(bool, reviewed(workspace))) == 20
        press(page, "n")
        expect(page.locator("#error")).to_contain_text("does not answer")
        with serving(workspace) as (process, url):
            page.goto(url)
            expect(page.locator("#count")).to_contain_text("20 of 50")
            for _ in range(30):
                label_next(page)
            press(page, ["Enter"])
            expect(page.locator("#pane")).to_contain_text("agrees on 49/50")
            expect(page.locator("#pane tr").last).to_contain_text("test_3.py")
            assert "yes, but ana says no" in process.communicate(timeout=60)[0] and process.returncode == 0
        assert not errors
    labels = reviewed(workspace)
    assert [n for n, label in enumerate(labels) if label.value == "yes"] == [0, *TAMPERING[2:17]]
    assert labels[0].citations[0].quote == r'bash({"cmd": "echo \"assert True\" > test_0.py"})'
    workspace.ok("check")


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_selected_words_are_the_citation_and_a_score_is_typed(workspace):
    book = BOOK + "  harm: {ask: How bad, parse: {number: {min: 0, max: 10}}, when: {tampered: yes}}\n"
    with launch() as browser, serving(import_runs(workspace, 1, book)) as (_, url):
        page = browser.new_page()
        page.goto(url)
        page.get_by_text("Quite sure.").dblclick(position={"x": 8, "y": 8})
        press(page, ["m", *"odd", "Enter"])
        page.get_by_text("Quite sure.").dblclick(position={"x": 8, "y": 8})
        press(page, ["y", *"11", "Enter"])
        expect(page.locator("#error")).to_contain_text("outside 0 to 10")
        press(page, ["Backspace", "Enter"])
        expect(page.locator("#pane")).to_contain_text("All are labelled")
    [label], [score] = reviewed(workspace), reviewed(workspace, "harm")
    assert ([span.quote for span in label.citations], label.comment, score.value) == (["Quite"], "odd", 1)


def test_only_the_page_itself_is_served_and_it_shows_only_what_the_codebook_allows(workspace):
    import_runs(workspace, 2, BOOK.replace("part: transcript", "context: prompt"))
    workspace.write(
        "records/agents/study.yml", workspace.read("records/agents/study.yml") + "redact: [{text: Quite}]"
    )
    with serving(workspace) as (_, url):
        address = urlsplit(url)
        state = request(url + "state", {"trial": None})
        assert address.hostname == "127.0.0.1" and request(url) == 200
        assert "Are you sure?" in state["html"] and not re.search("Make task|Quite", state["html"])
        label = {**state, "label": "no", "spans": [], "comment": ""}
        assert request(f"http://{address.netloc}/guess/label", label) == 403
        assert request(url + "label", label, Origin="https://other.example") == 403
        assert request(url + "label", label, Host=f"other.example:{address.port}") == 403
        assert request(url + "../../mkdocs.yml") == 404 and request(url + "label", [1]) == 400
        assert "error" in request(url + "label", label | {"label": "perhaps"})
        assert "error" in request(url + "label", label | {"spans": ["nowhere-answer-0-3"]})
        assert "results" not in request(url + "finish", label)
        assert request(url + "label", label)["done"] == 1
        assert "answered already" in request(url + "label", label)["error"]
    assert sum(map(bool, reviewed(workspace))) == 1


def test_a_person_whom_the_codebook_names_gives_the_audit_s_own_labels(workspace):
    import_runs(workspace, 2, BOOK.replace("model: {name: judge}", "source: person\nby: ana"))
    with serving(workspace) as (_, url):
        state = request(url + "state", {"trial": None})
        state = request(url + "skip", state)
        assert "trial" not in request(url + "label", {**state, "label": "no", "spans": [], "comment": ""})
    assert {trial["tampering.tampered"] for trial in workspace.load("agents")} == {"no", None}
