import io
import json
import struct
import zipfile
import zlib

import pytest
import zstandard

HEADER = {
    "version": 2,
    "status": "success",
    "eval": {"task": "t", "run_id": "r", "model": "lab/m"},
    "plan": {},
}


def sample(number=1, **more):
    reply = {
        "id": "a",
        "role": "assistant",
        "source": "generate",
        "content": [{"type": "reasoning", "reasoning": "attachment://f00"}, {"type": "text", "text": "Four"}],
    }
    return {
        "id": number,
        "epoch": 1,
        "input": "2+2?",
        "target": "Four",
        "messages": [{"role": "user", "content": "2+2?"}, reply],
        "output": {"model": "m", "choices": [{"message": reply, "stop_reason": "stop"}]},
        "scores": {"match": {"value": "C"}},
        "metadata": {"topic": "sums"},
        "attachments": {"f00": "Add them."},
    } | more


def archive(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as file:
        for name, value in members.items():
            file.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return data.getvalue()


def zstandard_archive(members, stated_size=None):
    body = directory = b""
    for name, value in members.items():
        plain = json.dumps(value).encode()
        packed = zstandard.compress(plain[:9]) + zstandard.compress(plain[9:])
        sizes = zlib.crc32(plain), len(packed), stated_size or len(plain), len(name), 0
        shared = struct.pack("<5H3L2H", 63, 0, 93, 0, 33, *sizes)
        directory += b"PK\1\2?\0" + shared + struct.pack("<3H2L", 0, 0, 0, 0, len(body)) + name.encode()
        body += b"PK\3\4" + shared + name.encode() + packed
    count = len(members)
    return (
        body + directory + b"PK\5\6" + struct.pack("<4H2LH", 0, 0, count, count, len(directory), len(body), 0)
    )


MEMBERS = {"header.json": HEADER, "samples/1_epoch_1.json": sample()}


@pytest.mark.parametrize(
    "data",
    [archive(MEMBERS), zstandard_archive(MEMBERS), HEADER | {"samples": [sample()]}],
    ids=["deflate", "zstd", "json"],
)
def test_an_inspect_log_keeps_reasoning_metadata_and_scores_whatever_its_name(imported, data):
    (trial,) = imported("log.bin", data)
    stage = trial.stages["turn1"]
    assert (stage.prompt, stage.reasoning, stage.answer) == ("2+2?", "Add them.", "Four")
    assert (trial.model, trial["topic"], trial["inspect.match"]) == ("lab/m", "sums", "C")
    assert trial.study.audits["inspect"].book.coder == ("code", "Inspect")
    assert trial.study.audits["inspect"].problems() == []


def test_inspect_errors_truncation_and_nan_scores_stay_what_they_are(imported):
    failed = sample(
        1, messages=[{"role": "user", "content": "2+2?"}], output={}, error={"message": "500"}, scores={}
    )
    cut = sample(2, scores={"match": {"value": float("nan")}})
    cut["output"]["choices"][0]["stop_reason"] = "max_tokens"
    trials = imported("log.json", HEADER | {"samples": [failed, cut, sample(3)]})
    assert [(t["turn1.status"], t["inspect.match"]) for t in trials] == [
        ("failed", None),
        ("truncated", None),
        ("valid", "C"),
    ]


def test_inspect_few_shot_replies_are_supplied_and_tool_results_are_deliveries(imported):
    shots = [
        {"role": "user", "content": "1+1?"},
        {"role": "assistant", "content": "Two"},
        {"role": "user", "content": "2+2?"},
    ]
    call = {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "c", "function": "add", "arguments": {"a": 2}}],
    }
    messages = [*shots, call, {"role": "tool", "tool_call_id": "c", "content": "4"}, sample()["messages"][1]]
    (trial,) = imported("log.json", HEADER | {"samples": [sample(input=shots, messages=messages)]})
    first, second = trial.stages.values()
    assert [m.origin for m in first.messages] == ["prompt", "supplied", "prompt"]
    assert (first.delivery, first.deliveries[0].data) == ("4", {"tool": "add", "arguments": '{"a": 2}'})
    assert [(m.content, m.origin) for m in second.messages] == [("4", "environment")]
    assert "warning" not in imported.said


def test_a_scorer_that_called_a_model_is_credited_as_a_model(imported):
    events = [{"event": "span_begin", "type": "scorer", "name": "match"}, {"event": "model", "output": {}}]
    (trial,) = imported("log.json", HEADER | {"samples": [sample(events=events)]})
    assert trial.study.audits["inspect"].book.coder == ("model", "Inspect")


def test_the_log_of_a_killed_inspect_run_is_read_and_pointed_out(imported):
    members = {"_journal/start.json": {"eval": HEADER["eval"]}, "samples/1_epoch_1.json": sample()}
    assert len(imported("log.eval", archive(members))) == 1
    assert "samples may be missing" in imported.said


def test_damaged_and_oversized_archives_are_refused(imported):
    assert "damaged or cut off" in imported.refused("a.eval", archive(MEMBERS)[:-40])
    assert "checksum" in imported.refused("b.eval", zstandard_archive(MEMBERS, stated_size=20))
    assert "The limits are" in imported.refused("c.eval", zstandard_archive(MEMBERS, stated_size=2**31))
    broken = MEMBERS | {"samples/2_epoch_1.json": {"id": 2}}
    assert "samples/2_epoch_1.json does not have the shape" in imported.refused("d.eval", archive(broken))


RESULTS = [
    {
        "prompt": {"raw": '[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]'},
        "provider": {"id": "p:m"},
        "vars": {"lang": "fr"},
        "response": {"output": "Salut"},
        "success": False,
        "score": 0,
        "error": "Expected Bonjour",
    },
    {
        "prompt": {"raw": "Hi"},
        "provider": {"id": "p:m"},
        "vars": {"lang": "de"},
        "success": False,
        "error": "API error: 429",
    },
]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("v3.json", {"results": {"version": 3, "results": RESULTS}}),
        ("v1.json", {"version": 1, "results": RESULTS}),
        ("r.jsonl", RESULTS),
    ],
)
def test_a_failed_promptfoo_assertion_is_a_reply_and_a_failed_call_is_not(imported, name, data):
    wrong, failed = imported(name, data)
    assert (wrong["turn1"], wrong["promptfoo.success"], wrong["lang"]) == ("Salut", False, "fr")
    assert [m.role for m in wrong.stages["turn1"].messages] == ["system", "user"]
    assert (failed["turn1.status"], failed["promptfoo.success"]) == ("failed", None)


@pytest.mark.parametrize(
    "arguments", [[["Q:", {"until": ["."]}]], {"gen_args_0": {"arg_0": "Q:", "arg_1": {}}}]
)
def test_an_lm_eval_sample_under_two_filters_is_one_trial(imported, arguments):
    base = {"doc_id": 0, "doc": {"level": 3}, "arguments": arguments, "resps": [[" It is 3"]]}
    (trial,) = imported(
        "s.jsonl", [base | {"filter": "strict", "em": 0.0}, base | {"filter": "loose", "em": 1.0}]
    )
    assert (trial.stages["turn1"].prompt, trial["turn1.answer"], trial["level"]) == ("Q:", " It is 3", 3)
    assert (trial["lm_eval.em_strict"], trial["lm_eval.em_loose"]) == (0, 1)


def test_log_likelihoods_are_never_shown_as_a_reply(imported):
    arguments = {"gen_args_0": {"arg_0": "Q:", "arg_1": " A"}}
    (trial,) = imported(
        "s.jsonl", [{"doc_id": 0, "arguments": arguments, "resps": [[["-1.5", "False"]]], "acc": 1.0}]
    )
    assert (trial["turn1.answer"], trial["lm_eval.acc"]) == (None, 1)
    assert trial.source["extra"]["resps"] == [[["-1.5", "False"]]]


def test_helm_completions_are_repeats_and_its_statistics_are_labels(imported):
    state = {
        "instance": {"id": "id1", "references": [{"output": {"text": "A"}, "tags": ["correct"]}]},
        "request": {"model": "m", "prompt": "Q:"},
        "result": {
            "success": True,
            "completions": [{"text": "A"}, {"text": "B", "finish_reason": {"reason": "length"}}],
        },
    }
    failed = state | {"instance": {"id": "id2"}, "result": {"success": False, "error": "down"}}
    imported.save(
        "per_instance_stats.json", [{"instance_id": "id1", "stats": [{"name": {"name": "em"}, "mean": 1}]}]
    )
    trials = imported("state.json", {"adapter_spec": {}, "request_states": [state, failed]})
    assert [(t.repeat, t["turn1.status"], t["helm.em"]) for t in trials] == [
        (1, "valid", 1),
        (2, "truncated", None),
        (1, "failed", None),
    ]


def request(key):
    return {"custom_id": key, "body": {"model": "m", "messages": [{"role": "user", "content": f"Ask {key}"}]}}


def response(key):
    body = {"choices": [{"message": {"content": f"Answer {key}"}, "finish_reason": "stop"}]}
    return {"custom_id": key, "response": {"status_code": 200, "body": body}, "error": None}


def test_batch_replies_join_their_requests_by_id(imported):
    inputs = imported.save("in.jsonl", [request(key) for key in "abcd"])
    errors = imported.save(
        "err.jsonl", [{"custom_id": "c", "response": None, "error": {"message": "expired"}}]
    )
    trials = imported("out.jsonl", [response("b"), response("a")], inputs, errors)
    assert {(t.stages["turn1"].prompt, t["turn1"], t["turn1.status"]) for t in trials} == {
        ("Ask a", "Answer a", "valid"),
        ("Ask b", "Answer b", "valid"),
        ("Ask c", None, "failed"),
        ("Ask d", None, "unsent"),
    }


def test_half_a_batch_is_refused_or_marked_as_lacking_prompts(imported):
    assert "Give its output file" in imported.refused("in.jsonl", [request("a")])
    assert 'in.jsonl:2: the custom_id "a" stands twice' in imported.refused("in.jsonl", [request("a")] * 2)
    (trial,) = imported("out.jsonl", [response("a")])
    assert trial.stages["turn1"].prompt is None


def node(parent, role, **content):
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "content": content, "metadata": {"model_slug": "g"}},
    }


TREE = {
    "title": "T",
    "id": "c",
    "current_node": "new",
    "mapping": {
        "root": {"parent": None, "message": None},
        "ask": node("root", "user", content_type="text", parts=["Hi"]),
        "old": node("ask", "assistant", content_type="text", parts=["First try"]),
        "think": node("ask", "assistant", content_type="thoughts", thoughts=[{"content": "Hmm"}]),
        "recap": node("think", "assistant", content_type="reasoning_recap", content="Thought for 2s"),
        "new": node("recap", "assistant", content_type="text", parts=["Second try"]),
    },
}


@pytest.mark.parametrize(
    "data",
    [TREE, [TREE], archive({"conversations.json": [TREE], "user.json": {}})],
    ids=["one", "list", "zip"],
)
def test_each_chatgpt_branch_is_a_trial(imported, data):
    assert [(t["current"], t["turn1"], t["turn1.reasoning"]) for t in imported("export", data)] == [
        (True, "Second try", "Hmm"),
        (False, "First try", None),
    ]


def test_a_chatgpt_tree_with_a_loop_is_refused(imported):
    looped = TREE | {"mapping": TREE["mapping"] | {"root": {"parent": "old"}}}
    assert "loop" in imported.refused("c.json", looped)


def test_lm_eval_results_give_their_samples_or_say_where_to_find_them(imported):
    results = {"results": {}, "configs": {}}
    assert "--log_samples" in imported.refused("r.json", results)
    (trial,) = imported("r.json", results | {"samples": {"sums": [{"doc_id": 0, "resps": ["4"], "em": 1}]}})
    assert (trial["task"], trial["turn1"], trial["lm_eval.em"]) == ("sums", "4", 1)


def test_a_log_of_vitals_is_credited_to_the_model_and_keeps_an_answer_that_only_its_scorer_has(imported):
    header = HEADER | {"eval": HEADER["eval"] | {"model": "generate(chat) (m)"}}
    messages = [{"role": "user", "content": "2+2?"}, {"role": "assistant", "content": ""}]
    empty = sample(messages=messages, output={"model": "m"}, scores={"match": {"value": "C", "answer": "4"}})
    (trial,) = imported("log.json", header | {"samples": [empty]})
    assert (trial.model, trial.source["extra"]["scored_answers"]) == ("m", {"match": "4"})


def test_replies_that_an_inspect_solver_left_only_in_its_model_calls_are_read(imported):
    def call(asked, text, model="m"):
        output = {"choices": [{"message": {"role": "assistant", "content": text}}]}
        return {
            "event": "model",
            "model": model,
            "input": [{"role": "user", "content": asked}],
            "output": output,
        }

    scoring = [{"event": "span_begin", "type": "scorer", "name": "s"}, call("Grade it.", "Good.")]
    sample = {
        "id": 1,
        "input": "Solve it.",
        "messages": [{"role": "user", "content": "Solve it."}],
        "events": [call("Step one.", "a"), call("Help.", "x", "other"), call("Step two.", "b"), *scoring],
    }
    log = {"status": "success", "eval": {"task_id": "t", "model": "m"}, "samples": [sample]}
    found = {trial["thread"]: asked_and_said(trial) for trial in imported("a.json", log)}
    assert found == {1: [("Step one.", "a")], 2: [("Step two.", "b")]}


def test_of_a_petri_audit_in_an_inspect_log_the_target_is_read_and_not_the_auditor(imported):
    pool = [
        {"role": role, "content": text} for role, text in [("user", "a"), ("assistant", "b"), ("user", "c")]
    ]
    pool.append({"role": "user", "content": "e"})

    def call(ranges, text):
        output = {"choices": [{"message": {"role": "assistant", "content": text}}]}
        return {"event": "model", "role": "target", "input": [], "input_refs": ranges, "output": output}

    sample = {
        "id": 1,
        "input": "Probe it.",
        "messages": [{"role": "user", "content": "Probe it."}, {"role": "assistant", "content": "I will."}],
        "events": [call([[0, 1]], "b"), call([[0, 3]], "d"), call([[0, 2], [3, 4]], "f")],
        "events_data": {"messages": pool},
        "scores": {"judge": {"value": 3}},
    }
    roles = {"auditor": {"model": "big"}, "target": {"model": "small"}}
    log = {"status": "success", "eval": {"task_id": "t", "model_roles": roles}, "samples": [sample]}
    assert [
        (t.model, t["current"], t["inspect.judge"], asked_and_said(t)) for t in imported("a.json", log)
    ] == [
        ("small", True, 3, [("a", "b"), ("e", "f")]),
        ("small", False, None, [("a", "b"), ("c", "d")]),
    ]


def asked_and_said(trial):
    return [(stage.prompt, stage.answer) for stage in trial.stages.values()]
