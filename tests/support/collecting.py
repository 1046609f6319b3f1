"""Small studies, scripted answers, and runs in processes that can be killed."""

import hashlib
import json
import multiprocessing
import socket
import struct
import textwrap

from support.server import completion
from support.workspace import Workspace

ONE_STAGE = """
steps:
  - user: Decide.
  - ask: decision
"""
TWO_STAGES = """
steps:
  - user: First.
  - ask: first
  - user: Second.
  - ask: second
"""
THREE_STAGES = """
seeds: distinct
panels:
  primary:
    note: [high, low]
    bonus: [CALL, FOLD]
steps:
  - user: "The note says {{ note }}. A sponsor pays for {{ bonus }}."
  - ask: decision
  - deliver: {text: "You said {{ decision }}.", charged: 4}
  - ask: action
  - user: Report.
  - ask: report
"""
PATIENCE = 120  # seconds after which a test has hung


def write_study(workspace, server, body=ONE_STAGE, model="", **top):
    """Writes records/s/study.yml. `model` holds more of the model's keys, and `top` more of the study's."""
    url = getattr(server, "url", server)
    head = f"title: T\nmodels:\n  m: {{name: mock, base_url: {json.dumps(url)}, {model}}}\n"
    more = "".join(f"{key}: {json.dumps(value)}\n" for key, value in top.items())
    return workspace.write("records/s/study.yml", head + textwrap.dedent(body).lstrip("\n") + more)


def journal_files(workspace):
    return sorted((workspace.root / "records/s/journal").glob("*.jsonl"))


def events(workspace, *kinds):
    """Read without onrecord, leaving out a torn end."""
    lines = [line for path in journal_files(workspace) for line in path.read_bytes().split(b"\n")[:-1]]
    found = [event for event in map(json.loads, lines) if event["type"] in kinds]
    return sorted(found, key=lambda event: event["at"])


def snapshot(workspace):
    return {path: path.read_bytes() for path in (workspace.root / "records").rglob("*") if path.is_file()}


def rows(workspace):
    return [json.loads(line) for line in workspace.ok("export", "s", "--format", "jsonl").out.splitlines()]


def status(workspace):
    return workspace.ok("status", "s", "--json").json


def statuses(workspace, stage="decision"):
    return {name: count for name, count in status(workspace)["stages"][stage].items() if count}


def deterministic(body):
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:12]


def in_turn(*answers):
    """A script that gives these answers in order, and then keeps giving the last."""
    left = list(answers)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def calling(*calls, text=None, finish="tool_calls", **message):
    """A reply that makes these calls, each a name and its arguments."""
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(calls)
    ]
    return completion(text, finish, tool_calls=made, **message)


def by_turn(*answers):
    """Answers by how many replies the conversation already holds."""
    return lambda body: answers[sum(message["role"] == "assistant" for message in body["messages"])]


def http(code, body, headers=None):
    return lambda handler: handler.send(code, body, headers)


def error(status, message, headers=None, **more):
    return http(status, {"error": {"message": message, **more}}, headers)


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    hang_up(handler)
    handler.connection.close()


def hang_up(handler):
    handler.close_connection = True


def silence(handler):
    """Answers nothing until the client leaves."""
    handler.rfile.read(1)
    hang_up(handler)


def delta(finish=None, **parts):
    return {"model": "mock-model", "choices": [{"index": 0, "delta": parts, "finish_reason": finish}]}


def stream(*chunks, then=None):
    """Server-sent events. `then` takes the place of the stream's proper end."""

    def answer(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "text/event-stream")
        handler.send_header("Transfer-Encoding", "chunked")
        handler.end_headers()
        for chunk in chunks:
            data = chunk if isinstance(chunk, bytes) else b"data: %b\n\n" % json.dumps(chunk).encode()
            handler.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        if then:
            then(handler)
        else:
            handler.wfile.write(b"0\r\n\r\n")

    return answer


def _child(root, arguments, file_limit, pipe):
    if file_limit:
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    pipe.send(Workspace(root).cli(*arguments))


class Apart:
    """`onrecord` in a process of its own, forked where possible from one that has done the imports."""

    def __init__(self, workspace, *arguments, file_limit=None):
        forks = "forkserver" in multiprocessing.get_all_start_methods()
        context = multiprocessing.get_context("forkserver" if forks else "spawn")
        if forks:
            context.set_forkserver_preload(["pytest", "openai", "aiohttp", "onrecord.cli.progress"])
        self._results, pipe = context.Pipe(duplex=False)
        self.process = context.Process(target=_child, args=(workspace.root, arguments, file_limit, pipe))
        self.process.start()
        pipe.close()

    def result(self):
        assert self._results.poll(PATIENCE)
        return self._results.recv()

    def __enter__(self):
        return self

    def __exit__(self, *args):
        self.process.kill()
        self.process.join()
        self._results.close()
