"""What `run --rehearse` prints."""

import tempfile
from collections import Counter
from pathlib import Path

from onrecord.base.errors import UserError, listed, plural, require_known
from onrecord.base.values import text_of
from onrecord.cli.common import say
from onrecord.cli.reading import say_counts, say_trial
from onrecord.collect import preflight
from onrecord.collect.pilots import retired_pilots
from onrecord.collect.rehearse import rehearse
from onrecord.collect.run import RunOptions
from onrecord.score.library import AuditedStudy
from onrecord.score.usage import tally
from onrecord.store.reader import Journal


def print_rehearsal(study: AuditedStudy, options: RunOptions) -> None:
    if study.conflicts or retired_pilots(study):  # a rehearsal plays the file as it stands
        study = AuditedStudy(study.folder, journal=Journal())
    else:
        preflight.check_design(study)
    require_known("panel", options.panels, study.design.panels)
    require_known("model", options.models, study.design.models)
    panels, models = options.panels or study.design.panels, options.models or study.design.models
    trials = [t for t in study.trials if t.panel in panels and t.model in models and not t.design.is_closed]
    trials = trials[: options.limit]
    with tempfile.TemporaryDirectory() as scratch:
        played = rehearse(study, trials, Path(scratch))
        played.audits = {}
        trials = [played.by_id[trial.id] for trial in trials]
        if error := next((trial.error for trial in trials if trial.error), None):
            raise UserError(f"the episode raised: {error}")
        measures = {
            name: Counter(text_of(trial[name]) or "none" for trial in trials) for name in played.code.measures
        }
        if trials:
            say_trial(played, trials[0])
            say()
        say_counts(tally(trials))
        results = (call.result for trial in trials for call in trial.calls if call.result)
        errors = Counter((result.tool, result.text) for result in results if result.error)
    for (tool, text), count in errors.most_common(5):
        say(f"tool {tool}, in {plural(count, 'call')} with made-up arguments: {text}")
    for name, counts in measures.items():
        say(f"measure {name}: {listed((f'{value} {count}' for value, count in counts.most_common()), 6)}")
    say("\nThat was a rehearsal: a scripted stand-in gave the answers, and nothing was kept.")
