"""What a script printed while it ran, with its own lines among the model's."""

import shlex

import pytest

RULE = "*" * 20
PAIRS = [(f"Which river is number {n}?", f"The Nile, as I'm told, is number {n}.") for n in range(40)]
GAMES = "".join(
    f"{RULE}\ntarget = {word}\nholder: It is a {kind}.\nguesser: Is it a {word}?\nholder: Yes.\n"
    for kind, word in (("bird", "robin"), ("fish", "cod"))
)


def said(trials):
    return [[(stage.prompt, stage.answer) for stage in trial.stages.values()] for trial in trials]


def offered(workspace, imported, data, words):
    """The trials of the first offered command that has these words in it."""
    lines = imported.refused("a.txt", data).splitlines()
    command = next(line for line in lines if line.startswith("onrecord import") and words in line)
    imported.said = workspace.ok(*shlex.split(command)[1:]).out
    return workspace.load("s")


def test_a_rule_under_a_label_does_not_end_its_text(imported):
    data = "".join(f"Prompt:\n{RULE}\n{ask}\nResponse:\n{RULE}\n{say}\n\n" for ask, say in PAIRS[:3])
    assert said(imported("a.txt", data, "--shape", "labelled")) == [[pair] for pair in PAIRS[:3]]


def test_one_numbered_label_makes_records_and_a_last_line_of_totals_is_left_out(workspace, imported):
    data = "".join(f"Sample  #{n} => {say}\n" for n, (_, say) in enumerate(PAIRS)) + "All are done.\n"
    assert said(offered(workspace, imported, data, "labelled")) == [[(None, say)] for _, say in PAIRS]
    assert "line 41 and all after it, as a footer" in imported.said


def test_conversations_between_rules_are_offered_apart(first_offer):
    robin, cod = first_offer("a.txt", GAMES)
    assert [stage.answer for stage in robin.stages.values()] == ["It is a bird.", "Is it a robin?", "Yes."]
    assert cod.source["extra"]["heading"] == "target = cod"


def test_any_words_can_start_a_conversation_and_its_first_message_can_be_supplied(imported):
    options = shlex.split("--map reply=holder --map reply=guesser --map supplied=1 --map")
    assert len(imported("a.txt", GAMES, *options, "conversation=aim", study="t")) == 1
    assert 'no line starts with "aim"' in imported.said
    robin, _ = imported("a.txt", GAMES, *options, "conversation=target")
    assert [stage.answer for stage in robin.stages.values()] == ["Is it a robin?", "Yes."]


def test_a_chat_with_rules_is_read_whole_and_the_other_reading_is_given(imported):
    data = "".join(f"User: {ask}\nAssistant: {say}\n{RULE}\n" for ask, say in PAIRS[:3])
    assert len(imported("a.txt", data)) == 1
    assert "--map conversation=WORDS" in imported.said
    apart = imported("a.txt", data, "--map", f"conversation={RULE}", study="t")
    assert said(apart) == [[pair] for pair in PAIRS[:3]]


def test_numbered_steps_make_an_episode_for_each_question(imported):
    steps = "Thought {0}: I look again.\nAction {0}: Search[{0}]\nObservation {0}: Page {0}.\n"
    roles = ["prompt=Question", "prompt=Observation", "reasoning=Thought", "reply=Action"]
    roles += ["conversation=Question", "field=Correct answer"]
    episode = "Question: {}\n" + "".join(map(steps.format, (1, 2, 3))) + "Correct answer: Nile\n\n"
    first, second = imported(
        "a.txt", "".join(episode.format(ask) for ask, _ in PAIRS[:2]), *(f"--map={role}" for role in roles)
    )
    assert said([second]) == [
        [(PAIRS[1][0], "Search[1]"), ("Page 1.", "Search[2]"), ("Page 2.", "Search[3]")]
    ]
    assert (first.stages["turn1"].reasoning, first["Correct_answer"]) == ("I look again.", "Nile")


def test_two_models_under_headings_that_number_their_rounds_are_both_heard(first_offer):
    turns = [(name, f"{name} speaks in round {n}.") for n in (1, 2) for name in ("Deepseek", "Gemini")]
    data = "".join(f"### Round {text[-2]} - {name}\n\n{text}\n\n" for name, text in turns)
    (trial,) = first_offer("a.md", data)
    assert [(stage.seat, stage.answer) for stage in trial.stages.values()] == turns


def test_a_report_with_scores_between_its_exchanges_is_not_read_as_a_chat(workspace, imported):
    exchange = "USER:\n{}\nASSISTANT:\n{}\n\nVERDICT:\nFine.\n" + RULE + "\nNext comes another.\n"
    data = "USER:\nHello.\nASSISTANT:\nHi.\n" + "".join(exchange.format(*pair) for pair in PAIRS[:6])
    assert said(offered(workspace, imported, data, "field=VERDICT"))[1:] == [[pair] for pair in PAIRS[1:6]]


def test_a_pattern_reads_any_layout_and_a_heading_holds_for_the_records_below(imported):
    data = "== small\n[1] asked Why? -> Because.\nIt is so.\n[2] idle\n== large\n[3] asked How? -> So.\n"
    pattern = r"^== (?P<_model>\w+)|asked (?P<prompt>.*?) -> (?P<reply>.*?)(?=^\[|^==|\Z)"
    trials = imported("a.log", data, "--pattern", pattern)
    assert said(trials) == [[("Why?", "Because.\nIt is so.")], [("How?", "So.")]]
    assert [trial.model for trial in trials] == ["small", "large"]
    assert "of the text that --pattern does not match" in imported.said


def test_a_patterns_matches_can_be_the_turns_of_several_speakers(imported):
    options = ["--pattern", r"<(?P<who>\w+)> (?P<reply>[^<]*)", "--map", "seat=who"]
    (trial,) = imported("a.log", "<ann> Hello.\n<bo> Hi.\n<ann> Bye.\n", *options)
    assert [(s.seat, s.answer) for s in trial.stages.values()] == [
        ("ann", "Hello."),
        ("bo", "Hi."),
        ("ann", "Bye."),
    ]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(?P<reply>", "no regular expression"),
        ("Hi", "names no field"),
        ("x(?P<reply>.*)", "matches no record"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused_with_the_cause(imported, pattern, cause):
    assert cause in imported.refused("a.log", "Hi.\n", "--pattern", pattern)


def test_a_post_is_checked_against_a_text_by_its_pattern(workspace, imported):
    log = imported.save("a.log", f"0:01 >> {PAIRS[0][1]}\n")
    post = imported.save("post.md", f'The model said, "{PAIRS[0][1]}"\n')
    assert (
        "1 quotation" in workspace.ok("check", post, "--against", log, "--pattern", ">> (?P<reply>.*?)$").out
    )


@pytest.mark.parametrize("label", ["Assistant:\xa0", "\x1b[32mAssistant:\x1b[0m "])
def test_a_speaker_is_seen_through_colour_codes_and_a_no_break_space(imported, label):
    data = f"User: Hello.\nAssistant: Hi.\nUser: Well?\n{label}Yes.\n"
    assert said(imported("a.txt", data)) == [[("Hello.", "Hi."), ("Well?", "Yes.")]]


def test_a_named_speaker_has_a_style_of_their_own_only_if_they_never_show_in_the_first(imported):
    names = ["--map", "prompt=Ann", "--map", "reply=Bot"]
    quoting = "**Ann:** You wrote:\nBot: No.\n**Bot:** So I did.\n"
    assert said(imported("a.md", quoting, *names)) == [[("You wrote:\nBot: No.", "So I did.")]]
    assert said(imported("b.md", "## Ann: Why?\n### Bot\nBecause.\n", *names, study="t")) == [
        [("Why?", "Because.")]
    ]


def test_a_heading_may_stand_in_the_match_of_its_first_record(imported):
    trials = imported(
        "a.log", "small: - Yes.\n- No.\n", "--pattern", r"^(?:(?P<_model>\w+): )?- (?P<reply>.*?)$"
    )
    assert [(trial.model, trial["turn1"]) for trial in trials] == [("small", "Yes."), ("small", "No.")]
