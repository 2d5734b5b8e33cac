"""The output folder in the user's project, which ignores itself in git."""

import json
from pathlib import Path

from ...core.messages import Message, say
from ..report.model import Report
from .writing import write_together

OUTPUT_FOLDER = ".ascend-precision"
_STATE_FORMAT = 1


def output_folder(project: Path, operator: str) -> Path:
    """Returns an operator's folder there, and makes it if need be."""
    folder = project / OUTPUT_FOLDER / operator
    folder.mkdir(parents=True, exist_ok=True)
    write_together({folder.parent / ".gitignore": b"*\n"})
    return folder


def output_path(operator: str | None, name: str) -> str:
    """Returns the path of an operator's file there, relative to the project."""
    return f"{OUTPUT_FOLDER}/{operator}/{name}"


def save_outputs(project: Path, report: Report, contents: dict[str, tuple[str, bytes]]) -> None:
    """Writes files, each given as a name and bytes under its purpose. A read-only project only costs a note."""
    try:
        folder = output_folder(project, str(report.operator))
        write_together({folder / name: data for name, data in contents.values()})
    except OSError as error:
        report.notes.append(nothing_saved(error))
        return
    report.files |= {purpose: output_path(report.operator, name) for purpose, (name, _) in contents.items()}


def nothing_saved(error: OSError) -> Message:
    """Returns the note for an output folder that cannot be written."""
    return say("Nothing was saved in {folder}/: {cause}.", folder=OUTPUT_FOLDER, cause=error.strerror)


def state_file(project: Path, operator: str | None) -> dict[Path, bytes]:
    """Returns the file that records this operator as the last one debugged, for `write_together`."""
    return {_state_path(project): json.dumps({"format": _STATE_FORMAT, "last_operator": operator}).encode()}


def last_operator(project: Path) -> str | None:
    """Returns the name of the operator that was debugged last, if that is known."""
    try:
        return json.loads(_state_path(project).read_bytes())["last_operator"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _state_path(project: Path) -> Path:
    return project / OUTPUT_FOLDER / "state.json"
