def test_plain_values_beside_a_list_are_factors_and_the_whole_is_kept(imported):
    score = {"passed": True, "checks": [{"ok": 1}], "time": {"ms": 4}}
    (trial,) = imported("a.jsonl", [{"response": "Yes.", "score": score}])
    assert trial.factors == {"score_passed": True, "score_time_ms": 4}
    assert trial.source["extra"] == {"score": score}


def test_a_column_of_true_and_false_holds_truths_unless_it_holds_other_words_too(imported):
    trials = imported("a.csv", "response,passed,said\na,True,True\nb,FALSE,Unsure\n")
    assert [(trial["passed"], trial["said"]) for trial in trials] == [(True, "True"), (False, "Unsure")]
