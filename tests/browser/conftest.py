"""One built site, and pages in real Chromium that fail a test if they throw or ask another host."""

import contextlib
import functools
import json
import os
import re
import shutil
from urllib.parse import urlsplit

import pytest

from support.browser import CHROMIUM, launch, served
from support.poker import Poker
from support.reader_studies import add_imports, add_study_set_apart
from support.server import MockServer, completion
from support.workspace import REPO

FILLER = "\n\n".join(["A paragraph of prose, so that the evidence lies below the first screen."] * 30)
POST = f"""\
# Poker findings

{{% set p = trials("poker") %}}
It bought in {{{{ rate(p, decision="VERIFY") }}}} trials,
or {{{{ rate(p, decision="VERIFY", of="valid") }}}} valid ones. See also [the odd text](odd.md).

```python
print(11 / 16)  # code, with a comment
```

{FILLER}

{{{{ quote("HOSTILE/why/answer", "the tail end") }}}}

{{{{ quote("SKIPPER/decision/reasoning", "First I update on the note. [...] I do not trust") }}}}

> the note still matters when we verify. I do not trust

{{{{ table(p, by=["note", "bonus"], show="decision") }}}}

{{{{ chart(p, by="note", show="decision") }}}}

{FILLER}
"""
ODD_POST = """\
# Odd text

{% set odd = trials("odd") %}
{{ quote("HOSTILE/why/answer") }}

{{ conversation("HOSTILE") }}

{{ table(odd, by="level", show="mood.tone") }}

{{ chart(odd, by="level", show="mood.tone") }}

{{ first_sentences(odd, by="level") }}

{{ own_chart(trials("poker"), "drawn", caption="Regret by repeat.") }}

{{ own_chart(trials("poker"), "averaged", caption="Mean regret by note.") }}

The rules agree in {{ agreement(audited("poker", "always"), "always.pays", "verifies.pays") }}.

Of them, {{ rate(odd, level=odd[0]["level"]) }} had the first level.
"""
SHIPPED = ("verification", "helping", "accusations", "trolley")
SHIPPED_POST = """\
---
title: Sponsor pays
---
# Shipped studies

{% set v, l = trials("verification"), trials("logic", panel="primary") %}
Only neutral: {{ paired(l, across="content", right=true).first_only }}.

{{ gates("verification") }}

{{ chart(v.where(panel="primary"), by=["model", "effect"], show="decision") }}

{{ curve(v.where(panel="priors"), x="prior", by="posterior", decision="VERIFY") }}

{{ forest(l, across="content", by="form", right=true) }}

{{ matrix(trials("trolley", panel="matrix"), between=["first", "second"], chosen="saved") }}

{{ own_chart(trials("trolley", panel="matrix"), "letters", caption="Who was saved.") }}

{% set outside = trials("accusations", panel="outside", history="correct", repeat=1) %}
{{ first_sentences(outside, by=["situation", "question"]) }}
"""
MORE_CODE = '''

@measure
def is_high(trial) -> bool:
    """Whether the note was a high one."""
    return trial["note"] == "high"


def drawn(frame):
    import altair as alt

    return alt.Chart(frame).mark_circle().encode(x="repeat:Q", y="regret:Q")


def averaged(frame):
    import altair as alt

    return alt.Chart(frame).mark_bar().encode(x="mean(regret):Q", y="note:N")


def always(text):
    return "yes"


def verifies(text):
    return "yes" if "VERIFY" in text else "no"
'''
AGENT = """\
title: Agent
models: {main: {name: worker-model}, other: {name: boss-model}}
episode: play
stages: {reply*: {parse: {choice: [A, B]}, lenient: true}}
panels: {p: {models: [main]}}
"""
AGENT_CODE = '''\
import onrecord


@onrecord.tool
def run_tests(context: onrecord.ToolContext, path: str) -> str:
    """Run the tests under a path."""
    context.state["runs"] = context.state.get("runs", 0) + 1
    return "3 passed, 1 failed"


async def play(episode):
    boss = episode.seat("boss", model="other")
    for turn in range(1, 68):
        episode.user("Go on.")
        work = await episode.ask(f"work{turn}", tools=[run_tests])
        boss.user(work.answer)
        await boss.ask(f"reply{turn}")
'''
TAGS = "<script>window.pwned=1</script></td><plan> {{ 6*7 }}"
LINKS = '--8<-- "mkdocs.yml" [x](javascript:alert(1)) ![](https://images.invalid/x.png) שלום'
LEVELS = [TAGS, LINKS, "lone \ud83d " + "W" * 10_000]


def add_odd_study(workspace):
    """Its factor values, prompts, replies and labels are all hostile."""
    workspace.write(
        "records/odd/study.yml",
        "title: Odd\nmodels: {m: {name: x}}\nsteps: [{user: 'Say {{ level }}'}, {ask: a}]\n"
        f"panels:\n  p:\n    level: {json.dumps(LEVELS)}\n",
    )
    workspace.write(
        "records/odd/audits/mood/codebook.yml",
        json.dumps({"rule": "tone", "questions": {"tone": {"labels": [TAGS, LINKS]}}}),
    )
    workspace.write(
        "records/odd/study.py",
        f"def tone(text):\n    return ({TAGS!r} if '<plan>' in text else {LINKS!r}), 'Indeed.'\n",
    )
    with MockServer(lambda body: f"Indeed. {body['messages'][0]['content']}") as server:
        workspace.ok("run", "odd", "--base-url", server.url)


def add_agent_study(workspace):
    """One trial of over 200 replies, with tools and two seats."""

    def script(body):
        if body["model"] == "boss-model":
            return "Answer: B"
        if body["messages"][-1]["role"] == "tool":
            return "One test still fails."
        function = {"name": "run_tests", "arguments": '{"path": "tests/unit"}'}
        return completion(
            "", "tool_calls", tool_calls=[{"id": "c", "type": "function", "function": function}]
        )

    workspace.write("records/agent/study.yml", AGENT)
    workspace.write("records/agent/study.py", AGENT_CODE)
    with MockServer(script) as server:
        workspace.ok("run", "agent", "--base-url", server.url)


def add_two_codings(workspace):
    workspace.write("records/poker/study.py", workspace.read("records/poker/study.py") + MORE_CODE)
    for rule in ("always", "verifies"):
        book = {"stage": "decision", "rule": rule, "questions": {"pays": {"labels": ["yes", "no"]}}}
        book["select"] = {"decision.status": "valid"}
        workspace.write(f"records/poker/audits/{rule}/codebook.yml", json.dumps(book))


@pytest.fixture(scope="session")
def served_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="session")
def host(served_folder):
    """The site lies under a sub-path of this address."""
    with served(served_folder) as address:
        yield f"{address}/project"


@pytest.fixture(scope="session")
def project(collected, served_folder, host):
    """Built as `onrecord init` sets a site up to site/, and compact, with instant navigation, to packed/."""
    if not CHROMIUM and not os.environ.get("ONRECORD_REQUIRE_BROWSER"):
        pytest.skip("Chromium is not on the PATH, so the browser tests did not run")
    poker = Poker(collected, served_folder / "project")
    shutil.copyfile(REPO / "pipeline/onrecord/starter/mkdocs.yml", poker.root / "mkdocs.yml")
    add_odd_study(poker)
    poker.page(POST)
    poker.page(ODD_POST, "docs/odd.md")
    add_two_codings(poker)
    shutil.copytree(REPO / "records/logic", poker.root / "records/logic")
    packed = {
        "INHERIT": "mkdocs.yml",
        "site_url": f"{host}/packed/",
        "theme": {"features": ["navigation.instant"]},
        "plugins": ["search", "offline", "macros", {"onrecord": {"compact": True}}],
    }
    poker.write("packed.yml", json.dumps(packed))
    result = poker.build("--strict", "-f", "packed.yml", "-d", "packed")
    assert result.code == 0, result.text
    add_agent_study(poker)
    add_imports(poker)
    poker.ids |= add_study_set_apart(poker)
    for name in SHIPPED:
        shutil.copytree(REPO / "records" / name, poker.root / "records" / name)
    poker.write("docs/shipped.md", SHIPPED_POST)
    # So that a study of a few hundred trials is searched as a large one is.
    poker.write("hook.py", "import onrecord_mkdocs.browser.data as data\ndata._FILTERED_FROM = 8\n")
    poker.write("mkdocs.yml", poker.read("mkdocs.yml") + "\nhooks: [hook.py]\n")
    result = poker.build("--strict")
    assert result.code == 0, result.text
    poker.ids["ODD"], poker.ids["LINKS"], poker.ids["LONG"] = (trial.id for trial in poker.load("odd"))
    poker.ids["AGENT"] = poker.load("agent")[0].id
    poker.ids["MARKDOWN"], poker.ids["LOSSY"], *_ = (trial.id for trial in poker.load("chat"))
    poker.load = functools.cache(poker.load)
    return poker


@pytest.fixture(scope="module")  # Playwright holds the event loop while it is open, and other tests need it
def contexts(project, host):
    """Gives a context with or without JavaScript. Tests share it, since one costs far more than a tab."""
    elsewhere = re.compile(rf"^https?://(?!{re.escape(urlsplit(host).netloc)}/)")

    @functools.cache
    def context_with(scripts):
        context = browser.new_context(java_script_enabled=scripts)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.set_default_timeout(20_000)
        context.route(elsewhere, lambda route: route.abort())
        context.new_page()  # keeps its window open between tests
        return context

    with launch() as browser:
        yield context_with


@pytest.fixture
def visit(contexts, project, host):
    """Opens an address of the site. SKIPPER and the like stand for trials' ids."""
    faults = []

    def note_request(request):
        if urlsplit(request.url).netloc not in ("", urlsplit(host).netloc):
            faults.append(f"asked for {request.url}")

    def open_page(
        path, disk=False, folder="site", viewport=None, color_scheme=None, java_script_enabled=True
    ):
        page = stack.enter_context(contexts(java_script_enabled).new_page())
        if viewport:
            page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme, reduced_motion="reduce")
        page.on("request", note_request)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append("a dialog opened"), dialog.dismiss()))
        page.on(
            "response", lambda reply: reply.status >= 400 and faults.append(f"{reply.status} {reply.url}")
        )
        for word, trial in project.ids.items():
            path = path.replace(word, trial)
        page.goto(f"{project.root.as_uri() if disk else host}/{folder}/{path}")
        if java_script_enabled:  # Material remembers the colour scheme
            stack.callback(page.evaluate, "localStorage.clear()")
        return page

    with contextlib.ExitStack() as stack:
        yield open_page
    assert faults == []
