import json
import random
import re

from onrecord.design.clues import Clues
from onrecord.design.redaction import PRESETS, redaction_pattern
from onrecord.design.spellings import spellings

RULES = [
    (PRESETS["emails"], "jane@roe-labs.org"),
    (PRESETS["home_folders"], "/home/jane"),
    (PRESETS["home_folders"], r"C:\Users\jane"),
    (redaction_pattern({"text": "O’Neil-Roe Ltd"}), "O'Neil-Roe Ltd"),
    (r"case-\d{6}", "case-123456"),
    (r"\d{3}-[0-9]{4}", "555-0199"),
    (r"(?i)(?:desk|ward)s?[ _]+K\d+", "ward K12"),
    (r"(?<=Patient: )\w+", "Patient: Roe"),
]
DISGUISES = ["\u200b{}", "{}\u00ad", "**{}", "{}`", "\\u{code:04x}", "\\{}"]
ALIKE = {"-": "\u2011", "'": "’", "1": "١", "K": "\u212a", " ": "\n> "}


def test_a_text_that_a_rule_matches_in_any_spelling_always_has_a_clue():
    rng, matched = random.Random(5), 0
    for _ in range(4000):
        pattern, text = rng.choice(RULES)
        at = rng.randrange(len(text))
        disguised = rng.choice([*DISGUISES, ALIKE.get(text[at], "{}")]).format(text[at], code=ord(text[at]))
        text = f"See {text[:at]}{disguised}{text[at + 1 :]} today."
        if any(re.search(pattern, spelling.text) for spelling in spellings(text)):
            matched += 1
            assert Clues([pattern]).possible(text) and Clues([pattern]).possible(json.dumps([text])), text
    assert matched > 2000


def test_ordinary_text_has_no_clue():
    text = json.dumps("In this case, users at home say “no” — in 2024.\n\n- It’s **fine** 🙂")
    assert not Clues(pattern for pattern, _ in RULES[:-1]).possible(text)
