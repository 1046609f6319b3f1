"""Batch files of OpenAI, Anthropic and Gemini. Replies come in any order, and join their requests by id."""

from collections.abc import Iterator, Sequence

from onrecord.base.errors import plural
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.dialects.logged import is_api_body, replies_in
from onrecord.dialects.parts import first_of
from onrecord.dialects.replies import read_reply
from onrecord.importers.conversation import Conversation, without
from onrecord.importers.endings import ending_of
from onrecord.importers.logfile import LogFile
from onrecord.importers.spool import in_groups

_PROMPTS = ("messages", "input", "prompt", "contents")
_SYSTEM = ("instructions", "system", "systemInstruction", "system_instruction")
_REQUESTS = ("body", "params", "request")
_RESULTS = ("response", "error", "result")
_UNASKED = (
    "some replies have no request here, so their prompts are not recorded. Give the batch's input file in "
    "the same command."
)


def is_openai(log: LogFile) -> bool:
    record = log.start.first
    return "custom_id" in record and ("body" in record or _is_result(record))


def is_anthropic(log: LogFile) -> bool:
    record = log.start.first
    return "custom_id" in record and any(isinstance(record.get(key), dict) for key in ("params", "result"))


def is_gemini(log: LogFile) -> bool:
    record = log.start.first
    if "key" not in record or not record.keys() <= {"key", "request", "response", "error", "status"}:
        return False
    request = record.get("request")
    is_request = isinstance(request, dict) and "contents" in request
    return is_request or is_api_body(record.get("response")) or record.keys() == {"key", "error"}


def _is_result(record: Json) -> bool:
    return any(isinstance(record.get(key), dict) for key in _RESULTS)


def _id_name(record: Json) -> str:
    return "key" if "key" in record and "custom_id" not in record else "custom_id"


def read(logs: Sequence[LogFile]) -> Iterator[tuple[LogFile, Conversation]]:
    """Reads all the batch files of one import together: inputs, outputs and error files."""
    answered = unanswered = 0
    for group in in_groups(_by_id(logs)):
        asked = [entry for entry in group if first_of(entry[2], *_REQUESTS) is not None]
        results = [entry for entry in group if _is_result(entry[2]) or entry not in asked]
        for index, line, record in asked[1:]:
            fault = f'the {_id_name(record)} "{record[_id_name(record)]}" stands twice'
            remedy = "Import each batch's input and output in a command of their own."
            raise logs[index].error(f"{fault}, so replies cannot be joined to it. {remedy}", line)
        answered += len(results)
        unanswered += not results
        for index, line, record in results or asked:
            log = logs[index]
            if not asked:
                log.note(_UNASKED)
            with log.record(line):
                base = _asked(asked[0][2] if asked else {}, record, line)
                base.extra = {"input": logs[asked[0][0]].source} if asked else {}
                conversations = list(_answered(base, record, log)) if results else [base]
            yield from ((log, conversation) for conversation in conversations)
    if not answered:
        raise logs[0].error(
            "this is a batch's input, with no replies. Give its output file in the same command."
        )
    if unanswered:
        logs[0].note(
            f"no reply came for {plural(unanswered, 'request')}. If the batch has an error file, give it too."
        )


def _by_id(logs: Sequence[LogFile]) -> Iterator[tuple[str, tuple[int, int, Json]]]:
    for index, log in enumerate(logs):
        for line, record in log.records():
            with log.record(line):
                log.read_as[_id_name(record)] = "the key that joins replies to their requests"
                yield text_of(record[_id_name(record)]), (index, line, record)


def _asked(request: Json, record: Json, line: int) -> Conversation:
    body = first_of(request, *_REQUESTS) or {}
    conversation = Conversation(
        line=line,
        key=record.get("id"),
        model=body.get("model"),
        fields={_id_name(record): record[_id_name(record)], "metadata": body.get("metadata")},
        settings=without(body, *_PROMPTS, *_SYSTEM, "model", "metadata"),
    )
    conversation.system(first_of(body, *_SYSTEM))
    contents = [{"role": "user", **said} for said in body.get("contents") or ()]  # Gemini needs no role
    conversation.user(contents or first_of(body, *_PROMPTS))
    return conversation


def _answered(base: Conversation, record: Json, log: LogFile) -> Iterator[Conversation]:
    response = record.get("response") or record.get("result") or {}
    body = response.get("body") or response.get("message") or response
    error = record.get("error") or body.get("error")
    replies = [] if error else replies_in(body)
    if not replies:
        status = response.get("status_code") or response.get("type") or record.get("status")
        if not error and status == 200:
            raise log.error(
                "this response holds no reply. Only batches of chats, responses and completions can be "
                "imported.",
                base.line,
            )
        base.fail(error or f"no reply came ({status})", text_of(error or body))
        yield base
    if not base.turns:  # the Responses API gives the request's instructions back
        base.system(body.get("instructions"))
    for repeat, (raw, parts) in enumerate(replies, 1):
        conversation = base.copy(repeat=repeat)
        conversation.answer(raw, parts, ending=ending_of(read_reply(raw).finish))
        yield conversation
