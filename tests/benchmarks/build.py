"""How fast a site builds: beside Hugo, again after an edit, and with redaction rules.

python tests/benchmarks/build.py [--text FOLDER] [--keep FOLDER] [ROW...]

Each row is a ratio of medians over alternating rounds, and is printed as it ends.
"""

import argparse
import functools
import random
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import projects
from benchmarks.measuring import BUILD, ENVIRONMENT, cold, measured, measured_program, size_of
from benchmarks.texts import SIZE, quotable, real_replies, recombined
from support.browser import CHROMIUM, launch
from support.workspace import Workspace

ROWS = ("cold", "again", "rules", "size", "reload", "browser")
SLOW_ROWS = ("mkdocs", "pagefind", "large")
TIMING = """async (hash) => {
    const start = performance.now();
    location.hash = hash;
    await new Promise((done) => addEventListener("hashchange", done, { once: true }));
    const view = document.getElementById("browser");
    while (view.ariaBusy === "true") await new Promise((done) => setTimeout(done));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def edit(workspace):
    """Adds a paragraph of prose to the write-up, and gives a word that only it holds."""
    word = "edit" + "".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=12))
    page = workspace.read(projects.PAGE).replace("\n\n", f"\n\nA new paragraph, {word}.\n\n", 1)
    workspace.write("docs/index.md", page.encode())
    return word


def after_edit(workspace, *command):
    edit(workspace)
    return measured(workspace.root, *command)


def until_served(address, word):
    start = time.perf_counter()
    while time.perf_counter() - start < 300:
        try:
            if word.encode() in urllib.request.urlopen(f"http://{address}/index.html").read():
                return time.perf_counter() - start
        except OSError:
            pass
        time.sleep(0.03)
    raise TimeoutError(word)


def median(costs):
    costs = sorted(costs)
    most = max(cost.memory for cost in costs)
    return costs[len(costs) // 2]._replace(memory=most, rounds=tuple(cost.seconds for cost in costs))


class Benchmark:
    """Each row is a method that gives its text. An input is made once, when a row first needs it."""

    def __init__(self, root, options):
        self._root, self._rounds, self._count = root, options.rounds, options.trials
        self._replies = real_replies(options.text)

    def _input(self, write, times=1):
        count = self._count * times
        workspace = Workspace(self._root / f"{write.__name__.removeprefix('write_')}-{count}")
        if not (workspace.root / "ready").exists():
            write(workspace, recombined(self._replies), count)
            workspace.write("ready", "")
        return workspace

    def _built(self, write=projects.write_site):
        workspace = self._input(write)
        if not (workspace.root / "site").exists():
            cold(workspace.root)
        return workspace

    def _compared(self, work, measure, baseline, measure_baseline):
        rounds = [(measure(), measure_baseline()) for _ in range(self._rounds)]
        ours, theirs = map(median, zip(*rounds, strict=True))
        return f"{work}: {ours.seconds / theirs.seconds:.2f} times {baseline}\n  {ours}\n  against {theirs}"

    def _cold_against(self, baseline, measure):
        build = functools.partial(cold, self._input(projects.write_site).root)
        return self._compared("Cold build", build, baseline, measure)

    def _hugo(self, *command):
        root = self._input(projects.write_hugo_site).root
        shutil.rmtree(root / "public", ignore_errors=True)
        return measured_program(root, *command)

    def cold(self):
        if not shutil.which("hugo"):
            return f"Cold build, with no hugo on the PATH: {cold(self._input(projects.write_site).root)}"
        return self._cold_against("Hugo's bare pages", lambda: self._hugo("hugo", "--quiet"))

    def pagefind(self):
        """Needs hugo, and `pip install 'pagefind[bin]'`."""
        both = 'hugo --quiet && "$0" -m pagefind --silent --site public'
        return self._cold_against("Hugo with Pagefind", lambda: self._hugo("sh", "-c", both, sys.executable))

    def mkdocs(self):
        root = self._input(projects.write_plain_site).root
        return self._cold_against("plain MkDocs", lambda: cold(root))

    def again(self):
        site, empty = self._built(), Workspace(self._root / "empty")
        return self._compared(
            "Build after a prose edit",
            lambda: after_edit(site, *BUILD),
            "an empty site",
            lambda: measured(empty.root, *BUILD),
        )

    def rules(self):
        sites = self._input(projects.write_masked_site), self._input(projects.write_site)
        export = "onrecord", "export", "big", "--format", "jsonl", "-o", self._root / "export.jsonl"
        works = {
            "Cold build": lambda site: cold(site.root),
            "Repeated check": lambda site: after_edit(site, "onrecord", "check"),
            "Export": lambda site: measured(site.root, *export),
        }
        for work, measure in works.items():
            masked, plain = (functools.partial(measure, site) for site in sites)
            print(self._compared(f"{work} with four rules", masked, "that without", plain), flush=True)

    def size(self):
        size = size_of(self._built().root / "site")
        return f"The site: {size:.0f} MB, {size * 1e6 / (self._count * SIZE):.2f} times the text"

    def reload(self):
        workspace, waits = self._built(), []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        command = [sys.executable, "-m", "mkdocs", "serve", "--quiet", "--dev-addr", address]
        with subprocess.Popen(command, cwd=workspace.root, env=ENVIRONMENT) as server:
            try:
                until_served(address, "Findings")
                for _ in range(self._rounds):
                    time.sleep(random.uniform(0.6, 1.1))  # MkDocs looks for changes twice a second
                    waits.append(until_served(address, edit(workspace)))
            finally:
                server.terminate()
        return f"Reload under serve, after a prose edit: {statistics.median(waits):.2f} s"

    def browser(self):
        """Times a filter or a search until its exact count is drawn. A common phrase reads every trial."""
        if not CHROMIUM:
            return "Chromium is not installed."
        words = next(filter(None, map(quotable, recombined(self._replies)))).lower().replace(",", "").split()
        states = {
            "a filter": ["f.tone=warm", "f.tone=warm&f.decision=SKIP", "f.topic=3&sort=decision"],
            "a word": [f"q={words[3]}", f"q={words[5]} {words[8]}", f"q={max(words, key=len)}"],
            "a phrase of five words": [f'q="{" ".join(words[5:10])}"'],
            "a common phrase": ['q="of the"'],
        }
        with launch() as browser:
            page = browser.new_page()
            page.goto((self._built().root / "site/records/big/browse.html").as_uri())
            page.wait_for_selector('#browser[aria-busy="false"]')
            worst = {work: max(page.evaluate(TIMING, state) for state in states[work]) for work in states}
        return "In Chromium, at worst: " + ", ".join(f"{work} {time:.0f} ms" for work, time in worst.items())

    def large(self):
        root = self._input(projects.write_site, times=10).root
        return f"Cold build of {self._count * 10:,}: {cold(root)}, a site of {size_of(root / 'site'):.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; or the slow {', '.join(SLOW_ROWS)}")
    parser.add_argument("--text", type=Path, help="a folder of CSV files of replies, for the shipped records")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs made from this text")
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3, help="of which the median is printed")
    options = parser.parse_args()
    if unknown := [row for row in options.rows if row not in ROWS + SLOW_ROWS]:
        parser.error(f"there is no row {unknown[0]}")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark((options.keep or Path(scratch)).absolute(), options)
        for row in options.rows or ROWS:
            if text := getattr(benchmark, row)():
                print(text, flush=True)


if __name__ == "__main__":
    main()
