"""Copies of a study that were amended apart, on machines whose clocks disagree, and then merged."""

import copy
import json
import random
import shutil
import warnings
from datetime import UTC, datetime, timedelta

import pytest

from onrecord.base.errors import RecordsError, UserError
from onrecord.collect import preflight
from onrecord.store import lines
from support.collecting import error, events
from support.workspace import Workspace


class Copy(Workspace):
    """One checkout of a study, whose model repeats its prompt."""

    def __init__(self, root, server, monkeypatch):
        super().__init__(root)
        self.server, self.monkeypatch = server, monkeypatch
        self.panels = {}
        self.days_fast = 0

    def panel(self, name, prompt, repeats=1):
        self.panels[name] = {"repeats": repeats, "steps": [{"user": prompt}, {"ask": "reply"}]}
        return self.save()

    def save(self):
        models = {"m": {"name": "mock", "base_url": self.server.url}}
        design = {"title": "T", "retries": 0, "models": models, "panels": self.panels}
        self.write("records/s/study.yml", json.dumps(design).encode())
        return self

    def run(self, *flags):
        skew = timedelta(days=self.days_fast)
        clock = type("Clock", (), {"now": staticmethod(lambda zone: datetime.now(UTC) + skew)})
        self.monkeypatch.setattr(lines, "datetime", clock)
        return self.cli("run", "s", *flags)

    def branch(self, name):
        shutil.copytree(self.root, self.root.with_name(name))
        other = Copy(self.root.with_name(name), self.server, self.monkeypatch)
        other.panels = copy.deepcopy(self.panels)
        return other

    def merge(self, other):
        """As git does it, with this copy's side winning in the study file."""
        shutil.copytree(other.root / "records", self.root / "records", dirs_exist_ok=True)
        self.panels = copy.deepcopy(other.panels) | self.panels
        return self.save()

    def counted(self):
        """For each counted reply, the prompt that the study shows and the one that it answered."""
        with warnings.catch_warnings(action="ignore"):
            trials = self.load("s")
        return [(trial.design.steps[0].user, trial["reply"]) for trial in trials if trial["reply"]]


@pytest.fixture(params=["today", "as released"])
def main(request, tmp_path, server, monkeypatch):
    server.script = lambda body: body["messages"][0]["content"]
    if request.param == "as released":
        monkeypatch.setattr(preflight, "opening_events", with_no_freeze_repeated(preflight.opening_events))
    return Copy(tmp_path / "main", server, monkeypatch)


def with_no_freeze_repeated(opening_events):
    """The released version wrote no freeze for the design that it took to be the latest by the clock."""

    def released(study, *arguments):
        earlier = [event for run in study.lineage.runs for event in run.freezes]
        latest = max(earlier, key=lambda event: event.at).manifest if earlier else None
        return [e for e in opening_events(study, *arguments) if getattr(e, "manifest", "") != latest]

    return released


def two_branches(main, theirs):
    assert main.panel("base", "Base").run().code == 0
    other = main.branch("other")
    assert main.panel("a", "Ours").run().code == other.panel(theirs, "Theirs").run().code == 0
    return main.merge(other)


@pytest.mark.parametrize("changed", ["a", "b"])
def test_the_panels_of_both_branches_stay_locked(main, changed):
    refused = two_branches(main, "b").panel(changed, "Changed", repeats=2).run()
    assert refused.code == 2 and f"panel {changed}: step 1 changed" in refused.err
    assert len(main.server.requests) == 3


def test_merged_branches_count_all_their_replies_and_are_joined_once(main):
    two_branches(main, "b")
    assert sorted(main.counted()) == [("Base", "Base"), ("Ours", "Ours"), ("Theirs", "Theirs")]
    assert main.run().code == main.run().code == 0
    changes = [event["changes"] for event in events(main, "freeze")]
    assert changes == [[], ["added panel a"], ["added panel b"], ["joined 2 copies of the study"]]


def test_a_fast_clock_unlocks_nothing(main):
    main.days_fast = 30
    main.panel("base", "Base").run()
    main.days_fast = 0
    main.panel("a", "First").run()
    assert main.panel("a", "Second", repeats=2).run().code == 2
    assert main.counted() == [("Base", "Base"), ("First", "First")]


def test_two_panels_of_one_name_are_refused_with_a_way_out_that_works(main):
    result = two_branches(main, "a").cli("export", "s")
    assert (result.code, result.out) == (1, "")
    assert "recorded: user: Ours" in result.err and "now:      user: Theirs" in result.err
    [named] = [path for path in main.root.glob("records/s/journal/*") if path.name in result.err]
    named.unlink()
    (main.root / f"records/s/seals/{named.stem}.json").unlink()
    assert main.counted() == [("Base", "Base"), ("Ours", "Ours")]


def test_a_prompt_mended_on_one_branch_does_not_claim_the_replies_of_another(main):
    main.panel("base", "Base").panel("a", "Old").run("--panel", "base")
    other = main.branch("other")
    main.panel("a", "New").run("--panel", "base")
    other.run()
    assert main.merge(other).run().code == 2
    assert main.counted() == [("Base", "Base"), ("Old", "Old")]
    assert main.panel("a", "Old", repeats=2).run().code == 0


def test_a_design_mended_before_its_first_reply_stays_open_under_any_clock(main):
    echo, main.server.script = main.server.script, lambda body: error(404, "No such model")
    main.days_fast = 30
    main.panel("a", "Mistyped", repeats=2).run()
    main.server.script, main.days_fast = echo, 0
    main.panel("a", "Mended", repeats=2).run("--limit", "1")
    assert main.run().code == 0
    assert main.counted() == [("Mended", "Mended")] * 2


def amend_and_run(checkout, rng):
    name = rng.choice("abc")
    before = copy.deepcopy(checkout.panels)
    prompt = before[name]["steps"][0]["user"] if name in before and rng.random() < 0.7 else rng.choice("XY")
    checkout.panel(name, prompt, before.get(name, {}).get("repeats", 0) + rng.randint(name not in before, 1))
    checkout.days_fast = rng.choice([-400, -1, 0, 1, 400])
    if checkout.run("--limit", rng.choice([0, 1, 9])).code and rng.random() < 0.7:
        checkout.panels = before
        checkout.save()


def test_any_merge_is_refused_or_counts_only_replies_to_the_prompts_that_it_shows(main):
    outcomes = []
    for seed in range(8):
        rng = random.Random(seed)
        first = main.branch(f"{seed}-first")
        amend_and_run(first, rng)
        second = first.branch(f"{seed}-second")
        for checkout in rng.choices([first, second], k=4):
            amend_and_run(checkout, rng)
        first.merge(second)
        for _ in range(2):
            try:
                pairs = first.counted()
            except (RecordsError, UserError):
                outcomes.append("refused")
                break
            assert all(shown == answered for shown, answered in pairs), seed
            outcomes.append("counted")
            amend_and_run(first, rng)
    assert outcomes.count("counted") > outcomes.count("refused") > 0


def test_two_episodes_of_one_name_are_refused(main):
    code = "async def play(episode):\n    episode.user({!r})\n    await episode.ask('reply')\n"
    main.panel("base", "Base").run()
    other = main.branch("other")
    for checkout, prompt in ((main, "Ours"), (other, "Theirs")):
        checkout.panels["a"] = {"episode": "play"}
        checkout.write("records/s/study.py", code.format(prompt))
        assert checkout.save().run().code == 0
    result = main.merge(other).cli("export", "s")
    assert result.code == 1 and "was asked two different things" in result.err
