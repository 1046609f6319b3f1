"""`onrecord table`."""

import re

from support.macros import import_rows
from support.workspace import REPO

ROWS = [
    {"model": model, "tone": tone, "prompt": f"Q{n}", "verdict": "yes" if n < hits else "no", "score": n}
    for model, tone, hits in (("a", "calm", 1), ("a", "rude", 12), ("b", "calm", 0))
    for n in range(16)
]


def test_the_manual_s_command_prints_rates_with_their_intervals(workspace):
    import_rows(workspace, "quiz", ROWS)
    [command] = re.findall(
        r"^onrecord table .*", (REPO / "docs/manual/statistics.md").read_text("utf-8"), re.M
    )
    said = workspace.ok(*command.split()[1:]).out
    assert re.search(r"a +rude +16 +12/16 \(51% to 90%\) +4/16 \(10% to 49%\)", said)
    assert "0/16 (0% to 19%)" in said and "95% Wilson intervals" in said
    assert said == workspace.ok("table", "quiz", "--by", "model", "--by", "tone", "--show", "verdict").out
    means = workspace.ok("table", "quiz", "--mean", "score", "--where", "tone=rude").out
    assert re.search(r"16 +7.5 \(5\.\d+ to 9\.\d+\)", means)
    typo = workspace.cli("table", "quiz", "--by", "toen", "--show", "verdict")
    assert typo.code == 2 and 'Did you mean "tone"' in typo.err
