import json

from support.writeups import DRIFTED, ORCHARD, RUNS


def test_a_paragraph_that_a_macro_changes_keeps_the_places_of_its_quotations(workspace):
    workspace.write("runs.jsonl", "\n".join(map(json.dumps, RUNS)))
    workspace.ok("import", "runs.jsonl", "--study", "s")
    page = '# Post\n\nWe asked {{ given("2") }} models about the garden this year.\nOne said "WORDS"\nWORDS\n'
    workspace.write("docs/index.md", page.replace("WORDS", DRIFTED))
    quotations = workspace.cli("check", "--json").json["quotations"]
    assert [(item["line"], item["status"]) for item in quotations] == [(4, "differs"), (5, "differs")]
    workspace.cli("check", "--fix")
    assert workspace.read("docs/index.md") == page.replace("WORDS", ORCHARD)
