"""Says which files of results a check read and which it did not, and which fields were quoted from."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from onrecord.base.errors import listed, plural
from onrecord.base.jsonio import Json
from onrecord.evidence.passages import RecordPassage
from onrecord.results import Shape, expression
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import CheckStatus

_BINARY = "binary"
_MOST_FIELDS = 8


def results_report(checker: Checker) -> Json:
    """Lists the files that were read, those also read as trials, and the others with the reason."""
    results, formats = checker.results, checker.lookup.formats()
    files = [file for file in results.files if file.shape is not Shape.BINARY or file in formats]
    binary = set(results.files).difference(files)
    return {
        "read": len(files),
        "as_trials": {file.name: name for file, name in formats.items()},
        "damaged": {
            file.name: (f"line {file.damage.line}: " if file.damage.line else "") + file.damage.message
            for file in results.files
            if file.damage
        },
        "not_read": {file.name: _BINARY for file in results.files if file in binary} | results.left_out,
    }


def coverage_line(checker: Checker) -> str:
    sentences = []
    if checker.results:
        report = results_report(checker)
        sentences.append(f"Read {plural(report['read'], 'file')} of results.")
        if damaged := report["damaged"]:
            faults = (f"{name} ({fault.partition('. ')[0].rstrip('.')})" for name, fault in damaged.items())
            sentences.append(f"Damaged, and read only as far as possible: {listed(faults, 3)}.")
        if report["not_read"]:
            sentences.append(f"Not read: {'; '.join(_by_reason(report['not_read']))}.")
    if pictures := sum(writeup.pictures for writeup in checker.writeups):
        sentences.append(f"Not checked: {plural(pictures, 'picture')}.")
    return " ".join(sentences)


def _by_reason(not_read: dict[str, str]) -> Iterator[str]:
    names = defaultdict(list)
    for name, reason in not_read.items():
        names[reason].append(name)
    for reason, some in names.items():
        if reason == _BINARY and len(some) > 2:
            kinds = Counter(name.rpartition("/")[2].rpartition(".")[2] for name in some)
            yield f"{len(some):,} binary files ({listed([kind for kind, _ in kinds.most_common()], 4)})"
        else:
            yield f"{listed(some, 3)} ({reason})"


def found_lines(checker: Checker) -> Iterator[str]:
    """Names each field in which words were only found, with the options that would verify them."""
    fields: dict[str, list[RecordPassage]] = defaultdict(list)
    replies: dict[str, RecordPassage] = {}
    for entry in (entry for writeup in checker.writeups for entry in writeup.ledger):
        if entry.status is CheckStatus.FOUND and entry.cited and not entry.cited.passage.part:
            passage = entry.cited.passage
            field = expression(tuple(key for key in passage.keys if isinstance(key, str)))
            fields[field].append(passage)
            if field and not entry.speaker.is_asker:
                replies.setdefault(field, passage)
    if fields:
        yield "Found in the results, where it is not known who wrote the words:"
    for field, passages in sorted(fields.items(), key=lambda item: -len(item[1]))[:_MOST_FIELDS]:
        files = listed(dict.fromkeys(passage.record.file.name for passage in passages), 2)
        line = f"  {len(passages):,} in {f'the field {field}' if field else 'lines'} of {files}."
        can_map = field in replies and not checker.has_project
        if can_map and (options := checker.lookup.trials.options_that_verify(replies[field])):
            line += f" If a model wrote that field, add {options}"
        yield line
    if len(fields) > _MOST_FIELDS:
        yield f"  The rest are in {plural(len(fields) - _MOST_FIELDS, 'other field')}, which --json lists."
