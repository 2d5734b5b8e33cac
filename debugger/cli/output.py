"""Prints a request's answer, for people or for programs."""

import json
from dataclasses import dataclass

import click

from ..render.batch import print_batch
from ..render.documents import markdown_report, verification_report
from ..render.junit import batch_junit, headline, report_junit
from ..render.listings import print_installation
from ..render.sarif import sarif_log
from ..render.terminal import print_report
from ..report.batch import Batch
from ..report.installation import Installation
from ..report.model import Report
from ..report.to_json import JsonObject, batch_json, installation_json, report_json


@dataclass
class Output:
    """The options that say how answers are shown. The fields are named after them."""

    command: str = ""
    json: bool = False
    format: str | None = None
    verbose: bool = False
    watch: bool = False
    headline: str | None = None  # the language in which `--all` wants one line beside a task's JSON

    @property
    def form(self) -> str:
        return self.format or ("json" if self.json else "text")


def show(answer: Report | Batch | Installation, output: Output) -> None:
    """Prints the answer in the form that was asked for."""
    match answer, output.form:
        case Report(), "text":
            print_report(answer, output.verbose)
        case Report(), "json" if output.headline:
            _print_json(report_json(answer) | {"headline": headline(report_json(answer, output.headline))})
        case Report(), "json":
            _print_json(report_json(answer))
        case Report(), _:
            _print_document(answer, output)
        case Batch(), "json":
            _print_json(batch_json(answer))
        case Batch(), "sarif":
            _print_json(sarif_log([result.report for result in answer.results]))
        case Batch(), "junit":
            click.echo(batch_junit(output.command, answer.results))
        case Batch(), _:
            print_batch(answer)
        case Installation(), "json":
            _print_json(installation_json(answer))
        case Installation(), _:
            print_installation(answer)


def _print_document(report: Report, output: Output) -> None:
    if report.status == "not-checked":
        print_report(report)  # to standard error, since the document is mostly sent to a file
    if output.form == "sarif":
        _print_json(sarif_log([report_json(report)]))
    elif output.form == "junit":
        click.echo(report_junit(output.command, report_json(report)))
    else:
        click.echo(verification_report(report) if output.command == "verify" else markdown_report(report), nl=False)


def _print_json(data: JsonObject) -> None:
    click.echo(json.dumps(data, indent=2, allow_nan=False))
