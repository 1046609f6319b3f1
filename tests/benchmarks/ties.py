"""How many typed numbers are tied, and what becomes of them when they are altered. It needs no labels.

python tests/benchmarks/ties.py WRITE_UP RESULTS... [+ WRITE_UP RESULTS...] [--rounds 10] [--show]

Each round alters a tenth of the tied numbers at random, by up to twenty in the last digit or by a swap of two
digits, and ties the page afresh. Then the ties are pinned, and each pin is tried against an altered number
and against an altered value. The files themselves are never changed.
"""

import argparse
import random
import sys
import time
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from onrecord.verify.check import check_against
from onrecord.verify.ledger import CheckStatus
from onrecord.verify.numbers.addresses import parse_address
from onrecord.verify.numbers.pins import Pin, located, spots_of
from onrecord.verify.numbers.rounding import all_hold, amount, last_digit, retyped

FIGURES = {
    "Table cells tied": ("tied cells", "cells"),
    "Numbers in prose tied": ("tied prose", "prose"),
    "Altered numbers that are still tied": ("still tied", "altered"),
    "Altered cells reported as differs": ("caught cells", "altered cells"),
    "Unaltered cells reported as differs": ("differing cells", "tied cells"),
    "Right cells that differ beside altered ones": ("false alarms", "right cells"),
    "Pins that fail when the text changes": ("text failed", "pins"),
    "Pins that fail when the value changes": ("value failed", "pins"),
}


def altered(typed, draw):
    """Gives the same number with a slip in one of its numerals."""
    place = draw.randrange(len(typed.numerals))
    numeral = typed.numerals[place]
    units = old = int(numeral.value.scaleb(numeral.decimals))
    while units == old or units < 0 <= old:
        digits = str(abs(old))
        swapped = int(digits[:-2] + digits[:-3:-1]) * (1 if old >= 0 else -1)
        reach = min(20, max(2, abs(old) // 2))
        units = swapped if draw.random() < 0.25 else old + draw.randint(-reach, reach)
    numerals = list(typed.numerals)
    numerals[place] = replace(numeral, value=Decimal(units).scaleb(-numeral.decimals))
    text = typed.text.replace(numeral.text, retyped(numeral, amount(numerals[place])), 1)
    return replace(typed, numerals=tuple(numerals), text=text)


def agrees(typed, matches):
    return all_hold(typed, [match.value * match.scale for match in matches])


def measure_alterations(search, numbers, rounds, draw, show):
    counts = Counter()
    right = [number.typed for number in numbers if number.status is CheckStatus.AGREES]
    for _ in range(rounds if right else 0):
        changes = {typed: altered(typed, draw) for typed in draw.sample(right, max(1, len(right) // 10))}
        matches = search.tie([changes.get(number.typed, number.typed) for number in numbers], {})
        for typed in right:
            now = changes.get(typed, typed)
            is_tied = now in matches and agrees(now, matches[now])
            differs = now in matches and not is_tied
            if typed in changes:
                counts.update({"altered": 1, "still tied": is_tied})
                counts.update({"altered cells": 1, "caught cells": differs} if typed.cell else {})
                if show and (is_tied or (typed.cell and not differs)):
                    slip = [str(numeral.value) for numeral in now.numerals]
                    print(
                        "STILL TIED" if is_tied else "MISSED",
                        typed.text,
                        slip,
                        typed.row,
                        typed.column,
                        matches.get(now),
                    )
            elif typed.cell:
                counts.update({"right cells": 1, "false alarms": differs})
    return counts


def measure_pins(sources, numbers, draw):
    counts = Counter()
    spots = spots_of([number.typed for number in numbers])
    for number in (number for number in numbers if number.status is CheckStatus.AGREES):
        typed, tie = number.typed, number.tie
        pin = Pin(Path(), spots[typed], typed.text, tuple(map(parse_address, tie.addresses)), tie.scales)
        values = [
            sources.value(address) * scale for address, scale in zip(pin.addresses, pin.scales, strict=True)
        ]
        if located([pin], spots) != {pin: typed} or not all_hold(typed, values):
            sys.exit(f"The pin of {typed.text} does not hold, though nothing was changed: {tie.address}")
        moved = [values[0] + draw.choice((-2, 2)) * last_digit(typed.numerals[0]), *values[1:]]
        counts["pins"] += 1
        slip = altered(typed, draw)
        counts["text failed"] += not all_hold(slip, pin.due(slip, tie.values))
        counts["value failed"] += not all_hold(typed, moved)
    return counts


def measure(write_up, results, rounds, show):
    draw, counts = random.Random(0), Counter()
    checker, _ = check_against([write_up], results)
    for writeup in checker.writeups:
        numbers = [number for number in writeup.numbers if number.typed]
        for number in numbers:
            kind = "cells" if number.typed.cell else "prose"
            counts.update({kind: 1, f"tied {kind}": bool(number.tie)})
            counts["differing cells"] += number.status is CheckStatus.DIFFERS
            if show or number.status is CheckStatus.DIFFERS:
                source = f"{number.tie.correct} {number.tie.address}" if number.tie else ""
                print(
                    f"{number.place.file}:{number.place.line}: {kind} {number.text} {number.status} {source}"
                )
        if any(number.tie for number in numbers):
            counts += measure_alterations(checker.tying.search, numbers, rounds, draw, show)
            counts += measure_pins(checker.tying.sources, numbers, draw)
    return counts


def print_figures(title, counts):
    print(f"== {title}")
    for name, (part, whole) in FIGURES.items():
        share = f"{counts[part] / counts[whole]:.1%}" if counts[whole] else "-"
        print(f"  {name:45} {share:>6}  {counts[part]:,} of {counts[whole]:,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", help="a write-up and its results; + starts the next")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--show", action="store_true", help="print every number, and every alteration missed")
    arguments = parser.parse_args()
    groups = [group.strip("\0").split("\0") for group in "\0".join(arguments.paths).split("\0+\0")]
    total = Counter()
    for write_up, *results in groups:
        start = time.process_time()
        counts = measure(Path(write_up), list(map(Path, results)), arguments.rounds, arguments.show)
        print_figures(f"{write_up} ({time.process_time() - start:.0f} s)", counts)
        total += counts
    if len(groups) > 1:
        print_figures("All", total)


if __name__ == "__main__":
    main()
