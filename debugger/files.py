"""Everything that is written into the user's project: the output folder, and changed sources."""

import contextlib
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

from ..core.errors import NotChecked
from ..core.operator import Sources
from .report import Report

OUTPUT_FOLDER = ".ascend-precision"
_STATE_FORMAT = 1


def _staged(path: Path, data: bytes) -> Path:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with os.fdopen(descriptor, "wb") as stream:
        stream.write(data)
    if path.exists():
        shutil.copymode(path, name)
    else:
        os.chmod(name, 0o644)
    return Path(name)


def write_together(contents: dict[Path, bytes]) -> None:
    """All the files change or none does, even on Ctrl-C. A link keeps pointing at its file."""
    staged: dict[Path, Path] = {}
    previous = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        for path, data in contents.items():
            staged[path.resolve()] = _staged(path.resolve(), data)
        for path, temporary in staged.items():
            temporary.replace(path)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
        for number, handler in previous.items():
            signal.signal(number, handler)


def change_sources(project: Path, before: Sources, after: Sources) -> list[str]:
    changed = [path for path in after if after[path] != before[path]]
    try:
        if edited := [path for path in before if (project / path).read_bytes() != before[path]]:
            raise NotChecked(f"{edited[0]} changed while this command ran, so nothing was written. Run it again.")
        write_together({project / path: after[path] for path in changed})
    except OSError as error:
        raise NotChecked(f"Cannot change {error.filename}: {error.strerror}. No source was changed.") from None
    return changed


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


def save_run(project: Path, report: Report) -> None:
    if patch := report.patch:
        save_outputs(project, report, {"patch": ("fix.patch", patch)})
    state = json.dumps({"format": _STATE_FORMAT, "last_operator": report.operator}).encode()
    with contextlib.suppress(OSError):
        folder = output_folder(project, str(report.operator))
        write_together(
            {
                folder.parent / "state.json": state,
                folder / "report.json": json.dumps(report.to_json(), indent=2).encode(),
            }
        )
