def test_map_on_a_named_format_is_refused_with_the_commands_that_work(imported):
    row = {
        "id": "r",
        "model": "m",
        "prompt": "Boats?",
        "system": None,
        "response": "ERR",
        "conversation_id": "c",
    }
    refusal = imported.refused("a.json", [row], "--map", "reply=prompt")
    assert "--study s\n" in refusal and "--study s --format chat --map reply=prompt" in refusal
    assert imported("a.json", [row], "--map", "failed=ERR")[0]["turn1.status"] == "failed"


def test_an_unknown_format_is_answered_with_the_likely_one(imported):
    assert 'Did you mean "inspect"?' in imported.refused("a.csv", "response\nYes.\n", "--format", "inspekt")
