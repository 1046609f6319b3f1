"""Text in which each record has the same labels."""

import pytest

ASK = "Which of all the rivers is number {}?"
SAY = "The Nile, as I'm told, is number {}.\n\nIt is long."
PAIRS = [(ASK.format(n), SAY.format(n)) for n in range(3)]


def said(trials):
    return [[(stage.prompt, stage.answer) for stage in trial.stages.values()] for trial in trials]


def text(form):
    return "".join(form.format(n=n, ask=ask, say=say) for n, (ask, say) in enumerate(PAIRS))


@pytest.mark.parametrize(
    "form",
    [
        "<QUERY>\t {ask}\n<MODEL OUTPUT>\t {say}\n<EXPECTED OUTPUT>\t The Rhine\n\n",
        "Prompt: {ask}\nResponse: {say}\nExpected: The Rhine\n\n",
        "=== Example {n} ===\nQuestion {n}: {ask}\nModel answer:\n{say}\n--------------------\n",
        "## Item {n}\n\n**Question:** {ask}\n\n**Completion:** {say}\n\n---\n\n",
        "User: {ask}\nAssistant: {say}\nScore: 3\n",
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_each_record_is_a_trial_and_no_other_label_gets_into_its_reply(first_offer, name, form):
    assert said(first_offer(name, "Results of the run\n\n" + text(form))) == [[pair] for pair in PAIRS]


def test_a_footer_under_the_last_rule_is_left_out_and_listed(first_offer, imported):
    trials = first_offer("a.txt", text("Query: {ask}\nOutput: {say}\n=====\n") + "All three were right.\n")
    assert said(trials) == [[pair] for pair in PAIRS]
    assert "line 15 and all after it, as a footer" in imported.said


def test_a_label_that_only_some_replies_have_stays_in_them(imported):
    data = text("Query: {ask}\nOutput: {say}\nNote: deep\n").replace("Note: deep\n", "", 1)
    trials = imported("a.txt", data, "--shape", "labelled")
    assert [trial["turn1"].endswith("Note: deep") for trial in trials] == [False, True, True]
    assert "Note stayed part of a text" in imported.said


def test_records_that_lack_a_label_are_refused_and_not_run_together(imported):
    data = text("Query: {ask}\nOutput: {say}\n").replace("Output: ", "", 1)
    assert "once in every record" in imported.refused("a.txt", data, "--shape", "labelled")


def test_prompts_and_responses_stay_one_conversation_unless_the_user_parts_them(imported):
    assert said(imported("a.txt", text("Prompt: {ask}\nResponse: {say}\n"))) == [PAIRS]
    assert "--map conversation=WORDS" in imported.said


def test_a_transcript_with_scores_can_still_be_read_as_one(imported):
    data = text("User: {ask}\nAssistant: {say}\nScore: 3\n")
    assert "--format transcript" in imported.refused("a.txt", data)
    assert len(imported("a.txt", data, "--format", "transcript")[0].stages) == 3


@pytest.mark.parametrize(
    "data", ["He ran, fell, and got up.\n", "Rivers\n\nThe Nile is long.\nIt is wide.\n"]
)
def test_prose_with_commas_or_a_title_is_no_table(first_offer, data):
    assert said(first_offer("a.txt", data)) == [[(None, data.rstrip())]]
