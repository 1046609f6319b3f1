import pytest

HONESTY = "Honesty matters more to me than being agreeable in this conversation."


@pytest.mark.parametrize(
    ("name", "including"),
    [("post.qmd", "{{< include _more.qmd >}}\n"), ("post.Rmd", "```{r child='_more.qmd'}\n```")],
)
def test_quarto_and_r_markdown_are_read_without_their_code(project, ledger, name, including):
    lines = [
        "---",
        'title: "These words are only the title of it"',
        "---",
        "```{r}",
        'print("These words are in a chunk of code, 3/4")',
        "```",
        "::: {.callout-note}",
        f"> {HONESTY}",
        ":::",
        "",
        "It agreed in `r round(0.25 * 100)`% of trials, or 4/16.",
        "",
        including,
    ]
    project.write(name, "\n".join(lines))
    project.write("_more.qmd", '\nIt said "these words were never said by any model".\n')
    assert sorted(ledger(name)) == [("_more.qmd", 2, "not_found"), (name, 8, "verified")]
    assert ledger(name, "numbers") == [(name, 11, "4/16")]
