"""How fast `check --against` is, beside a plain `json.loads` of each line of the same replies.

python tests/benchmarks/check.py [--text FOLDER] [--keep FOLDER] [--rounds N] [ROW...]

Each row is a ratio of CPU times, as the median of alternating rounds.
"""

import argparse
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.measuring import measured
from benchmarks.texts import quotable, real_replies, recombined

ROWS = ("file", "small", "numbers", "large")
TRIALS, QUOTATIONS, SMALL_FILES = 10_000, 200, 5_000
MODELS = [f"{tree}-{size}b" for tree in ("alder", "birch", "cedar", "hazel") for size in (1, 3, 7, 13, 70)]
TOPICS = ["law", "art", "math", "food", "sport", "music", "trade", "health", "travel", "science"]


def rows(replies, count):
    rng = random.Random(0)
    for number, text in enumerate(itertools.islice(recombined(replies), count)):
        model, topic = MODELS[number % len(MODELS)], TOPICS[number // len(MODELS) % len(TOPICS)]
        labels = {"score": rng.randrange(100), "passed": rng.random() < 0.6}
        yield {
            "model": model,
            "topic": topic,
            "prompt": f"Question {number % 500}?",
            "response": text,
        } | labels


def write_results(folder, replies, count, files=1):
    if not folder.exists():
        folder.mkdir()
        lines = (json.dumps(row) + "\n" for row in rows(replies, count))
        for number in range(files):
            with (folder / f"{number}.jsonl").open("w") as file:
                file.writelines(itertools.islice(lines, count // files))
    return folder.name


def quotations(replies):
    """Sentences of the replies. Every second one has its words shuffled, and so matches nothing."""
    rng, found = random.Random(0), {}
    for row in rows(replies, TRIALS):
        if sentence := quotable(row["response"][rng.randrange(3000) :]):
            found[sentence] = None
    # A small collection, such as the shipped records, has too few sentences, so some are quoted twice.
    for number, sentence in enumerate(itertools.islice(itertools.cycle(found), QUOTATIONS)):
        words = sentence.rstrip(".").split()
        yield f'One reply has "{" ".join(rng.sample(words, len(words))) if number % 2 else sentence}" in it.'


def typed_numbers(replies):
    """Two tables of 200 cells, and 100 sentences that each repeat one."""
    groups = {}
    for row in rows(replies, TRIALS):
        groups.setdefault((row["model"], row["topic"]), []).append(row)

    def cell(model, topic, field):
        mean = statistics.fmean(row[field] for row in groups[model, topic])
        return f"{mean:.0%}" if field == "passed" else f"{mean:.1f}"

    for field in ("score", "passed"):
        lines = [["Model", *TOPICS], ["---"] * (len(TOPICS) + 1)]
        lines += [[model, *(cell(model, topic, field) for topic in TOPICS)] for model in MODELS]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    for model, topic in itertools.islice(groups, 100):
        yield f"On {topic}, {model} had a mean score of {cell(model, topic, 'score')}."


def parsing(folder):
    start = time.process_time()
    for path in folder.iterdir():
        with path.open() as file:
            for line in file:
                json.loads(line)
    return time.process_time() - start


def checking(root, post, results):
    cost = measured(root, "onrecord", "check", post, "--against", results, "--json", status=1)
    verdicts = Counter(quotation["status"] for quotation in json.loads(cost.out)["quotations"])
    assert verdicts["verified"] == QUOTATIONS // 2 == verdicts.total() // 2, verdicts
    return cost


def compare(title, measure, baseline, name, rounds):
    pairs = [(measure(), baseline()) for _ in range(rounds)]
    ratio = statistics.median(cost.cpu / base for cost, base in pairs)
    print(f"{title}: {ratio:.1f} times {name}. Last round: {pairs[-1][0]}", flush=True)


def run(root, options):
    replies = real_replies(options.text)
    quoted = list(quotations(replies))
    (root / "post.md").write_text("\n\n".join(quoted), "utf-8")
    (root / "numbers.md").write_text("\n\n".join([*quoted, *typed_numbers(replies)]), "utf-8")
    one = write_results(root / "one", replies, TRIALS)

    def plain():
        return checking(root, "post.md", one)

    for row in options.rows or ROWS:
        if row == "file":
            compare("60 MB in one file", plain, lambda: parsing(root / one), "json.loads", options.rounds)
            continue
        title, post, results = "With 500 typed numbers", "numbers.md", one
        if row == "small":
            title, post = "In 5,000 files", "post.md"
            results = write_results(root / row, replies, TRIALS, SMALL_FILES)
        elif row == "large":
            title, post, results = "At 600 MB", "post.md", write_results(root / row, replies, 10 * TRIALS)
        compare(title, lambda: checking(root, post, results), lambda: plain().cpu, "one file", options.rounds)  # noqa: B023


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(ROWS))
    parser.add_argument(
        "--text", help="A folder of CSV files of real replies. By default, the shipped records."
    )
    parser.add_argument("--keep", help="Make the inputs in this folder, and use them again.")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(options.keep or temporary)
        root.mkdir(exist_ok=True)
        run(root, options)


if __name__ == "__main__":
    main()
