"""Shortens a report for an agent, to whom every token costs. It keeps all its keys, and still fits the schema."""

import json

from ..report.to_json import JsonObject

_FIRST = ("status", "summary", "reason", "findings", "verification", "patch", "values", "next_steps")
_MOST = {"findings": 5, "cases": 12, "skipped": 5, "notes": 8, "rounding": 3, "lessons": 2, "outputs": 8}
_MOST_DEBUGGED = 2  # cases
_MOST_TYPES = 5
_MOST_VALUES = 128
_MOST_PRINTED, _MOST_REASON = 2000, 200  # characters
_DIGITS = 4  # of an error figure


def compact(report: JsonObject) -> JsonObject:
    """Returns the report without its bulk. The key `shortened` names what has lost anything."""
    short = dict(report)
    short["cases"] = sorted(report["cases"], key=lambda case: case["outcome"] == "passed")
    short["checklist"] = [item for item in report["checklist"] if item["state"] == "suspect"]
    short["outputs"] = [_figures(figures) for figures in report["outputs"] if figures != report["analysis"]]
    short["analysis"] = report["analysis"] and _figures(report["analysis"])
    short["probes"] = [probe for probe in report["probes"] if probe["matches"] is False][:1]
    short["values"] = [_first_values(value) for value in report["values"]]
    if report["phases"]:  # `debug` has told which of the tests fail, and what they have in common
        short["cases"] = [case for case in short["cases"] if case["outcome"] != "passed"][:_MOST_DEBUGGED]
    if report["values"] or report["stress"]:
        short["cases"] = []  # the question was another
    if stress := report["stress"]:
        wrong = [result for result in stress["dtypes"] if result["result"].startswith("wrong")]
        unstable = [size for size in stress["stability"] if size["passes"] < size["runs"]]
        short["stress"] = stress | {"dtypes": wrong[:_MOST_TYPES], "stability": unstable}
    if report["verification"] == "verified":  # the evidence for a line matters no more
        short |= {"experiments": [], "contrasts": [], "provenance": None, "probes": [], "checklist": [], "phases": []}
    if (printed := report["printed"]) and len(printed["text"]) > _MOST_PRINTED:
        short["printed"] = printed | {"text": printed["text"][:_MOST_PRINTED], "complete": False}
    short |= {key: short[key][:most] for key, most in _MOST.items()}
    short["cases"] = [case | {"reason": case["reason"] and case["reason"][:_MOST_REASON]} for case in short["cases"]]
    shortened = [key for key in report if len(json.dumps(short[key])) < len(json.dumps(report[key]))]
    short["cases"] = [_case(case) for case in short["cases"]]
    return {key: short[key] for key in (*_FIRST, *short)} | {"shortened": shortened}


def _case(case: JsonObject) -> JsonObject:
    """An output's inputs are left out where they are those of its case."""
    outputs = [output | {"inputs": []} if output["inputs"] == case["inputs"] else output for output in case["outputs"]]
    return case | {"outputs": [_rounded(output) for output in outputs]}


def _figures(figures: JsonObject) -> JsonObject:
    spread = figures["spread"] and {key: value for key, value in figures["spread"].items() if key != "map"}
    return _rounded(figures) | {"spread": spread}


def _rounded(figures: JsonObject) -> JsonObject:
    errors = {key: value for key, value in figures.items() if key.endswith("_err") and isinstance(value, float)}
    return figures | {key: float(f"{value:.{_DIGITS}g}") for key, value in errors.items()}


def _first_values(value: JsonObject) -> JsonObject:
    short = value | {"values": value["values"][:_MOST_VALUES]}
    for key in ("reference", "found_at"):
        if value[key]:
            short[key] = value[key] | {"values": value[key]["values"][:_MOST_VALUES]}
    return short
