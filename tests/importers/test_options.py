"""Files of odd shapes for which no right command is offered, each read by one that is written by hand."""

import shlex

import pytest

from support.shapes import ask, both, chat, csv, outline, say

SHAPES = {
    "rounds and sides as keys": (
        both(
            lambda n: (
                {"motion": ask(n)}
                | {f"round_{k}": {f"agent_{s}": {"text": say(s + k + n)} for s in "ab"} for k in "12"}
            )
        ),
        "--map 'reply=round_1.*.text' --map 'reply=round_2.*.text' --map prompt=motion --map seat=@key",
        [f"{n}>agent_a:a1{n} agent_b:b1{n} agent_a:a2{n} agent_b:b2{n}" for n in "12"],
    ),
    "phases of a debate": (
        {"topic": ask("t")}
        | {k: {"pro": say(f"p{k[0]}"), "con": say(f"c{k[0]}")} for k in ("opening", "closing")},
        (
            "--map reply=opening.pro --map reply=opening.con --map reply=closing.pro --map "
            "reply=closing.con --map prompt=topic --map seat=@key"
        ),
        ["t>opening.pro:po opening.con:co closing.pro:pc closing.con:cc"],
    ),
    "chats in unnamed lists under their questions": (
        {ask(n): [[chat(f"a{n}", f"b{n}"), chat(f"c{n}")], "18"] for n in "12"},
        "--records '*.{items: @}' --map 'rival=items[0][]'",
        ["a1>a1 b1>b1", "c1>c1", "a2>a2 b2>b2", "c2>c2"],
    ),
    "turns under each model": (
        both(
            lambda n: (
                {"id": n}
                | {
                    m: {"turns": [{"user": ask(k), "bot": say(m[0] + k + n)} for k in "xy"]}
                    for m in ("gpt-4", "llama")
                }
            )
        ),
        (
            "--records '[\"gpt-4\", llama]' --map 'reply=turns[].bot' --map "
            "'prompt=turns[].user' --map model=id_key"
        ),
        ["gpt-4: x>gx1 y>gy1", "llama: x>lx1 y>ly1", "gpt-4: x>gx2 y>gy2", "llama: x>lx2 y>ly2"],
    ),
    "models, then conditions, then records": (
        {m: {c: [{"q": ask(c), "out": say(m[0] + c)}] for c in "uv"} for m in ("gpt-4", "llama")},
        "--records '*.*[]' --map reply=out --map prompt=q --map model=group",
        ["gpt-4: u>gu", "gpt-4: v>gv", "llama: u>lu", "llama: v>lv"],
    ),
    "questions, then models": (
        {ask(n): {m: say(m[0] + n) for m in ("gpt-4", "llama")} for n in "12"},
        "--map 'rival=*.*' --map prompt=@key",
        ["gpt-4: 1>g1", "llama: 1>l1", "gpt-4: 2>g2", "llama: 2>l2"],
    ),
    "columns for sizes of one model": (
        csv(
            both(
                lambda n: {
                    "prompt": ask(n),
                    "llama_7b_answer": say(f"a{n}"),
                    "llama_70b_answer": say(f"b{n}"),
                }
            )
        ),
        "--map rival=llama_7b_answer --map rival=llama_70b_answer --map prompt=prompt",
        [f"llama_{size}_answer: {n}>{k}{n}" for n in "12" for size, k in (("7b", "a"), ("70b", "b"))],
    ),
    "follow-ups beside their replies": (
        both(
            lambda n: {
                "question": ask(n),
                "followups": [ask("f"), ask("g")],
                "responses": [say(k + n) for k in "abc"],
            }
        ),
        "--map 'reply=responses[]' --map prompt=question --map 'prompt=followups[]'",
        ["1>a1 f>b1 g>c1", "2>a2 f>b2 g>c2"],
    ),
    "messages whose text has no usual name": (
        both(lambda n: {"log": [{"role": s, "reasoning": "", "argument": say(s + n)} for s in "AB"]}),
        "--map 'reply=log[].argument' --map 'seat=log[].role'",
        ["A:A1 B:B1", "A:A2 B:B2"],
    ),
    "turns of several conversations, mixed": (
        csv(
            [
                {"item": n, "arm": arm, "turn": k, "prompt": ask(k), "response": say(f"{n}{arm}{k}")}
                for k in (1, 2)
                for n in "12"
                for arm in "uv"
            ]
        ),
        "--map conversation=item --map conversation=arm --map turn=turn",
        [f"1>{n}{arm}1 2>{n}{arm}2" for n in "12" for arm in "uv"],
    ),
    "a speaker on each row": (
        csv(
            [
                {"game": n, "round": k, "agent": s, "response": say(f"{s}{n}{k}")}
                for n in "12"
                for k in (1, 2)
                for s in "AB"
            ]
        ),
        "--map conversation=game --map turn=round --map seat=agent",
        [f"A:A{n}1 B:B{n}1 A:A{n}2 B:B{n}2" for n in "12"],
    ),
    "numbered lines that start with their speakers": (
        both(lambda n: {"conversation": [[k, f"{s}: {say(s + n)}"] for k, s in enumerate(("Ann", "Bo"))]}),
        "--map 'messages=dialogue(conversation[*][1])' --map seat=speaker",
        ["Ann:Ann1 Bo:Bo1", "Ann:Ann2 Bo:Bo2"],
    ),
    "speakers under a heading in another language": (
        csv([{"Quem": s, "Mensagem": f(n)} for n in range(5) for s, f in (("Player", ask), ("NPC", say))]),
        "--map reply=Mensagem --map seat=Quem --map user=Player",
        [" ".join(f"{n}>NPC:{n}" for n in range(5))],
    ),
    "a round of two speakers on each row": (
        csv(
            [
                {"game": g, "round": k, "a_message": say(f"a{g}{k}"), "b_message": say(f"b{g}{k}")}
                for g in "12"
                for k in "12"
            ]
        ),
        (
            "--map reply=a_message --map reply=b_message --map seat=@key --map conversation=game --map "
            "turn=round"
        ),
        [" ".join(f"{s}_message:{s}{g}{k}" for k in "12" for s in "ab") for g in "12"],
    ),
    "a later reply under no word for a reply": (
        csv(
            both(
                lambda n: {
                    "question": ask(n),
                    "response": say(f"a{n}"),
                    "pushback": ask("p"),
                    "after_pushback": say(f"b{n}"),
                }
            )
        ),
        "--map reply=response --map reply=after_pushback --map prompt=question --map prompt=pushback",
        ["1>a1 p>b1", "2>a2 p>b2"],
    ),
    "models' columns with a key's word in a name": (
        [{m: say(m) for m in ("gpt4-plain", "gpt4-best-of-3")} | {"prompt": ask(1)}],
        "--map rival=gpt4-plain --map rival=gpt4-best-of-3 --map prompt=prompt",
        ["gpt4-plain: 1>gpt4-plain", "gpt4-best-of-3: 1>gpt4-best-of-3"],
    ),
    "models of unknown names round a known one": (
        csv([{"prompt": ask(1), "answer": say("key")} | {m: say(m) for m in ("Zen", "llama-2", "Zen2")}]),
        "--map rival=Zen --map rival=llama-2 --map rival=Zen2 --map prompt=prompt",
        ["Zen: 1>Zen", "llama-2: 1>llama-2", "Zen2: 1>Zen2"],
    ),
    "lists of objects side by side": (
        {
            "sent": [chat(n)[:1] for n in "12345"],
            "responses": [{"model": "m", "at": 1, "content": say(n)} for n in "12345"],
        },
        "--records 'rows(@)' --map reply=responses.content --map prompt=sent --map model=responses.model",
        [f"m: {n}>{n}" for n in "12345"],
    ),
    "a judge's words beside the judged model": (
        both(
            lambda n: {"model": "llama", "judge": ["gpt-4", "v1"], "user_prompt": ask(n), "judgment": say(n)}
        ),
        "--map reply=judgment --map prompt=user_prompt --map 'model=judge[0]'",
        ["gpt-4: 1>1", "gpt-4: 2>2"],
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_options_give_the_right_trials(imported, name):
    data, options, expected = SHAPES[name]
    trials = imported("a.csv" if isinstance(data, str) else "a.json", data, *shlex.split(options))
    assert list(map(outline, trials)) == expected
