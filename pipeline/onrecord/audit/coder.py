"""A model applies a codebook, through the same journal, resume and statuses as any study."""

import functools

from onrecord.audit.shown import ShownTrials
from onrecord.collect.episode import Episode
from onrecord.design.code import Code
from onrecord.design.codebook import Question, reasoning_stage
from onrecord.design.templates import fill_template, names_in
from onrecord.score.audits import Audit
from onrecord.score.judges import label_in
from onrecord.score.study import Study

_QUOTE = "a few words copied exactly from the text"
_QUOTES = (
    "a list of the short passages that show it, each copied exactly from inside one tag of the transcript"
)
_THINK_FIRST = "Think it through first, in a few sentences. You will be asked for your answer next."
_ANSWER_NOW = "Now give your answer, in the form that was asked for, and nothing else."


def _wording(question: Question, ask: str, of_transcript: bool) -> list[str]:
    """One message, or two where the judge reasons first. With `parse`, the author's words give the format."""
    if question.parse is not None:
        return [f"{ask}\n{_THINK_FIRST}", _ANSWER_NOW] if question.reason else [ask]
    cite = f'"quote" ({_QUOTES if of_transcript else _QUOTE}) and ' if question.cite else ""
    form = f'Reply in JSON with {cite}"label": {" or ".join(question.labels)}.'
    return [f"{ask}\n{_THINK_FIRST}", form] if question.reason else [f"{ask}\n{form}"]


async def _label(shown: ShownTrials, episode: Episode) -> None:
    audit, book = shown.audit, shown.audit.book
    assert audit.run is not None
    trial, reading = audit.study.by_id[str(episode.factors["target"])], audit.run.by_id[episode.id]
    text, tag = shown.text(trial), "transcript" if book.reads_transcripts else "text"

    def filled(prompt: str) -> str:
        if not audit.templates:
            return prompt
        seen = {name: shown.study.masked(value) for name, value in episode.vars.get("seen", {}).items()}
        given = {"text": text, "prompt": shown.stages(trial)[0].prompt, **seen}
        return fill_template(prompt, {name: value for name, value in given.items() if value is not None})

    async def ask(name: str, user: str) -> object:
        """Gives the judge's answer. One on record is replayed as it was asked, as masks may have changed."""
        system, recorded = "" if episode.stages else filled(book.instructions), reading.stages.get(name)
        if recorded and recorded.answered:
            sent = {message.role: message.content for message in recorded.messages}
            system, user = sent.get("system", ""), sent["user"]
        if system:
            episode.system(system)
        episode.user(user)
        return (await episode.ask(name)).value

    opening = [shown.context(trial)]
    if not (audit.templates and any("text" in names_in(prompt) for prompt in book.prompts[:2])):
        opening.append(f"The {tag} to label:\n<{tag}>\n{text}\n</{tag}>")
    earlier: dict[str, object] = {}
    for name, question in book.questions.items():
        if not question.applies(earlier):
            continue
        messages = _wording(question, filled(question.ask), book.reads_transcripts)
        messages[0], opening = "\n\n".join(filter(None, [*opening, messages[0]])), []
        if question.reason:
            await ask(reasoning_stage(name), messages[0])
        earlier[name], _ = label_in(question, await ask(name, messages[-1]))


def runnable(audit: Audit, unmasked: bool = False) -> Study:
    """The audit as a study that can be run."""
    study = audit.run
    assert study is not None
    study.code = Code(audit.folder, "", {"label": functools.partial(_label, ShownTrials(audit, unmasked))})
    return study
