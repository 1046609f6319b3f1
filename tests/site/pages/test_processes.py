"""What only a large study sets going: helper processes, and compression."""

import io
import random
import re
import subprocess
import sys
import zipfile
import zlib

import pytest

from onrecord_mkdocs.browser.packing import packed, zipped

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shares a build among processes")
# In a process of its own, since one with threads is never copied.
SHARE = """
import os, sys, threading, time
from pathlib import Path
from onrecord_mkdocs.pages.writing import FileGroup, records_writer

home, trouble = os.getpid(), sys.argv[1]

def helpers_have_begun():
    return os.path.exists("done") and os.path.getsize("done") > 200

def do(number):
    while os.getpid() == home and trouble != "threads" and not helpers_have_begun():
        time.sleep(0.001)
    if trouble == "killed" and os.getpid() != home and number == 7:
        os.kill(os.getpid(), 9)
    with open("done", "a") as file:
        file.write(f"{number} {os.getpid() == home}\\n")
    return [(str(number), b"")]

if trouble == "threads":
    threading.Thread(target=time.sleep, args=[60], daemon=True).start()
with records_writer() as writer:
    writer.write([FileGroup("", (str(n),), str, lambda n=n: do(n)) for n in range(3000)], helpers=2)
    writer.move_to(Path())
"""


def shared(folder, trouble):
    subprocess.run([sys.executable, "-c", SHARE, trouble], cwd=folder, check=True)
    assert len(list((folder / "records").iterdir())) == 3000
    lines = [line.split() for line in (folder / "done").read_text().splitlines()]
    return sorted(int(number) for number, _ in lines), {at_home for _, at_home in lines}


@linux_only
def test_shared_work_is_done_once(tmp_path):
    numbers, at_home = shared(tmp_path, "none")
    assert numbers == list(range(3000)) and "False" in at_home


def test_where_no_helper_can_start_the_work_is_still_done_once(tmp_path):
    assert shared(tmp_path, "threads") == (list(range(3000)), {"True"})


@linux_only
def test_a_killed_helper_s_work_is_not_lost(tmp_path):
    assert set(shared(tmp_path, "killed")[0]) == set(range(3000))


@pytest.mark.parametrize("size", [*range(8), 5000])
def test_packed_data_is_an_ascii_string_that_unpacks(size):
    payload = random.Random(size).randbytes(size)
    count, text = re.fullmatch(r'"(\d+) ((?:[^"\\\n\r]|\\.)*)"', packed(payload).decode("ascii")).groups()
    bits = "".join(f"{ord(char):07b}" for char in text.encode().decode("unicode_escape"))
    assert zlib.decompress(int(bits, 2).to_bytes(len(bits) // 8)[: int(count)]) == payload


def test_the_archive_opens_with_zlib():
    files = {"empty": b"", "é/text": b"Some words. " * 50_000}
    target = io.BytesIO(zipped(files))
    with zipfile.ZipFile(target) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files
    assert len(target.getvalue()) < 10_000
