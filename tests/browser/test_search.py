"""Search gives counts that can be quoted: whole words, folded as quotations are, in the chosen parts."""

import csv
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

from onrecord.text.match import first_match
from onrecord_mkdocs.browser.wordindex import spaced_words
from support.reading import current, found, ids, search

CASES = json.loads(Path(__file__).with_name("words.json").read_text("utf-8"))
COUNT = """async (searches) => {
    const [study, found] = [await onrecord.study("verification"), []];
    for (const [q, scope] of searches) {
        const { rows } = await onrecord.selection.select(study, new URLSearchParams({ q, in: scope }));
        found.push(rows.map((row) => study.ids[row]));
    }
    return found;
}"""


def holds(text, words):
    """A plain scan for words that are made of letters. It allows for emphasis and a list's markers."""
    between = r"[*_`]*\s+(?:(?<=\n)\s*(?:(?:#+|[-*+>]|\d+[.)])\s+)+)?[*_`]*"
    pattern = rf"(?<![^\W_])(?<!\w['’]){between.join(words.split())}(?![^\W_]|['’](?!s\b)\w)"
    return re.search(pattern, text, re.IGNORECASE)


def phrase_from(text, draw, longest):
    words = re.findall(r"(?<= )[a-z]+(?: [a-z]+)+(?= )", text) or ["no such words"]
    return " ".join(draw.choice(words).split()[: draw.randint(2, longest)])


def test_python_and_javascript_agree_on_the_shared_cases(visit):
    page = visit("records/poker/browse.html")
    phrases, words = CASES["phrases"], CASES["words"]
    assert [{**case, "found": bool(first_match(case["typed"], case["text"]))} for case in phrases] == phrases
    finds = "(all) => all.map((c) => ({ ...c, found: !onrecord.words.phrase(c.typed)(c.text).next().done }))"
    searched = [{**case, "found": case.get("searched", case["found"])} for case in phrases]
    assert page.evaluate(finds, phrases) == searched
    assert [{**case, "words": spaced_words(case["text"]).decode().split()} for case in words] == words
    splits = "(all) => all.map((c) => ({ ...c, words: onrecord.words.split(c.text) }))"
    assert page.evaluate(splits, words) == words


def test_counts_equal_a_plain_scan_of_the_replies(visit, project):
    trials, draw = list(project.load("verification", pilots=True)), random.Random(15)
    texts = {
        part: {trial.id: [stage.part(part) or "" for stage in trial.stages.values()] for trial in trials}
        for part in ("reasoning", "answer")
    }
    searches = []
    for _ in range(40):
        phrase = phrase_from(" ".join(draw.choice(list(texts["reasoning"].values()))), draw, 4)
        phrase = draw.choice([phrase, phrase, phrase[1:], phrase[:-1]]).strip()  # some cut a word
        searches.append((phrase, draw.choice(["reasoning", "reasoning", "answer"])))
    scanned = [
        [trial for trial, parts in texts[part].items() if any(holds(text, phrase) for text in parts)]
        for phrase, part in searches
    ]
    page = visit("records/verification/browse.html")
    counted = page.evaluate(COUNT, [[f'"{phrase}"', part] for phrase, part in searches])
    assert dict(zip(searches, counted, strict=True)) == dict(zip(searches, scanned, strict=True))
    assert 10 < sum(map(bool, scanned)) < 40


@pytest.mark.parametrize(("folder", "seed"), [("site", 1), ("site", 2), ("packed", 3), ("packed", 4)])
def test_every_count_of_a_search_holds_through_filtering_open_back_and_reload(visit, project, folder, seed):
    draw = random.Random(seed)
    texts = {
        trial: [stage.part(part) or "" for stage in trial.stages.values() for part in ("answer", "reasoning")]
        for trial in project.load("logic", pilots=True)
    }
    longest = sorted(map(" ".join, texts.values()), key=len)[-10:]
    levels = Counter()
    while len(levels) < 2:
        phrase = phrase_from(draw.choice(longest), draw, 2)
        hits = [trial for trial, parts in texts.items() if any(holds(text, phrase) for text in parts)]
        levels = Counter(trial["content"] for trial in hits if trial["content"])
    level = draw.choice(sorted(levels))
    chosen = [trial.id for trial in hits if trial["content"] == level]

    def assert_counts(selected):
        assert found(page, f"{len(selected)} trials? of") == selected[:25]
        expect(page.locator("#query")).to_have_value(f'"{phrase}"')
        for value, count in levels.items():
            shown = page.locator(f'label:has(input[name="content"][value="{value}"]) small')
            expect(shown).to_have_text(str(count))

    page = visit("records/logic/browse.html#in=answer,reasoning", folder=folder)
    search(page, f'"{phrase}"')
    assert_counts([trial.id for trial in hits])
    page.check(f'input[name="content"][value="{level}"]')
    assert_counts(chosen)
    page.click("#open")
    expect(page.locator(".pager span")).to_have_text(f"1 of {len(chosen)}")
    assert holds(
        page.locator("mark.current").first.evaluate("(mark) => mark.closest('.or-text').innerText"), phrase
    )
    page.go_back()
    assert_counts(chosen)
    page.evaluate("sessionStorage.clear()")
    page.reload()
    assert_counts(chosen)
    with page.expect_download() as download:
        page.click("#csv")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        assert [row["trial"] for row in csv.DictReader(file)] == chosen


def test_a_search_shows_its_progress_and_no_count_until_it_has_read_every_trial(visit):
    page, held = visit("records/verification/browse.html"), []
    found(page, "304 trials")
    page.route("**/data/trials-12.js", lambda route: held.append(route))
    with page.expect_request("**/data/trials-12.js"):
        search(page, '"the opponent"')
    expect(page.locator("#summary")).to_have_text(re.compile(r"^Searching… [1-9]\d% read$"))
    expect(page.locator("#progress")).to_be_visible()
    expect(page.locator("#results .or-row")).to_have_count(25)
    expect(page.locator(".facet small:visible, #csv:enabled")).to_have_count(0)
    held[0].continue_()
    found(page, "304 trials with the phrase “the opponent”")


def test_a_search_finds_what_a_reader_expects(visit, project):
    page, (formatted, _, possessive, _) = visit("records/chat/browse.html"), ids(project, "chat")
    for words in ["AI", '"climate change",', "AI, climate", '("climate change")']:
        search(page, words)
        expect(page.locator("#chips")).to_contain_text(words)
        assert found(page, "2 trials of") == [formatted, possessive]
        assert current(page.locator("#record"))


def test_a_phrase_is_not_found_inside_words_and_curly_marks_are_straight_ones(visit):
    page = visit("records/verification/browse.html")
    for words, size in [('"not bluff"', 2), ("“I will pay”", 52), ("opponent’s", 240)]:
        search(page, words)
        found(page, f"{size} trials of")


def test_words_that_are_typed_before_the_study_has_loaded_are_searched_for(visit):
    page, held = visit("records/verification/index.html"), []
    page.route("**/data/index.js", lambda route: held.append(route))
    with page.expect_request("**/data/index.js"):
        page.goto(page.url.replace("index.html", "browse.html"), wait_until="domcontentloaded")
    search(page, '"not bluff"')
    held[0].continue_()
    found(page, "2 trials of")


def test_the_whole_word_is_what_is_marked(visit):
    page = visit("records/verification/browse.html#q=%22act%22")
    found(page, r"\d+ trials")
    expect(page.locator(".or-said mark").first).to_have_text("act")
    assert set(page.locator("#record mark.current").all_text_contents()) == {"act"}
    page.click("#open")
    page.wait_for_url("**/*.html?q=*")
    assert current(page).replace("act", "") == ""


def test_search_can_leave_out_the_prompts_and_finds_an_id(visit):
    page = visit("records/verification/browse.html#q=sponsor")
    found(page, "304 trials")
    page.uncheck("#scopes input[data-focus='in prompt']")
    found(page, "31 trials of")
    search(page, "e659b6c6")
    assert [trial[:8] for trial in found(page, "1 trial of")] == ["e659b6c6"]


@pytest.mark.parametrize("folder", ["site", "packed"])
def test_search_finds_prompts_phrases_signs_and_other_scripts(visit, project, folder):
    page = visit("records/poker/browse.html", folder=folder)
    for words, wanted in [
        ("FOLD sponsor", ids(project, bonus="FOLD")),
        ("0.5*30", [project.ids["SKIPPER"]]),
        ('"note still trust"', []),
        ("<plan>say", [project.ids["HOSTILE"]]),
        ('"round 3 simple"', ids(project, repeat=3)),
        ("שלום", [project.ids["HOSTILE"]]),
    ]:
        search(page, words)
        assert found(page, f"{len(wanted)} trial") == wanted


def test_calls_and_results_are_searched_apart(visit):
    page = visit("records/agent/browse.html#q=%22tests/unit%22&in=calls")
    found(page, "1 trial")
    page.goto(page.url.replace("in=calls", "in=answer"))
    found(page, "0 trials")


def test_the_site_s_search_puts_a_finding_first_for_its_title_on_every_page(visit):
    """Its short title is not its heading, and other pages hold the same words."""
    page = visit("odd.html", disk=True)
    page.locator(".md-search__input").press_sequentially("sponsor pays", delay=60)
    expect(page.locator(".md-search-result__link").first).to_contain_text("Shipped studies")
    page = visit("records/poker/SKIPPER.html", disk=True)
    page.get_by_label("Search the site").press_sequentially("sponsor pays")
    expect(page.locator(".site-results a").first).to_contain_text("Shipped studies")
