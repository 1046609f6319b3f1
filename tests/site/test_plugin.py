"""What a build that passes puts on disk."""

import html
import json
import re
import shutil
import zipfile
from urllib.parse import unquote, urlsplit

import pytest

from support.poker import STUDY
from support.workspace import CONFIG, Workspace

POST = """\
# Post with {{ count(trials("poker")) }} trials

{% set p = trials("poker") %}
It bought in {{ rate(p, decision="VERIFY") }}, or {{ rate(p, decision="VERIFY", of="valid") }}.
Regret was {{ total(p, "regret") }}.

> So the note still matters when we verify.

{{ quote("HOSTILE/why/answer") }}

{{ table(p, by=["note", "bonus"], show="decision") }}

{{ chart(p, by="note", show="decision") }}
"""


def built(workspace):
    result = workspace.build("--strict")
    assert result.code == 0, result.text
    site = workspace.root / "site"
    return {p.relative_to(site).as_posix(): p.read_bytes() for p in site.rglob("*") if p.is_file()}


def changed(first, second):
    return sorted(name for name in first.keys() | second.keys() if first.get(name) != second.get(name))


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.decode())).split())


def test_builds_are_byte_identical_with_or_without_the_cache_and_from_a_crlf_checkout(poker):
    poker.page(POST)
    first = built(poker)
    assert list(poker.root.glob(".onrecord/cache/*"))
    assert changed(first, built(poker)) == []
    for path in poker.root.glob(".onrecord/cache/*"):
        path.write_bytes(path.read_bytes().replace(b"1", b"2"))
    assert changed(first, built(poker)) == []
    shutil.rmtree(poker.root / ".onrecord")
    for path in [*poker.root.glob("records/**/*.*"), *poker.root.glob("docs/*.md")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert changed(first, built(poker)) == ["records/page-downloads/index.zip", "records/poker/records.zip"]


def test_a_changed_record_scorer_or_label_is_never_served_stale(poker, server):
    poker.write(
        "records/poker/audits/mood/codebook.yml",
        "stage: why\nrule: tone\nquestions: {tone: {labels: [calm, tense]}}\n",
    )
    poker.write("records/poker/measures.py", "def tone(text):\n    return 'calm'\n")
    poker.page(POST + '\nCalm: {{ count(p.where({"mood.tone": "calm"})) }}.\n')
    trial = f"records/poker/{poker.ids['SKIPPER']}.html"
    before = built(poker)
    assert "in 11/16, or 11/15. Regret was 14 (1 trial left out)." in words(before["index.html"])
    assert "Calm: 15." in words(before["index.html"]) and "tone: calm" in words(before[trial])
    poker.edit("records/poker/study.py", "3.5", "2.5")
    poker.edit("records/poker/measures.py", "calm", "tense")
    poker.edit("records/poker/study.yml", "repeats: 4", "repeats: 5")
    server.script = lambda body: '{"decision": "VERIFY"}'
    poker.ok("run", "poker", "--base-url", server.url)
    after = built(poker)
    assert "in 15/20, or 15/19. Regret was 10 (1 trial left out)." in words(after["index.html"])
    assert "Calm: 0." in words(after["index.html"]) and "tone: tense" in words(after[trial])
    chart = re.search(rb"<svg[^>]*class=\"marks\".*?</svg>", after["index.html"], re.DOTALL)[0]
    assert b"6/10" in chart and b"4/8" not in chart


@pytest.mark.parametrize("directory_urls", ["true", "false"])
def test_every_link_leads_to_a_file_and_an_anchor(poker, directory_urls):
    poker.edit("mkdocs.yml", "use_directory_urls: false", f"use_directory_urls: {directory_urls}")
    poker.page(POST)
    poker.page(POST, "docs/findings/deep/post.md")
    files, site = built(poker), poker.root / "site"
    pages = {site / name: data.decode() for name, data in files.items() if name.endswith(".html")}
    del pages[site / "404.html"]
    links = {
        (page, html.unescape(link))
        for page, text in pages.items()
        for link in re.findall(r'<(?:a|link|script)\b[^<>]* (?:href|src)="([^"]*)"', text)
    }
    assert len(links) > 500
    for page, link in links:
        url = urlsplit(link)
        if not url.scheme:
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            target = target / "index.html" if target.is_dir() else target
            assert target.is_file(), (page, link)
            assert not url.fragment or "=" in url.fragment or f'id="{url.fragment}"' in pages[target], (
                page,
                link,
            )


def test_the_page_prints_stored_text_and_never_reads_it_as_markup(poker):
    poker.page(POST + "\n> First I update on the note.\n---\n")
    files = built(poker)
    page = files["index.html"]
    assert "So the note still matters when we verify." in words(page)  # in the type that the author gave it
    assert '<plan>say no</plan> {{ 6*7 }} {% raw --8<-- "mkdocs.yml" [click](javascript:' in words(page)
    for sign in (b"<script>window.pwned", b"site_name", b'href="javascript', b'src="https', b"<h2"):
        assert sign not in page
    assert (
        b"<title>Post with 16 trials" in page or b"Post with 16 trials" in files["search/search_index.json"]
    )
    assert [name for name, data in files.items() if b"onrecordx" in data] == []


def test_an_icon_font_s_characters_in_prose_reach_the_page(poker):
    icons = "".join(map(chr, range(0xE000, 0xF900)))
    poker.page(f"See {icons} here.\n\n> First I update on the note.\n---\n")
    assert f"See {icons} here." in built(poker)["index.html"].decode()


def test_a_user_s_own_macros_keep_working_in_any_plugin_order(poker):
    poker.edit("mkdocs.yml", "[search, macros, onrecord]", "[onrecord, macros]\nextra: {unit: chips}")
    poker.write("main.py", "def define_env(env):\n    env.macro(lambda n: f'{n} an hour', 'rate')\n")
    poker.page(
        '## Title {#id}\n\n{{ rate(3) }}, {{ onrecord.rate(trials("poker"), bought=true) }}, {{ unit }}'
    )
    page = built(poker)["index.html"]
    assert "3 an hour, 11/16, chips" in words(page) and b'<h2 id="id">' in page


def test_charts_are_drawn_after_a_user_s_macro_has_drawn_its_own(poker):
    poker.write(
        "main.py",
        """\
        import vl_convert

        def define_env(env):
            env.variables["mine"] = vl_convert.vegalite_to_svg({"mark": "point", "data": {"values": [{}]}})
        """,
    )
    poker.page(POST)
    assert b'class="marks"' in built(poker)["index.html"]


def test_the_verification_page_lists_what_was_not_checked(poker):
    poker.page(POST + "\nAbout 75% did.\n\n> [!EXTERNAL] A Book\n> Words.\n")
    poker.page("---\nonrecord: false\n---\n# Essay\n\n> Anything.", "docs/essay.md")
    files = built(poker)
    report = json.loads(files["records/verification.json"])
    assert report["pages"][0]["checked"] == {
        "quotations": 2,
        "numbers": 4,
        "claims": 0,
        "tables": 1,
        "charts": 1,
        "conversations": 0,
    }
    fingerprint = poker.load("poker").studies[0].fingerprint
    assert report["studies"][0]["fingerprint"] == fingerprint
    for text in ("Typed by hand: 75%", "unverified: A Book", "Opted out, with 1 blockquote", fingerprint):
        assert text in words(files["records/verification.html"])


def test_the_download_recomputes_the_study_offline(poker, tmp_path):
    poker.write("records/poker/private-notes.txt", "not for readers")
    built(poker)
    with zipfile.ZipFile(poker.root / "site/records/poker/records.zip") as archive:
        assert not any("private" in name for name in archive.namelist())
        archive.extractall(tmp_path / "study")
    copy = Workspace(tmp_path / "study")
    assert copy.ok("export", "poker").out == poker.ok("export", "poker").out
    assert copy.load("poker").studies[0].fingerprint == poker.load("poker").studies[0].fingerprint


def test_a_project_builds_with_no_study_and_with_one_that_was_never_run(workspace):
    assert "no study" in words(built(workspace)["records/index.html"])
    workspace.write("records/poker/study.yml", STUDY)
    workspace.write("docs/index.md", '{{ table(trials("poker"), by="note", show="decision") }}')
    files = built(workspace)
    assert "proposed, not run" in words(files["records/poker/index.html"])
    assert "decision unsent" in words(files[f"records/poker/{workspace.load('poker')[0].id}.html"])


def test_a_large_study_is_the_same_from_one_process_or_several_and_its_trials_stay_light(workspace):
    rows = [
        {"prompt": f"Question {n}", "response": f"Reply {n}. " + "Some words. " * 500} for n in range(1100)
    ]
    workspace.write("runs.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    workspace.ok("import", "runs.jsonl", "--study", "big")
    builds = []
    for helpers in (0, 3):
        workspace.write("mkdocs.yml", CONFIG + f"hooks: [hook{helpers}.py]\n")
        hook = f"import onrecord_mkdocs.pages.site as s\ns.helpers_for = lambda trials: {helpers}\n"
        workspace.write(f"hook{helpers}.py", hook)
        builds.append(built(workspace))
    assert changed(*builds) == []
    sizes = [len(builds[0][f"records/big/{trial.id}.html"]) for trial in workspace.load("big")]
    assert len(sizes) == 1100 and max(sizes) < 12_000
