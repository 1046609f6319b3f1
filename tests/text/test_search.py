"""The work of a lookup must not grow with the number of replies that are nearly the same."""

from onrecord.text import match, search
from onrecord.text.conventions import locate


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(1) or function(*args))
    return calls


def holding(quotations, texts):
    searching = search.QuotationSearch(quotations)
    held = [searching.held_in(text, lambda: (None, None)) for text in texts]
    return {
        typed: [text for text, some in zip(texts, held, strict=True) if typed in some] for typed in quotations
    }


def test_replies_that_differ_only_in_a_number_are_each_matched_once(monkeypatch):
    replies = [f"Trial number {n} of 2024 opens with these very words." for n in range(60)]
    calls = counted(monkeypatch, search, "stands_in")
    assert holding(replies, replies) == {reply: [reply] for reply in replies}
    assert len(calls) == len(replies)


def test_a_number_that_stands_elsewhere_in_every_reply_does_not_make_each_a_candidate(monkeypatch):
    steps = "Café “steps”:\n1. First of all\n2. **Then** pay 40 more\n3. Stop"
    replies = [f"{steps}\n\nTrial number {n} opens with these very words. {steps}" for n in range(1, 41)]
    calls = counted(monkeypatch, search, "stands_in")
    own = {"Trial number 2 opens with these very words.": 1, "Stop Trial number 3": 2, "trial number 40": 39}
    assert holding(own, replies) == {typed: [replies[index]] for typed, index in own.items()}
    assert len(calls) == len(own)
    shared = ["Café “steps”: First of all Then pay 40 more", "1. First of all 2. Then", "40 more [...] Trial"]
    assert [len(texts) for texts in holding(shared, replies).values()] == [40] * 3


def test_a_long_quotation_that_fails_is_not_tried_at_every_repeat(monkeypatch):
    reply = "I will **choose** to skip this round. " * 2000
    calls = counted(monkeypatch, match, "_walk")
    assert locate("I will choose to skip this round. " * 300 + "Or not.", reply) is None
    assert locate(" [...] ".join(["skip this round"] * 150 + ["never"]), reply) is None
    assert len(calls) < 10 * 150


def test_replies_of_one_template_are_not_each_scored_against_every_drifted_quotation(monkeypatch):
    replies = [f"Trial number {n} of the long series opens with these very words." for n in range(1000)]
    drifted = [reply.replace("very", "same") for reply in replies[::100]]
    calls = counted(monkeypatch, search._Closest, "offer")
    searching = search.QuotationSearch(drifted)
    for reply in replies:
        assert not searching.held_in(reply, lambda reply=reply: ("model", reply))
    closest = searching.take_closest()
    assert [closest[typed][0] for typed in drifted] == replies[::100]
    assert len(calls) < 20 * len(drifted)
