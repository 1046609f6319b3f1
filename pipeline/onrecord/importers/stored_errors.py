"""Error messages that a collection script saved in place of a reply."""

import re

from onrecord.dialects.protocol import CUT_OFF, Reply

EMPTY = "an empty reply"
_LONGEST = 4000
_BARE = re.compile(
    r"(API[ _])?(ERROR|TIMEOUT|EXCEPTION)\.?|(?i:[\[<$#](api[ _])?(error|timeout|exception)[\]>$!])"
)
_WHOLE = re.compile(
    r"(request timed out|connection error|internal server error|rate limit (exceeded|reached)|"
    r"(http )?(429|5\d\d) (too many requests|internal server error|bad gateway|service unavailable)|"
    r"(failed|unable) to (generate|get) (a )?response|error generating response|"
    r"(http )?error( code)?:? [45]\d\d)\.?",
    re.IGNORECASE,
)
_BODY = re.compile(
    r"""\{\s*(["']type["']:\s*["']error["'],\s*)?"""
    r"""["']error["']:\s*\{.*["'](message|code)["'].*\}""",
    re.DOTALL,
)
_TAGGED = re.compile(r"\[(API[ _])?(ERROR?|ERREUR|ERRORE|FEHLER|EXCEPTION)\]:? .{1,200}")
# HTTP libraries word their errors in English, whatever language a script puts before them.
_PASSED_ON = re.compile(
    r".{0,100}[:：] ?(\d{3} (Client|Server) Error: |HTTPS?ConnectionPool\(|Error code: \d{3} - "
    r"|\('Connection aborted|Expecting value: line 1 column 1 ).*"
)
# A script may print the object that holds a reply, and not its text.
_OBJECT = re.compile(r"<[\w .<>]+ at 0x[\da-fA-F]+>|<Response \[\d{3}\]>|\[object \w+\]")
_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n( .*\n)+[\w.]+(: .*)?")
_OPENING = re.compile(
    r"[\[<(]?((api|http|request|run|generation|model|llm)[ _-]?)?(error|exception|failed|failure)"
    r"( code| occurred| (generating|calling|during|in|from|while) [\w ]{1,30})?\s*[:\]>)]"
    r"|an (unexpected )?error occurred[\w ]{0,40}:|failed to (generate|get) [\w ]{1,20}:"
    r"|[\w.]+(error|exception|timeout)[:(]",
    re.IGNORECASE,
)
_CAUSE = re.compile(
    r"(error|code|status|http)\W{0,4}(4\d\d|5\d\d)\b|failed to (generate|get|connect)|rate.?limit|timed? ?out"
    r"|overloaded|connection ?(error|reset|refused|aborted)|quota"
    r"|api.?(key|error|call)|context.(length|window)"
    r"|max(imum)?.retries|too many requests|service.?unavailable|bad.?gateway"
    r"|internal.?server|no response"
    r"|badrequest|authentication.?error|empty response",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(
    r"\b(means|indicates|usually|typically|"
    r"(happens|occurs|appears) (when|if)|is (an?|the|what|returned|raised)|"
    r"to fix|here(’|')s|here is|I|let me)\b|```|\n\s*\n",
    re.IGNORECASE,
)
_DOUBTFUL = re.compile(
    r"""\W* (\S+[ ]){0,3}? [\w.]*  # among its first words
      (error|erro\b|erreur|fehler|ошибка|exception|timeout|timed[ ]out|failed|failure|abort) (?!_|is)
      [^.!?\n]{0,60}? (:|\]|\.?$)
    | .{0,80} (失败|失敗|错误|錯誤|エラー|오류|실패) [ ]?[:：\]]
    | \W* (no[ _](valid[ _])?(response|answer|output|content|reply)([ _]\w+){0,3}|empty[ _]response
      |n/a|null|skipped|blocked|(response|content)[ _](blocked|filtered).*) \W*$
    | (?-i: [\[<] [A-Z]{2,}(_|[ ])[A-Z_ ]+ (:.*)? [\]>] $ )  # a tag, such as [NOT RUN]
    """,
    re.IGNORECASE | re.VERBOSE,
)


def may_be_a_scripts(reply: Reply) -> bool:
    """Whether a short reply is worded like a script's notice, though a model could have written it too."""
    text = reply.content.strip()
    is_plain = len(text) <= 600 and not (reply.calls or reply.reasoning)
    return bool(is_plain and _DOUBTFUL.match(text) and not _EXPLAINS.search(text.partition("{")[0]))


def stored_error(reply: Reply) -> str | None:
    """Says what is wrong, if the whole reply is an error message or nothing at all."""
    text = reply.content.strip()
    if not text:
        explained = reply.calls or reply.refusal or reply.reasoning or reply.blocked
        return None if explained or reply.finish in (*CUT_OFF, "tool_calls") else EMPTY
    if len(text) > _LONGEST or reply.reasoning:
        return None
    if any(pattern.fullmatch(text) for pattern in (_BARE, _WHOLE, _BODY, _OBJECT, _TRACEBACK)):
        return text
    # A server's own JSON may explain anything; the words round it may not.
    outside = re.sub(r"\{.*\}", "", text, flags=re.DOTALL)
    is_whole = _TAGGED.fullmatch(text) or _PASSED_ON.fullmatch(text)
    is_error = is_whole or (_OPENING.match(text) and _CAUSE.search(text))
    return text if is_error and not _EXPLAINS.search(outside) else None
