"""Bounds what a zip archive may unpack to, before any of it is read."""

import zipfile

from .errors import NotChecked
from .messages import Message, say, sentences

_ALWAYS_ALLOWED = 1 << 30
# Measured values shrink by far less than this, so a large archive of real data still opens.
_LARGEST_RATIO = 8


def check_unpacked_size(archive: zipfile.ZipFile, remedy: Message) -> None:
    """Refuses an archive whose stated sizes are past the limit. Readers must not read past a stated size."""
    members = archive.infolist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        # zipfile unpacks the other methods with no bound on the memory that one piece takes.
        problem = say("{file} is compressed by a method other than deflate.", file=archive.filename)
        raise NotChecked(sentences(problem, remedy))
    unpacked = sum(member.file_size for member in members)
    # Members may overlap or overstate their size, but they all lie before the archive's directory.
    packed = min(sum(member.compress_size for member in members), archive.start_dir)
    if unpacked > max(_ALWAYS_ALLOWED, _LARGEST_RATIO * packed):
        problem = say(
            "{file} unpacks to {size:.1f} GiB. The limit is {limit} GiB, or {ratio} times the file's size if that is "
            "more.",
            file=archive.filename,
            size=unpacked / 2**30,
            limit=_ALWAYS_ALLOWED >> 30,
            ratio=_LARGEST_RATIO,
        )
        raise NotChecked(sentences(problem, remedy))


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Reads no more than the stated size, where `ZipFile.read` unpacks up to a gigabyte before it looks at that."""
    with archive.open(name) as stream:
        return stream.read(archive.getinfo(name).file_size)
