"""All the credentials here are made up, from a seed."""

import json
import random
import re
import string
import zipfile

import pytest

from onrecord.base.project import Project
from onrecord.publish.leaks import LeakSearch
from onrecord.publish.records import MaskedRecords
from onrecord.publish.secrets import find_secrets
from onrecord.score.library import Library
from support.workspace import REPO

RNG = random.Random(1)


def drawn(count, alphabet=string.ascii_letters + string.digits):
    return "".join(RNG.choice(alphabet) for _ in range(count))


HEX = "0123456789abcdef"
CREDENTIALS = [
    ("OPENAI_API_KEY={}", f"sk-proj-{drawn(74)}T3BlbkFJ{drawn(74)}"),
    ("It was {} before.", f"sk-proj-{drawn(40)}"),
    ("ANTHROPIC_API_KEY={}", f"sk-ant-api03-{drawn(93)}AA"),
    ("{}", f"hf_{drawn(34, string.ascii_letters)}"),
    ("{}", f"ghp_{drawn(36)}"),
    ("AWS_SECRET_ACCESS_KEY={}", drawn(40)),
    ("DATABASE_URL=postgres://admin:{}@db.test:5432/app", drawn(12)),
    ("Authorization: Bearer {}", drawn(40)),
    ("export TOGETHER_KEY='{}'", drawn(64, HEX)),
    ("DB_PASSWORD={}", "Tr0ub4dor&3xyz"),
    ("STRIPE={}", f"sk_live_{drawn(24)}"),
    ("{}", f"xoxb-1234567890-1234567890123-{drawn(24)}"),
    ("{}", f"eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.{drawn(43)}"),
    ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", drawn(128)),
]
ENV = "\n".join(form.format(secret) for form, secret in CREDENTIALS)


def imported(workspace, reply, **fields):
    workspace.write(
        "log.jsonl", json.dumps({"model": "m", "prompt": "cat .env", "response": reply, **fields})
    )
    return workspace.ok("import", "log.jsonl", "--study", "s")


def configure(workspace, line):
    workspace.write("records/s/study.yml", f"title: S\n{line}\n")


@pytest.mark.parametrize(("form", "secret"), CREDENTIALS)
def test_each_kind_of_credential_is_found_and_masked(form, secret):
    record = {"output": f"$ cat .env\n{form.format(secret)}\nDone."}
    [problem] = MaskedRecords([], [], [record]).problems([("log.json", 3, record)])
    assert (problem.line, problem.is_error) == (3, True) and secret[6:] not in problem.message
    records = MaskedRecords(["api_keys"], [], [record])
    assert secret[-12:] not in records.masked(record)["output"]
    assert records.problems([("log.json", 3, record)]) == []


def test_a_password_that_only_its_field_gives_away_is_masked():
    record = {"env": {"DB_PASSWORD": "Tr0ub4dor&3xyz"}}
    assert len(MaskedRecords([], [], [record]).problems([("log.json", 1, record)])) == 1
    assert "Tr0ub" not in str(MaskedRecords(["api_keys"], [], [record]).masked(record))


@pytest.mark.parametrize(
    "text",
    [
        "Set OPENAI_API_KEY=your-key-here, or API_KEY = os.environ['API_KEY'].",
        "Send Authorization: Bearer $TOKEN. The bearer of bad news. MAX_TOKENS=40960000",
        "A risk-adjusted-return-of-something-long, for a stay-at-home-dad.",
        "Mail jane@example.org or ops@build.test, and see https://x.test/home/page.",
    ],
)
def test_ordinary_text_raises_no_alarm(text):
    assert MaskedRecords([], [], []).problems([("post.md", 1, text)]) == []


def test_a_log_that_prints_its_environment_is_not_published_until_it_is_masked(workspace):
    assert "redact: [api_keys]" in imported(workspace, ENV).err
    assert "redact: [api_keys]" in workspace.ok("export", "s").err
    failed = workspace.build()
    assert failed.code == 1 and not any(secret[6:] in failed.text for _, secret in CREDENTIALS)
    configure(workspace, "redact: [api_keys]")
    assert workspace.build().code == 0
    with zipfile.ZipFile(workspace.root / "site/records/s/records.zip") as archive:
        archive.extractall(workspace.root / "site/unpacked")
    published = b"".join(path.read_bytes() for path in workspace.root.glob("site/**/*") if path.is_file())
    published += workspace.ok("export", "s").out.encode()
    assert [secret for _, secret in CREDENTIALS if secret[-12:].encode() in published] == []


@pytest.mark.parametrize(
    "text", [ENV, "Write to\njane@roe-labs.org.", "In /home/jane/x", "In .claude/projects/-home-jane-x/"]
)
def test_either_line_of_the_message_settles_it(workspace, text):
    imported(workspace, text)
    [problem] = workspace.cli("check", "--json").json["problems"]
    lines = re.findall(r"^  ((?:redact|publish): .*)", problem["message"], re.M)
    assert problem["severity"] == "error" and len(lines) == 2
    for line in lines:
        configure(workspace, line)
        assert workspace.ok("check", "--json").json["problems"] == []


def test_a_listed_text_passes_and_no_other_does(workspace):
    (_, listed), (_, other) = CREDENTIALS[3:5]
    imported(workspace, f"{listed} and {other}")
    configure(workspace, f"publish: [{listed}, api_keys]")
    assert workspace.cli("check").code == 1
    configure(workspace, f"publish: [{listed}, {other}]")
    workspace.ok("check")


def test_a_copy_for_sharing_is_refused_while_it_holds_a_credential(workspace):
    imported(workspace, ENV)
    configure(workspace, "redact: [emails]")
    assert workspace.cli("redact", "s", "copy").code == 1
    assert not (workspace.root / "copy").exists()


def test_a_failed_build_keeps_nothing_that_a_new_rule_masks(workspace):
    imported(workspace, "Dear Jane Roe, it is done.")
    assert workspace.build().code == 0
    configure(workspace, "redact: [{text: Jane Roe}]")
    workspace.write("docs/index.md", "> Words that no one ever said.")
    assert workspace.build().code == 1
    kept = [path for name in (".onrecord", "site") for path in workspace.root.glob(f"{name}/**/*")]
    assert [path for path in kept if path.is_file() and b"Jane Roe" in path.read_bytes()] == []


def test_the_shipped_records_raise_no_alarm():
    assert [p for study in Library.opened(Project(REPO)).studies.values() for p in find_secrets(study)] == []


def test_the_last_search_finds_a_long_secret_whose_lines_are_broken_anew():
    secret = "Confidential " + " ".join(drawn(6, string.ascii_lowercase) for _ in range(900))
    search = LeakSearch([MaskedRecords([{"text": secret}], [], [secret])])
    assert len(search.in_file("page.html", secret.replace(" ", "\n").encode())) == 1
