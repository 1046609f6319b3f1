"""What a user gets: the wheel, the starter project, and the repository's own site."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support.workspace import REPO, Workspace

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def run(*command, cwd):
    environment = {**os.environ, "NO_MKDOCS_2_WARNING": "1", "PYTHONUTF8": "1", "PYTHONPATH": ""}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_starts_a_project_that_builds(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=REPO)
    home = tmp_path / "env"
    venv.create(home)
    scripts, packages = (
        Path(sysconfig.get_path(key, "venv", {"base": home})) for key in ("scripts", "purelib")
    )
    python, [wheel] = scripts / "python", tmp_path.glob("*.whl")
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        home,
        "install",
        "--no-index",
        "--no-deps",
        wheel,
        cwd=tmp_path,
    )
    # The dependencies are borrowed. A borrowed folder's own .pth files are not read, so the checkout is not.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    assert str(home) in run(python, "-c", "import onrecord_mkdocs as m; print(m.__file__)", cwd=tmp_path)
    run(scripts / "onrecord", "init", "x", cwd=tmp_path)
    run(python, "-m", "mkdocs", "build", "--strict", cwd=tmp_path / "x")
    assert (tmp_path / "x/site/assets/onrecord/markdown-it.min.js").is_file() == bool(shutil.which("npm"))
    assert "a star-like object</a></blockquote>" in (tmp_path / "x/site/findings/pushback.html").read_text(
        "utf-8"
    )


def test_the_repository_s_site_builds_strictly_and_its_findings_have_no_unchecked_result(tmp_path):
    result = Workspace(REPO).build("--strict", "--site-dir", str(tmp_path))
    assert result.code == 0, result.text
    report = json.loads((tmp_path / "records/verification.json").read_text("utf-8"))
    findings = [page for page in report["pages"] if page["url"].startswith("findings/")]
    assert len(findings) == len(report["studies"]) == len(list(REPO.glob("records/*/study.yml"))) >= 6
    for page in findings:
        assert page["checked"]["quotations"] and page["checked"]["numbers"]
        assert not (page["hand_typed"] or page["opted_out"])
        assert page["url"] in (tmp_path / "index.html").read_text("utf-8").partition("<article")[2]


def test_init_never_writes_over_a_project(workspace):
    before = workspace.read("mkdocs.yml")
    result = workspace.cli("init", ".")
    assert result.code == 2 and "mkdocs.yml" in result.err
    assert workspace.read("mkdocs.yml") == before and not (workspace.root / "records").exists()


@needs_git
def test_git_ignores_what_is_built_and_no_source_that_shares_its_name(workspace):
    workspace.ok("init", "mine")
    root = workspace.root / "mine"
    run("git", "init", cwd=root)
    paths = [
        "site/index.html",
        "records/site/study.yml",
        "docs/site/a.md",
        "tests/site/a.py",
        "tests/dist/a.py",
    ]
    assert run("git", "check-ignore", *paths, cwd=root).split() == ["site/index.html"]
    shutil.copyfile(REPO / ".gitignore", root / ".gitignore")
    assert run("git", "check-ignore", *paths, cwd=root).split() == ["site/index.html"]


def test_help_imports_nothing_heavy(tmp_path):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import onrecord.cli as c; c.main()"
    )
    loaded = set(run(sys.executable, "-c", program, "--help", cwd=tmp_path).split())
    assert "onrecord.cli" in loaded and not loaded & {"pandas", "altair", "scipy", "mkdocs", "openai"}
