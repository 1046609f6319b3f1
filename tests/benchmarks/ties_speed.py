"""A check with 500 typed numbers against the same check with none, on 60 MB of results, in CPU seconds.

python tests/benchmarks/ties_speed.py
"""

import itertools
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.measuring import measured

MODELS = ["heron", "crane", "stork", "egret", "ibis", "kite", "wren", "swift", "finch", "raven"]
TOPICS = ["law", "medicine", "finance", "travel", "cooking", "music", "sport", "history", "physics", "art"]
FIELDS = ["score", "seconds", "tokens", "turns"]


def write_inputs(folder):
    draw = random.Random(0)
    words = ["".join(draw.choices("aeioustnrlm", k=draw.randint(2, 8))) for _ in range(5000)]
    rows = [
        {"model": model, "topic": topic, "item": item, "prompt": "Say something."}
        | {"response": " ".join(draw.choices(words, k=480))}
        | {field: round(draw.uniform(0, 100), 2) for field in FIELDS}
        for model, topic, item in itertools.product(MODELS, TOPICS, range(200))
    ]
    (folder / "results").mkdir()
    (folder / "results/runs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    groups = {
        key: list(own) for key, own in itertools.groupby(rows, lambda row: (row["model"], row["topic"]))
    }

    def mean(model, topic, field):
        return f"{statistics.fmean(row[field] for row in groups[model, topic]):.2f}"

    quotations = "".join(
        f"> {row['response'][:150].rpartition(' ')[0]}\n\nAnd then:\n\n" for row in rows[::1000]
    )
    lines = [
        f"The mean score of {model} on {topic} was {mean(model, topic, 'score')}.\n"
        for model, topic in groups
    ]
    for field in FIELDS:
        lines += ["", "| Model | " + " | ".join(TOPICS) + " |", "|---" * (len(TOPICS) + 1) + "|"]
        lines += [f"| {m} | " + " | ".join(mean(m, topic, field) for topic in TOPICS) + " |" for m in MODELS]
    (folder / "plain.md").write_text(quotations)
    (folder / "numbers.md").write_text(quotations + "\n".join(lines) + "\n")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)

        def cost(command, page):
            return measured(folder, "onrecord", command, page, "--against", "results").cpu

        plain, searched = cost("check", "plain.md"), cost("check", "numbers.md")
        cost("pin", "numbers.md")
        pins = (folder / "onrecord-pinned.yml").read_text().count("- page:")
        print(f"No numbers: {plain:.1f} s. 500 numbers: {searched / plain:.2f} times that.")
        print(f"With {pins} of them pinned: {cost('check', 'numbers.md') / plain:.2f} times.")


if __name__ == "__main__":
    main()
