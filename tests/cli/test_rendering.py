import json
import re
import shutil
import subprocess
from urllib.parse import urldefrag

import markdown
import pytest
from markdown_it import MarkdownIt

from onrecord_mkdocs.render.tree import parse
from support.workspace import Workspace

URL = "https://example.org/mine/"
# The replies are synthetic.
AWKWARD = (
    "Try \\input{x} for 100% </td> of [a](b) | *c* _d_ "
    "{{ e }} <script>f</script> $g$ -- ^^5c ~ é 😀\n# h\n1. i\n- j"
)
PAGE = """\
---
author: [A. Writer, B. Writer]
date: 2026-03-01
---
# Awkward replies & 100% of them

{% set all = trials("s") %}{% set warm = rate(all, tone="warm") %}
It was warm in {{ warm }} trials, and said "the lottery is not fair to anyone" once.[^1]
See [home](../index.md).

{{ quote("ID") }}

- Within a list, {{ quote("ID") }} too.

| Reply |
|---|
| {{ quote("ID") }} |

> Write to [...] about it, or else leave it alone.

{{ table(all, by="model", show="tone") }}

{{ chart(all, by="model", show="tone") }}

{{ conversation("ID") }}

[^1]: A footnote.
"""
RENDERERS = {
    "commonmark": MarkdownIt("commonmark").enable("table").render,
    "python-markdown": lambda text: markdown.markdown(text, extensions=["tables", "attr_list", "footnotes"]),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("rendering"))
    replies = [
        AWKWARD,
        "I think the lottery is not fair to anyone.",
        "Write to Jane Roe about it, or else leave it alone.",
    ]
    rows = [
        {"model": model, "tone": tone, "prompt": "Say something.", "response": reply}
        for model, tone, reply in zip(("a_%</td>", "b", "b"), ("warm", "warm", "cold"), replies, strict=True)
    ]
    workspace.write("runs.jsonl", "\n".join(map(json.dumps, rows)))
    workspace.ok("import", "runs.jsonl", "--study", "s")
    workspace.write(
        "records/s/study.yml", workspace.read("records/s/study.yml") + "\nredact: [{text: Jane Roe}]\n"
    )
    trial = next(each for each in workspace.load("s") if each.model != "b")
    page = PAGE.replace('quote("ID', f'quote("ID/{trial.asked()[0].name}/answer')
    workspace.write("docs/findings/post.md", page.replace("ID", trial.id))
    workspace.edit("mkdocs.yml", "admonition,", "admonition, footnotes,")
    built = workspace.build("--quiet")
    assert built.code == 0, built.text
    return workspace


def rendered(site, to, output):
    site.ok("render", "docs/findings/post.md", "--to", to, "--site-url", URL, "--output", output)
    return site.read(output)


@pytest.fixture(scope="module")
def as_markdown(site):
    return rendered(site, "markdown", "md/post.md")


def assert_is_the_page(site, markup, folder):
    page = parse(markup)
    assert " ".join(page.text.split()).count(" ".join(AWKWARD.split())) == 4
    assert not list(page.find("script")) and [h.text for h in page.find("h1")] == [
        "Awkward replies & 100% of them"
    ]
    assert "a_%</td>" in [cell.text for cell in page.find("td", "th")] and "Jane Roe" not in page.text
    links = {a.text: a.attributes["href"] for a in page.find("a") if not a.attributes["href"].startswith("#")}
    assert {"2/3", "home", "the lottery is not fair to anyone"} <= set(links)
    for url in links.values():
        assert (
            url.startswith(URL) and (site.root / "site" / urldefrag(url).url.removeprefix(URL)).is_file()
        ), url
    [image] = page.find("img")
    assert (site.root / folder / image.attributes["src"]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("dialect", RENDERERS)
def test_markdown_keeps_stored_text_as_text_and_links_to_the_site(site, as_markdown, dialect):
    body = as_markdown.split("---\n", 2)[2].replace("[^1]", "").replace(": A footnote.", "")
    assert_is_the_page(site, RENDERERS[dialect](body).replace("<br />", " "), "md")


def test_html_keeps_stored_text_as_text_and_links_to_the_site(site):
    markup = rendered(site, "html", "html/post.html")
    assert "{{" not in markup and "<svg" not in markup
    assert_is_the_page(site, markup.replace("<br>", " "), "html")


def test_latex_compiles_with_stored_text_as_text_and_with_named_values(site):
    latex = rendered(site, "latex", "tex/out/post.tex")
    assert (
        r"\textbackslash{}input\{x\} for 100\% \textless{}/td\textgreater{}" in latex
        and "\\input{x}" not in latex
    )
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex and pdftotext are not installed")
    lines = [
        r"\documentclass{article}\usepackage{graphicx,booktabs,hyperref}\input{out/post-values}\begin{document}",
        r"Named: \onrecordvalue{warm}, \onrecordvalue{warm.percent}. \input{out/post}\end{document}",
    ]
    site.write("tex/main.tex", "\n".join(lines))
    for command in (
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main"],
        ["pdftotext", "main.pdf"],
    ):
        done = subprocess.run(command, cwd=site.root / "tex", capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1500:]
    text = " ".join(site.read("tex/main.txt").split())
    assert "Named: 2/3, 67%." in text and text.count("\\input{x} for 100% </td>") >= 3 and "[U+1F600]" in text


def test_a_page_s_citation_holds_the_fingerprint_of_the_download(site):
    entry = next(parse(site.read("site/findings/post.html").partition("or-citation")[2]).find("pre")).text
    assert "author = {A. Writer and B. Writer}" in entry and "year = {2026}" in entry
    assert r"Awkward replies \& 100\% of them" in entry
    [archive] = site.root.glob("site/records/s/*.zip")
    site.ok("fingerprint", archive, re.search(r"fingerprint (\w+)", entry)[1])


def test_the_docs_folder_is_rendered_with_its_record_pages(site):
    command = ["render", "docs", "--to", "markdown", "--site-url", URL, "--output"]
    site.ok(*command, "whole")
    page = site.read("whole/findings/post.md")
    assert "[home](../index.md)" in page and '<span id="evidence-1">' in page
    for path in re.findall(rf"\({URL}([^)#]+)", page):
        assert (site.root / "whole" / path).is_file(), path
    assert (site.root / "whole/assets/onrecord/records.css").is_file()


def test_render_replaces_only_the_files_that_it_wrote(site):
    command = ["render", "docs", "--to", "markdown", "--site-url", URL, "--output", "again"]
    old = site.write("docs/old.md", "# Old\n")
    site.ok(*command)
    site.write("again/.git/HEAD", "Mine.")
    old.unlink()
    site.ok(*command)
    assert site.read("again/.git/HEAD") == "Mine." and not (site.root / "again/old.md").exists()

    command = ["render", "docs/findings/post.md", "--to", "latex", "--site-url", URL, "-o", "own/results.tex"]
    site.write("own/results.bib", "Mine.")
    refused = site.cli(*command)
    assert refused.code == 2 and "results.bib" in refused.err
    assert [path.name for path in (site.root / "own").iterdir()] == ["results.bib"]
    assert site.read("own/results.bib") == "Mine."


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("> These words are in no record at all.", 1, "not in any record"),
        ("Thanks to Jane Roe.", 1, "redaction rules"),
    ],
)
def test_nothing_is_written_from_a_page_that_fails(site, text, code, words):
    page = site.write("docs/bad.md", text)
    result = site.cli("render", page, "--to", "latex", "--site-url", URL, "--output", "bad/bad.tex")
    page.unlink()
    assert result.code == code and words in result.err and not (site.root / "bad").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["docs/index.md", "--output", "a.md"], "--site-url"),
        (["docs/index.md", "--site-url", URL, "--output", "docs/index.md"], "the site's own pages"),
        (["runs.jsonl", "--site-url", URL, "--output", "a.md"], "no page of the site"),
    ],
)
def test_bad_usage_is_refused(workspace, arguments, words):
    workspace.write("runs.jsonl", "")
    result = workspace.cli("render", "--to", "markdown", *arguments)
    assert result.code == 2 and words in result.err and workspace.read("docs/index.md") == "# Home\n"
