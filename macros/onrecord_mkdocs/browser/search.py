"""The files with which the records browser searches a study's text."""

import itertools
from collections.abc import Iterator

import msgspec

from onrecord.publish.view import StudyView, TrialView
from onrecord.store.messages import Origin
from onrecord_mkdocs.browser.data import chunk_size, data_file, has_pair_filter, word_shards
from onrecord_mkdocs.browser.pairfilter import PairFilter
from onrecord_mkdocs.browser.wordindex import WordIndex

SCOPES = ("answer", "reasoning", "calls", "delivery", "prompt")  # search.js numbers them alike


def _texts(trial: TrialView) -> list[str]:
    """Gives a trial's text in each scope. What the environment put into a prompt counts as a delivery."""
    found: dict[str, list[str]] = {scope: [] for scope in SCOPES}
    for stage in trial.stages.values():
        for message in stage.messages:
            found["delivery" if message.origin is Origin.ENVIRONMENT else "prompt"].append(message.content)
        for part in SCOPES[:-1]:
            if text := stage.part(part):
                found[part].append(text)
    return [" ".join(texts) for texts in found.values()]


def search_files(study: StudyView) -> Iterator[tuple[str, bytes]]:
    pairs = PairFilter(len(study.trials), chunk_size(study)) if has_pair_filter(study) else None
    words, held = WordIndex(word_shards(study), pairs), set[str]()
    for trial in study.trials:
        words.add(texts := _texts(trial))
        held.update(itertools.compress(SCOPES, texts))
    yield data_file("scopes", msgspec.json.encode([scope for scope in SCOPES if scope in held]))
    for number, entries in enumerate(words.files()):
        yield data_file(f"words-{number}", msgspec.json.encode(entries))
    if pairs:
        for number, bits in enumerate(pairs.files()):
            yield data_file(f"pairs-{number}", bits)
