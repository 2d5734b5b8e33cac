"""Writes a patch into the project, and takes it back. A record in the output folder holds the applied patches."""

import base64
import binascii
import json
from pathlib import Path
from typing import NamedTuple

from ...core.errors import NotChecked, newer_format
from ...core.messages import say
from ...core.operator import Operator, Sources
from .output import OUTPUT_FOLDER, output_folder
from .sources import change_sources, changed_files, refuse_read_only
from .writing import remove_leftovers

_RECORD_FORMAT = 1
_RECORD_NAME = "applied.json"


class FileChanges(NamedTuple):
    """Some files before and after a change. Both sides name the same files."""

    before: Sources
    after: Sources


def apply_patch(operator: Operator, before: Sources, after: Sources) -> list[str]:
    """Writes the sources that differ, records that for `take_back`, and returns their names."""
    refuse_read_only(operator.project, before, after)
    try:
        record = output_folder(operator.project, operator.name) / _RECORD_NAME
    except OSError as error:
        raise NotChecked(
            say(
                "Cannot keep a copy in {folder}/: {cause}. No source was changed.",
                folder=OUTPUT_FOLDER,
                cause=error.strerror,
            )
        ) from None
    changed = changed_files(before, after)
    patch = FileChanges({name: before[name] for name in changed}, {name: after[name] for name in changed})
    # The record goes first, so that it covers whatever a kill lets through.
    change_sources(operator.project, before, after, first={record: _record_bytes([*_read_record(record), patch])})
    return changed


def take_back(operator: Operator) -> FileChanges:
    """Reverses the last patch, and returns the files that this changed.

    After a kill during `--apply` or `undo`, some files of the patch are already as they were before it.
    """
    record = operator.project / OUTPUT_FOLDER / operator.name / _RECORD_NAME
    remove_leftovers(record)
    remove_leftovers(operator.project / OUTPUT_FOLDER / ".gitignore")
    patches = _read_record(record)
    if not patches:
        raise NotChecked(say("No patch from `debug --apply` is left to take back."))
    patch = patches.pop()
    patched = {}
    for name in patch.after:
        source = operator.project / name
        remove_leftovers(source)
        content = source.read_bytes() if source.is_file() else None
        if content == patch.after[name]:
            patched[name] = patch.after[name]
        elif content != patch.before[name]:
            raise NotChecked(
                say(
                    "{file} has changed since the patch was applied, so nothing was restored. "
                    "Take your own edits back first, or reverse the patch by hand.",
                    file=name,
                )
            )
    restored = {name: patch.before[name] for name in patched}
    change_sources(operator.project, patched, restored, last={record: _record_bytes(patches)})
    return FileChanges(patched, restored)


def _record_bytes(patches: list[FileChanges]) -> bytes:
    def encoded(sources: Sources) -> dict[str, str]:
        return {name: base64.b64encode(content).decode() for name, content in sources.items()}

    entries = [{"before": encoded(patch.before), "after": encoded(patch.after)} for patch in patches]
    return json.dumps({"format": _RECORD_FORMAT, "patches": entries}, indent=1).encode()


def _read_record(path: Path) -> list[FileChanges]:
    """Returns the patches that are applied, oldest first."""

    def decoded(entry: dict[str, str]) -> Sources:
        return {name: base64.b64decode(text, validate=True) for name, text in entry.items()}

    if not path.exists():
        return []
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != _RECORD_FORMAT:
            raise newer_format(path, stored["format"])
        patches = [FileChanges(decoded(entry["before"]), decoded(entry["after"])) for entry in stored["patches"]]
    except (ValueError, KeyError, TypeError, AttributeError, binascii.Error) as error:
        raise _damaged(path, error) from None
    if any(patch.before.keys() != patch.after.keys() for patch in patches):
        raise _damaged(path, say("its two sides name different files"))
    return patches


def _damaged(path: Path, cause: object) -> NotChecked:
    return NotChecked(say("{file} is damaged ({cause}). Move it away; no source was changed.", file=path, cause=cause))
