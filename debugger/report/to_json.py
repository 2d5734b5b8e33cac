"""The JSON of every command. This is the one place where our own types become plain values."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from ...core.case import Case
from ...core.cores import block_index, is_cube_beside_vectors
from ...core.finding import Finding, Location
from ...core.kinds.kind import HazardKind, Kind
from ...core.language import preference, worded_in
from ...core.lineage import Provenance
from ...core.messages import Message
from ...core.statistics import ComparedOutput
from .batch import Batch
from .installation import Installation
from .model import Report, steps_by_call
from .values import value_json

SCHEMA = 1
JsonObject = dict[str, Any]


def json_value(value: object) -> Any:
    """Returns the value as strict JSON holds it.

    A message is put into words, a kind becomes its name, a member of an enumeration its value, and a record an object
    of its fields. A type that has no form here is a programmer's error, and is never passed off as some string.
    """
    if isinstance(value, Message):
        return str(value)
    if isinstance(value, Kind | HazardKind):
        return value.name
    if isinstance(value, Enum):
        return json_value(value.value)
    if isinstance(value, float | np.floating):
        return _number(float(value))
    if isinstance(value, np.generic):
        return json_value(value.item())
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {json_value(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if is_dataclass(value):
        return json_value(_fields_of(value))
    raise TypeError(f"{type(value).__name__} has no form in JSON")


def report_json(report: Report, language: str | None = None) -> JsonObject:
    """Returns the object that `--json` prints. Every key is always present."""
    patch = report.patch
    return _in_the_language_of_json(
        {
            "schema": SCHEMA,
            "operator": report.operator,
            "backend": report.backend,
            "status": report.status,
            "reason": report.reason,
            "reason_kind": report.reason_kind,
            "summary": report.summary,
            "tests": report.tests,
            "cases": [_fields_of(case) | {"outputs": [*map(_output, case.outputs)]} for case in report.cases],
            "printed": report.printed,
            "skipped": [{"test": test, "reason": reason} for test, reason in report.skipped],
            "notes": report.notes,
            "approximated": report.approximated,
            "not_emulated": report.not_emulated,
            "failing_case": _case(report.failing_case),
            "agreement": report.agreement,
            "analysis": report.analysis,
            "outputs": report.outputs,
            "contrasts": report.contrasts,
            "signature": report.signature,
            "provenance": _provenance(report.provenance),
            "rounding": [_placed(share.site.location, share) for share in report.rounding],
            "findings": [_finding(finding) for finding in report.findings],
            "checklist": report.checklist,
            "formulas": report.formulas,
            "phases": report.phases,
            "experiments": report.experiments,
            "probes": [_placed(probe.location, probe) for probe in report.probes],
            "worked_cases": report.worked_cases,
            "rounds": report.rounds,
            "patch": patch.decode(errors="replace") if patch else None,
            "checks": [{"name": check.name, "passed": check.passed, "detail": check.detail} for check in report.checks],
            "verification": report.verification,
            "applied": report.applied,
            "lessons": report.lessons,
            "stress": report.stress.to_json() if report.stress else None,
            "values": [value_json(value) for value in report.values],
            "files": report.files,
            "next_steps": report.next_steps,
        },
        language,
    )


def batch_json(batch: Batch) -> JsonObject:
    """Returns the object that `--all --json` prints."""
    return _in_the_language_of_json(
        {
            "schema": SCHEMA,
            "status": batch.status,
            "summary": batch.summary,
            "files": batch.files,
            "operators": [result.report for result in batch.results],
        }
    )


def installation_json(installation: Installation) -> JsonObject:
    """Returns the object that `doctor --json` prints."""
    return _in_the_language_of_json({"schema": SCHEMA, "status": installation.status, "items": installation.components})


def _in_the_language_of_json(data: JsonObject, language: str | None = None) -> JsonObject:
    with worded_in(language or preference.json):
        return json_value(data)


def _number(value: float) -> float | str:
    """Returns the number, or its name where JSON has no such number."""
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value


def _fields_of(record: Any, *left_out: str) -> JsonObject:
    return {field.name: getattr(record, field.name) for field in fields(record) if field.name not in left_out}


def _place(location: Location | None) -> JsonObject:
    if location is None:
        return {"file": None, "line": None}
    return {"file": location.file, "line": location.line}


def _placed(location: Location | None, record: object) -> JsonObject:
    """Returns a record's fields, with `file` and `line` in place of its location or its site."""
    return _place(location) | _fields_of(record, "location", "site")


def _finding(finding: Finding) -> JsonObject:
    return _place(finding.location) | {
        "kind": finding.kind,
        "severity": finding.severity,
        "message": finding.message,
        "evidence": finding.evidence,
        "related": [_place(entry.location) | {"message": entry.message} for entry in finding.related],
        "rule": finding.rule,
        "confirmed": finding.confirmed,
    }


def _output(output: ComparedOutput) -> JsonObject:
    return _fields_of(output, "errors") | _fields_of(output.errors)


def _case(case: Case | None) -> JsonObject | None:
    if case is None:
        return None
    return {"test": case.test, "inputs": case.inputs}


def _provenance(provenance: Provenance | None) -> JsonObject | None:
    if provenance is None:
        return None
    steps = [
        _placed(step.site.location, step)
        | {"core": block_index(step.core), "on_cube": is_cube_beside_vectors(step.core)}
        for step in steps_by_call(provenance)
    ]
    return _fields_of(provenance) | {"steps": steps}
