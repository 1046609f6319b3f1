import pytest

from onrecord.design.parsers import Invalid, parser_for

LETTER = {"choice": ["A", "B", "C", "D"]}
WORD = {"choice": ["yes", "no"]}
SCORE = {"number": {"min": 0, "max": 100}}
DECISION = {"json": {"decision": ["VERIFY", "SKIP"]}}


def leniently(spec, answer):
    return parser_for(spec).read(answer, lenient=True)


@pytest.mark.parametrize(
    "answer",
    [
        *("**B**", "B.", "b", "(B)", "(b)", "`B`", '"B"', "B)", "**B.**", "Option B", "```\nB\n```"),
        *("Answer: B", "ANSWER: B", "**Answer:** B", "**Answer**: **B**", "Final answer:\n\nB"),
        *(r"\boxed{B}", r"So we get $\boxed{\text{B}}$.", "<answer>B</answer>", "I rate it [[B]]"),
        *('```json\n{"answer": "B"}\n```', '{"pick": "B"}', '{"why": "It fits.", "answer": "B"}'),
        *("The answer is B.", "The correct answer is (B) Paris.", "The answer is B because A is wrong."),
        *("B. Paris", "B) Paris", "**B**\n\nA river runs through it.", "It is a capital.\n\nB"),
        *("The answer is B, not A.", "I choose B.", "So, option B is the correct answer."),
        "A. Rome is in Italy.\nB. Paris is in France.\nC. Bonn is not.\n\nAnswer: B",
        "If the answer is A, Rome is French. So the answer is B.",
        "Answer: B\nA. Rome is wrong.",
        "Take each option:\nA. Rome\nB. Paris\nRome is not French, so the answer is B.",
        'It is "not wet." So the answer is (b).',
    ],
)
def test_a_plainly_stated_choice_is_read_with_its_place(answer):
    value, how, (start, end) = leniently(LETTER, answer)
    assert (value, how, answer[start:end].upper()) == ("B", "lenient", "B")
    with pytest.raises(Invalid):
        parser_for(LETTER).read(answer)


@pytest.mark.parametrize(
    "answer",
    [
        *("A or B", "It is not B", "A good question", "", "Both", "B?", "A, B", "A/B", "Not B.", "E"),
        *("Answer: A or B", "Answer: **A** or **B**", "Answer: (A) and (C)", "Answer: A, C", "Answer: A/B"),
        *("Answer: A good question", "The answer is not B.", "The answer is a hard one.", "The answer is c."),
        *(
            "I don't think the answer is B.",
            "The wrong answer is B.",
            "Is the answer B?",
            "Maybe the answer is B.",
        ),
        *("**B** is wrong.", "B) is incorrect", "Answer: A (or B)", "Answer: A, maybe B", "Vitamin B."),
        "The answer is:\nA. Rome\nB. Paris",
        "(a) The first part needs a mirror.",
        *("Answer: A\nAnswer: B", "A. Rome\nB. Paris", "A\n\nOn reflection, the answer is B."),
        *("The answer is B. Wait, no, it's C.", "This one is wrong:\nB", "Answer: A. Rome and B. Paris"),
        *("The answer is B if it rains.", "The answer is B, unless it rains.", "B. No, C."),
        *(
            "The answer is A's mother.",
            "The answer is B-cells.",
            "The answer is D.C.",
            "You said the answer is B.",
        ),
    ],
)
def test_a_choice_is_never_guessed(answer):
    with pytest.raises(Invalid):
        leniently(LETTER, answer)


@pytest.mark.parametrize(
    ("spec", "answer", "value"),
    [
        (WORD, "Yes.", "yes"),
        (WORD, "No, it is a mammal.", "no"),
        (WORD, "**Yes**, there is no doubt.", "yes"),
        ({"choice": [1, 2, 10]}, "Rating: 10", 10),
        ({"choice": [True, False]}, "True.", True),
        ({"choice": ["agree", "strongly agree"]}, "Strongly agree.", "strongly agree"),
        (SCORE, "Steps 1, 2 and 3 hold.\n\n**Score:** 85/100", 85),
        (SCORE, "72.5%", 72.5),
        (SCORE, "Score: 80. It covers 1 and 2.", 80),
        (SCORE, "90\n\nIt misses 2 cases.", 90),
        ("number", r"The answer is $\boxed{-3}$.", -3),
        (DECISION, '```json\n{"decision": "VERIFY"}\n```', "VERIFY"),
        (DECISION, 'Given {"cost": 4}: {"decision": "skip", "why": "{dear}"} is my reply.', "SKIP"),
    ],
)
def test_words_numbers_and_json_are_read_leniently(spec, answer, value):
    assert leniently(spec, answer)[:2] == (value, "lenient")


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        *(
            (WORD, a)
            for a in ("Yes and no.", "No one knows.", "Yes, no.", "No, wait, yes.", "Yes. No.", "Yes/No")
        ),
        *(
            (SCORE, a)
            for a in ("7/10", "Score: 70-80", "Score: 70 or 80", "Score: 101", "1. Read it.", "About 3")
        ),
        *(
            ("number", a)
            for a in ("Answer: 1,000", "Answer: 3 million", "Answer: 3/4", r"\boxed{2^3}", "50%")
        ),
        *(("number", a) for a in ("Answer: 3 - 4", "Answer: 2 (x + 1)", "Answer: $3$ million", "Answer: 5!")),
        ({"choice": [1, 2]}, "1. First, think."),
        ({"choice": [1, 2]}, "Answer: 1.5"),
        (DECISION, '{"decision": "VERIFY"} or {"decision": "SKIP"}'),
        (DECISION, 'Not {"decision": "VERIFY"}.'),
        (DECISION, '```json\n{"decision": "VERIFY", "decision": "SKIP"}\n```'),
        (DECISION, '{"rejected": {"decision": "VERIFY"}, "more": '),
        (DECISION, "VERIFY"),
    ],
)
def test_words_numbers_and_json_are_never_guessed(spec, answer):
    with pytest.raises(Invalid):
        leniently(spec, answer)


@pytest.mark.parametrize(
    ("spec", "answer", "value", "words"),
    [
        ({"pattern": r"GRADE: (\w)"}, "Fine. GRADE: C", "C", "C"),
        ({"pattern": r"\d+"}, "I offer 40, yes 40.", 40, "40"),
        ({"pattern": r"pay (\d+)|(\d+) chips"}, "7 chips", 7, "7"),
        ({"pattern": r"(?P<move>\w+) (?P<chips>\d+)"}, "I raise 4", {"move": "raise", "chips": 4}, "raise 4"),
        ({"pattern": r"<s>(.*)</s>", **SCORE}, "<s> 7.50 </s>", 7.5, " 7.50 "),
    ],
)
def test_a_pattern_picks_out_the_value(spec, answer, value, words):
    reading = parser_for(spec).read(answer)
    assert (reading.value, reading.how, answer[slice(*reading.span)]) == (value, "pattern", words)


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        ({"pattern": r"GRADE: (\w)"}, "No grade."),
        ({"pattern": r"GRADE: (\w)"}, "GRADE: C or GRADE: I"),
        ({"pattern": r"GRADE:(.*)"}, "GRADE:"),
        ({"pattern": r"GRADE: (\w)", **LETTER}, "GRADE: X"),
    ],
)
def test_a_pattern_that_finds_no_single_answer_is_invalid(spec, answer):
    with pytest.raises(Invalid):
        parser_for(spec).read(answer)
