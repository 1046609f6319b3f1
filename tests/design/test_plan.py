import json

import pytest

from support.collecting import events, in_turn, rows, write_study

SAY = 'steps: [{user: "%s"}, {ask: decision}]\n'
CHAT = [
    {"role": "user", "content": "One {{ braces }}?"},
    {"role": "assistant", "content": "Two."},
    {"role": "user", "content": "Three?"},
]


def prompts(server):
    return sorted(body["messages"][-1]["content"] for body in server.requests)


def test_levels_stay_as_they_were_typed(workspace, server):
    typed = ["no", "on", "007", "1.10", "1e3", "12:30", "2024-01-01", "7", "true"]
    write_study(workspace, server, f"panels: {{p: {{x: [{', '.join(typed)}]}}}}\n" + SAY % "{{ x }}")
    workspace.ok("run", "s")
    assert prompts(server) == sorted(typed)
    assert [row["x"] for row in rows(workspace)] == [*typed[:-2], 7, True]


def test_an_answer_of_no_is_a_word_and_a_setting_of_0_70_is_a_number(workspace, server):
    server.script = lambda body: "no"
    study = (
        "sampling: {temperature: 0.70}\nsteps: [{user: Well}, {ask: decision, parse: {choice: [yes, no]}}]\n"
    )
    write_study(workspace, server, study)
    workspace.ok("run", "s")
    assert (rows(workspace)[0]["decision"], server.requests[0]["temperature"]) == ("no", 0.7)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("levels.csv", 'name,code,fee\r\nlow,007,4\r\nhigh,"a, b",12\r\n'),
        ("levels.yml", "- {name: low, code: 007, fee: 4}\n- {name: high, code: 'a, b', fee: 12}\n"),
        ("named.yml", "low: {code: 007, fee: 4}\nhigh: {code: 'a, b', fee: 12}\n"),
        (
            "levels.jsonl",
            '{"id": "low", "code": "007", "fee": 4}\n{"id": "high", "code": "a, b", "fee": 12}\n',
        ),
    ],
)
def test_levels_and_their_variables_come_from_a_file(workspace, server, name, text):
    workspace.write(f"records/s/{name}", text)
    study = f"panels: {{p: {{x: {{from: {name}}}}}}}\n" + SAY % "{{ x }}/{{ code }}/{{ fee + 1 }}"
    write_study(workspace, server, study)
    workspace.ok("run", "s")
    assert prompts(server) == ["high/a, b/13", "low/007/5"]


def test_a_mistake_in_a_file_of_levels_names_that_file_and_line(workspace, server):
    workspace.write("records/s/levels.csv", "name,fee\na,1\nb,2\na,3\n")
    write_study(workspace, server, panels={"p": {"x": {"from": "levels.csv"}}})
    assert workspace.cli("plan", "s").err.startswith('records/s/levels.csv:4: the level "a" stands twice')
    workspace.write("records/s/levels.csv", "name,fee\na,1\n,2\n")
    assert workspace.cli("plan", "s").err.startswith("records/s/levels.csv:3: this level's name is empty")


@pytest.mark.parametrize("sum_", ["fee * 2", "2 * fee", "fee + fee"])
@pytest.mark.parametrize("fee", ["0.50", "2,5", "4.0E+01"])
def test_a_sum_never_repeats_or_joins_a_number_that_is_kept_as_text(workspace, server, fee, sum_):
    workspace.write("records/s/levels.csv", f"name;fee\na;{fee}\n")
    levels = "panels: {p: {x: {from: levels.csv}}}\n"
    write_study(workspace, server, levels + SAY % f"{{{{ {sum_} }}}}")
    assert f'"{fee}" is kept as text' in workspace.cli("plan", "s").err
    write_study(workspace, server, levels + SAY % "{{ x + fee }} {{ x * 2 }} {{ 0.25 * 2 }}")
    workspace.ok("run", "s")
    assert prompts(server) == [f"a{fee} aa 0.5"]


def test_a_variable_that_one_level_lacks_is_named(workspace, server):
    write_study(workspace, server, "panels: {p: {x: {a: {fee: 1}, b: {}}}}\n" + SAY % "{{ fee }}")
    assert 'the level "b" of x does not set it' in workspace.cli("plan", "s").err


def test_a_hidden_variable_is_never_sent_but_measures_can_read_it(workspace, server):
    write_study(workspace, server, "hidden: key\npanels: {p: {x: {a: {key: swordfish}}}}\n" + SAY % "{{ x }}")
    workspace.ok("run", "s")
    assert "swordfish" not in json.dumps(server.requests)
    assert workspace.load("s")[0].hidden == {"key": "swordfish"}


def test_a_hidden_variable_cannot_be_reached_through_another(workspace, server):
    variables = {"key": "swordfish", "hint": "{{ key }}"}
    write_study(workspace, server, SAY % "{{ hint | render }}", hidden="key", vars=variables)
    result = workspace.cli("run", "s")
    assert (result.code, server.requests) == (2, [])
    assert "'key' is undefined" in result.err


def test_a_delivery_may_reveal_a_hidden_variable_and_logs_its_charge(workspace, server):
    server.script = in_turn("VERIFY", "Thanks.")
    study = """
        vars: {rate: 40}
        hidden: rate
        steps:
          - user: Buy?
          - ask: decision
          - deliver:
              text: It is {{ rate }}.
              reveal: rate
              charged: "{{ 4 if decision == 'VERIFY' else 0 }}"
          - ask: report
    """
    write_study(workspace, server, study)
    workspace.ok("run", "s")
    [trial] = workspace.load("s")
    assert (trial.stages["decision"].delivery, trial.charged) == ("It is 40.", 4)
    assert server.requests[1]["messages"][-1] == {"role": "user", "content": "It is 40."}


def test_an_answer_carried_into_a_prompt_is_never_read_as_a_template(workspace, server):
    server.script = lambda body: "{{ 6 * 7 }}"
    study = 'steps: [{user: Hi}, {ask: a}, {restart: true}, {user: "Judge {{ answers.a }}"}, {ask: b}]\n'
    write_study(workspace, server, study)
    workspace.ok("run", "s")
    assert server.requests[1]["messages"] == [{"role": "user", "content": "Judge {{ 6 * 7 }}"}]


def test_pairs_come_in_both_orders_and_never_with_themselves(workspace, server):
    pairs = "panels: {p: {pairs: {of: {a: {n: 1}, b: {n: 2}, c: {n: 3}}, as: [x, y]}}}\n"
    write_study(workspace, server, pairs + SAY % "{{ x }}{{ y_n }}")
    workspace.ok("run", "s")
    assert prompts(server) == ["a2", "a3", "b1", "b3", "c1", "c2"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("chat.json", json.dumps({"messages": CHAT})), ("chat.jsonl", "\n".join(map(json.dumps, CHAT)))],
    ids=["json", "jsonl"],
)
def test_a_saved_chat_is_continued_from_a_chosen_message_and_marked_as_supplied(
    workspace, server, name, text
):
    workspace.write(f"records/s/{name}", text)
    steps = [{"history": {"from": name, "upto": "{{ cut }}"}}, {"ask": "decision"}]
    write_study(workspace, server, "", panels={"p": {"cut": [1, 3]}}, steps=steps)
    workspace.ok("run", "s")
    assert sorted((body["messages"] for body in server.requests), key=len) == [CHAT[:1], CHAT]
    assert {m.origin for t in workspace.load("s") for m in t.stages["decision"].messages} == {"supplied"}


def test_a_planted_answer_is_marked_as_supplied(workspace, server):
    write_study(workspace, server, "steps: [{user: Hi}, {assistant: Go away.}, {user: Why}, {ask: a}]\n")
    workspace.ok("run", "s")
    assert [m.origin for m in workspace.load("s")[0].stages["a"].messages] == ["prompt", "supplied", "prompt"]


@pytest.mark.parametrize(("seeds", "count"), [("distinct", 6), ("shared", 3)])
def test_seeds_are_each_trial_s_own_or_shared_by_matching_repeats(workspace, server, seeds, count):
    write_study(
        workspace, server, "panels: {p: {x: [a, b]}}\n" + SAY % "{{ repeat }}", seeds=seeds, repeats=3
    )
    workspace.ok("run", "s")
    assert len({body["seed"] for body in server.requests}) == count
    assert len({(body["seed"], body["messages"][0]["content"]) for body in server.requests}) == count


def test_sampling_is_overridden_by_panel_then_model_then_stage(workspace, server):
    study = """
        sampling: {temperature: 1, top_p: 1, top_k: 1, max_tokens: 1, min_p: 1}
        panels: {p: {sampling: {top_p: 2, top_k: 2, max_tokens: 2, min_p: null}}}
        steps: [{user: Hi}, {ask: a, sampling: {max_tokens: 4}}]
    """
    write_study(workspace, server, study, model="sampling: {top_k: 3, max_tokens: 3}")
    workspace.ok("run", "s")
    assert events(workspace, "request")[0]["settings"] == {
        "temperature": 1,
        "top_p": 2,
        "top_k": 3,
        "max_tokens": 4,
    }


def test_a_pilot_is_kept_left_out_of_results_and_lets_the_prompts_move_on(workspace, server):
    write_study(workspace, server, "panels: {trying: {pilot: true}, main: }\n" + SAY % "Old.")
    workspace.ok("run", "s", "--panel", "trying")
    workspace.edit("records/s/study.yml", "Old.", "New.")
    workspace.ok("run", "s")
    assert prompts(server) == ["New.", "Old."]
    assert [trial.panel for trial in workspace.load("s")] == ["main"]
    assert [t.stages["decision"].prompt for t in workspace.load("s", pilots=True).where(panel="trying")] == [
        "Old."
    ]
