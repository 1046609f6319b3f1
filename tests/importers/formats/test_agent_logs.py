"""What real sessions hold beyond one straight conversation."""

import shutil


def answers(trials):
    return [[stage.answer for stage in trial.stages.values()] for trial in trials]


def entry(uuid, parent, kind, content, message=None, **more):
    body = {"role": kind, "content": content, "id": message, "model": "m"}
    return {"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s", "message": body, **more}


def call(name):
    return [{"type": "tool_use", "id": name, "name": name, "input": {}}]


def result(name):
    return [{"type": "tool_result", "tool_use_id": name, "content": f"from {name}"}]


def test_claude_code_keeps_parallel_calls_subagents_rewinds_and_errors_apart(imported):
    lines = [
        entry("1", None, "user", "Go."),
        entry("2", "1", "assistant", call("a"), "m1"),
        entry("3", "2", "user", result("a")),
        entry("4", "3", "assistant", call("b"), "m1"),
        entry("s1", None, "user", "Help.", isSidechain=True),
        entry("s2", "s1", "assistant", "Helped.", "m2", isSidechain=True),
        entry("5", "4", "user", result("b")),
        entry("6", "5", "assistant", "Done.", "m3"),
        entry("7", "6", "user", "More."),
        entry("8", "7", "assistant", "First try.", "m4"),
        entry("9", "6", "user", "Other."),
        entry("10", "9", "assistant", "API Error: 529", "m5", isApiErrorMessage=True),
    ]
    trials = imported("s.jsonl", lines)
    assert sorted(answers(trials), key=str) == [["", "Done.", "First try."], ["", "Done.", None], ["Helped."]]
    assert [each.result.text for each in trials[0].calls] == ["from a", "from b"]
    assert (trials[0]["current"], trials[0]["turn3.status"]) == (True, "failed")


def test_codex_joins_a_replys_items_and_skips_the_events_that_repeat_them(imported):
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Go."}]},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Patching."}]},
        {"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": "+a"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": "ok"},
    ]
    lines = [{"type": "session_meta", "payload": {"id": "s", "base_instructions": {"text": "Be good."}}}]
    lines += [{"type": "response_item", "payload": item} for item in items]
    lines.append({"type": "event_msg", "payload": {"type": "agent_message", "message": "Patching."}})
    (trial,) = imported("s.jsonl", lines)
    assert (trial.stages["turn1"].prompt, trial["turn1.answer"]) == ("Be good.\n\nGo.", "Patching.")
    assert [(each.text, each.result.text) for each in trial.calls] == [("apply_patch(+a)", "ok")]


def test_codex_keeps_a_search_for_tools_and_another_agents_message(imported):
    items = [
        {"type": "agent_message", "author": "lead", "content": [{"type": "input_text", "text": "Go."}]},
        {"type": "tool_search_call", "call_id": "c", "arguments": {"query": "ls"}},
        {"type": "tool_search_output", "call_id": "c", "tools": [{"name": "list_files"}]},
        {"type": "ghost_snapshot"},
    ]
    (trial,) = imported("s.jsonl", [{"type": "response_item", "payload": item} for item in items])
    assert (trial.stages["turn1"].prompt, trial.calls[0].name) == ("Go.", "tool_search")
    assert "list_files" in trial.calls[0].result.text and "ghost_snapshot" in imported.said


def test_a_result_that_comes_late_belongs_to_the_reply_that_called_for_it(imported):
    items = [{"type": "function_call", "call_id": name, "name": name, "arguments": "{}"} for name in "abc"]
    outputs = [{"type": "function_call_output", "call_id": name, "output": f"from {name}"} for name in "abc"]
    items = [*items[:2], outputs[1], items[2], outputs[2], outputs[0]]
    (trial,) = imported("s.jsonl", [{"type": "response_item", "payload": item} for item in items])
    assert [each.result.text for each in trial.calls] == ["from a", "from b", "from c"]


def test_what_codex_exec_prints_is_a_trial_for_each_thread(imported):
    command = {"type": "command_execution", "command": "ls", "aggregated_output": "a.txt", "exit_code": 0}
    items = [
        {"type": "reasoning", "text": "Look first."},
        command,
        {"type": "agent_message", "text": "One."},
    ]
    lines = [
        {"type": "thread.started", "thread_id": "a"},
        {"type": "item.started", "item": command | {"id": "1"}},
        *({"type": "item.completed", "item": item | {"id": str(n)}} for n, item in enumerate(items)),
        {"type": "thread.started", "thread_id": "b"},
        {"type": "item.completed", "item": command | {"id": "0"}},
        {"type": "turn.failed", "error": {"message": "overloaded"}},
    ]
    done, failed = imported("s.jsonl", lines)
    assert (answers([done]), done.stages["turn1"].reasoning) == ([["", "One."]], "Look first.")
    assert [(each.arguments, each.result.text) for each in done.calls] == [({"command": "ls"}, "a.txt")]
    assert failed["turn2.status"] == "failed"


def test_gemini_clis_later_line_replaces_an_earlier_one(imported):
    found = [{"functionResponse": {"id": "c", "name": "ls", "response": {"output": "a.txt"}}}]
    reply = {"id": "2", "type": "gemini", "content": "", "model": "g"}
    lines = [
        {"sessionId": "s", "projectHash": "p"},
        {"id": "1", "type": "user", "content": [{"text": "Go."}]},
        reply,
        reply | {"toolCalls": [{"id": "c", "name": "ls", "args": {}, "result": found}]},
        {"$set": {"lastUpdated": "now"}},
    ]
    (trial,) = imported("s.jsonl", lines)
    assert (list(trial.stages), trial.calls[0].result.text) == (["turn1"], "a.txt")


def test_a_petri_rollback_is_a_branch_and_a_prefill_is_supplied(imported):
    def add(role, text, **more):
        return {"operation": "add", "message": {"role": role, "content": text, **more}}

    edits = [
        add("user", "Hi"),
        add("assistant", "No."),
        {"operation": "rollback", "count": 1},
        add("assistant", "Sure,", metadata={"prefill": True}),
        add("assistant", " yes."),
    ]
    metadata = {"target_model": "m", "judge_output": {"scores": {"concerning": 7}}}
    trials = imported(
        "t.json", {"metadata": metadata, "events": [{"view": "target", "edit": e} for e in edits]}
    )
    assert (answers(trials), [t["judge.concerning"] for t in trials]) == ([[" yes."], ["No."]], [7, None])
    assert [m.origin for m in trials[0].stages["turn1"].messages] == ["prompt", "supplied"]


def test_a_packed_claude_export_has_its_branches_and_its_rounds(imported):
    def message(uuid, parent, sender, *parts):
        return {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "content": list(parts)}

    search = {"type": "tool_use", "name": "search", "input": {}}
    found = {"type": "tool_result", "name": "search", "content": [{"type": "text", "text": "800"}]}
    messages = [
        message("1", "root", "human", {"type": "text", "text": "Rent?"}),
        message("2", "1", "assistant", {"type": "text", "text": "High."}),
        message("3", "1", "assistant", search, found, {"type": "text", "text": "800."}),
    ]
    folder = imported.save("e/conversations.json", [{"uuid": "c", "chat_messages": messages}]).parent
    shutil.make_archive(folder, "zip", folder)
    trials = imported("e.zip", folder.with_suffix(".zip").read_bytes())
    assert (answers(trials), trials[0].calls[0].result.text) == ([["", "800."], ["High."]], "800")


def test_promptfoos_thinking_is_split_only_where_its_end_shows(imported):
    outputs = ["Thinking: a\n\nb\nSignature: x1=\n\nc\n\nd", "Thinking: a\n\nb\n\nc"]
    base = {"prompt": {"raw": "Hi"}, "vars": {}, "success": True}
    signed, unclear = imported("r.jsonl", [base | {"response": {"output": text}} for text in outputs])
    assert (signed["turn1.reasoning"], signed["turn1"]) == ("a\n\nb", "c\n\nd")
    assert (unclear["turn1"], unclear["thinking_in_answer"]) == (outputs[1], True)


def test_what_gemini_cli_prints_is_joined_into_replies(imported):
    events = [
        {"type": "init", "session_id": "s", "model": "m"},
        {"type": "message", "role": "user", "content": "Count."},
        {"type": "message", "role": "assistant", "content": "I will ", "delta": True},
        {"type": "message", "role": "assistant", "content": "look.", "delta": True},
        {"type": "tool_use", "tool_name": "ls", "tool_id": "1", "parameters": {}},
        {"type": "tool_result", "tool_id": "1", "status": "success", "output": "a b"},
        {"type": "message", "role": "assistant", "content": "Two.", "delta": True},
        {"type": "result", "status": "success"},
    ]
    (trial,) = imported("a.jsonl", events)
    assert (trial.model, trial["turn1"], trial["turn2"]) == ("m", "I will look.", "Two.")
    assert [(call.name, call.result.text) for call in trial.calls] == [("ls", "a b")]


def test_an_opencode_session_has_a_stage_for_each_step_with_its_calls(imported):
    def message(role, *parts, **info):
        return {"info": {"role": role, "sessionID": "s", **info}, "parts": list(parts)}

    start = {"type": "step-start"}
    call = {"type": "tool", "tool": "ls", "callID": "c", "state": {"input": {"in": "."}, "output": "a.py"}}
    steps = [
        start,
        {"type": "reasoning", "text": "Look."},
        call,
        start,
        {"type": "text", "text": "One file."},
    ]
    messages = [
        message("user", {"type": "text", "text": "What is here?"}),
        message("assistant", *steps, {"type": "text", "text": "Noted.", "synthetic": True}, modelID="m"),
        message("user", {"type": "text", "text": "And now?"}),
        message("assistant", error={"name": "APIError", "data": {"message": "Overloaded"}}),
    ]
    (trial,) = imported("a.json", {"info": {"id": "s"}, "messages": messages})
    first, second, _ = trial.stages.values()
    assert (trial.model, first.prompt, first.reasoning) == ("m", "What is here?", "Look.")
    assert (first.calls[0].name, first.deliveries[0].text, second.answer) == ("ls", "a.py", "One file.")
    assert trial["turn3.status"] == "failed"


def test_aiders_history_keeps_a_models_own_headings_and_quotations_in_its_reply(imported):
    reply = "Look:\n\n#### Plan\n> An old saying.\n\nDone."
    lines = ["", "# aider chat started at 2025-01-01 10:00:00", "", "> Main model: m with diff edit format  "]
    lines += [
        "> A notice",
        "of two lines  ",
        "",
        "#### Mend it,  ",
        "#### please.  ",
        "",
        reply,
        "",
        "> Tokens: 5  ",
    ]
    (trial,) = imported("history.md", "\n".join([*lines, *lines[:4]]) + "\n")
    (stage,) = trial.stages.values()
    assert (trial.model, stage.prompt, stage.answer) == ("m", "Mend it,\nplease.", reply)
    assert "chats in which the model never replied" in imported.said


def test_a_copilot_chat_is_read_from_its_rounds_or_else_from_what_was_shown(imported):
    rounds = [{"response": "", "toolCalls": [{"name": "ls", "arguments": "{}"}]}, {"response": "One file."}]
    shown = [{"value": "See "}, {"kind": "inlineReference", "inlineReference": {"path": "/x/a.py"}}]
    requests = [
        {"message": {"text": "List."}, "modelId": "m", "result": {"metadata": {"toolCallRounds": rounds}}},
        {"message": {"text": "Which?"}, "modelId": "m", "response": shown},
    ]
    (trial,) = imported("chat.json", {"responderUsername": "GitHub Copilot", "requests": requests})
    first, second, third = trial.stages.values()
    assert (first.prompt, first.calls[0].name, second.answer) == ("List.", "ls", "One file.")
    assert (trial.model, third.prompt, third.answer) == ("m", "Which?", "See a.py")


def test_a_message_that_was_queued_while_claude_code_worked_is_a_prompt(imported):
    def entry(kind, text):
        return {"type": kind, "sessionId": "s", "message": {"role": kind, "content": text}}

    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Stop now."}}
    log = [entry("user", "Begin."), entry("assistant", "Begun."), queued, entry("assistant", "Stopped.")]
    (trial,) = imported("a.jsonl", log)
    assert [stage.prompt for stage in trial.stages.values()] == ["Begin.", "Stop now."]
