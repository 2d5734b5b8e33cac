"""Writing a patch into the project, and taking it back."""

import base64
import binascii
import json
from pathlib import Path

from ...core.errors import NotChecked
from ...core.operator import Operator, Sources
from .output import OUTPUT_FOLDER, change_sources, output_folder, refuse_read_only
from .writing import remove_leftovers

_FORMAT = 1
_NAME = "applied.json"
_Patch = tuple[Sources, Sources]  # the files that it changed, before and after


def apply_patch(operator: Operator, before: Sources, after: Sources) -> list[str]:
    refuse_read_only(operator.project, before, after)
    try:
        path = output_folder(operator.project, operator.name) / _NAME
    except OSError as error:
        raise NotChecked(f"Cannot keep a copy in {OUTPUT_FOLDER}/: {error.strerror}. No source was changed.") from None
    changed = [name for name in after if after[name] != before[name]]
    patch = {name: before[name] for name in changed}, {name: after[name] for name in changed}
    # The record goes first, so that it covers whatever a kill lets through.
    return change_sources(operator.project, before, after, first={path: _encoded([*_read(path), patch])})


def take_back(operator: Operator) -> _Patch:
    """Returns the files that were restored: as they were, and as they are now.

    After a kill during `--apply` or `undo`, some files of the patch are already as they were before it.
    """
    path = operator.project / OUTPUT_FOLDER / operator.name / _NAME
    remove_leftovers(path)
    remove_leftovers(operator.project / OUTPUT_FOLDER / ".gitignore")
    if not (patches := _read(path)):
        raise NotChecked("No patch from `debug --apply` is left to take back.")
    before, after = patches.pop()
    patched = {}
    for name in after:
        source = operator.project / name
        remove_leftovers(source)
        now = source.read_bytes() if source.is_file() else None
        if now == after[name]:
            patched[name] = after[name]
        elif now != before[name]:
            raise NotChecked(
                f"{name} has changed since the patch was applied, so nothing was restored. "
                "Take your own edits back first, or reverse the patch by hand."
            )
    restored = {name: before[name] for name in patched}
    change_sources(operator.project, patched, restored, last={path: _encoded(patches)})
    return patched, restored


def _encoded(patches: list[_Patch]) -> bytes:
    def side(sources: Sources) -> dict[str, str]:
        return {name: base64.b64encode(data).decode() for name, data in sources.items()}

    entries = [{"before": side(before), "after": side(after)} for before, after in patches]
    return json.dumps({"format": _FORMAT, "patches": entries}, indent=1).encode()


def _read(path: Path) -> list[_Patch]:
    def side(entry: dict[str, str]) -> Sources:
        return {name: base64.b64decode(text, validate=True) for name, text in entry.items()}

    if not path.exists():
        return []
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != _FORMAT:
            raise NotChecked(f"{path} has format {stored['format']}, which is newer than this version. Upgrade it.")
        patches = [(side(entry["before"]), side(entry["after"])) for entry in stored["patches"]]
        if any(before.keys() != after.keys() for before, after in patches):
            raise ValueError("its two sides name different files")
    except (ValueError, KeyError, TypeError, AttributeError, binascii.Error) as error:
        raise NotChecked(f"{path} is damaged ({error}). Move it away; no source was changed.") from None
    return patches
