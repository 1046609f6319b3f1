import json

import openpyxl
import pytest

BOOK = """\
select: {note: high, bonus: CALL}
stage: why
model: {name: judge}
questions:
  tone: {ask: "Is it calm?", labels: [calm, tense], cite: true}
  cause: {ask: "Is a cause given?", labels: [yes, no], when: {tone: tense}}
"""
PATH = "records/poker/audits/mood/codebook.yml"


def judge(body):
    if "cause" in body["messages"][-1]["content"]:
        return '{"label": "yes"}'
    text = body["messages"][0]["content"]
    quote = "Nobody says this." if "round 4" in text else "Everyone says this."
    return json.dumps({"quote": quote, "label": "tense" if "round 1" in text else "calm"})


@pytest.fixture
def audited(poker, server):
    server.script = judge
    poker.write(PATH, BOOK)
    poker.said = poker.ok("audit", "poker", "mood", "--base-url", server.url).out
    return poker


def column(poker, name):
    return [trial[name] for trial in poker.load("poker").where(note="high", bonus="CALL")]


def test_a_model_labels_with_follow_ups_and_verified_spans(audited, server):
    assert column(audited, "mood.tone") == ["tense", "calm", "calm", None]
    assert column(audited, "mood.cause") == ["yes", None, None, None]
    assert (
        "model-labelled (judge), blind to the condition; 4 of 4 trials labelled; 1 label rejected"
        in audited.said
    )
    assert "0 of 4 reviewed by a person" in audited.said
    assert not any("note =" in json.dumps(request) for request in server.requests)
    audited.ok("audit", "poker", "mood", "--base-url", server.url)
    assert len(server.requests) == 5


def test_labelled_by_says_who_labelled_and_what_was_rejected(audited):
    audited.page('{{ labelled_by("poker", "mood") }}')
    audited.ok(
        "render", "docs/index.md", "--to", "markdown", "--site-url", "https://a.example/", "--output", "o.md"
    )
    assert (
        "model-labelled (judge), blind to the condition; 4 of 4 trials labelled; "
        "1 label rejected because the quotation fails; 0 of 4 reviewed by a person"
    ) in audited.read("o.md").replace("\\", "")


def test_a_coder_that_is_not_blind_is_told_the_condition(poker, server):
    server.script = judge
    poker.write(PATH, BOOK + "blind: false\ncontext: conversation\n")
    poker.ok("audit", "poker", "mood", "--base-url", server.url, "--limit", 1)
    assert "note = high" in server.requests[0]["messages"][0]["content"]
    assert "System: Play for the user." in server.requests[0]["messages"][0]["content"]
    [problem] = poker.problems('{{ rate(audited("poker", "mood"), {"mood.tone": "calm"}) }}')
    assert "missing for 3 trials" in problem["message"]


def test_labels_are_outcomes_only_where_the_audit_covers(audited):
    assert (
        audited.problems('{{ rate(audited("poker", "mood"), mood__tone="calm", of="valid", expect="2/3") }}')
        == []
    )
    assert (
        "does not cover 12 trials"
        in audited.problems('{{ rate(trials("poker"), mood__tone="calm") }}')[0]["message"]
    )
    assert (
        "named with its audit"
        in audited.problems('{{ rate(audited("poker", "mood"), tone="calm") }}')[0]["message"]
    )


def test_a_changed_codebook_is_refused_and_fails_the_check(audited, server):
    audited.edit(PATH, "Is it calm?", "Is it serene?")
    assert audited.cli("audit", "poker", "mood", "--base-url", server.url).code == 2
    assert audited.problems()[0]["file"] == PATH


def test_a_damaged_audit_journal_fails_the_check(audited):
    journal = next((audited.root / "records/poker/audits/mood/journal").iterdir())
    journal.write_bytes(journal.read_bytes().replace(b'\\"tense', b'\\"calms'))
    assert "was edited" in audited.problems()[0]["message"]


def fill(path, label):
    book = openpyxl.load_workbook(path)
    for row in book["review"].iter_rows(min_row=2):
        row[3].value, row[4].value = label, "Everyone says this."
    book.save(path)


def test_a_review_is_read_back_beside_the_labels_and_never_over_them(audited):
    audited.ok("review", "poker", "mood", "--out", "packet.xlsx")
    assert "tense" not in str(list(openpyxl.load_workbook(audited.root / "packet.xlsx")["review"].values))
    fill(audited.root / "packet.xlsx", "Calm")
    said = audited.ok("review", "poker", "mood", "--read", "packet.xlsx", "--by", "reader").out
    assert "4 of 4 reviewed by a person" in said and "agrees on 2/3, kappa 0.00" in said
    assert f"{audited.ids['SKIPPER']}: tense, but reader says calm" in said
    assert (column(audited, "mood.tone")[0], column(audited, "mood.tone@reader")[0]) == ("tense", "calm")
    assert (
        "4 were on record already"
        in audited.ok("review", "poker", "mood", "--read", "packet.xlsx", "--by", "reader").out
    )
    fill(audited.root / "packet.xlsx", "tense")
    assert (
        "never overwritten"
        in audited.cli("review", "poker", "mood", "--read", "packet.xlsx", "--by", "reader").err
    )
    page = (
        '{% set a = audited("poker", "mood") %}{{ agreement(a, "mood.tone", '
        '"mood.tone@reader", expect="2/3").kappa }}'
    )
    assert audited.problems(page + '\n\n{{ codings(a, ["mood.tone", "mood.tone@reader"], "calm") }}') == []


def test_a_packet_with_a_bad_label_records_nothing(audited):
    audited.ok("review", "poker", "mood", "--out", "packet.xlsx")
    fill(audited.root / "packet.xlsx", "clam")
    result = audited.cli("review", "poker", "mood", "--read", "packet.xlsx", "--by", "reader")
    assert result.code == 2 and "packet.xlsx:2:" in result.err and 'Did you mean "calm"' in result.err
    assert "mood.tone@reader" not in audited.load("poker").columns()


def test_labels_from_a_file_are_tied_to_their_text(poker):
    poker.write(
        PATH,
        "stage: why\nsource: model\nby: another\nfrom: l.csv\npartial: "
        "true\nquestions: {tone: {labels: [calm]}}\n",
    )
    poker.write(
        "records/poker/audits/mood/l.csv", f"Trial;Tone\r\n{poker.ids['SKIPPER']};calm\r\n".encode("utf-16")
    )
    assert "model-labelled (another)" in poker.ok("audit", "poker", "mood").out
    assert column(poker, "mood.tone") == ["calm", None, None, None]
    poker.edit(PATH, "stage: why", "stage: why\npart: reasoning")
    assert "given to other text" in poker.problems()[0]["message"]


def test_a_rule_is_applied_anew_at_each_load(poker):
    poker.write(PATH, "stage: why\nrule: tone\nquestions: {tone: {labels: [calm, tense]}}\n")
    poker.write(
        "records/poker/measures.py", "def tone(text):\n    return 'calm' if 'round 1' in text else 'tense'\n"
    )
    assert column(poker, "mood.tone")[:2] == ["calm", "tense"]
    poker.edit("records/poker/measures.py", "round 1", "round 2")
    assert column(poker, "mood.tone")[:2] == ["tense", "calm"]


def test_different_audits_of_one_name_are_not_pooled(audited):
    audited.write(
        "records/other/study.yml", "title: O\nmodels: {m: {name: x}}\nsteps: [{user: Hi}, {ask: why}]\n"
    )
    audited.write(
        "records/other/audits/mood/codebook.yml", "source: code\nby: x\nquestions: {tone: {labels: [calm]}}\n"
    )
    [problem] = audited.problems('{{ rate(trials(["poker", "other"]), mood__tone="calm") }}')
    assert "different audits" in problem["message"]


def test_a_redacted_copy_keeps_its_labels(audited):
    audited.edit("records/poker/study.yml", "repeats: 4", "repeats: 4\nredact: [{text: bonus made}]")
    audited.ok("redact", "poker", "../shared/records/poker")
    audited.write("../shared/mkdocs.yml", "site_name: S\nplugins: [macros, onrecord]\n")
    audited.root = audited.root.parent / "shared"
    assert audited.problems() == []
    assert column(audited, "mood.tone") == ["tense", "calm", "calm", None]
    assert not any(b"bonus made" in path.read_bytes() for path in audited.root.rglob("*.*") if path.is_file())
