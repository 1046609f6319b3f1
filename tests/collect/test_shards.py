import shutil

import pytest

from support.collecting import (
    THREE_STAGES,
    TWO_STAGES,
    deterministic,
    error,
    in_turn,
    rows,
    status,
    write_study,
)
from support.workspace import Workspace


def merge(source, target):
    shutil.copytree(source.root / "records", target.root / "records", dirs_exist_ok=True)


def test_four_shards_merged_by_copying_give_the_same_table_as_one_process(workspace, server, tmp_path):
    server.script = deterministic
    write_study(workspace, server, THREE_STAGES, repeats=6)
    workspace.ok("run", "s")
    merged = Workspace(tmp_path / "merged")
    for index in range(1, 5):
        node = Workspace(tmp_path / f"node{index}")
        write_study(node, server, THREE_STAGES, repeats=6)
        node.ok("run", "s", "--shard", f"{index}/4")
        assert 0 < status(node)["finished"] < 24
        merge(node, merged)
    assert rows(merged) == rows(workspace)
    assert "Nothing to send." in merged.ok("run", "s").out
    assert len(server.requests) == 2 * 72
    assert len(merged.load("s")[0].study.manifests) == 1


@pytest.mark.parametrize("shard", ["0/4", "5/4", "2", "a/b"])
def test_a_malformed_shard_is_refused(workspace, server, shard):
    write_study(workspace, server)
    result = workspace.cli("run", "s", "--shard", shard)
    assert result.code == 2 and "like 2/4" in result.err


def test_of_a_stage_answered_twice_both_stay_and_the_earliest_sent_counts(workspace, server, tmp_path):
    late = Workspace(tmp_path / "late")
    for place, word in ((workspace, "early"), (late, "late")):
        server.script = lambda body, word=word: word
        write_study(place, server, THREE_STAGES)
        place.ok("run", "s", "--limit", 1)
    merge(workspace, late)
    assert rows(late) == rows(workspace)
    assert status(late)["attempts"] == 6
    [trial] = [trial for trial in late.load("s") if trial.finished]
    assert ([delivery.text for delivery in trial.deliveries], trial.charged) == (["You said early."], 4)


def test_a_later_stage_counts_only_if_it_follows_the_reply_that_counts(workspace, server, tmp_path):
    late = Workspace(tmp_path / "late")
    server.script = in_turn("early", error(400, "No"), "late", "after late", "after early")
    for place in (workspace, late):
        write_study(place, server, TWO_STAGES)
        place.cli("run", "s")
    merge(late, workspace)
    assert rows(workspace)[0]["second"] is None
    workspace.ok("run", "s")
    [row] = rows(workspace)
    assert (row["first"], row["second"]) == ("early", "after early")
