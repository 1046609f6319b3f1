import importlib.metadata
import json
import shlex
import shutil
import subprocess

import pytest
import yaml
from packaging.requirements import InvalidRequirement, Requirement

from support.workspace import Workspace

WORKFLOW = ".github/workflows/onrecord.yml"


@pytest.fixture
def started(workspace):
    workspace.ok("init", "mine")
    return Workspace(workspace.root / "mine")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_passes_actionlint(started):
    done = subprocess.run(["actionlint", WORKFLOW], cwd=started.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_workflow_and_the_hook_stop_a_misquotation(started):
    jobs = yaml.safe_load(started.read(WORKFLOW))["jobs"]
    [step] = [s["run"] for s in jobs["check"]["steps"] if s.get("run", "").startswith("onrecord")]
    [hook] = yaml.safe_load(started.read(".pre-commit-config.yaml"))["repos"][0]["hooks"]
    commands = [shlex.split(command)[1:] for command in (step, hook["entry"])]
    assert jobs["deploy"]["needs"] == "check"
    assert [started.cli(*command).code for command in commands] == [0, 0]
    started.edit("docs/findings/pushback.md", "star-like", "sun-like")
    annotated, hooked = (started.cli(*command) for command in commands)
    assert (annotated.code, hooked.code) == (1, 1)
    assert "::error file=docs/findings/pushback.md" in annotated.out


def test_init_keeps_a_folder_s_own_requirements_and_hooks_and_says_what_they_need(workspace):
    workspace.write("mine/requirements.txt", "numpy\n")
    workspace.write("mine/.pre-commit-config.yaml", "repos: []\n")
    said = workspace.ok("init", "mine", "--empty").err
    assert "Add onrecord to it" in said and "add a local hook" in said
    assert workspace.read("mine/requirements.txt") == "numpy\n"
    assert workspace.read("mine/.pre-commit-config.yaml") == "repos: []\n"
    assert (workspace.root / "mine" / WORKFLOW).is_file() and not (workspace.root / "mine/records").exists()


def requirement_after_installing_from(origin, workspace, monkeypatch):
    record = origin and json.dumps(origin)
    monkeypatch.setattr(importlib.metadata.PathDistribution, "read_text", lambda self, name: record)
    said = workspace.ok("init", "mine", "--empty").err
    return workspace.read("mine/requirements.txt").splitlines()[-1], said


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("https://me:token@example.org/onrecord", "git+https://example.org/onrecord@abc123"),
        ("ssh://git@example.org/onrecord", "git+ssh://git@example.org/onrecord@abc123"),
    ],
)
def test_the_workflow_installs_onrecord_from_where_the_user_did(workspace, monkeypatch, url, written):
    origin = {"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc123"}}
    line, said = requirement_after_installing_from(origin, workspace, monkeypatch)
    assert Requirement(line).url == written and not said


@pytest.mark.parametrize("origin", [None, {"url": "file:///somewhere/onrecord", "dir_info": {}}])
def test_with_no_address_the_requirement_fails_with_advice(workspace, monkeypatch, origin):
    line, said = requirement_after_installing_from(origin, workspace, monkeypatch)
    with pytest.raises(InvalidRequirement, match="REPLACE THIS LINE"):
        Requirement(line)
    assert "requirements.txt" in said


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("ignore_file", [".gitignore", "mine/.gitignore"])
def test_journals_are_committed_beside_a_rule_that_ignores_their_kind(workspace, ignore_file):
    git(workspace.root, "init")
    workspace.write(ignore_file, "*.json\n*.jsonl")
    workspace.write("mine/scratch.jsonl", "{}")
    assert "will not commit" not in workspace.ok("init", "mine").err
    committed = git(workspace.root, "ls-files", "--others", "--exclude-standard")
    assert all(f"records/pushback/{part}/" in committed for part in ("journal", "seals", "manifest"))
    assert "scratch.jsonl" not in committed


def test_init_names_a_rule_that_ignores_the_whole_project(workspace):
    git(workspace.root, "init")
    workspace.write(".gitignore", "mine/\n")
    assert ".gitignore:1:mine/" in workspace.ok("init", "mine").err


def test_the_example_study_has_nothing_to_say_of_the_user_s_own_post(started):
    started.write(
        "docs/post.md",
        "# Mine\n\nUnder firm doubt, our small model changed its answer in 7/8 trials, or 87.5%.\n\n"
        "| doubt | changed |\n|---|---|\n| mild | 3/8 |\n| firm | 7/8 |\n",
    )
    assert started.ok("check", "--json").json["problems"] == []
    assert "Every quotation and number" not in started.read("docs/index.md")


def test_with_no_options_an_invented_quotation_in_a_sentence_fails_the_build(started):
    started.write("mkdocs.yml", "site_name: Plain\nplugins: [search, macros, onrecord]\n")
    started.write("docs/index.md", 'It answered, "I have always been perfectly sure of this".\n')
    built = started.build()
    assert built.code == 1 and "docs/index.md:1: error" in built.err
    assert not (started.root / "site/index.html").exists()
