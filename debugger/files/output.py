"""Everything that is written into the user's project: the output folder, and changed sources."""

import json
import os
import stat
from collections.abc import Mapping
from pathlib import Path

from ...core.errors import NotChecked
from ...core.operator import Sources
from ..report.model import Report
from .writing import write_together

OUTPUT_FOLDER = ".ascend-precision"
STATE_FORMAT = 1
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def change_sources(
    project: Path,
    before: Sources,
    after: Sources,
    first: Mapping[Path, bytes] | None = None,
    last: Mapping[Path, bytes] | None = None,
) -> list[str]:
    """The files of `first` and `last` are written before and after them, or not at all."""
    changed = [path for path in after if after[path] != before[path]]
    try:
        if edited := [path for path in before if (project / path).read_bytes() != before[path]]:
            raise NotChecked(f"{edited[0]} changed while this command ran, so nothing was written. Run it again.")
        write_together({**(first or {}), **{project / path: after[path] for path in changed}, **(last or {})})
    except OSError as error:
        raise NotChecked(f"Cannot change {error.filename}: {error.strerror}. No source was changed.") from None
    return changed


def refuse_read_only(project: Path, before: Sources, after: Sources) -> None:
    """A file's mode says what its owner wants, though root or a rename could change the file all the same."""
    for name in after:
        path = project / name
        if after[name] == before[name] or not path.exists():
            continue
        if not path.stat().st_mode & _WRITABLE or not os.access(path, os.W_OK):
            raise NotChecked(f"{name} is read-only, so no source was changed. Make it writable, and try again.")


def last_operator(project: Path) -> str | None:
    try:
        return json.loads((project / OUTPUT_FOLDER / "state.json").read_bytes())["last_operator"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def output_folder(project: Path, operator: str) -> Path:
    folder = project / OUTPUT_FOLDER / operator
    folder.mkdir(parents=True, exist_ok=True)
    write_together({folder.parent / ".gitignore": b"*\n"})
    return folder


def save_outputs(project: Path, report: Report, contents: dict[str, tuple[str, bytes]]) -> None:
    """Takes each file's name and bytes, by purpose. A read-only project only costs a note."""
    try:
        folder = output_folder(project, str(report.operator))
        write_together({folder / name: data for name, data in contents.values()})
    except OSError as error:
        report.notes.append(f"Nothing was saved in {OUTPUT_FOLDER}/: {error.strerror}.")
        return
    report.files |= {purpose: f"{OUTPUT_FOLDER}/{report.operator}/{name}" for purpose, (name, _) in contents.items()}
