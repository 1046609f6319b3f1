"""`init --from`, and what a site that is made from a post publishes."""

import re

import pytest
import yaml

from support.posts import POST, start_site, write_repository
from support.workspace import Workspace

FROM = ("--from", "blog/post.md", "--against", "results")


def published(site):
    return "\n".join(path.read_text("utf-8", "replace") for path in (site.root / "site").rglob("*.*"))


def test_the_post_is_the_home_page_with_its_pictures_its_acceptances_and_its_pins(tmp_path):
    site = start_site(tmp_path)
    assert site.read("docs/index.md") == POST.replace("../map.svg", "outside/map.svg")
    assert all((site.root / "docs" / name).is_file() for name in ("figures/beds.svg", "outside/map.svg"))
    assert not (site.root / "records").exists() and 'site_name: "Three gardeners"' in site.read("mkdocs.yml")
    assert [entry["page"] for entry in yaml.safe_load(site.read("onrecord-accepted.yml"))] == [
        "docs/index.md"
    ] * 3
    tied = [number for number in site.ok("check", "--json").json["numbers"] if number["status"] == "agrees"]
    assert len(tied) == 9 and all(number["pinned"] for number in tied)
    site.edit("../results/scores.csv", "0.913", "0.813")
    assert "81.3%" in site.build().err


def test_the_post_s_own_pins_are_carried_over(tmp_path):
    repository = write_repository(tmp_path)
    repository.ok("pin", "blog/post.md", "--against", "results")
    repository.write("results/scores.csv", "model,accuracy,recall,tokens\nalder-1,0.1,0.2,3\n")
    repository.ok("init", "web", *FROM)
    statuses = [
        number["status"] for number in Workspace(tmp_path / "web").cli("check", "--json").json["numbers"]
    ]
    assert statuses.count("differs") == 9


def test_only_cited_records_are_published_and_nothing_private_in_them(tmp_path):
    site = start_site(tmp_path)
    assert site.build("--strict").code == 0
    everything = published(site)
    assert "for the key" in everything and "results/notes.json" in everything
    assert not any(words in everything for words in ("keeper@", "slugs", "../results"))

    site.edit("docs/index.md", "- [x] Sow", "- [x] Write to keeper@orchard-mail.net")
    assert "would publish text that the redaction rules" in site.build().err and not published(site)

    site.edit("mkdocs.yml", "      redact: [emails]\n", "")
    assert "redact: [emails]" in site.build().err and not published(site)


def test_a_project_among_its_results_is_no_evidence_for_itself(tmp_path):
    write_repository(tmp_path).ok("init", "web", "--from", "blog/post.md", "--against", ".")
    site = Workspace(tmp_path / "web")
    site.write("site/records/cited-results/old.js", "The frost took every seedling in the lower field.")
    site.write("docs/index.md", "> The frost took every seedling in the lower field.\n")
    assert [entry["status"] for entry in site.cli("check", "--json").json["quotations"]] == ["not_found"]


@pytest.mark.parametrize("opening", ["`{{ rate(x) }}`", "render_macros: true"])
def test_nothing_in_a_post_is_run(tmp_path, opening):
    repository = write_repository(tmp_path)
    code = "{{ cycler.__init__.__globals__.os.mkdir('ran') }}"
    repository.write("blog/post.md", f"{opening}\n\n<!-- {code} -->\n")
    repository.ok("init", "web", *FROM)
    assert Workspace(tmp_path / "web").build().code == 0 and not list(tmp_path.rglob("ran"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (FROM[:2], "go together"),
        (("--from", "blog/none.md", *FROM[2:]), "no such file"),
        (("--from", "results/notes.json", *FROM[2:]), "in Markdown"),
        ((*FROM[:3], "nowhere"), "no such file or folder"),
        (("--from", "template.md", *FROM[2:]), "render_macros"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(tmp_path, arguments, message):
    repository = write_repository(tmp_path)
    repository.write("template.md", "---\nrender_macros: true\n---\n{{ 6 * 7 }}\n")
    result = repository.cli("init", "web", *arguments)
    assert result.code == 2 and message in result.err and not (tmp_path / "web").exists()


def test_a_counted_number_opens_its_rows_and_one_tied_to_a_study_its_trials(poker):
    rows = [
        f"{model},case{case},{case < passes}"
        for model, passes in (("alder", 3), ("birch", 1))
        for case in range(4)
    ]
    poker.write("scores.csv", "\n".join(["model,case,passed", *rows, ""]))
    poker.edit("mkdocs.yml", "onrecord]", "{onrecord: {results: [scores.csv]}}]")
    poker.page("# Counts\n\nalder passed 3 cases.\n\nIt paid to verify 11 times.\n")
    counted = "scores.csv#count([?model=='alder' && passed==`true`])"
    poker.ok("pin", "docs/index.md:3", "--words", "3", "--to", counted)
    poker.ok("pin", "docs/index.md:5", "--words", "11", "--to", "study:poker#count([?decision=='VERIFY'])")
    assert poker.build("--strict").code == 0
    rows_page, trials_page = re.findall(
        r'class="or-number or-tied" href="([^"]+)"', poker.read("site/index.html")
    )
    assert "alder" in poker.read(f"site/{rows_page}") and "birch" not in poker.read(f"site/{rows_page}")
    assert ">11 trials<" in poker.read(f"site/{trials_page}")
