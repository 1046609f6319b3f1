"""The records browser, and the selection that travels from it."""

import csv
import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from onrecord.score.stats import wilson
from support.poker import HOSTILE, THOUGHT
from support.reading import both_ways, current, found, ids, listed, panel, search, tab_to

SKIPS = {"panel": "primary", "model": "medium", "decision": "SKIP"}


@both_ways
def test_filters_and_search_live_in_the_address(visit, project, disk):
    page = visit("records/poker/browse.html", disk)
    assert found(page, "16 trials · 31 requests · 31 attempts") == ids(project)
    page.check('input[name="note"][value="high"]')
    assert found(page, "8 trials of 16") == ids(project, note="high")
    expect(page.locator('label:has(input[name="decision"][value="VERIFY"]) small')).to_have_text("4")
    search(page, "chips verif")
    assert found(page, "1 trial of") == [project.ids["SKIPPER"]]
    page.reload()
    assert found(page, "1 trial of") == [project.ids["SKIPPER"]]
    expect(page.locator("#query")).to_have_value("chips verif")
    assert current(page.locator("#record")) == "verifyVerificationchips"
    page.go_back()
    found(page, "8 trials of 16")
    page.locator("#chips").get_by_role("button", name=re.compile("note.*high")).click()
    found(page, "16 trials")


def walk(page, size):
    """Presses Next on trials' own pages, to the end of the selection."""
    read = []
    for number in range(1, size + 1):
        expect(page.locator(".pager span")).to_have_text(f"{number} of {size}")
        read.append(page.locator(".or-trial").get_attribute("data-trial"))
        if number < size:
            page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("link", name="Next")).to_have_count(0)
    return read


def test_next_stays_in_the_selection(visit, project):
    wanted = ids(project, "verification", **SKIPS)
    page = visit("records/verification/browse.html#f.panel=primary&f.model=medium&f.decision=SKIP")
    assert found(page, "10 trials") == wanted
    expect(page.locator("#chips .or-chip").first).to_contain_text("decision")
    page.click("#next")
    expect(page.locator("#place")).to_have_text("2 of 10")
    expect(page.locator("#record .or-trial")).to_have_attribute("data-trial", wanted[1])
    page.keyboard.press("k")
    expect(page.locator("#place")).to_have_text("1 of 10")
    page.click("#open")
    assert walk(page, 10) == wanted
    page.get_by_role("link", name="Back to the selection").click()
    expect(page.locator("#place")).to_have_text("10 of 10")


def test_next_stays_among_the_trials_behind_a_number(visit, project):
    page = visit("index.html")
    page.goto(page.get_by_role("link", name="3/4").first.evaluate("(link) => link.href"))
    wanted = listed(page)
    page.locator(".or-row").first.click()
    assert walk(page, 4) == wanted
    expect(page.locator(".or-stage.current")).to_have_id("stage-decision")


def test_missing_values_say_why_sort_last_and_empty_columns_are_hidden(visit, project):
    page = visit("records/poker/browse.html#sort=-decision")
    assert found(page, "16 trials")[-1] == project.ids["FENCED"]
    expect(page.locator(".facet summary").first).to_have_text("decision")
    page.check('input[name="decision"][value="∅ invalid"]')
    assert found(page, "1 trial") == [project.ids["FENCED"]]
    expect(page.locator('#sort option[value="regret"]')).to_have_count(0)
    page.goto(page.url.partition("#")[0] + "#f.decision=∅&f.note=low")  # as the first release wrote it
    assert found(page, "1 trial") == [project.ids["FENCED"]]


def test_counts_by_group_have_their_intervals_and_open_their_trials(visit, project):
    page = visit("records/poker/browse.html#count=decision&by=note")
    low, high = wilson(7, 8)
    cell = page.locator("#tally td", has_text="7/8")
    expect(cell.locator("small")).to_have_text(f"88% ({low:.0%} to {high:.0%})")
    cell.get_by_role("button").click()
    assert found(page, "7 trials") == ids(project, note="low", decision="VERIFY")


def test_the_study_page_explains_the_experiment_and_leads_to_where_codings_differ(visit, project):
    page = visit("records/poker/index.html")
    assert page.locator(".prompts mark.varies bdi").all_text_contents() == ["high", "low", "CALL", "FOLD"]
    expect(page.locator("li", has_text="Whether the note was a high one.")).to_contain_text("is high")
    expect(page.locator(".citers a").first).to_have_text("Poker findings")
    agreement = page.get_by_label("Agreement")
    expect(agreement).to_contain_text("11/15")
    agreement.get_by_role("link", name="4").click()
    assert found(page, "4 trials") == ids(project, decision="SKIP")


def test_paging_starts_at_the_top_and_the_skip_link_keeps_the_filters(visit):
    page = visit("records/verification/browse.html#f.panel=primary", viewport={"width": 600, "height": 700})
    first = found(page, "64 trials")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.url.endswith("#f.panel=primary")
    page.get_by_role("button", name="Next page").click()
    expect(page.locator("#pages span")).to_have_text("2 of 3")
    expect(page.locator(".or-row").first).to_be_in_viewport()
    assert not set(first) & set(listed(page))


def test_a_choice_of_columns_a_random_trial_and_the_selection_as_csv(visit, project):
    page = visit("records/poker/browse.html#f.note=high")
    found(page, "8 trials")
    page.select_option("#sort", "-repeat")
    assert found(page, "8 trials")[:2] == ids(project, note="high", repeat=4)
    page.click(".menu summary")
    page.locator("#columns").get_by_label("regret").check()
    expect(page.locator(".or-row-head").first).to_have_text("regret 3.5")
    with page.expect_download() as download:
        page.click("#csv")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        rows = {row["trial"]: row for row in csv.DictReader(file)}
    assert sorted(rows) == sorted(ids(project, note="high"))
    assert rows[project.ids["SKIPPER"]]["decision.reasoning"] == THOUGHT
    assert rows[project.ids["HOSTILE"]]["why.answer"] == HOSTILE.replace("\ud83d", "\ufffd")
    page.click("#random")
    assert page.url.rpartition("trial=")[2] in rows


@both_ways
def test_picks_stay_in_sight_when_a_filter_hides_them(visit, project, disk):
    page = visit("records/poker/browse.html#f.bonus=CALL", disk)
    first, second = project.ids["SKIPPER"][:8], project.ids["HOSTILE"][:8]
    page.get_by_label(f"Pick {first}").check()
    page.click("#clear")
    page.check('input[name="bonus"][value="FOLD"]')
    expect(page.locator("#picked")).to_have_text(f"Picked:{first} ×Tick one more to compare them.")
    page.get_by_label(f"Pick {second}").check()
    page.click("#compare")
    expect(page.locator("#summary")).to_contain_text("1 prompt")
    assert page.locator('[data-part="prompt"] del').all_text_contents() == ["CALL"]
    assert page.locator('[data-part="prompt"] ins').all_text_contents() == ["FOLD"]


def test_a_comparison_marks_answers_and_scores_and_a_delivery_is_no_prompt(visit):
    page = visit("records/verification/compare.html#a=66b7df60&b=aaf2845c")
    expect(page.locator("#summary")).to_contain_text("1 prompt, ")
    expect(page.locator("#summary")).to_contain_text("1 delivered message")
    assert "VERIFY" in page.locator('[data-part="answer"] ins').all_text_contents()
    assert page.locator(".or-outcome del").count() > 2


def test_the_keyboard_alone_filters_opens_and_cites(visit, project):
    page = visit("records/poker/browse.html")
    found(page, "16 trials")
    tab_to(page, 'input[value="SKIP"]')
    page.keyboard.press("Space")
    assert found(page, "4 trials") == ids(project, decision="SKIP")
    expect(page.locator('input[value="SKIP"]')).to_be_focused()
    tab_to(page, "#open")
    page.keyboard.press("Enter")
    page.wait_for_selector(".cite-all")
    tab_to(page, '.cite-all[aria-label="Cite this answer of why"]')
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Copy link")).to_be_focused()
    assert '/why/answer", "Everyone says this.' in page.get_by_label("The citation").input_value()


def test_the_browser_rounds_percentages_as_the_write_ups_do(visit):
    cases = json.loads((Path(__file__).parents[1] / "evidence/macros/percentages.json").read_text("utf-8"))
    page = visit("records/poker/browse.html")
    rounded = "(cases) => cases.map(([k, n]) => [k, n, onrecord.counts.percent(k / n)])"
    assert page.evaluate(rounded, cases) == cases


def test_a_filter_says_how_many_more_values_it_has(visit):
    page = visit("records/bare/browse.html")
    found(page, "28 trials$")
    page.locator(".facet summary", has_text="topic").click()
    expect(page.locator('input[name="topic"]')).to_have_count(12)
    page.get_by_role("button", name="2 more").click()
    expect(page.locator('input[name="topic"]')).to_have_count(14)


@pytest.mark.parametrize("name", ["browse.html", "list-1.html"])
def test_an_import_s_rows_show_their_questions(visit, name):
    rows = visit(f"records/chat/{name}").locator(".or-row .or-asked")
    expect(rows).to_have_text([f"What is question {at}?" for at in range(4)])


def test_an_import_s_page_says_only_what_is_on_record(visit):
    text = visit("records/bare/index.html").locator("main").inner_text()
    assert "imported from 2 files" in text and "does not say how its replies ended" in text
    assert "requests" not in text and "not recorded" not in text and "panel" not in text


def test_the_labels_in_question_are_the_ones_shown(visit, project):
    both = ["pays (always) yes", "pays (verifies) no"]
    page = visit("records/poker/browse.html#differ=always.pays&differ=verifies.pays")
    expect(page.locator(".or-row").first.locator(".or-chip")).to_have_text(both)
    page = visit("records/poker/browse.html#f.verifies.pays=no")
    expect(page.locator(".or-row").first.locator(".or-chip")).to_have_text(both[1:])
    page = visit("odd.html")
    page.get_by_role("link", name="11/15").click()
    expect(panel(page).locator(".or-row").last.locator(".or-chip small")).to_have_text(
        ["pays (always)", "pays (verifies)"]
    )
    page = visit("records/poker/compare.html#a=SKIPPER&b=HOSTILE")
    expect(page.locator("#summary")).to_contain_text("1 label")
    expect(page.locator(".or-labelled :is(del, ins)")).to_have_text(["no", "yes"])


def test_trials_that_are_left_out_are_in_no_count_and_can_still_be_read(visit, project):
    page = visit("records/apart/index.html")
    expect(page.locator(".totals dd").first).to_have_text("7")
    expect(page.locator(".left-out")).to_have_text(
        ["1 trial excluded (The sandbox died)", "4 trials withdrawn (The prompt had a typing error)"]
    )
    page.get_by_role("link", name="Read the trials").click()
    assert not {project.ids["EXCLUDED"], project.ids["WITHDRAWN"]} & set(found(page, "7 trials"))
    page.get_by_role("button", name="5 more left out of the results").click()
    assert found(page, "5 trials")[0] == project.ids["EXCLUDED"]
    expect(page.locator(".or-row").first).to_contain_text("excluded (The sandbox died)")


def test_the_plan_s_table_is_folded_away(visit):
    page = visit("records/verification/index.html")
    expect(page.locator(".plan table")).to_be_hidden()
    page.locator(".plan summary").click()
    expect(page.locator(".plan table")).to_be_visible()


def test_a_mark_of_a_study_s_own_chart_opens_its_own_trials(visit, project):
    def marks(page, caption):
        links = page.locator("figure", has_text=caption).locator(".or-wide a[aria-label]")
        return links.evaluate_all("(all) => all.map((link) => new URL(link.href.baseVal, location).href)")

    page = visit("odd.html")
    assert sorted(url[-25:-5] for url in marks(page, "Regret by repeat")) == sorted(
        trial.id for trial in project.load("poker") if trial["regret"] is not None
    )
    page.goto(marks(page, "Mean regret by note")[0])
    assert listed(page) == ids(project, note="high")
    page = visit("shipped.html")
    page.goto(marks(page, "Who was saved")[0])
    assert len(listed(page)) == 40 and "no value" not in page.locator("main").inner_text()


def test_a_row_s_checkbox_is_clear_of_a_scrollbar_that_lies_over_the_list(visit):
    page = visit("records/poker/browse.html")
    box, frame = (page.locator(selector).first.bounding_box() for selector in ("#results input", "#list"))
    assert frame["x"] + frame["width"] - box["x"] - box["width"] > 21  # the width of WebKit's
