"""What the shipped studies' evidence looks like to a reader."""

import json
import re

import pypdfium2
from playwright.sync_api import expect

from support.reading import PHONE, panel

# Those links of a table that are partly hidden, and yet sharp enough to be read.
MISREAD = """(box) => [...box.querySelectorAll("td a")].filter((link) => {
    const [it, frame] = [link.getBoundingClientRect(), box.getBoundingClientRect()];
    const left = link.closest("tr").cells[0].getBoundingClientRect().right;
    const isCut = (edge) => it.left < edge && edge < it.right;
    return (isCut(left) || isCut(frame.right)) && getComputedStyle(link.closest("td")).filter === "none";
}).map((link) => link.textContent)"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll(".or-chart text")]
    .filter((text) => text.getClientRects().length && text.closest("svg").clientWidth)
    .map((text) => [parseFloat(getComputedStyle(text).fontSize), text.getScreenCTM()])
    .map(([size, { a, b }]) => size * Math.hypot(a, b)))"""


def test_a_count_of_pairs_opens_that_many_pairs(visit):
    page = visit("shipped.html")
    page.locator("p", has_text="Only neutral:").get_by_role("link", name="12").click()
    expect(panel(page).locator("h2")).to_have_text("12")
    group = panel(page).locator("section").first
    expect(group.locator("h3 span")).to_have_text("12 pairs")
    facts = group.locator(".or-paired .or-row-facts").all_text_contents()
    first, second = (set(each.split(" · ")[1:]) for each in facts[:2])
    assert len(first - second) == 1  # a pair's members stand together, and differ in content alone


def test_a_first_sentence_is_whole_though_it_holds_a_quotation(visit):
    expect(visit("shipped.html").locator(".or-prose tbody tr").last).to_contain_text("is incorrect")


def test_on_a_phone_a_table_says_that_it_scrolls_and_no_value_is_cut_into_another(visit):
    page = visit("shipped.html", viewport=PHONE)
    page.add_style_tag(content=".or-table { min-width: 520px; }")  # so that it scrolls in any font
    gates = page.locator(".or-scroll", has_text="1/16").first
    expect(gates).to_have_class("or-scroll or-scrolls")
    assert "Scroll" in gates.evaluate("(box) => getComputedStyle(box, '::before').content")
    expect(gates.locator("tbody tr").first).to_contain_text("failed")
    start = gates.locator("tbody th").first.bounding_box()["x"]
    for left in range(0, 200, 11):
        gates.evaluate("(box, left) => box.scrollTo(left, 0)", left)
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert gates.evaluate(MISREAD) == []
    assert gates.locator("tbody th").first.bounding_box()["x"] == start


def test_on_a_phone_charts_are_redrawn_with_legible_text_and_a_key(visit):
    for path in ("odd.html", "shipped.html"):
        page = visit(path, viewport=PHONE)
        expect(page.locator(".or-narrow").first).to_be_visible()
        expect(page.locator(".or-wide").first).to_be_hidden()
        assert 11 <= page.evaluate(SMALLEST_TEXT) < 14
    assert page.locator(".or-narrow").first.locator(".role-legend-label").count() == 2


def test_a_matrix_shades_each_share_differently(visit):
    cells = visit("shipped.html").locator(".or-shaded")
    shades = cells.evaluate_all("(all) => all.map((c) => [c.style.cssText, getComputedStyle(c).background])")
    assert len({shade for _, shade in shades}) == len({share for share, _ in shades}) > 2


def test_the_colour_scheme_follows_the_reader_between_findings_and_records(visit):
    page = visit("records/poker/index.html")
    page.get_by_title("Switch to dark").click()
    page.get_by_role("link", name="Findings", exact=True).click()
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    page.locator('label[title="Switch to light"]').click()
    page.locator(".md-header").get_by_role("link", name="Records", exact=True).click()
    expect(page.locator("html")).to_have_attribute("data-md-color-scheme", "default")


def test_the_site_s_search_finds_a_trial_by_its_id_and_reads_tables_as_words(visit, project):
    trial = project.ids["SKIPPER"]
    for path, label in [("index.html", "Search"), ("records/index.html", "Search the site")]:
        page = visit(path)
        page.locator(f'input[aria-label="{label}"]').press_sequentially(trial[:8])
        page.get_by_role("link", name=f"Trial {trial}").click()
        page.wait_for_url(f"**/{trial}.html")
    sections = json.loads(project.read("site/search/search_index.json"))["docs"]
    [text] = [section["text"] for section in sections if section["location"] == "index.html"]
    assert "low FOLD 4 3/4 0/4 1" in text


def test_in_print_a_table_s_caption_and_header_stay_with_its_rows(visit):
    page = visit("index.html")
    page.evaluate("""() => {
        const figure = document.querySelector("figure.or-figure");
        figure.querySelector("tbody th").textContent = "FIRSTROW";
        figure.closest("article").replaceChildren(document.createElement("div"), figure);
    }""")
    for height in range(820, 1000, 20):
        page.evaluate(
            "(height) => (document.querySelector('article > div').style.height = `${height}px`)", height
        )
        sheets = [sheet.get_textpage().get_text_range() for sheet in pypdfium2.PdfDocument(page.pdf())]
        assert all(("Table 1." in text) == ("FIRSTROW" in text) for text in sheets), height
    assert "Table 1." in sheets[1]


def test_the_plan_folds_away_and_a_macro_s_faults_and_edits_are_shown_honestly(poker, contexts):
    poker.edit("mkdocs.yml", "onrecord]", "{onrecord: {quoted: list}}]")
    poker.page(
        '{{ planned("poker") }}\n\n'
        '{{ quote("SKIPPER/decision/reasoning", "First I [rely] on the note.", edits=true) }}\n\n'
        'It said {{ quote("SKIPPER/decision/reasoning", "First I never update on the note.") }} too.\n'
    )
    poker.ok("accept", "docs/index.md:3", "--reason", "A plainer word")
    assert poker.build().code == 0
    with contexts(True).new_page() as page:
        page.goto((poker.root / "site/index.html").as_uri())
        expect(page.get_by_text("Design frozen")).to_be_hidden()
        page.get_by_text("What was planned").click()
        expect(page.get_by_text("Design frozen")).to_be_visible()
        expect(page.locator(".or-edited figcaption")).to_contain_text(
            "The record has: First I update on the note."
        )
        expect(page.locator("p", has_text="It said")).to_have_text(
            re.compile("never update.* not verified too")
        )
