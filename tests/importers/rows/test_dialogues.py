"""Who spoke, in records that hold messages or several speakers."""

from support.rivers import ASK, SAY, csv, said


def test_two_names_that_take_turns_in_a_list_are_speakers_in_any_language(first_offer):
    said = [
        {"round": n // 2 + 1, "lado": ("pró", "contra")[n % 2], "statement": f"{SAY} {n}"} for n in range(6)
    ]
    (trial,) = first_offer("a.json", {"debate": {"topic": ASK, "statements": said}})
    assert [stage.seat for stage in trial.stages.values()] == ["pró", "contra"] * 3


def test_each_speaker_keeps_its_own_system_prompt(imported):
    rows = [{"who": who, "persona": f"You are {who}.", "response": SAY} for who in ("Ann", "Bo") * 2]
    (trial,) = imported("a.csv", csv(rows), "--map", "seat=who", "--map", "system=persona")
    assert [stage.prompt for stage in trial.stages.values()][:2] == ["You are Ann.", "You are Bo."]


def test_a_log_whose_records_each_wrap_one_message_is_one_conversation(first_offer):
    call = {"type": "toolCall", "id": "c", "name": "look", "arguments": {"for": "rivers"}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": ASK}]},
        {"role": "assistant", "content": [call]},
        {"role": "toolResult", "toolCallId": "c", "content": [{"type": "text", "text": "Nile"}]},
        {"role": "assistant", "content": [{"type": "text", "text": SAY}]},
    ]
    log = [{"type": "session", "id": "s"}, *({"type": "message", "message": each} for each in messages)]
    (trial,) = first_offer("a.jsonl", log)
    first, second = trial.stages.values()
    assert (first.prompt, first.calls[0].name, second.answer) == (ASK, "look", SAY)


def test_a_users_message_is_never_taken_as_the_reply(imported):
    log = [{"message": {"role": "user", "content": ASK}}, {"message": {"role": "assistant", "content": SAY}}]
    assert 'has the role "user"' in imported.refused("a.jsonl", log, "--map", "reply=message")


def test_each_speakers_own_chat_keeps_its_seat_and_continues_no_other(imported):
    def chat(name):
        return [
            {"role": "user", "content": f"Speak, {name}."},
            {"role": "assistant", "content": f"I am {name}."},
        ]

    row = {"players": {"pro": chat("pro"), "con": chat("con")}}
    (trial,) = imported("a.json", row, "--map", "reply=players.*", "--map", "seat=@key")
    pro, con = trial.stages.values()
    assert (pro.seat, con.seat) == ("pro", "con")
    assert [message.content for message in con.messages] == ["Speak, con."]


def test_messages_as_chatgpt_keeps_them_are_a_conversation_wherever_they_stand(imported):
    chat = [
        {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}}
        for role, text in (("user", ASK), ("assistant", SAY))
    ]
    assert said(imported("a.jsonl", [{"messages": chat}])) == [(ASK, SAY)]


PLAYS = {
    "plays": [{"who": "Ann", "next": "Bo", "move": "I play.", "aside": "I smile.", "call": "I doubt it."}] * 2
}


def seated(trial):
    return [(stage.seat, stage.answer) for stage in trial.stages.values()]


def test_a_seat_that_is_given_twice_goes_with_two_replies_and_none_is_left_without(imported):
    replies = [f"--map=reply=plays[].{name}" for name in ("move", "aside", "call")]
    who, following = "--map=seat=plays[].who", "--map=seat=plays[].next"
    assert "no seat for plays[].call" in imported.refused("a.json", PLAYS, *replies, who, following)
    (trial,) = imported("a.json", PLAYS, *replies, who, who, following)
    assert seated(trial) == [("Ann", "I play."), ("Ann", "I smile."), ("Bo", "I doubt it.")] * 2


def test_fields_of_one_item_can_be_joined_into_its_reply(imported):
    roles = [
        "reply=plays[].move+plays[].aside",
        "reply=plays[].call",
        "seat=plays[].who",
        "seat=plays[].next",
    ]
    (trial,) = imported("a.json", PLAYS, *(f"--map={each}" for each in roles))
    assert seated(trial) == [("Ann", "I play.\n\nI smile."), ("Bo", "I doubt it.")] * 2


def test_messages_that_keep_their_text_under_prompt_are_what_was_sent(imported):
    rows = [{"origin_prompt": [{"role": "HUMAN", "prompt": ASK}], "response": SAY}]
    assert said(imported("a.jsonl", rows)) == [(ASK, SAY)]


def test_a_terminal_among_agents_is_offered_as_no_model(imported):
    chat = [{"role": "user", "name": name, "content": SAY} for name in ("Ann", "Bo", "Computer_terminal")]
    assert "--map user=Computer_terminal" in imported.refused("a.jsonl", [{"messages": chat}])
