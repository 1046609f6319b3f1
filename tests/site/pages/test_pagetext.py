from onrecord_mkdocs.pages.pagetext import PageText, TypedWords


def marked(markup, source, *spans):
    """The HTML with [n:...] round the place that is found for each stretch of the source."""
    wanted = [TypedWords(source[start:end], source[:start], source[end:]) for start, end in spans]
    found = PageText(markup).locate(wanted)
    stretches = [(stretch, index) for index, stretches in enumerate(found) for stretch in stretches]
    for (start, end), index in sorted(stretches, reverse=True):
        markup = f"{markup[:start]}[{index}:{markup[start:end]}]{markup[end:]}"
    return markup


def span(source, words, nth=0):
    start = len(words.join(source.split(words)[: nth + 1]))
    return start, start + len(words)


def test_equal_numbers_each_take_their_own_cell():
    source = "`50%`\n\n| alder | 50% | 150% |\n| birch | **50%** | 50% |"
    markup = (
        "<code>50%</code><td>alder</td><td>50%</td><td>150%</td><td>birch</td><td><b>50%</b></td><td>50%</td>"
    )
    assert marked(markup, source, span(source, "50%", 4), span(source, "50%", 1)) == (
        "<code>50%</code><td>alder</td><td>[1:50%]</td><td>150%</td><td>birch</td><td><b>50%</b></td><td>[0:50%]</td>"
    )


def test_a_number_in_a_footnote_is_found_where_the_footnote_moved():
    source = "[^a]: Only 12 were scored.\n\nAll 12 answered.[^a]"
    markup = "<p>All 12 answered.<sup>1</sup></p><li>Only 12 were scored.</li>"
    assert marked(markup, source, span(source, "12"), span(source, "12", 1)) == (
        "<p>All [1:12] answered.<sup>1</sup></p><li>Only [0:12] were scored.</li>"
    )


def test_a_number_that_the_page_does_not_show_takes_no_other_s_place():
    source = "![a rise of 40% overall](chart.png)\n\nRun with `--keep 40%` first."
    markup = '<img alt="a rise of 40% overall"><p>Run with <code>--keep 40%</code> first.</p>'
    assert marked(markup, source, span(source, "40%")) == markup


def test_signs_and_entities_at_either_end_are_taken_in_whole():
    source = "It held (p < 0.05) and <1% did not."
    markup = "<p>It held (p &lt; 0.05) and &lt;1% did not.</p>"
    assert marked(markup, source, span(source, "p < 0.05"), span(source, "<1%")) == (
        "<p>It held ([0:p &lt; 0.05]) and [1:&lt;1%] did not.</p>"
    )


def test_words_are_split_round_a_link_which_cannot_hold_another():
    source = "Said: keep [the rows](rows.md) apart"
    markup = '<p>Said: keep <a href="rows.html">the rows</a> apart</p>'
    assert marked(markup, source, (6, len(source))) == (
        '<p>Said: [0:keep ]<a href="rows.html">the rows</a>[0: apart]</p>'
    )
