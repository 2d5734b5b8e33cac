"""Joins the notes on host code's mistakes to the engine's reports of the launches that they concern."""

from typing import Any

Report = dict[str, Any]


def with_host_notes(reports: list[Report], notes: list[dict[str, Any]]) -> list[Report]:
    """Adds `host_hazards` to the reports. A call that was refused before any launch gets a report with no kernel."""
    if notes and not reports:
        reports = [{"fault": "", "hazards": []}]
    for note in notes:
        report = reports[min(note["launch"], len(reports) - 1)]
        if note["kind"] == "direct-launch":
            task = _overtaken_task(note["facts"].pop("overtaken"), report, reports)
            if task:
                note = {"kind": "queue-overtaken", "facts": note["facts"] | task}
            elif "line" not in note["facts"]:
                continue
        report.setdefault("host_hazards", []).append(note)
    return reports


def _overtaken_task(uses: list[dict[str, Any]], direct: Report, reports: list[Report]) -> dict[str, Any] | None:
    """Finds a queued task that shares memory with a direct launch, where at least one of the two writes it."""
    for use in uses:
        allocation = use["allocation"]
        queued = [reports[number] for number in use["launches"] if number < len(reports)]
        writers = [use["writer"], *(launch["kernel"] for launch in queued if allocation in launch["written"])]
        readers = [use["reader"], *(launch["kernel"] for launch in queued)]
        if any(writers):
            return {"task": next(filter(None, writers)), "task_writes": True}
        if any(readers) and allocation in direct.get("written", ()):
            return {"task": next(filter(None, readers)), "task_writes": False}
    return None
