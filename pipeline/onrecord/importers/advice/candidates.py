"""The readings that a file's structure allows, as options.

Fields whose names end in a usual name for a reply come first, and then those with most text. Each is
read together with its siblings, and then in each way that the lists and keyed objects round it allow.
"""

from collections.abc import Iterator, Sequence

from onrecord.base.values import text_of
from onrecord.importers.advice.outline import OutlineField, outline_fields
from onrecord.importers.infer.fields import THROUGH
from onrecord.importers.infer.names import usual_role_of
from onrecord.importers.infer.sample import is_prose
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Options, Role, Roles, TextShape
from onrecord.importers.rows.dialogues import dialogue
from onrecord.importers.rows.mapping import KEY, name_words
from onrecord.importers.rows.paths import ANY, EACH, Steps, innermost, jmespath_of

ORDER = "Fields named like a reply come first, and then those with most text."


class Candidates:
    def __init__(self, log: LogFile) -> None:
        self._log, self._rows, self._options = log, log.first_rows, log.options
        self._fields = outline_fields(self._rows)
        self._texts = [field for field in self._fields if field.is_text or _role(field) is Role.PROMPT]

    def __iter__(self) -> Iterator[Options]:
        if self._log.format == "table" and not self._options.shape and all(map(is_prose, self._rows[0])):
            yield self._options.having("shape", TextShape.HEADLESS)
        replies = list(filter(self._could_reply, self._fields))
        if not replies and self._texts:  # a reply may be a letter or a number
            replies = self._fields[self._fields.index(self._texts[0]) + 1 :]
        for reply in sorted(replies, key=lambda field: (_role(field) is not Role.REPLY, -field.size)):
            yield from self._whole_file(reply)
            yield from self._with_siblings(reply, replies)
            yield from self._alone(reply)

    def _could_reply(self, field: OutlineField) -> bool:
        """The first of several texts is taken for their prompt, unless it has a reply's name."""
        if _role(field) is Role.REPLY or field.is_chat:
            return True
        is_first = len(self._texts) > 1 and field is self._texts[0] and not any(map(is_prose, field.keys))
        return field.is_text and not is_first and _role(field) in (Role.MESSAGES, Role.CONTENT, None)

    def _prompt(self, reply: OutlineField, replies: Sequence[OutlineField]) -> OutlineField | None:
        """Finds a reply's prompt: a usual name or else the first text, in its own item if there is one."""
        earlier = self._fields[: self._fields.index(reply)]
        texts = [text for text in self._texts if text not in replies and not (text.is_chat or reply.is_chat)]
        texts = [text for text in texts if text in earlier or _role(text) is Role.PROMPT]
        texts = [text for text in texts if _role(text) in (Role.PROMPT, Role.CONTENT, None)]
        near = [text for text in texts if reply.lies_in(text.holder) or text.is_alongside(reply)]
        if earlier[-1:] == near[-1:] != [] and reply is not replies[0]:  # it stands between two replies
            return near[-1]
        return max(near, key=lambda text: (len(text.holder), _role(text) is Role.PROMPT), default=None)

    def _partners(self, role: Role, replies: Sequence[OutlineField]) -> list[OutlineField]:
        """Finds each reply's field of a role by a word that marks both, as in `model_a` and `response_a`."""
        shared = set.intersection(*(set(name_words(reply.name)) for reply in replies))
        found = []
        for reply in replies:
            marks = set(name_words(reply.name)) - shared
            for field in self._fields:
                rest = [word for word in name_words(field.name) if word not in marks]
                if rest != name_words(field.name) and usual_role_of("".join(rest)) is role:
                    found.append(field)
        return found if len(found) == len(replies) else []

    def _offer(self, role: Role, replies: Sequence[OutlineField], records: Steps, more: Roles) -> Options:
        """Names the replies and their prompts, as seen from the records at the end of the path `records`."""
        records = () if self._options.records else records
        prompts = list(dict.fromkeys(filter(None, (self._prompt(reply, replies) for reply in replies))))
        prompts = self._partners(Role.PROMPT, replies) or prompts
        asked = [prompt.path_from(records) for prompt in prompts]
        if len(asked) == 1 and usual_role_of(asked[0]):
            asked = []  # a usual name needs no option
        elif not (records or asked) and any(map(is_prose, replies[0].keys)):  # its heading is the question
            asked = [KEY]
        models = [model.path_from(records) for model in self._partners(Role.MODEL, replies)]
        names, columns = [reply.path_from(records) for reply in replies], list(self._rows[0])
        if len(names) > 3 and any(columns[at : at + len(names)] == names for at in range(len(columns))):
            names = [f"{names[0]}{THROUGH}{names[-1]}"]
        roles = {role: names, Role.PROMPT: asked, Role.MODEL: models} | more
        offer = self._options.mapping(roles | self._options.mapped)
        is_rare = 0 < sum(replies[0].steps[0] in row for row in self._rows) < len(self._rows)
        if not (records or offer.records) and is_rare:
            return offer.having("records", f"[?{jmespath_of(replies[0].steps[:1])}]")  # of a log's events
        return offer.having("records", jmespath_of(records)) if records else offer

    def _whole_file(self, reply: OutlineField) -> Iterator[Options]:
        """Reads a table that is stored by column, a log that wraps messages, or a text that is a dialogue."""
        steps, options = reply.steps, self._options
        if len(self._rows) == 1 and steps[1:] == (ANY,) and _role(reply) is Role.REPLY:
            yield options.having("records", "rows(@)")
        if len(steps) > 1 and any(field.steps == (steps[0], "role") for field in self._fields):
            yield options.having("records", "[?{0}].{0}".format(jmespath_of(steps[:1])))
        text = reply.values if steps[1:] == (EACH,) else reply.values[0] if len(steps) == 1 else ""
        if len(dialogue(text)) > 1:
            yield options.mapping({Role.MESSAGES: [f"dialogue({jmespath_of(steps[:1])})"]})

    def _with_siblings(self, reply: OutlineField, replies: list[OutlineField]) -> Iterator[Options]:
        """Siblings have names that are much alike, or else are texts side by side."""
        named = [field for field in replies if field is reply or _are_namesakes(field.name, reply.name)]
        named = [field for field in replies if any(_are_namesakes(field.name, near.name) for near in named)]
        beside = [field for field in replies if field.steps[:-1] == reply.steps[:-1] and not _role(field)]
        siblings, holder = named if len(named) > 1 else beside, reply.holder
        if len(siblings) < 2 or reply not in siblings:
            return
        if any(field.holder != holder for field in siblings):
            yield self._offer(Role.REPLY, siblings, (), {})
        elif holder[-1:] == (EACH,):
            yield self._offer(Role.REPLY, siblings, innermost(holder[:-1]), {Role.SEAT: [KEY]})
        else:
            yield self._offer(Role.RIVAL, siblings, holder, {})
            yield self._offer(Role.REPLY, siblings, holder, {})

    def _alone(self, reply: OutlineField) -> Iterator[Options]:
        """Reads the innermost list as turns and then as trials, and keys as trials and then as speakers."""
        role, holder = Role.MESSAGES if reply.is_chat else Role.REPLY, reply.holder
        outer = innermost(holder[:-1])
        if speaker := self._speaker(reply):
            first = self._fields[0]
            is_id = not holder and first is not speaker and first.values[:1] == first.values[1:2]
            seats = {Role.SEAT: [speaker.path], Role.CONVERSATION: [first.path] if is_id else []}
            yield self._offer(role, [reply], (), seats)
        if holder[-1:] == (EACH,) and not reply.is_chat:
            yield self._offer(role, [reply], outer, {})
        if holder and (holder == reply.steps or reply.steps[-1].startswith("[") or self._options.records):
            yield self._offer(Role.RIVAL, [reply], (), {})
        else:
            yield self._offer(role, [reply], holder, {})
        if ANY in holder and not reply.is_chat:
            yield self._offer(role, [reply], (), {Role.SEAT: [KEY]})

    def _speaker(self, reply: OutlineField) -> OutlineField | None:
        """Finds the nearest name before a reply that changes with it, in a list or among a log's events."""
        is_event = reply.holder or len(reply.values) < len(self._rows)
        for field in reversed(self._fields[: self._fields.index(reply)]):
            names, count = field.values, len(set(map(text_of, field.values)))
            is_name = field.steps[:-1] == reply.steps[:-1] and isinstance(names[0], str) and not field.is_text
            is_own = _role(field) is not Role.MODEL and len(names) == len(reply.values)
            recurs = count <= max(2 if is_event else 0, len(names) // 2)
            if is_name and is_own and recurs and len(set(map(text_of, names[:2]))) == 2:
                return field
        return None


def _are_namesakes(one: str, other: str) -> bool:
    """Whether two names end alike, or have several words of which only one differs."""
    words, others = name_words(one), name_words(other)
    differing = sum(word != second for word, second in zip(words, others, strict=False))
    return words[-1:] == others[-1:] or (len(words) == len(others) > 1 and differing == 1)


def _role(field: OutlineField) -> Role | None:
    """Gives the role of a field's name or else of its last word, without any number."""
    words = [word for word in name_words(field.name) if not word.isdecimal()]
    return usual_role_of("".join(words)) or usual_role_of("".join(words[-1:]))
