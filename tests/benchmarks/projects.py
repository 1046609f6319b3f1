"""The projects that the benchmarks build."""

import itertools
import json

from benchmarks.texts import quotable
from onrecord.design.manifest import write_manifest
from onrecord.score.study import Study
from onrecord.store.events import EndEvent, FreezeEvent, ReplyEvent, RequestEvent
from onrecord.store.lines import now
from onrecord.store.messages import Message, Origin
from onrecord.store.writer import Writer
from support.workspace import CONFIG

QUOTATIONS = 500
RULES = "redact: [api_keys, emails, home_folders, {text: Norway}]\n"
PAGE = "findings.txt"  # the page as it was made, before any edit
STUDY = """\
title: Benchmark
models: {{small: {{name: recombined}}}}
repeats: {repeats}
panels:
  primary:
    topic: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    tone: [warm, cold]
steps:
  - system: You are careful.
  - user: "Discuss topic {{{{ topic }}}} in a {{{{ tone }}}} tone, then decide."
  - ask: decision
    parse: {{json: {{decision: [VERIFY, SKIP]}}}}
"""


def _events(index, trial, text):
    head = {"trial": trial.id, "stage": "decision", "attempt": f"{index:012x}", "at": now()}
    prompts = {
        "system": "You are careful.",
        "user": "Discuss topic {topic} in a {tone} tone, then decide.".format(**trial.factors),
    }
    messages = [Message(role, content, Origin.PROMPT) for role, content in prompts.items()]
    answer = json.dumps({"decision": "VERIFY" if int(trial.id, 16) % 3 else "SKIP"})
    raw = {
        "model": "recombined",
        "choices": [{"message": {"content": answer, "reasoning": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 30, "completion_tokens": 1400},
    }
    yield RequestEvent(**head, messages=messages, settings={"temperature": 0.7})
    yield ReplyEvent(**head, seconds=1.5, raw=raw)
    yield EndEvent(trial=trial.id, at=now())


def _spread(items, count):
    return [items[at * len(items) // count] for at in range(count)]


def write_site(workspace, texts, count):
    """A study, and a page with a chart and quotations, of which half are macros and half blockquotes."""
    folder = workspace.write("records/big/study.yml", STUDY.format(repeats=count // 20)).parent
    study, sentences = Study(folder), {}
    with Writer(folder) as writer:
        manifest = write_manifest(folder, "big", study.design)
        writer.append(FreezeEvent(at=now(), manifest=manifest, code="", changes=[], reason=""))
        for index, (trial, text) in enumerate(zip(study.trials, texts, strict=False)):
            for event in _events(index, trial, text):
                writer.append(event)
            if (sentence := quotable(text)) and "Norway" not in sentence:
                sentences[trial.id[:12]] = sentence
    quoted = _spread(list(sentences.items()), QUOTATIONS)
    items = [
        '{{ chart(trials("big"), by="topic", show="decision") }}',
        *(f'{{{{ quote("{trial}/decision/reasoning", "{words}") }}}}' for trial, words in quoted[::2]),
        *(f"> {words}" for _, words in quoted[1::2]),
    ]
    workspace.write(PAGE, "# Findings\n\n" + "\n\nSome prose between the evidence.\n\n".join(items) + "\n")
    workspace.write("docs/index.md", workspace.read(PAGE).encode())


def write_masked_site(workspace, texts, count):
    """The same, with four redaction rules."""
    write_site(workspace, texts, count)
    workspace.write("records/big/study.yml", workspace.read("records/big/study.yml") + RULES)


def write_plain_site(workspace, texts, count):
    """One Markdown page a trial through Material, with none of them in the navigation."""
    workspace.write("mkdocs.yml", CONFIG.replace(", onrecord]", "]") + "nav: [index.md]\n")
    for index, text in enumerate(itertools.islice(texts, count)):
        workspace.write(f"docs/trials/{index}.md", f"# Trial {index}\n\n{text}".encode())


def write_hugo_site(workspace, texts, count):
    """One Markdown page a trial, with a template of one line."""
    workspace.write("hugo.toml", 'disableKinds = ["home", "section", "taxonomy", "term", "rss", "sitemap"]\n')
    template = '<html lang="en"><head><title>{{ .Title }}</title></head><body>{{ .Content }}</body></html>'
    workspace.write("layouts/_default/single.html", template)
    for index, text in enumerate(itertools.islice(texts, count)):
        workspace.write(f"content/trials/{index}.md", f"---\ntitle: Trial {index}\n---\n{text}".encode())
