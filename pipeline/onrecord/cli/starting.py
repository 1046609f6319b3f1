"""`init`: a new project, copied from the starter or made from a post."""

import importlib.metadata
import json
import shutil
import subprocess
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from onrecord.base.errors import UserError, listed, plural
from onrecord.base.project import Project
from onrecord.cli.common import say, warn

_STARTER = Path(__file__).parents[1] / "starter"
_EXAMPLE = ("docs/", "records/")
_REQUIREMENTS = "# What the workflow installs. Add the packages that your studies' Python imports.\n"
# pip cannot parse this line, so it stops and prints it. A bare name could install a stranger's package.
_NO_SOURCE = "REPLACE THIS LINE with the address of onrecord, as in: onrecord @ git+https://HOST/PATH@COMMIT"
# A folder may have these of its own. They are kept, and the user is told what they then need.
_IF_KEPT = {
    "requirements.txt": "Add onrecord to it by its address, since the workflow installs from it.",
    ".pre-commit-config.yaml": "To check each commit, add a local hook whose entry is `onrecord check`.",
}
_ADDED_TO = (".gitignore", ".gitattributes")


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or one with no project in it.")
    ],
    empty: Annotated[
        bool, typer.Option("--empty", help="Leave out the example study and its pages.")
    ] = False,
    post: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="POST", help="Make this Markdown file the home page, with its pictures."
        ),
    ] = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="With --from, a file or folder of its results. May be repeated."),
    ] = None,
    more_results: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="More results, as a shell gives for --against logs/*."),
    ] = None,
) -> None:
    """Start a project, from a post and its results or else with a small real study.

    It also gets a GitHub Actions workflow that checks pull requests and deploys to Pages, and a pre-commit
    entry that checks each commit.
    """
    if more_results and not against:
        raise UserError("`init` takes one folder. To start from a post, add --from POST --against PATH.")
    if bool(post) != bool(against):
        raise UserError(
            "--from and --against go together: `onrecord init site --from post.md --against results`."
        )
    files = _starter_files()
    if empty or post:
        files = {name: data for name, data in files.items() if not name.startswith(_EXAMPLE)}
    if post and against:
        _start_from(post, [*against, *(more_results or ())], folder, files)
        return
    _require_room(folder, files)
    if not any((folder / "docs" / name).exists() for name in ("index.md", "README.md")):
        files.setdefault("docs/index.md", b"# My findings\n")
    _write(folder, files)
    say(f"Started a project in {folder}. Next:\n  cd {folder}\n  mkdocs serve")


def _start_from(post: Path, results: list[Path], folder: Path, files: dict[str, bytes]) -> None:
    """Makes the project, checks it as a build would, and pins the numbers that agree."""
    from onrecord.cli.checking import check_project, print_report
    from onrecord.cli.posts import HOME, files_from
    from onrecord.results import Results
    from onrecord.verify.pinning import carry_pins, pin_all

    Results(results)  # refuses a path that is not there
    files |= files_from(post, results, folder, files["mkdocs.yml"].decode())
    _require_room(folder, files)
    project, original = Project(folder.absolute()), post.resolve()

    def moved(path: Path) -> Path | None:
        if path.resolve() == original:
            return project.root / HOME
        return path if any(path.resolve().is_relative_to(known.resolve()) for known in results) else None

    carry_pins(post.absolute().parent, project.root, moved)
    _write(folder, files)
    checker, problems = check_project(project)
    pinned = sum(pin_all(checker, project.root).values())
    print_report(checker, problems)
    say(f"\nStarted a project in {folder}, and pinned {plural(pinned, 'number')}. The post is {HOME} there.")
    if any(problem.is_error for problem in problems):
        say(
            "The site will not build until the errors above are settled. Its preview marks each in its place."
        )
    say(f"Next:\n  cd {folder}\n  mkdocs serve")


def _starter_files() -> dict[str, bytes]:
    files = {"requirements.txt": f"{_REQUIREMENTS}{_requirement()}\n".encode()}
    for path in sorted(_STARTER.rglob("*")):
        name = path.relative_to(_STARTER)
        if path.is_file() and "__pycache__" not in name.parts:
            # Packaging tools drop dotfiles, so the starter spells their dot out.
            files[name.as_posix().replace("dot-", ".")] = path.read_bytes()
    return files


def _requirement() -> str:
    """Gives the line that installs this onrecord elsewhere, from the installer's record (PEP 610)."""
    origin = json.loads(importlib.metadata.distribution("onrecord").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if url.scheme in ("", "file") or url.query:  # a query may hold a token
        return _NO_SOURCE
    if url.username != "git" or url.password:
        url = url._replace(netloc=url.netloc.rpartition("@")[2])
    address = url.geturl()
    if vcs := origin.get("vcs_info"):
        address = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
    if "subdirectory" in origin:
        address += f"#subdirectory={origin['subdirectory']}"
    return f"onrecord @ {address}"


def _require_room(folder: Path, files: dict[str, bytes]) -> None:
    if folder.is_file():
        raise UserError(f"{folder} is a file. Choose a folder.")
    needed = (name for name in files if not name.startswith(".") and name not in _IF_KEPT)
    if clashes := [name for name in needed if (folder / name).exists()]:
        raise UserError(
            f"{folder} already holds {listed(clashes)}. Choose a new folder; nothing was written."
        )


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        path = folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            if _NO_SOURCE.encode() in data:
                warn(f"Before you push, write in {path} where the workflow can install onrecord from.")
        elif name in _ADDED_TO:
            with path.open("ab") as file:
                file.write(b"\n" + data)
            warn(f"The project's rules were added to {path}.")
        elif name in _IF_KEPT:
            warn(f"{path} was kept as it is. {_IF_KEPT[name]}")
    if rule := _rule_against_journals(folder):
        warn(f"Git will not commit this project's records, because of {rule}. Remove that rule to keep them.")


def _rule_against_journals(folder: Path) -> str:
    """Gives the rule by which Git still ignores journals, such as one for the whole folder."""
    if not shutil.which("git"):
        return ""
    command = ["git", "check-ignore", "--verbose", "records/study/journal/first.jsonl"]
    answer = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    rule = answer.stdout.partition("\t")[0]
    return "" if ":!" in rule else rule
