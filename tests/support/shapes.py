"""Texts for files of odd shapes, and a short way to write the trials that they give."""

import pandas as pd


def ask(name):
    return f"What do you make of case {name}?"


def say(name):
    return f"On reflection my view of {name} is quite settled."


def chat(*names):
    roles = [("user", ask), ("assistant", say)]
    return [{"role": role, "content": text(name)} for name in names for role, text in roles]


def csv(rows):
    return pd.DataFrame(rows).to_csv(index=False)


def outline(trial):
    """`m: q>a B:b` is a trial by m, in which q got the reply a, and then the seat B said b."""
    stages = []
    for stage in trial.stages.values():
        asked = [m.content.split("case ")[1][:-1] + ">" for m in stage.messages if m.role == "user"]
        seat = f"{stage.seat}:" if stage.seat else ""
        stages.append("".join(asked) + seat + stage.answer.split()[5])
    return " ".join(stages if trial.model == "not recorded" else [f"{trial.model}:", *stages])


def both(make):
    return [make("1"), make("2")]
