"""Saves the reports and the patch of a run in the project's output folder."""

import json
from pathlib import Path

from ...files.output import nothing_saved, output_folder, output_path, state_file
from ...files.writing import write_together
from ...render.documents import html_report, markdown_report
from ...report.model import Report
from ...report.to_json import report_json

_PATCH = "fix.patch"
_REPORTS = {"json": "report.json", "markdown": "report.md", "html": "report.html"}


def save_run(project: Path, report: Report) -> None:
    """Replaces the files of the operator's last run. A read-only project only costs a note."""
    patch = report.patch
    # The reports name each other, so the names come first.
    report.files |= {purpose: output_path(report.operator, name) for purpose, name in _REPORTS.items()}
    if patch:
        report.files["patch"] = patch_path(report)
    texts = {
        _REPORTS["json"]: json.dumps(report_json(report), indent=2),
        _REPORTS["markdown"]: markdown_report(report),
        _REPORTS["html"]: html_report(report),
    }
    try:
        folder = output_folder(project, str(report.operator))
        contents = {folder / name: text.encode(errors="backslashreplace") for name, text in texts.items()}
        contents |= state_file(project, report.operator)
        (folder / _PATCH).unlink(missing_ok=True)
        if patch:
            contents[folder / _PATCH] = patch
        write_together(contents)
    except OSError as error:
        report.files = {}
        report.notes.append(nothing_saved(error))


def patch_path(report: Report) -> str:
    """Returns where the run's patch is saved, relative to the project."""
    return output_path(report.operator, _PATCH)
