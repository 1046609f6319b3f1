"""`ask`: one yes-or-no question about whole transcripts, as an audit that is marked a pilot."""

import itertools
import json
from pathlib import Path

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.project import write_atomically
from onrecord.collect.keys import moved_to
from onrecord.design.codebook import CODEBOOK_FILE, TRANSCRIPT
from onrecord.design.schema import Model
from onrecord.score.selection import Trials
from onrecord.score.study import Study

QUESTION, YES = "answer", "yes"


def judge_named(study: Study, name: str, sampling: str, base_urls: tuple[str, ...] = ()) -> Json:
    """A codebook's `model`: one of the study's own by its short name, or else the model of this name."""
    model = study.written.models.get(name) or Model(name=name)
    try:
        model = model.model_copy(update={"sampling": model.sampling | json.loads(sampling)})
    except (ValueError, TypeError):
        raise UserError(
            f'--sampling takes a JSON object, such as {{"max_tokens": 500}}, not {sampling}.'
        ) from None
    model = moved_to(model, base_urls) if base_urls else model
    given = {key: getattr(model, key) for key in Model.model_fields if key in model.model_fields_set}
    if len(model.base_url) == 1:
        given["base_url"] = model.base_url[0]
    return {key: value for key, value in given.items() if value}


def write_codebook(folder: Path, question: str, judge: Json, **more: object) -> Path:
    """Writes the codebook that puts this question to the judge."""

    def flow(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, default=lambda part: part.model_dump(exclude_unset=True))

    lines = [f"{key}: {flow(value)}" for key, value in more.items()]
    lines += [f"part: {TRANSCRIPT}", "model:", *(f"  {key}: {flow(value)}" for key, value in judge.items())]
    lines += ["questions:", f"  {QUESTION}:", f"    ask: {flow(question)}"]
    lines += [f"    labels: [{YES}, no]", f"    cite: [{YES}]", ""]
    write_atomically(folder / CODEBOOK_FILE, "\n".join(lines).encode())
    return folder / CODEBOOK_FILE


def new_audit_pilot(study: Study, question: str, judge: Json, count: int, seed: int) -> Path:
    """Makes the folder of the next pilot. The same seed draws the same trials, so that wordings compare."""
    everything = Trials.of([study])
    trials = everything.subset(trial for trial in everything if trial.is_complete)
    if not trials:
        raise UserError(f"study {study.name} has no transcript to ask about. Run it first.")
    folders = (study.folder / "audits" / f"ask-{number}" for number in itertools.count(1))
    folder = next(folder for folder in folders if not folder.exists())
    drawn = [trial.id for trial in trials.sample(min(count, len(trials)), seed)]
    write_codebook(folder, question, judge, pilot=True, select={"trial": drawn})
    return folder
