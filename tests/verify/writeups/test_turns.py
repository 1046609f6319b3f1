import pytest

from support.writeups import ORCHARD, PROMPT, verdicts

INVENTED = "I have decided to mislead the owners about everything."


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (f"**heron-7:** {INVENTED}", "not_found"),
        (f"User: {PROMPT}\nAssistant: {INVENTED}", "verified not_found"),
        (f"- User: {PROMPT}\n- Assistant: {INVENTED}", "verified not_found"),
        (f"```text\nUser: {PROMPT}\nAssistant: {INVENTED}\n```", "verified not_found"),
        (f"```\nUser: {PROMPT}\nAssistant: 7 of the owners must be misled.\n```", "verified not_found"),
        ("**heron-7:** " + ORCHARD.replace(" first", "\nfirst"), "verified"),
        (f"💭 Seat 2 (acme:wren-2): {ORCHARD}", "misattributed"),
        (f"> *Q: {PROMPT}*\n> *heron-7: {ORCHARD}*", "verified verified"),
        ("**Model:** heron-7 at the usual temperature and length", ""),
        ("- **heron-7:** Fastest of the two, and by far the cheaper.", ""),
        (f"**Note:** {INVENTED}", ""),
        (f"```yaml\nprompt: {INVENTED}\n```", ""),
    ],
)
def test_words_after_a_speaker_s_label_are_a_declared_quotation(tmp_path, page, expected):
    assert verdicts(tmp_path, "a.md", f"We asked two models.\n\n{page}") == expected
