import asyncio
import errno
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onrecord.base.errors import RecordsError
from onrecord.store import reader
from onrecord.store.events import NoteEvent
from onrecord.store.lines import START, encode, now
from onrecord.store.locks import seal_abandoned
from onrecord.store.reader import read_journal
from onrecord.store.seals import seal_path
from onrecord.store.writer import Writer
from support.collecting import THREE_STAGES, deterministic, journal_files, rows, status, write_study

TRIAL = "0" * 20
TEXTS = ["plain", "two\nlines\r\n", "é😀\u2028", "half \ud83d", '{"sha256":"', ""]


def note(text):
    return NoteEvent(trial=TRIAL, at=now(), index=0, facts={"text": text})


def write(folder, texts=TEXTS, **options):
    with Writer(folder, **options) as writer:
        for text in texts:
            writer.append(note(text))
    return sorted((folder / "journal").glob("*.jsonl"))


def texts_of(journal):
    return [entry.read(NoteEvent).facts["text"] for entry in journal.by_trial.get(TRIAL, [])]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    [path] = write(tmp_path_factory.mktemp("journal"))
    return path


def read_damaged(original, data, sealed):
    """The texts that were read, and the problems. No texts if it was refused."""
    folder = original.parent.parent / ("sealed" if sealed else "unsealed")
    path = folder / "journal" / original.name
    if not folder.exists():
        path.parent.mkdir(parents=True)
        if sealed:
            shutil.copytree(seal_path(original).parent, seal_path(path).parent)
    path.unlink(missing_ok=True)
    path.write_bytes(data)
    try:
        journal = read_journal(folder)
    except RecordsError as error:
        return None, error.problems
    return texts_of(journal), journal.problems


@settings(max_examples=400)
@given(st.data(), st.booleans(), st.sampled_from([b"\n", b"\r\n"]))
def test_a_journal_changed_at_any_byte_is_recovered_or_reported_never_misread(original, data, sealed, ending):
    whole = original.read_bytes().replace(b"\n", ending)
    near_ends = [n + step for n, byte in enumerate(whole) if byte == 10 for step in (-2, -1, 0, 1)]
    at = data.draw(st.integers(0, len(whole) - 1) | st.sampled_from(near_ends))
    put = data.draw(st.binary(max_size=2) | st.sampled_from([b"\n", b"\r", b"\0", b" "]))
    changed = whole[:at] + put + whole[at + data.draw(st.sampled_from([0, 1, 1, 200])) :]
    texts, problems = read_damaged(original, changed, sealed)
    if texts is None:
        assert problems[0].is_error and problems[0].file.endswith(original.name)
        assert problems[0].line - whole[:at].count(b"\n") in (1, 2)
    elif sealed:
        assert texts == TEXTS
        assert changed.replace(b"\r", b"").split() == whole.replace(b"\r", b"").split()
    else:
        assert texts == TEXTS[: len(texts)] and problems
        assert len(texts) >= changed.count(b"\n") - 1


@pytest.mark.parametrize("sealed", [True, False], ids=["sealed", "unsealed"])
def test_a_journal_cut_at_every_byte_is_reported_and_keeps_its_whole_lines(original, sealed):
    whole = original.read_bytes()
    for size in range(len(whole) - 1):
        texts, problems = read_damaged(original, whole[:size], sealed)
        kept = whole[: size + 1].count(b"\n")
        assert texts == (None if sealed else TEXTS[: max(0, kept - 1)])
        assert [problem.is_error for problem in problems] == [sealed]


@given(st.data())
def test_a_seal_changed_at_any_byte_never_changes_what_is_read(original, data):
    seal = seal_path(original).read_bytes()
    at = data.draw(st.integers(0, len(seal) - 1))
    seal_path(original).write_bytes(seal[:at] + data.draw(st.binary(max_size=2)) + seal[at + 1 :])
    try:
        assert texts_of(read_journal(original.parent.parent)) == TEXTS
    except RecordsError as error:
        assert error.problems[0].file.endswith(original.name)
    finally:
        seal_path(original).write_bytes(seal)


def rewritten(lines):
    """The same file with one text changed, and every hash made good."""
    prev, found = START, []
    for line in lines:
        event = reader.loads(line.replace(b"plain", b"other"))
        line, prev = encode(
            {key: value for key, value in event.items() if key not in ("sha256", "prev")}, prev
        )
        found.append(line)
    return found


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda lines: lines[:2] + lines[3:], ":3: error: this line does not follow"),
        (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], ":2: error: this line does not follow"),
        (lambda lines: lines[:-1], ":7: error: the file is cut off"),
        (lambda lines: lines + lines[-1:], ":8: error: this line was added after"),
        (rewritten, ":7: error: the file does not match its seal"),
        (lambda lines: rewritten([lines[0].replace(b'"format":', b'"format":9')]), "Upgrade onrecord"),
    ],
    ids=["removed", "swapped", "last removed", "added", "rehashed", "later format"],
)
def test_damage_to_whole_lines_is_named(original, change, words):
    texts, problems = read_damaged(original, b"".join(change(original.read_bytes().splitlines(True))), True)
    assert texts is None and words in str(problems[0])


def test_a_torn_end_is_reported_until_a_later_run_seals_it(tmp_path):
    [path] = write(tmp_path)
    seal_path(path).unlink()
    path.write_bytes(path.read_bytes()[:-9])
    journal = read_journal(tmp_path)
    assert ":7: warning: the last line is torn" in str(journal.problems[0])
    seal_abandoned(journal)
    journal = read_journal(tmp_path)
    assert (texts_of(journal), journal.problems) == (TEXTS[:-1], [])


def test_files_rotate_and_each_is_sealed(tmp_path):
    texts = [str(n) * 100 for n in range(20)]
    paths = write(tmp_path, texts, rotate_at=1500)
    journal = read_journal(tmp_path)
    assert len(paths) > 3 and all(file.sealed for file in journal.files)
    assert (texts_of(journal), journal.problems) == (texts, [])


def test_rotation_loses_nothing_while_syncs_are_under_way(tmp_path):
    async def put(writer, number):
        await asyncio.sleep(number / 10_000)
        writer.append(note(number))
        await writer.durable()

    async def everything():
        with Writer(tmp_path, rotate_at=2000) as writer:
            await asyncio.gather(*(put(writer, number) for number in range(60)))

    asyncio.run(everything())
    assert sorted(texts_of(read_journal(tmp_path))) == list(range(60))


@pytest.mark.parametrize("with_seal", [False, True], ids=["alone", "with its seal"])
def test_a_deleted_file_is_missed(tmp_path, with_seal):
    first, *_ = write(tmp_path, rotate_at=600)
    first.unlink()
    if with_seal:
        seal_path(first).unlink()
    with pytest.raises(RecordsError, match=f"{first.name}:1: error: this sealed journal file is missing"):
        read_journal(tmp_path)


def test_a_second_copy_of_a_file_is_not_counted_twice(tmp_path):
    [path] = write(tmp_path)
    path.with_name("copy.jsonl").write_bytes(path.read_bytes())
    with pytest.raises(RecordsError, match="delete it if it is a copy"):
        read_journal(tmp_path)


def test_the_hidden_files_that_macos_leaves_are_ignored(tmp_path):
    for name in ("journal/._old.jsonl", "seals/._old.json"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(b"\0\5\x16\7")
    write(tmp_path)
    assert read_journal(tmp_path).problems == []


def test_a_file_that_another_shard_seals_during_reading_is_not_missed(tmp_path, monkeypatch):
    write(tmp_path)
    index = reader._index
    monkeypatch.setattr(reader, "_index", lambda *args: (write(tmp_path, ["late"]), index(*args)))
    assert texts_of(read_journal(tmp_path)) == TEXTS


def test_nothing_is_appended_after_a_half_written_line(tmp_path, monkeypatch):
    def full(descriptor, data, write=os.write):
        write(descriptor, data[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    with Writer(tmp_path) as writer:
        writer.append(note("kept"))
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(os, "write", full)
            writer.append(note("torn"))
        with pytest.raises(OSError, match="No space"):
            writer.append(note("after"))
    assert texts_of(read_journal(tmp_path)) == ["kept"]


def test_a_crlf_checkout_gives_the_same_table_and_fingerprint(workspace, server):
    server.script = lambda body: deterministic(body) + "\né"
    write_study(workspace, server, THREE_STAGES)
    workspace.ok("run", "s")
    assert journal_files(workspace)[0].read_bytes().isascii()
    before = rows(workspace), status(workspace)
    for path in filter(Path.is_file, (workspace.root / "records").rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert (rows(workspace), status(workspace)) == before
    assert "Nothing to send." in workspace.ok("run", "s").out


def test_a_run_adds_nothing_to_a_damaged_journal(workspace, server):
    write_study(workspace, server, repeats=2)
    workspace.ok("run", "s", "--limit", 1)
    [path] = journal_files(workspace)
    path.write_bytes(path.read_bytes().replace(b"Hello.", b"Jello."))
    result = workspace.cli("run", "s")
    assert (result.code, len(server.requests)) == (1, 1)
    assert result.err.startswith(f"records/s/journal/{path.name}:4: error: this line was edited")
