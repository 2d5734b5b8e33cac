"""Saves the reports and the patch of a run in the project's output folder."""

import json
from pathlib import Path

from ...files.output import OUTPUT_FOLDER, STATE_FORMAT, output_folder
from ...files.writing import write_together
from ...render.documents import html_report, markdown_report
from ...report.model import Report

_PATCH = "fix.patch"


def save_run(project: Path, report: Report) -> None:
    """The reports name each other, so they are made last."""
    patch, names = report.patch, {"json": "report.json", "markdown": "report.md", "html": "report.html"}
    report.files |= {purpose: f"{OUTPUT_FOLDER}/{report.operator}/{name}" for purpose, name in names.items()}
    report.files |= {"patch": patch_path(report)} if patch else {}
    texts = json.dumps(report.to_json(), indent=2), markdown_report(report), html_report(report)
    contents = {name: text.encode(errors="backslashreplace") for name, text in zip(names.values(), texts, strict=True)}
    contents["../state.json"] = json.dumps({"format": STATE_FORMAT, "last_operator": report.operator}).encode()
    try:
        folder = output_folder(project, str(report.operator))
        (folder / _PATCH).unlink(missing_ok=True)
        write_together({folder / name: data for name, data in (contents | ({_PATCH: patch} if patch else {})).items()})
    except OSError as error:
        report.files = {}
        report.notes.append(f"Nothing was saved in {OUTPUT_FOLDER}/: {error.strerror}.")


def patch_path(report: Report) -> str:
    return f"{OUTPUT_FOLDER}/{report.operator}/{_PATCH}"
