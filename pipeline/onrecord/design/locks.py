"""What a study's replies forbid changing. Each reply is judged by the manifest that it ran under."""

import itertools

from onrecord.base.errors import listed
from onrecord.design.lineage import Lineage, Run
from onrecord.design.manifest import Answered as Answered
from onrecord.design.manifest import Changes, Manifest, compare
from onrecord.design.plan import Plans
from onrecord.design.schema import Design
from onrecord.design.yamlfile import Where
from onrecord.store.events import RequestEvent
from onrecord.store.reader import Entry, Journal


def _seat_models(entries: list[Entry]) -> dict[str, str | None]:
    """The model of each attempt's seat. Format 1 has no seats, so its lines need not be read."""
    requests = (entry for entry in entries if entry.type == RequestEvent.type and entry.file.format > 1)
    return {entry.attempt: entry.stored().get("model") for entry in requests}


class Locks:
    """Which panels and models have replies under each manifest, and what that forbids a design."""

    def __init__(self, lineage: Lineage, journal: Journal, plans: Plans) -> None:
        self._lineage, self._journal = lineage, journal
        self.replies: dict[Manifest, Answered] = {}  # those that were given under each manifest
        self._by_run: dict[Run, Answered] = {}
        self._runs: dict[Manifest, set[Run]] = {}
        self._gather(journal, plans)
        # The newest manifests are also bound by the replies that were there when they were frozen.
        self._binding = {manifest: set(answered) for manifest, answered in self.replies.items()}
        for head in lineage.heads:
            earlier = (answered for run, answered in self._by_run.items() if head.follows(run))
            self._binding.setdefault(lineage.manifest_of(head.freezes[-1]), set()).update(*earlier)

    def _gather(self, journal: Journal, plans: Plans) -> None:
        replies = {
            trial: [entry for entry in entries if entry.type == "reply"]
            for trial, entries in journal.by_trial.items()
            if entries[0].type != "trial"
        }
        # A trial's id gives the same panel and model in every manifest, so the newest usually place all.
        for manifest in reversed(self._lineage.manifests):
            if not replies:
                break
            several = len(manifest.design.models) > 1
            for trial in plans.of(manifest.design):
                if trial.id not in replies:
                    continue
                seat_models = _seat_models(journal.by_trial[trial.id]) if several else {}
                for entry in replies.pop(trial.id):
                    self._add(entry, (trial.condition.panel, trial.model))
                    if seat_model := seat_models.get(entry.attempt):
                        self._add(entry, (trial.condition.panel, seat_model))
        order = self._lineage.manifests
        self.replies = {manifest: self.replies[manifest] for manifest in order if manifest in self.replies}

    def _add(self, reply: Entry, key: tuple[str, str]) -> None:
        manifest = self._lineage.manifest_of(self._lineage.freeze_of(reply))
        run = self._lineage.run_of[reply.file]
        if key[0] not in manifest.design.panels:  # an older version's shard, whose clock misleads
            manifest = next(other for other in self._lineage.manifests if key[0] in other.design.panels)
        self.replies.setdefault(manifest, set()).add(key)
        self._by_run.setdefault(run, set()).add(key)
        self._runs.setdefault(manifest, set()).add(run)

    def refusals(self, design: Design) -> list[tuple[Where, str]]:
        """Each way in which a design departs from what the recorded trials ran under."""
        found: dict[Where, dict[str, None]] = {}
        for manifest, answered in reversed(self._binding.items()):
            for where, text in compare(manifest.design, design, answered).refused:
                found.setdefault(where, {})[text] = None
        return [(where, text) for where, texts in found.items() for text in texts]

    def amendments(self, design: Design) -> tuple[Manifest, Changes]:
        """The newest manifest that is nearest to a design, and what the design changes in it."""
        heads = dict.fromkeys(self._lineage.manifest_of(run.freezes[-1]) for run in self._lineage.heads)
        compared = [(head, compare(head.design, design, self._binding[head])) for head in reversed(heads)]
        nearest, changes = min(compared, key=lambda pair: len(pair[1].amendments))
        if len(heads) > 1 and changes.amendments:
            dated = {change for manifest in self._lineage.manifests for change in manifest.changes}
            new = [change for change in changes.amendments if change not in dated]
            changes.amendments = [f"joined {len(heads)} copies of the study", *new]
        return nearest, changes

    def clash_of_manifests(self) -> str | None:
        """Explains it, if two manifests with replies disagree so that no design could fit both."""
        for first, second in itertools.combinations(self.replies, 2):
            reverse = compare(second.design, first.design, self.replies[second]).refused
            mutual = {text.partition("\n")[0] for _, text in reverse}
            for _, text in compare(first.design, second.design, self.replies[first]).refused:
                if text.partition("\n")[0] in mutual:
                    return self._explained(f"From {first.file} to {second.file}, {text}", self._runs[second])
        return None

    def clash_of_requests(self) -> str | None:
        """Explains it, if two copies asked one trial different things. An episode's are in no design."""
        for trial, entries in self._journal.by_trial.items():
            replies = [entry for entry in entries if entry.type == "reply"]
            if len({entry.file for entry in replies}) < 2:
                continue
            answered = {entry.attempt for entry in replies}
            requests = [e for e in entries if e.type == RequestEvent.type and e.attempt in answered]
            stages = [entry.stage for entry in requests]
            repeated = [(e, e.read(RequestEvent)) for e in requests if stages.count(e.stage) > 1]
            openings = [(entry, event.conversation) for entry, event in repeated if event.follows is None]
            for entry, conversation in openings:
                if conversation != openings[0][1]:
                    difference = f"Trial {trial} was asked two different things at {entry.stage}."
                    return self._explained(difference, {self._lineage.run_of[entry.file]})
        return None

    def _explained(self, difference: str, spoilt: set[Run]) -> str:
        runs = [run for run in self._lineage.runs if run in spoilt or any(map(run.follows, spoilt))]
        files = [file.path.name for run in runs for file in run.files]
        return (
            "the journal holds replies to two designs that disagree, as when copies of a study are merged. "
            f"They cannot be counted together. {difference}\n"
            f"Keep the second design's records apart from this study: {listed(files, 20)}, with their "
            f"seals and manifests. To compare the two, collect one again as a panel with another name."
        )
