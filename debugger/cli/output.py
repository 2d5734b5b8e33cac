"""Prints a request's answer, for people or as JSON."""

import json

import click

from ..render.batch import print_batch
from ..render.listings import print_installation
from ..render.terminal import print_report
from ..report.batch import Batch
from ..report.installation import Installation
from ..report.model import EXIT_STATUSES, Report
from ..report.to_json import JsonObject, batch_json, installation_json, report_json


def show(answer: Report | Batch | Installation, as_json: bool) -> int:
    """Prints the answer, and returns the exit status that it calls for."""
    match answer:
        case Report() if as_json:
            print_json(report_json(answer))
        case Report():
            print_report(answer)
        case Batch() if as_json:
            print_json(batch_json(answer))
        case Batch():
            print_batch(answer)
        case Installation() if as_json:
            print_json(installation_json(answer))
        case Installation():
            print_installation(answer)
    return EXIT_STATUSES[answer.status]


def print_json(data: JsonObject) -> None:
    click.echo(json.dumps(data, indent=2, allow_nan=False))
