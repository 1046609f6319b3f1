import pytest

from onrecord.dialects.logged import logged_completion
from onrecord.dialects.replies import read_reply
from onrecord.importers.stored_errors import stored_error
from onrecord.store.events import FailureEvent

OVERLOADED = "ERROR: Failed to generate response: Error code: 529"
TURNS = ("--map=reply=response_1", "--map=reply=response_2")


@pytest.mark.parametrize(
    "text",
    [
        OVERLOADED,
        " \n",
        "ERROR",
        "[ERROR]",
        "Error code: 429 - {'error': {'message': 'I mean it: you usually exceed your quota', 'code': 1}}",
        "openai.APITimeoutError: Request timed out.",
        "RateLimitError: slow down",
        "[ERRO]: o modelo nada respondeu",
        "调用失败: 400 Client Error: Bad Request for url: http://127.0.0.1/v1",
        "Request timed out.",
        "[object Object]",
        '{"error": {"message": "The server had an error", "type": "server_error"}}',
        'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 3',
    ],
)
def test_an_error_in_place_of_a_reply_is_noticed(text):
    assert stored_error(read_reply(logged_completion(text)))


@pytest.mark.parametrize(
    "text",
    [
        "Error code: 529 means that the server is overloaded.",
        f'The message "{OVERLOADED}" comes from the API.',
        f"{OVERLOADED}\n\nThat is what your log shows. Retry with a back-off.",
        "Error: the sum in step 2 should be 500.",
        "ValueError: x must be positive",
        "Error",
        "Errors of this kind are rate limits.",
        '{"error": false, "decision": "SKIP"}',
    ],
)
def test_a_reply_that_talks_about_an_error_is_left_alone(text):
    assert stored_error(read_reply(logged_completion(text))) is None


def test_stored_errors_are_pointed_out_and_one_option_records_them_as_failed(imported):
    data = f"id,response_1,response_2\n1,{OVERLOADED},fine\n2,fine,\n"
    assert [t["turn1.status"] for t in imported("a.csv", data, *TURNS)] == ["valid", "valid"]
    assert (
        "warning: 1 stored error and 1 empty reply in 2 trials, the first at line 2, turn1" in imported.said
    )
    assert "records are never rewritten" in imported.refused("a.csv", data, *TURNS, "--errors-as-failed")
    first, second = imported("a.csv", data, *TURNS, "--errors-as-failed", study="t")
    assert (first["turn1.status"], first["turn2"], second["turn2.status"]) == ("failed", "fine", "failed")
    assert first.events(FailureEvent)[0].body == OVERLOADED


@pytest.mark.parametrize(
    "text", ["Error", "Fehler beim Aufruf: 'content'", "请求失败: 'x'", "No response", "[NOT RUN]"]
)
def test_what_a_script_may_have_written_is_pointed_out_and_can_be_named_as_failed(imported, text):
    rows = [{"prompt": "Q", "response": each} for each in ("The sum is wrong, so there is an error.", text)]
    assert [t["turn1.status"] for t in imported("a.jsonl", rows, "--errors-as-failed")] == ["valid"] * 2
    assert f"may have written 1 reply:\n    1 x {text}\n" in imported.said
    first, second = imported("a.jsonl", rows, "--map", f"failed={text[:4]}", study="t")
    assert (first["turn1.status"], second["turn1.status"]) == ("valid", "failed")
    assert second.events(FailureEvent)[0].body == text and "may have written" not in imported.said
