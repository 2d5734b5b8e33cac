"""Holds reports to the published JSON Schema."""

import json
from functools import cache
from importlib.resources import files

import jsonschema

SCHEMA = json.loads(files("ascend_precision.debugger.report").joinpath("report.schema.json").read_bytes())


def _closed(schema):
    """Forbids the keys that the schema does not list. It allows them only for the sake of later releases."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    return closed | {"additionalProperties": False} if "required" in schema and "properties" in schema else closed


@cache
def _validator():
    return jsonschema.Draft202012Validator(_closed(SCHEMA))


def validated(data):
    """Returns what a command has printed, once each report in it has been seen to fit."""
    for report in data.get("operators", [] if "items" in data else [data]):
        _validator().validate(report)
    return data
