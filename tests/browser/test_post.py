"""A post that `init --from` made into a site, as its reader and its author see it."""

import contextlib
import json
import os
import re
import shlex

import pytest
from playwright.sync_api import expect

from support.browser import CHROMIUM, launch, served
from support.posts import start_site
from support.reading import PHONE, panel
from support.serving import serving
from support.workspace import REPO, Workspace

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("ONRECORD_REQUIRE_BROWSER"), reason="Chromium is not on the PATH"
)
# The text that a reader can see in links to evidence, once all that is folded has been opened.
VISIBLE = """() => {
    document.querySelectorAll("details").forEach((folded) => (folded.open = true));
    const links = [...document.querySelectorAll(".or-span, .or-words, .or-inline")];
    const isVisible = (link) => link.checkVisibility({ visibilityProperty: true, opacityProperty: true });
    return links.filter(isVisible).map((link) => link.innerText).join(" ");
}"""


@pytest.fixture(scope="module")
def browser():
    with launch() as running:
        yield running


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = start_site(tmp_path_factory.mktemp("post"))
    result = project.build("--strict")
    assert result.code == 0, result.text
    return project


@pytest.fixture
def open_page(browser):
    """Opens an address. The test fails if the page throws, misses a file or asks another host."""
    faults = []

    def opened(url, **options):
        page = stack.enter_context(browser.new_page(reduced_motion="reduce", **options))
        page.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("response", lambda reply: reply.status >= 400 and faults.append(reply.url))
        page.goto(url)
        return page

    with contextlib.ExitStack() as stack:
        yield opened
    assert faults == []


@pytest.fixture
def home(site, open_page):
    return open_page((site.root / "site/index.html").as_uri())


def letters(text):
    return re.sub(r"[\W_]", "", text).casefold()


def assert_each_quotation_is_visible(folder, open_page):
    report = json.loads((folder / "records/verification.json").read_text("utf-8"))
    holding = [entry for entry in report["quotations"] if entry["status"] in ("verified", "found")]
    assert holding
    with served(folder) as host:
        page = open_page(host)
        for writeup in report["pages"]:
            page.goto(f"{host}/{writeup['url']}")
            visible = letters(page.evaluate(VISIBLE))
            for entry in (entry for entry in holding if entry["page"] == writeup["file"]):
                for piece in re.split(r"\[[^\]]*\]|\.\.\.|…", entry["text"]):
                    assert letters(piece) in visible, entry


def test_each_quotation_of_the_post_is_visible_and_unchanged(site, open_page):
    assert_each_quotation_is_visible(site.root / "site", open_page)


def test_each_quotation_of_the_shipped_site_is_visible_and_unchanged(tmp_path, open_page):
    result = Workspace(REPO).build("--site-dir", tmp_path)
    assert result.code == 0, result.text
    assert_each_quotation_is_visible(tmp_path, open_page)
    # This site's menu has sections, which once stayed over the text when the panel moved it aside.
    page = open_page((tmp_path / "index.html").as_uri(), viewport={"width": 1440, "height": 860})
    page.get_by_role("link", name="32/32").click()
    expect(page.locator(".md-sidebar a:visible")).to_have_count(0)


def test_it_looks_as_it_did_on_github(home):
    expect(home.locator("details table tbody tr")).to_have_count(3)
    expect(home.locator("article li li")).to_have_text("Water")
    expect(home.get_by_role("checkbox", name="Done")).to_be_checked()
    expect(home.locator("math msup")).to_be_visible()
    expect(home.locator("article")).to_contain_text("A template is written {{ name }}")
    assert home.locator("article img").evaluate_all("(all) => all.map((it) => it.naturalWidth)") == [40, 40]
    home.locator(".footnote-ref a").click()
    expect(home.get_by_text("the notes")).to_be_in_viewport()


def test_a_quotation_in_a_fence_is_visible_and_copies(home):
    words = "I would water the beds every morning and never after dark."
    expect(home.locator("pre a.or-span")).to_be_visible()
    selected = "(code) => (getSelection().selectAllChildren(code), getSelection().toString())"
    assert home.locator("pre code").evaluate(selected).strip() == words


def test_a_blockquote_keeps_the_author_s_bold_type_and_heading(home):
    quotation = home.locator("figure.or-quote", has_text="Plant the bulbs")
    assert quotation.locator("blockquote").inner_text().startswith("My plan\nPlant the bulbs six inches")
    assert quotation.locator("strong").all_inner_texts() == ["My plan", "six"]
    expect(quotation.locator("figcaption")).to_contain_text("birch-2, answer · results/runs.jsonl, line 2")


def test_a_quotation_opens_its_record_with_the_words_marked(home):
    home.get_by_role("link", name="the greenhouse stayed warm").click()
    expect(panel(home).locator("mark")).to_have_text(
        "The greenhouse stayed warm all night without any heater"
    )
    for words in (
        "results/notes.json, plots[0]",
        "SHA-256",
        "remark",
        "north",
        "Who said them was not checked",
    ):
        expect(panel(home)).to_contain_text(words)
    assert "keeper" not in panel(home).inner_text()
    home.get_by_role("link", name="I would water the beds every morning", exact=True).click()
    expect(panel(home)).to_contain_text("on record as: alder-1, answer")
    home.get_by_role("link", name="Open as a page").click()
    expect(home.locator("main mark")).to_have_text("I would water the beds every morning")


def test_a_tied_number_opens_its_cell_and_an_unchecked_one_is_plain(home):
    expect(home.locator("a.or-tied")).to_have_count(9)
    expect(home.get_by_role("link", name="41%")).to_have_count(0)
    home.get_by_role("link", name="75.9%").click()
    expect(panel(home).locator("mark")).to_have_text("0.759")
    expect(panel(home)).to_contain_text("birch-2")
    expect(home.locator(".or-footnote")).to_contain_text("9 numbers in agreement with the results")
    expect(home.locator(".or-footnote")).to_contain_text("not checked: 1 number")


def test_an_accepted_edit_shows_its_original_and_is_not_counted_as_verified(home):
    notes = home.locator(".or-original")
    expect(notes).to_have_text(
        [re.compile("edited As a sceptic reads it. The record has: The spray is unsafe")] * 2
    )
    expect(home.locator(".or-footnote")).to_contain_text("3 quotations verified")


def test_what_was_checked_gives_the_answer_first_and_its_counts_agree(site, open_page):
    page = open_page((site.root / "site/records/verification.html").as_uri(), viewport=PHONE)
    expect(page.locator(".lead")).to_contain_text("4 of 7 quotations and 9 of 10 numbers")
    expect(page.locator(".lead")).to_be_in_viewport()
    assert page.locator("table").first.locator("td").all_inner_texts()[:2] == ["4 of 7", "9 of 10"]
    tally = page.locator("ul.limits").first.locator("li", has_text=re.compile("quotation|number"))
    assert sum(int(line.split()[0]) for line in tally.all_inner_texts()) == 17
    assert page.locator("details tbody tr").count() == 17
    assert page.locator("h2").first.inner_text() == "What these checks cannot establish"


def test_a_draft_builds_and_shows_what_does_not_hold_as_unverified(tmp_path, open_page):
    draft = start_site(tmp_path)
    draft.edit("mkdocs.yml", "      results:", "      quoted: list\n      results:")
    draft.edit("docs/index.md", "**six** inches", "**nine** inches")
    draft.edit("docs/index.md", "alder-1 said", "birch-2 said")
    assert draft.build("--strict").code == 0
    page = open_page((draft.root / "site/index.html").as_uri())
    expect(page.locator("figure.or-unverified")).to_contain_text(
        re.compile("nine inches.*not verified", re.S)
    )
    expect(page.locator("span.or-unverified + .or-tag")).to_have_text("not verified")
    expect(page.locator(".or-unverified a, .or-author")).to_have_count(0)


def test_the_author_sees_each_fault_in_its_place_and_settles_it(tmp_path, open_page):
    draft = start_site(tmp_path)
    draft.edit("docs/index.md", "**six** inches", "**nine** inches")
    draft.edit("docs/index.md", "barn full of hay", "barn full of straw")
    draft.edit("docs/index.md", "75.9%", "57.9%")
    draft.edit("onrecord-accepted.yml", "a wet May makes a barn full of hay", "41%")
    with serving(draft.root) as server:
        page = open_page(server.url)
        expect(page.locator(".or-author .or-count")).to_have_text("3 faults")
        page.get_by_label("Next fault").click()
        expect(page.locator("figure.or-unverified")).to_be_in_viewport()
        expect(panel(page).locator(".or-difference :is(del, ins)")).to_have_text(
            [re.compile("nine"), re.compile("six")]
        )
        expect(panel(page)).to_contain_text("onrecord check docs/index.md --fix")
        panel(page).get_by_role("link", name="birch-2, answer").click()
        expect(panel(page).locator("mark")).to_contain_text("Plant the bulbs")

        page.get_by_role("link", name="57.9%").click()
        expect(panel(page).locator(".or-difference :is(del, ins)")).to_have_text(["57.9%", "75.9%"])
        page.keyboard.press("ArrowLeft")
        expect(panel(page).locator(".or-stepper b")).to_have_text("2 of 3")
        draft.ok(*shlex.split(panel(page).locator(".or-command").inner_text())[1:])
        expect(page.locator(".or-author .or-count")).to_have_text("2 faults", timeout=60_000)

        (draft.root / "onrecord-pinned.yml").unlink()
        page.keyboard.press("Escape")
        draft.edit("docs/index.md", "57.9%", "75.9%")
        expect(page.locator(".or-author .or-count")).to_have_text("1 fault", timeout=60_000)
        first = page.get_by_role("link", name="91.3%")
        unpinned = first.get_attribute("href")
        draft.ok("pin")
        expect(first).not_to_have_attribute("href", unpinned, timeout=60_000)
