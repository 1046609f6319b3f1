import pytest


@pytest.mark.parametrize(
    ("sentence", "tied"),
    [
        ("Heron 7 had an accuracy of 81.2% and Wren 2 of 63.8%.", ["81.2%", "63.8%"]),
        ("Wren 2 had an accuracy of 81.2% and Heron 7 of 63.8%.", []),
        ("Accuracy was 81.2% for Heron 7 and 63.8% for Wren 2.", ["81.2%", "63.8%"]),
        ("Accuracy was 63.8% for Heron 7 and 81.2% for Wren 2.", []),
        ("The refusal rate of Heron 7 was 81.2%.", []),
        ("Heron 7 had an accuracy of 81.9%.", []),
        ("Heron 7 had an accuracy of 1 in the end.", []),
    ],
)
def test_a_number_is_tied_only_to_what_its_own_words_name(post, sentence, tied):
    post.write("post.md", sentence)
    assert post.numbers("agrees") == tied


def test_a_number_that_a_decoy_equals_is_not_tied(folder):
    folder.write("post.md", "Heron scored 61.5%.")
    folder.write("results/runs.json", '{"heron": {"one": 0.615, "two": 0.31}, "wren": {"one": 0.2}}')
    assert folder.numbers("agrees") == ["61.5%"]
    folder.edit("results/runs.json", "0.31", "0.621")
    assert folder.numbers("agrees") == []


def test_find_lists_the_values_that_give_a_number(post):
    assert '0.8125  results/summary.json#"heron-7".accuracy' in post.run("find", "81%").text
    assert post.run("find", "99.9%").code == 1


@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("Heron refused in 1/8 trials.", "agrees"),
        ("Heron refused in 7/8 trials.", "differs"),
        ("In all, they refused in 5 of 16 trials.", "differs"),
        ("It refused in 7/8 trials.", "typed"),  # which of the two?
        ("Heron never refused in 7/8 trials.", "typed"),
        ("Heron refused in 7/9 trials.", "typed"),
        ("Heron refused once, and answered in 7/8 trials.", "typed"),
        ("Unlike Heron, Wren refused in 3/8 trials.", "typed|agrees"),
    ],
)
def test_a_fraction_differs_only_where_its_words_name_one_count(folder, sentence, status):
    rows = [
        f"{model},{'ab'[trial % 2]},{trial < refusals}"
        for model, refusals in (("heron", 1), ("wren", 3))
        for trial in range(8)
    ]
    folder.write("results/run.csv", "\n".join(["model,topic,refused", *rows]))
    folder.write("post.md", sentence)
    assert folder.check().json["numbers"][0]["status"] in status.split("|")
