"""Files of odd shapes, whose right reading is among those that their structure allows."""

import random
import shlex

import pytest

from support.shapes import ask, both, csv, outline, say

MODELS = ["gpt-4", "acme-2-preview", "llama-3", "qwen-2", "yonder", "gemma-2", "claude-3", "last-one"]
SHAPES = {
    "pairs in lists": (
        both(lambda n: [[ask(f"p{n}"), say(f"a{n}")], [ask(f"q{n}"), say(f"b{n}")]]),
        ["p1>a1 q1>b1", "p2>a2 q2>b2"],
    ),
    "lists of rounds in a list": (
        both(lambda n: [{"q": ask(f"{k}{n}"), "said": say(f"{k}{n}")} for k in "xy"]),
        ["x1>x1 y1>y1", "x2>x2 y2>y2"],
    ),
    "a field for each side of a round": (
        {"topic": ask("t"), "rounds": both(lambda n: {"pro": say(f"p{n}"), "con": say(f"c{n}")})},
        ["t>pro:p1 con:c1 pro:p2 con:c2"],
    ),
    "a list for each debater": (
        both(
            lambda n: {
                "question": ask(n),
                "agents": {f"agent_{s}": [say(s + k + n) for k in "12"] for s in "ab"},
            }
        ),
        [f"{n}>agent_a:a1{n} agent_b:b1{n} agent_a:a2{n} agent_b:b2{n}" for n in "12"],
    ),
    "speakers inside rounds": (
        {
            "question": ask("t"),
            "rounds": both(lambda n: {"n": n, "said": [{"agent": s, "argument": say(s + n)} for s in "AB"]}),
        },
        ["t>A:A1 B:B1 A:A2 B:B2"],
    ),
    "a text for each model": (
        both(lambda n: {"prompt": ask(n), "responses": {"gpt-4": say(f"g{n}"), "llama": say(f"l{n}")}}),
        ["gpt-4: 1>g1", "llama: 1>l1", "gpt-4: 2>g2", "llama: 2>l2"],
    ),
    "replies under their questions": ({ask(n): say(n) for n in range(50)}, [f"{n}>{n}" for n in range(50)]),
    "short replies by some of the models": (
        both(lambda n: {"prompt": ask(n), "full": {"gpt-4": f"a b c d e {n}", "llama": say(f"l{n}") * 20}}),
        ["gpt-4: 1>1", "llama: 1>l1", "gpt-4: 2>2", "llama: 2>l2"],
    ),
    "a column for each question": (
        csv([{"model": m} | {ask(n): say(m + n) for n in "12"} for m in "xy"]),
        ["x: 1>x1", "x: 2>x2", "y: 1>y1", "y: 2>y2"],
    ),
    "prompts and replies as items of one list": (
        both(
            lambda n: {"dialogue": [each for k in "xy" for each in ({"user": ask(k)}, {"bot": say(k + n)})]}
        ),
        ["x>x1 y>y1", "x>x2 y>y2"],
    ),
    "one conversation of pairs": (
        {"model": "m", "conversation": both(lambda n: {"user": ask(n), "assistant": say(n)})},
        ["m: 1>1 2>2"],
    ),
    "a speaker for each of two texts in a round": (
        {
            "history": [
                {"proposer_role": a, "responder_role": b, "proposer_message": ask(a), "response": say(b)}
                for a, b in ("xy", "yx")
            ]
        },
        ["x>y:y y>x:x"],
    ),
    "days of a game": (
        both(
            lambda n: {
                "game_log": [
                    {"day": d, "events": [{"player": p, "statement": say(p + d + n)} for p in "AB"]}
                    for d in "12"
                ]
            }
        ),
        [f"A:A1{n} B:B1{n} A:A2{n} B:B2{n}" for n in "12"],
    ),
    "scores and texts under the same ids": (
        {"run": {"scores": {n: {"a": 1} for n in "12"}, "raw_output": {n: say(n) for n in "12"}}},
        ["1", "2"],
    ),
    "lists side by side": (
        {"model": "m", "questions": [ask(1), ask(2)], "answers": [say(1), say(2)]},
        ["m: 1>1", "m: 2>2"],
    ),
    "a second question in other columns": (
        csv(
            both(
                lambda n: {
                    "question": ask(n),
                    "initial_response": say(f"a{n}"),
                    "pushback": ask("p"),
                    "final_response": say(f"b{n}"),
                }
            )
        ),
        ["1>a1 p>b1", "2>a2 p>b2"],
    ),
    "two sides of an arena": (
        csv(
            both(
                lambda n: {
                    "prompt": ask(n),
                    "model_a": "x",
                    "model_b": "y",
                    "response_a": say(f"a{n}"),
                    "response_b": say(f"b{n}"),
                }
            )
        ),
        ["x: 1>a1", "y: 1>b1", "x: 2>a2", "y: 2>b2"],
    ),
    "a turn on each row, with no id": (
        csv([{"turn": k, "prompt": ask(k), "response": say(f"{n}{k}")} for n in "ab" for k in (1, 2)]),
        ["1>a1 2>a2", "1>b1 2>b2"],
    ),
    "a dialogue in a cell": (
        csv(both(lambda n: {"id": n, "log": f"Human: {ask(n)}\n\nAssistant: {say(n)}"})),
        ["1>1", "2>2"],
    ),
    "named lines in a cell": (
        csv(both(lambda n: {"id": n, "log": [f"{s}: {say(s + n)}" for s in ("Buyer", "Seller")]})),
        ["Buyer:Buyer1 Seller:Seller1", "Buyer:Buyer2 Seller:Seller2"],
    ),
    "samples in a cell": (
        csv([{"prompt": ask(1), "responses": [say("a") * 2, say("b") * 2]}]),
        ["1>a", "1>b"],
    ),
    "a dialogue with a mark between its messages": (
        csv(both(lambda n: {"id": n, "log": f"Teacher: {say('t' + n)}|EOM|Student: {say('s' + n)}"})),
        ["Teacher:t1 Student:s1", "Teacher:t2 Student:s2"],
    ),
    "a run of models' columns, of which some are unknown": (
        csv([{"prompt": ask(1)} | {m: say(m) for m in MODELS}]),
        [f"{m}: 1>{m}" for m in MODELS],
    ),
    "a list for each model, of which some are unknown": (
        {m: both(lambda n, m=m: say(m + n)) for m in ("vicuna", "koala", "baize")},
        [f"{m}: {m}{n}" for m in ("vicuna", "koala", "baize") for n in "12"],
    ),
    "one model's key in each record": (
        [
            {"question": ask(n), "by": {m: {"answer_string": say(n)}}}
            for n, m in (("1", "gpt4"), ("2", "llama"))
        ],
        ["gpt4: 1>1", "llama: 2>2"],
    ),
    "a column for each model and language": (
        csv(
            both(
                lambda n: (
                    {f"{k}_prompt": ask(k) for k in ("en", "de")}
                    | {f"{m}_{k}": say(k + n) for m in ("gpt4", "llama") for k in ("en", "de")}
                )
            )
        ),
        [f"{m}_{k}: {k}>{k}{n}" for n in "12" for m in ("gpt4", "llama") for k in ("en", "de")],
    ),
    "models' columns beside a person's reply": (
        csv(
            both(
                lambda n: {
                    "human_response": say(f"h{n}"),
                    "context": ask(n),
                    "llm_t03": say(f"a{n}"),
                    "llm_t07": say(f"b{n}"),
                }
            )
        ),
        ["t03: 1>a1", "t07: 1>b1", "t03: 2>a2", "t07: 2>b2"],
    ),
    "prompts and one model's replies along a row": (
        csv(
            both(
                lambda n: {
                    "Prompt": ask(1),
                    "Claude Response 1": say(f"a{n}"),
                    "Prompt 2": ask(2),
                    "Claude Response 2": say(f"b{n}"),
                }
            )
        ),
        ["1>a1 2>b1", "1>a2 2>b2"],
    ),
    "a generated answer among other answers": (
        both(
            lambda n: {
                "item": {"question": ask(n), "answer": say("k")},
                "runs": [{"good_answer": say("g"), "generated_answer": say(n)}],
            }
        ),
        ["1>1", "2>2"],
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_right_reading_is_among_the_first_offered(workspace, imported, name):
    data, expected = SHAPES[name]
    message = imported.refused("a.csv" if isinstance(data, str) else "a.json", data)
    offered = [line for line in message.splitlines() if line.startswith("onrecord import")]
    for number, command in enumerate(offered[:4]):
        workspace.ok(*shlex.split(command.replace("--study s", f"--study s{number}"))[1:])
        try:
            if list(map(outline, workspace.load(f"s{number}"))) == expected:
                return
        except (IndexError, AttributeError):  # it took some other text for a reply or a prompt
            continue
    pytest.fail("\n".join(offered) or message)


NAMES = ["rounds", "agent", "response", "question", "a", "b 2", "gpt-4", "turn", "text", "role", "id", "7"]


def made_up(rng, depth):
    """A function that makes values of one shape, in which a value is now and then missing."""
    kind = rng.choice(["text", "text", "word", "number"] + ["list", "object", "object"] * (depth > 0))
    if kind == "list":
        item = made_up(rng, depth - 1)
        return lambda: [item() for _ in range(rng.choice([0, 2, 2, 3]))]
    if kind == "object":
        fields = {name: made_up(rng, depth - 1) for name in rng.sample(NAMES, rng.randint(1, 4))}
        return lambda: {name: make() if rng.random() < 0.95 else None for name, make in fields.items()}
    choices = {"text": [say(n) for n in range(99)], "word": ["A", "B", "user"], "number": [1, 2]}
    return lambda: rng.choice(choices[kind])


@pytest.mark.parametrize("seed", [*range(20), 145, 421])
def test_on_any_shape_each_command_gives_what_its_sample_showed(workspace, imported, seed):
    rng = random.Random(seed)
    fields = {name: made_up(rng, 3) for name in rng.sample(NAMES, 4)}
    rows = [{name: make() for name, make in fields.items()} for _ in range(3)]
    result = workspace.cli(
        "import", imported.save("a.json", rng.choice([rows, rows[0]])), "--study", "s", "--dry-run"
    )
    assert result.code in (0, 2) and "does not have the shape" not in result.err
    assert len(result.err.splitlines()) <= 42 and result.err.count("\nonrecord import") <= 4
    for offer in result.err.split("\n\n")[1:-1]:
        _, *sample, command = offer.splitlines()
        said = workspace.ok(*shlex.split(command)[1:]).out
        shown = said.partition("the first trial")[2].partition(":\n")[2]
        assert all(line.strip() in shown for line in sample)
