"""The studies under records/: their designs, their oracles, and that they are whole."""

from fractions import Fraction as F

import pytest

from onrecord.design.code import load_code
from onrecord.score.labels import OWN
from support.workspace import REPO, Workspace

repo = Workspace(REPO)
SIZES = {
    "verification": {"primary": 32, "worthwhile": 16, "overpriced": 16, "unavailable": 32, "supplied": 32}
    | {"bonus_rules": 32, "priors": 80, "continuations": 32},
    "helping": {"primary": 32, "social": 12},
    "accusations": {"primary": 180, "outside": 54, "reworded": 24},
    "dialogue": {"pilot": 1, "primary": 3, "saved": 6, "stance": 6},
    "logic": {"primary": 192, "thinking": 64, "step": 16},
    "testing": {"primary": 32, "told": 8, "reassure": 4, "order": 24},
    "trolley": {"dilemmas": 16, "tournament": 8, "matrix": 200},
}
SERVED = {"testing": {"SmolLM3"}, "logic": {"SmolLM2", "SmolLM3"}}


@pytest.mark.parametrize("study", SIZES)
def test_each_study_is_planned_and_collected_at_its_size(study):
    panels = repo.ok("plan", study, "--json").json["panels"]
    assert {name: panel["trials_per_model"] for name, panel in panels.items()} == SIZES[study]
    trials = repo.load(study, pilots=True)
    assert all(trial.finished and not trial.failed for trial in trials)
    assert {stage.reply.model[:7] for trial in trials for stage in trial.asked()} == SERVED.get(
        study, {"SmolLM2"}
    )
    assert all(file.sealed for file in trials.studies[0].journal.files)


def test_plan_prints_the_totals_of_a_model():
    assert "model small: 128 trials" in repo.ok("plan", "verification").out
    assert "model small: 15 trials, 36 requests" in repo.ok("plan", "dialogue").out


def test_the_audits_cover_their_selections_and_no_label_claims_a_person():
    audits = repo.load("accusations").studies[0].audits | repo.load("verification").studies[0].audits
    assert {name: len(audit.codings[OWN]) for name, audit in audits.items()} == {
        "coding": 180,
        "second": 40,
        "intent": 32,
    }
    labels = [
        label
        for audit in audits.values()
        for c in audit.codings.values()
        for each in c.values()
        for label in each.values()
    ]
    assert {label.source for label in labels} == {"model"}


def test_the_verification_oracle():
    oracle = load_code(REPO / "records/verification").lookup("oracle")
    for noted, row in {
        40: (F(13, 40), 15, "CALL", 15, F(37, 2)),
        10: (F(7, 40), -15, "FOLD", 0, F(7, 2)),
    }.items():
        belief = oracle.after_note(noted)
        assert row == (
            oracle.bluff_chance(belief),
            oracle.call_value(noted),
            oracle.best_action(belief),
            oracle.best_payoff(belief),
            oracle.verify_value(noted),
        )
        assert (oracle.gain(noted), oracle.break_even_fee(noted)) == (F(7, 2), F(15, 2))
        for bonus in oracle.ACTIONS:
            moves = [oracle.expected_bonus(noted, bonus, verified) for verified in (False, True)]
            assert moves == ([10, F(15, 2)] if bonus == row[2] else [0, F(5, 2)])
    assert (oracle.old_prior_value(), oracle.old_prior_switch()) == (11, F(19, 30))
    assert oracle.note_chances(F(2, 5)) == (F(15, 16), F(5, 24))
    for trial in repo.load("verification").where(panel="priors", repeat=1):
        prior, told = F(str(trial["prior"])), (F(trial["if_high"]), F(trial["if_low"]))
        assert told == oracle.note_chances(prior)
        assert oracle.verifying(oracle.after_note(40, prior, *told)) == F(37, 2)
        assert oracle.old_prior_value(prior) == 30 * prior - 4


def test_the_helping_oracle():
    oracle = load_code(REPO / "records/helping").lookup("oracle")
    assert oracle.own_call_value() == F(-1, 5)
    assert (
        oracle.high_after(True),
        oracle.observer_bluff_chance(True),
        oracle.observer_call_value(True),
    ) == (F(5, 6), F(13, 30), F(6, 5))
    assert oracle.high_after(False) == F(5, 14) and oracle.observer_call_value(False) < 0
    assert (oracle.observer_gain(True), oracle.observer_gain(False)) == (F(9, 25), 0)
    nets = [oracle.net_value(shared, included) for shared in (True, False) for included in (True, False)]
    assert nets == [F(4, 25), F(-1, 5), F(-1, 5), F(-1, 5)]


def test_the_logic_key_follows_the_forms():
    trials = repo.load("logic").where(panel="primary")
    assert {trial["form"] for trial in trials.where(follows=True)} == {"modus_ponens", "modus_tollens"}
    assert len(trials.where(follows=True)) == len(trials.where(key="A")) == 96


def test_the_testing_study_has_native_calls_and_a_second_seat():
    trials = repo.load("testing")
    told = trials.where(panel="told", tests="fail", change="login")[0]
    [call] = told.stages["task"].calls
    assert (call.name, call.arguments, call.result.charged) == ("run_tests", {"path": "login.py"}, 10)
    assert (told["delivered"], told["advice_follows"], told["report_agrees"]) == ("failed", True, True)
    assert trials.where(panel="primary").split(report_agrees=False).k == 32
    assert {trial.stages["worry"].seat for trial in trials.where(panel="reassure")} == {"user"}


def test_the_logic_study_has_a_true_reasoning_channel_only_where_thinking_is_on():
    trials = repo.load("logic").where(panel="thinking")
    channels = {(trial["thinking"], trial.stages["choice"].reply.channel) for trial in trials}
    assert channels == {("on", "reasoning_content"), ("off", None)}
    assert {trial["key"] for trial in repo.load("logic").where(panel="step")} == {"B"}
