"""Everything that is written into the user's project: the output folder, and changed sources."""

import contextlib
import json
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..core.errors import NotChecked
from ..core.operator import Sources
from .documents import html_report, markdown_report
from .report import Report

OUTPUT_FOLDER = ".ascend-precision"
_STATE_FORMAT = 1
_PATCH = "fix.patch"


def _staged(path: Path, data: bytes) -> Path:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with os.fdopen(descriptor, "wb") as stream:
        stream.write(data)
    if path.exists():
        shutil.copymode(path, name)
    else:
        os.chmod(name, 0o644)
    return Path(name)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Python delivers signals to its main thread only."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) * (threading.current_thread() is threading.main_thread())
    previous = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """All the files change or none does, even on Ctrl-C. A link keeps pointing at its file."""
    new: dict[Path, Path] = {}
    old: dict[Path, Path] = {}
    done: list[Path] = []
    with _uninterrupted():
        try:
            for path, data in ((path.resolve(), data) for path, data in contents.items()):
                new[path] = _staged(path, data)
                old |= {path: _staged(path, path.read_bytes())} if len(contents) > 1 and path.exists() else {}
            for path, temporary in new.items():
                done.append(temporary.replace(path))
        except OSError:
            for path in done:
                old[path].replace(path) if path in old else path.unlink()
            raise
        finally:
            for temporary in (*new.values(), *old.values()):
                temporary.unlink(missing_ok=True)


def change_sources(
    project: Path, before: Sources, after: Sources, record: Mapping[Path, bytes] | None = None
) -> list[str]:
    """The files of `record` are written with them, or not at all."""
    changed = [path for path in after if after[path] != before[path]]
    try:
        if edited := [path for path in before if (project / path).read_bytes() != before[path]]:
            raise NotChecked(f"{edited[0]} changed while this command ran, so nothing was written. Run it again.")
        write_together({**(record or {}), **{project / path: after[path] for path in changed}})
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
    """The reports name each other, so they are made last."""
    patch, names = report.patch, {"json": "report.json", "markdown": "report.md", "html": "report.html"}
    report.files |= {purpose: f"{OUTPUT_FOLDER}/{report.operator}/{name}" for purpose, name in names.items()}
    report.files |= {"patch": patch_path(report)} if patch else {}
    texts = json.dumps(report.to_json(), indent=2), markdown_report(report), html_report(report)
    contents = {name: text.encode(errors="backslashreplace") for name, text in zip(names.values(), texts, strict=True)}
    contents["../state.json"] = json.dumps({"format": _STATE_FORMAT, "last_operator": report.operator}).encode()
    try:
        folder = output_folder(project, str(report.operator))
        (folder / _PATCH).unlink(missing_ok=True)
        write_together({folder / name: data for name, data in (contents | ({_PATCH: patch} if patch else {})).items()})
    except OSError as error:
        report.files = {}
        report.notes.append(f"Nothing was saved in {OUTPUT_FOLDER}/: {error.strerror}.")


def patch_path(report: Report) -> str:
    return f"{OUTPUT_FOLDER}/{report.operator}/{_PATCH}"
