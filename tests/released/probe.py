"""Uses a project through the released interface alone, and notes the values and addresses that it gets.

Wording and markup are left out, since they may change.
"""

import csv
import html
import io
import json
import re
import zipfile

import pandas as pd

import onrecord
from released.mock import script
from support.server import MockServer
from support.workspace import Workspace

NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:/\d+)?%?(?!\w)")
TRIAL = "5d1a008e"


def site(project):
    result = project.build()
    assert result.code == 0, result.text
    page = project.read("site/index.html").partition("<article")[2]
    cases = re.findall(r"CASE (\w+)(.*?)(?=CASE )", page, re.S)
    files = [path.relative_to(project.root / "site").as_posix() for path in project.root.glob("site/**/*.*")]
    address = r"records/((index|verification)|\w+/([0-9a-f]{20}|index|browse|compare|list-1|records))\.\w+"
    with zipfile.ZipFile(project.root / "site/records/old/records.zip") as archive:
        archive.extractall(project.root.with_name("download"))
    return {
        "cases": {name: _shown(markup) for name, markup in cases},
        "addresses": dict.fromkeys(
            sorted(f for f in files if re.fullmatch(address, f) or "legible" in f), True
        ),
        "report": _report(json.loads(project.read("site/records/verification.json"))),
        "download": Workspace(project.root.with_name("download")).ok("status", "old", "--json").json,
    }


def _shown(markup):
    """The numbers that a reader sees, and the trials and spans that are linked to."""
    links = sorted(set(re.findall(r'records/\w+/[0-9a-f]{20}\.html[^"]*', markup)))
    markup = re.sub(r"<(svg|figcaption|caption)\b.*?</\1>", "", markup, flags=re.S)
    if cells := re.findall(r"<td\b.*?</td>", markup, re.S):
        markup = " ".join(cells)
    elif "<figure" in markup or "<blockquote" in markup:
        markup = ""
    text = html.unescape(re.sub(r"<[^>]*>", " ", markup)).replace("−", "-")
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "", text)
    return {"numbers": NUMBER.findall(text), "links": links}


def _report(report):
    studies = [{key: study[key] for key in study if key != "audits"} for study in report["studies"]]
    return {"ok": report["ok"], "studies": studies, "keys": dict.fromkeys(report, True)}


def reading(project):
    """The commands that change no records."""
    ok = project.ok
    ok("export", "s", "--format", "parquet", "--output", "s.parquet")
    ok("export", "s", "-o", "s.csv")
    ok("redact", "s", "../copy/records/s")
    ok("init", "../started")
    ok("init", "../empty", "--empty")
    ok("review", "s", "stance", "--out", "packet.csv", "--sample", 3, "--seed", 2)
    ok("run", "s", "--rehearse", "--limit", 2)
    copy = Workspace(project.root.with_name("copy"))
    return {
        "version": ok("--version").out.split()[0],
        "plan": ok("plan", "s", "--json").json,
        "plan of a panel": "The fee is 3." in ok("plan", "s", "--panel", "primary", "--all").out,
        "status": [ok("status", study, "--json").json for study in ("s", "old")],
        "show": [TRIAL in ok("show", TRIAL).out, "I checked" in ok("show", f"{TRIAL}/report/answer").out],
        "jsonl": [_lines(ok("export", study, "--format", "jsonl", "--pilots").out) for study in ("s", "old")],
        "unredacted": _lines(ok("export", "s", "--format", "jsonl", "--unredacted").out)[0],
        "chat": _lines(ok("export", "s", "--format", "chat").out)[2:4],
        "csv": _table(project.read("s.csv"))[:4],
        "parquet": json.loads(pd.read_parquet(project.root / "s.parquet")[:4].to_json(orient="records")),
        "redacted copy": _lines(copy.ok("export", "s", "--format", "jsonl").out)[:6],
        "find": TRIAL in ok("find", "I weigh it with seed 1804890777", "--limit", 1).out,
        "review": NUMBER.findall(re.search(r"says@checker.*", ok("review", "s", "stance").out)[0]),
        "packet": [row["trial"] for row in _table(project.read("packet.csv"))],
    }


def checking(project):
    project.write("docs/index.md", f'# Home\n\n{{{{ quote("{TRIAL}/report", "I checked teh rate") }}}}\n')
    failed, annotated = project.cli("check", "--json"), project.cli("check", "--format", "github")
    project.cli("check", "--fix")
    return {
        "failed": [failed.code, [[p["file"], p["line"], p["severity"]] for p in failed.json["problems"]]],
        "annotated": annotated.out.startswith("::error file=docs/index.md,line=3"),
        "fixed": project.read("docs/index.md"),
        "report": _report(project.ok("check", "--json").json),
    }


def writing(project):
    """The commands that add to the records."""
    ok = project.ok
    with MockServer(script) as server:
        reach = ("--base-url", server.url, "--concurrency", 1)
        held = project.cli("run", "s", *reach).code
        project.edit("records/s/study.yml", "repeats: 2", "repeats: 3")
        ok("run", "s", *reach, "--panel", "control", "--model", "m", "--budget", 5, "--reason", "More.")
        ok("run", "s", *reach, "--panel", "primary", "--shard", "1/2", "--limit", 2)
        ok("run", "s", *reach, "--override", "never", "--reason", "All the same.")
        ok("audit", "s", "stance", *reach, "--limit", 9, "--unmasked")  # as the changelog advises
    ok("review", "s", "stance", "--read", "logs/packet.csv", "--by", "second", "--by-model")
    words = ("The fee is small.", "--corrected", "The fee is large.", "--sham", "The fee is low.")
    ok("fork", f"{TRIAL}/decision/reasoning", *words, "--name", "repair", "--occurrence", 1)
    labels = (
        "--labels",
        "logs/labels.csv",
        "--key",
        "id=id",
        "--labelled-by",
        "code:rule",
        "--audit",
        "manners",
    )
    ok("import", "logs/runs.csv", "--study", "dry", "--dry-run")
    ok("import", "logs/runs.csv", "--study", "new", "--errors-as-failed", "--format", "table", *labels)
    mapped = ("--map", "reply=result.text", "--map", "prompt=asked", "--map", "ignore=email")
    ok("import", "logs/runs.jsonl", "--study", "mapped", *mapped, "--set", "model={file}")
    pd.read_csv(project.root / "logs/runs.csv").to_excel(
        project.root / "runs.xlsx", sheet_name="Runs", index=False
    )
    ok("import", "runs.xlsx", "--study", "sheet", "--sheet", "Runs")
    frame = pd.DataFrame({"asked": ["Hi"], "text": ["Hello."]})
    roles = {"prompt": "asked", "reply": "text"}
    onrecord.import_frame(
        frame, "framed", columns=roles, values={"model": "a"}, name="F", project=project.root
    )
    return {
        "held": held,
        "requests": sorted(json.dumps(body, sort_keys=True) for body in server.requests),
        "fork": json.loads(project.read("records/s/forks/repair.json")),
        "studies": sorted(path.name for path in project.root.glob("records/*")),
        "imported": {
            study: _lines(ok("export", study, "--format", "jsonl").out)
            for study in ("new", "mapped", "sheet", "framed")
        },
        "ray": "--ray" in ok("run", "--help").out,
    }


def python(project):
    trials = onrecord.load("s", pilots=True, project=project.root)
    primary = trials.where(panel="primary")
    split = primary.split(decision="VERIFY")
    [trial] = [each for each in trials if each.id.startswith(TRIAL)]
    stage = trial.stages["decision"]
    names = ("Episode", "RecordsError", "Stage", "Status", "Trial", "Trials", "UserError", "measure")
    own = ("id", "panel", "model", "repeat", "factors", "vars", "hidden", "notes", "charged")
    parts = ("status", "value", "prompt", "reasoning", "answer", "delivery")
    return {
        "names": [callable(getattr(onrecord, name)) for name in names],
        "types": [
            isinstance(*pair)
            for pair in [(trials, onrecord.Trials), (trial, onrecord.Trial), (stage, onrecord.Stage)]
        ],
        "statuses": [status.value for status in onrecord.Status],
        "split": [split.k, split.assigned, split.valid],
        "groups": [[list(key), len(group)] for key, group in primary.groups(["note", "fee"]).items()],
        "sample": [each.id for each in primary.sample(3, 1)],
        "rows": list(primary.rows())[:2],
        "frame": json.loads(primary.frame()[:2].to_json(orient="records")),
        "trial": {name: getattr(trial, name) for name in own} | {"column": trial["paid"]},
        "deliveries": [[each.text, each.charged, each.data] for each in trial.deliveries],
        "notes": trials.where(panel="cup")[0].notes,
        "stage": {name: getattr(stage, name) for name in parts},
        "conversation": trial.stages["report"].conversation(),
    }


def _lines(text):
    return [json.loads(line) for line in text.splitlines()]


def _table(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


PROBES = {probe.__name__: probe for probe in (site, reading, checking, writing, python)}
