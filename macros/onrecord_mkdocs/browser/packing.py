"""Compresses the browser's data, and the download."""

import io
import itertools
import json
import re
import stat
import zipfile
import zlib
from collections.abc import Iterable, Mapping

import deflate

_LEVEL = 3  # higher levels gain a few parts in a hundred, for up to twice the time
_ZIP_LEVEL = 1  # zlib is far slower than libdeflate at the higher ones
_UNIX = 3
_PACKED = re.compile(rb'onrecord\.receive\(("\d+ .*")\)\n', re.S)


def packed(payload: bytes) -> bytes:
    """Deflates data into a string of seven bits a character. Base64 would be a sixth larger."""
    data = bytes(deflate.zlib_compress(payload, _LEVEL))
    text = _seven_bits_each(data)
    for char, escape in ((b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n"), (b"\r", b"\\r")):
        text = text.replace(char, escape)
    return b'"%d %b"' % (len(data), text)


def _seven_bits_each(data: bytes) -> bytes:
    """Spreads each seven bytes over eight, by moving one number's halves, quarters and eighths apart."""
    import numpy as np

    groups = np.ndarray(-(-len(data) // 7), ">u8", data + bytes(8), strides=7) >> 8
    for shift, staying in ((4, 0x000000000FFFFFFF), (2, 0x00003FFF00003FFF), (1, 0x007F007F007F007F)):
        low = groups & staying
        groups = (groups ^ low) << shift | low
    return bytes(groups.astype(">u8"))


def unpacked(script: bytes) -> bytes:
    """What one of the browser's data files holds. It undoes `browser.packing.packed`."""
    found = _PACKED.fullmatch(script)
    if found is None:
        return script
    import numpy as np

    size, _, sevens = json.loads(found[1].decode("ascii"), strict=False).partition(" ")
    bits = np.unpackbits(np.frombuffer(sevens.encode("ascii"), np.uint8)).reshape(-1, 8)[:, 1:]
    return zlib.decompress(np.packbits(bits).tobytes()[: int(size)])


def zipped(files: Mapping[str, bytes], archives: Iterable[bytes] = ()) -> bytes:
    """Gives a ZIP archive of some files, and of the records in other archives, as those compressed them.

    The same files always give the same bytes.
    """
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)  # dated 1980
            member.create_system, member.external_attr = _UNIX, (stat.S_IFREG | 0o644) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, _ZIP_LEVEL)
        for data in archives:
            with zipfile.ZipFile(io.BytesIO(data)) as source:
                starts = [*(member.header_offset for member in source.filelist), source.start_dir]
                for member, (start, end) in zip(source.filelist, itertools.pairwise(starts), strict=True):
                    if member.filename.startswith("records/"):
                        member.header_offset = archive.start_dir
                        archive.start_dir += stream.write(memoryview(data)[start:end])
                        archive.filelist.append(member)
    return stream.getvalue()
