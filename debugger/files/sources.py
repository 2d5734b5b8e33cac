"""Changes the user's sources: all of them or none, and never over an edit of the user's own."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from ...core.errors import NotChecked
from ...core.messages import say
from ...core.operator import Sources
from .writing import write_together

_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def changed_files(before: Sources, after: Sources) -> list[str]:
    """Returns the names of the files that differ."""
    return [name for name in after if after[name] != before[name]]


def change_sources(
    project: Path,
    before: Sources,
    after: Sources,
    first: Mapping[Path, bytes] | None = None,
    last: Mapping[Path, bytes] | None = None,
) -> None:
    """Writes the sources that differ. The files of `first` and `last` go before and after them, or not at all."""
    changed = {project / name: after[name] for name in changed_files(before, after)}
    try:
        for name, content in before.items():
            if (project / name).read_bytes() != content:
                raise NotChecked(
                    say("{file} changed while this command ran, so nothing was written. Run it again.", file=name)
                )
        write_together({**(first or {}), **changed, **(last or {})})
    except OSError as error:
        raise NotChecked(
            say("Cannot change {file}: {cause}. No source was changed.", file=error.filename, cause=error.strerror)
        ) from None


def refuse_read_only(project: Path, before: Sources, after: Sources) -> None:
    """Raises NotChecked if a file that would change is read-only.

    A file's mode says what its owner wants, though root or a rename could change the file all the same.
    """
    for name in changed_files(before, after):
        path = project / name
        if path.exists() and not (path.stat().st_mode & _WRITABLE and os.access(path, os.W_OK)):
            raise NotChecked(
                say("{file} is read-only, so no source was changed. Make it writable, and try again.", file=name)
            )
