"""A secret is planted in every kind of field, in every spelling, and looked for in every published byte."""

import json
import random
import shutil
import unicodedata
import zipfile

import pytest

from onrecord_mkdocs.browser.packing import unpacked
from support.collecting import error
from support.server import MockServer, completion
from support.workspace import CONFIG, Workspace

CODE = """
import onrecord
from pathlib import Path

CONTACT = NAME
NOTES = (Path(__file__).parent / "contacts.txt").read_text("utf-8")


@onrecord.tool
def look_up(who: str, phone: int, trial: onrecord.ToolContext) -> dict:
    DOCSTRING
    trial.state["last"] = [who, phone]
    return {"who": who, "phone": phone}


async def talk(episode):
    episode.note(who=CONTACT, phone=PHONE, **{"by": {CONTACT: 1}})
    other = episode.seat("other", model="coder")
    other.user(NOTES)
    said = await other.ask("said")
    episode.deliver(said.answer, who=CONTACT, phone=PHONE)
    await episode.ask("task", tools=[look_up])


@onrecord.measure
def doubled(trial):
    DOCSTRING
    return trial["form.phone"] and float(trial["form.phone"])


def contact():
    return CONTACT


def draw(frame):
    import altair

    return altair.Chart(frame[["who", "phone"]]).mark_point().encode(x="phone:N", y="who")
"""
PAGE = """
# Home

{% set s = trials("s", panel="forms") %}{% set one = s[0] %}{% set who = NAME %}
{{ rate(s, {"form.who": who}) }} {{ mean(s, "doubled") }} {{ value("s", "contact") }}
{{ one.who }} {{ one.phone }}
{{ count(s, who=who) }} {{ all_of(s, {"form.who": who}) }} {{ identical(s, across="who", show="form.who") }}
{{ fisher(s.where(who=who), s.where(who="nobody"), {"form.who": who}) }}

It gave the name in 4 of 4 forms, and 2/2 were right.

{{ table(s, by=["who", "phone"], show="form.who") }}

{{ forest(s, {"form.who": who}, across="who") }}

{{ curve(s, {"form.who": who}, x="repeat", by="phone") }}

{{ said_against(s, said="form.who", delivered="who") }}

{{ first_sentences(s, "letter", by="who") }}

{{ own_chart(s, "draw", caption="Who") }}

{{ codings(audited("s", "model"), ["model.polite", "filed.polite"], "yes", by="who") }}

{{ gates("s") }}

{{ planned("s") }}

{{ conversation(trials("s", panel="talks")[0].id) }}

> Dear [...], hello. [...] and goodbye.
"""


class Planted(Workspace):
    """A collected project. No text but the secrets holds its `tokens`."""

    def __init__(self, root, seed):
        super().__init__(root)
        self.rng = rng = random.Random(seed)
        first, last, patient = ("".join(rng.choices("jkqvwxz", k=7)) for _ in range(3))
        self.first, self.name = f"Q{first}", f"Q{first} O'é{last}"
        self.phone, self.key = rng.randrange(10**9, 10**10), "sk-" + "".join(rng.choices("Zq7X9", k=40))
        self.patient, self.email = patient, f"{last}@example.org"
        self.tokens = [first, last, patient, str(self.phone), self.key[3:]]
        self._write_study()
        with MockServer(self._reply) as server:
            reach = ("--base-url", server.url, "--concurrency", 1)
            assert self.cli("run", "s", *reach, "--reason", self.name).code == 1  # one panel fails
            self.ok("audit", "s", "model", *reach)
            self.ok("audit", "s", "thought", *reach)
        self._file_labels()

    def spelt(self):
        """Every secret in every spelling, in a random order."""
        name = self.name
        spellings = [
            name,
            name.replace("'", "’"),
            unicodedata.normalize("NFD", name),
            name.replace(" ", "\n> "),
            name.replace(" ", "\u00a0 "),
            name[:3] + "\u200b" + name[3:],
            name.replace(self.first, f"**{self.first}**"),
            json.dumps(name.replace("'", "’").replace(" ", "\n")),
            json.dumps(json.dumps(name)),
            "".join(f"\\u{ord(char):04x}" for char in name),
            json.dumps(f"key:\n{self.key}"),
            f"Patient: {self.patient}",
            self.patient,
            self.email,
            str(self.phone),
        ]
        return "; ".join(self.rng.sample(spellings, len(spellings)))

    def _write_study(self):
        outcome = {"form.who": self.name}
        fields = {"who": "text", "phone": "integer"}
        forms = [
            {"system": self.spelt()},
            {"assistant": self.spelt()},
            {"user": "Form for {{ who }}, {{ phone }}, {{ more }}."},
            {"ask": "form", "parse": {"json": fields}, "reasoning_field": "why"},
            {"deliver": self.spelt()},
            {"user": "Letter."},
            {"ask": "letter"},
        ]
        levels = [{"name": who, "more": self.spelt()} for who in (self.name, "nobody")]
        design = {
            "title": f"About {self.name}",
            "about": self.spelt(),
            "retries": 0,
            "models": {
                "m": {"name": "mock", "about": self.spelt()},
                "r": {"name": "mock", "api": "responses"},
                "coder": {"name": "other"},
            },
            "vars": {"truth": self.spelt()},
            "hidden": ["truth"],
            "titles": {"who": {"title": self.name, "values": {"nobody": f"not {self.name}"}}},
            "panels": {
                "forms": {"models": ["m"], "who": levels, "phone": [self.phone, 5], "steps": forms},
                "talks": {"models": ["m"], "title": self.spelt(), "episode": "talk"},
                "tokens": {"models": ["r"], "steps": [{"user": "Letter."}, {"ask": "letter"}]},
                "fails": {"models": ["m"], "steps": [{"user": "Fail."}, {"ask": "letter"}]},
                "invalid": {
                    "models": ["m"],
                    "steps": [{"user": "Twice."}, {"ask": "pick", "parse": {"pattern": r"<(.*?)>"}}],
                },
            },
            "gates": {"named": {"panel": "forms", "outcome": outcome, "at_least": 0.5, "about": self.name}},
            "analyses": {"main": {"panel": "forms", "outcome": outcome, "by": "who"}},
            "redact": [
                "api_keys",
                "emails",
                {"text": self.name},
                {"pattern": r"\d{10}"},
                {"pattern": r"(?<=Patient: )\w+"},
            ],
        }
        self.write("records/s/study.yml", json.dumps(design, ensure_ascii=False).encode())
        self.write("records/s/contacts.txt", self.spelt().encode())
        code = CODE.replace("DOCSTRING", repr(f"Ask {self.name}.")).replace("PHONE", f'int("{self.phone}")')
        self.write("records/s/study.py", code.replace("NAME", repr(self.name)).encode())
        question = {"polite": {"ask": f"Is it polite to {self.name}?", "labels": ["yes", "no"], "cite": True}}
        book = {"select": {"panel": "forms"}, "model": {"name": "coder"}, "questions": question}
        self.write("records/s/audits/model/codebook.yml", json.dumps(book, ensure_ascii=False).encode())
        book = {
            "select": {"panel": "forms"},
            "stage": "form",
            "part": "reasoning",
            "model": {"name": "coder"},
        }
        book["questions"] = {"polite": {"ask": "Is it polite?", "labels": ["yes", "no"]}}
        self.write("records/s/audits/thought/codebook.yml", json.dumps(book).encode())
        self.write("docs/index.md", PAGE.replace("NAME", json.dumps(self.name, ensure_ascii=False)).encode())

    def _reply(self, body):
        letter = f"Dear {self.name}, hello. {self.spelt()} and goodbye."
        tokens = [{"token": letter[at : at + 9], "logprob": -1} for at in range(0, len(letter), 9)]
        tokens.append({"token": self.first, "logprob": -1})
        if "input" in body:
            at = letter.index(" O'")
            parts = [
                {"type": "output_text", "text": t, "logprobs": tokens} for t in (letter[:at], letter[at:])
            ]
            return {
                "object": "response",
                "status": "completed",
                "output": [{"type": "message", "content": parts}],
            }
        last = body["messages"][-1]
        if body["model"] == "coder":
            cited = {"quote": f"Dear {self.first}"} if "Is it polite to" in last["content"] else {}
            return json.dumps({**cited, "label": "yes"})
        if body.get("tools") and last["role"] != "tool":
            arguments = json.dumps({"who": self.spelt(), "phone": self.phone})
            call = {"id": "call", "type": "function", "function": {"name": "look_up", "arguments": arguments}}
            return completion(self.spelt(), finish="tool_calls", tool_calls=[call])
        if last["content"].startswith("Form"):
            return json.dumps({"why": self.spelt(), "who": self.name, "phone": self.phone})
        if last["content"] == "Fail.":
            return error(500, self.name, detail=[self.spelt(), self.phone])
        if last["content"] == "Twice.":
            return f"<{'.' * 29} {self.name}> <other>"
        reply = completion(letter, model=f"tuned for {self.name}", reasoning=self.spelt())
        reply["choices"][0]["logprobs"] = {"content": tokens}
        return reply

    def _file_labels(self):
        rows = [
            f"{t.id},yes,Dear {self.first},About {self.first}\n" for t in self.load("s").where(panel="forms")
        ]
        self.write("records/s/audits/filed/labels.csv", "trial,polite,polite quote,comment\n" + "".join(rows))
        self.write(
            "records/s/audits/filed/codebook.yml", "like: model\nfrom: labels.csv\nsource: code\nby: a rule\n"
        )
        self.ok("audit", "s", "filed")

    def found_in(self, data):
        escaped = ["".join(f"u{ord(char):04x}" for char in token) for token in self.tokens]
        plain = data.replace(b"\\", b"").replace(b"u200b", b"").replace("\u200b".encode(), b"").lower()
        return [token for token in (*self.tokens, *escaped) if token.lower().encode() in plain]


def published(folder):
    for path in sorted(folder.rglob("*")):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                yield from ((f"{path.name}/{name}", archive.read(name)) for name in archive.namelist())
        elif path.is_file():
            yield path.relative_to(folder).as_posix(), unpacked(path.read_bytes())


@pytest.fixture(scope="module", params=[(1, "false"), (2, "true")], ids=["static", "compact"])
def planted(request, tmp_path_factory):
    seed, compact = request.param
    project = Planted(tmp_path_factory.mktemp("planted") / "project", seed)
    project.write("mkdocs.yml", CONFIG.replace("onrecord]", f"onrecord: {{compact: {compact}}}]"))
    result = project.build()
    assert result.code == 0, result.text
    return project


def test_the_secrets_are_in_the_records(planted):
    assert (
        planted.found_in(b"".join(data for _, data in published(planted.root / "records")))[:5]
        == planted.tokens
    )


def test_no_published_byte_holds_a_secret(planted):
    files = dict(published(planted.root / "site"))
    assert {name: found for name, data in files.items() if (found := planted.found_in(data))} == {}
    assert any(b"and goodbye" in data for name, data in files.items() if "/data/" in name)


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "chat"])
def test_no_export_holds_a_secret(planted, form):
    planted.ok("export", "s", "--format", form, "-o", "export")
    data = (planted.root / "export").read_bytes()
    if form == "parquet":
        import pandas as pd

        data = pd.read_parquet(planted.root / "export").to_csv().encode()
    assert b"and goodbye" in data and planted.found_in(data) == []


def test_the_download_verifies_and_keeps_its_trials_and_labels(planted, tmp_path):
    shutil.unpack_archive(planted.root / "site/records/s/records.zip", tmp_path)
    copy = Workspace(tmp_path).load("s")
    assert [trial.id for trial in copy] == [trial.id for trial in planted.load("s")]
    forms = copy.where(panel="forms")
    assert [(trial["model.polite"], trial["filed.polite"]) for trial in forms] == [("yes", "yes")] * 4
    assert [problem for audit in forms[0].study.audits.values() for problem in audit.problems()] == []
