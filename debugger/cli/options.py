"""The options that several commands share. Those that describe the target are named as its fields are."""

import functools
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from ...core import dtypes
from ...core.chips import DEFAULT_CHIP, PLAIN_950
from ...core.messages import listed, say
from ..batch.run import Parallelism
from ..commands.inspect import LARGEST_INDEX
from ..target.options import (
    DEFAULT_DEVICE,
    DEFAULT_MAX_ELEMENTS,
    DEFAULT_REPEATS,
    DEFAULT_TIMEOUT,
    LONGEST_SECONDS,
    Target,
)
from .output import Output

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
SECONDS = click.FloatRange(0, LONGEST_SECONDS, min_open=True)
INDEX = click.IntRange(0, LARGEST_INDEX)


def output_of(context: click.Context) -> Output:
    """Returns what the options have said so far about how answers are shown."""
    return context.meta.setdefault("output", Output())


def _output_option(name: str, **settings: Any) -> Decorator:
    """Returns an option that goes to `output_of`, and not to its command's function."""

    def keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
        setattr(output_of(context), name.removeprefix("--"), value)

    return click.option(name, expose_value=False, callback=keep, **settings)


def format_option(*forms: str, help: str) -> Decorator:
    return _output_option("--format", type=click.Choice(forms), help=help)


json_option = _output_option("--json", is_flag=True, help="Print one JSON object; progress goes to standard error.")
REPORT_OPTIONS: list[Decorator] = [
    json_option,
    _output_option("--verbose", is_flag=True, help="Print the whole report, where the default is one screen."),
]
VERDICT_OPTIONS: list[Decorator] = [
    format_option("text", "json", "markdown", "sarif", "junit", help="What is printed. sarif and junit are for CI."),
    _output_option("--watch", is_flag=True, help="Run again whenever a source or a test is saved."),
]
project_option = click.option(
    "--project", type=click.Path(path_type=Path), metavar="DIR", help="The project [default: found from here]."
)
soc_option = click.option(
    "--soc", help=f"The chip: by default {DEFAULT_CHIP}, or {PLAIN_950} for an operator that only fits that."
)
MACHINE_OPTIONS: list[Decorator] = [
    soc_option,
    click.option(
        "--timeout",
        type=SECONDS,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="Processor time after which a core that gets no further is stopped [default: 10].",
    ),
    click.option(
        "--auto-sync",
        type=click.Choice(["on", "off"]),
        help="The compiler's automatic synchronisation [default: as the project's build flags say].",
    ),
]
TOLERANCE_OPTIONS: list[Decorator] = [
    click.option("--rtol", type=click.FloatRange(0), help="Relative tolerance."),
    click.option("--atol", type=click.FloatRange(0), help="Absolute tolerance."),
]
LENGTH_OPTIONS: list[Decorator] = [
    click.option("--tile-length", type=click.IntRange(1), metavar="N", help="Elements per tile, to place errors by."),
    click.option("--block-length", type=click.IntRange(1), metavar="N", help="Elements per core, to place errors by."),
]


def backend_option(default: str) -> Decorator:
    """Returns the option --backend, with this default."""
    choices = click.Choice(["cpu", "npu"])
    return click.option("--backend", type=choices, default=default, show_default=True, help="cpu is the emulator.")


_define_option = click.option(
    "--define", "-D", multiple=True, metavar="NAME=VALUE", help="A variable of the CMake files."
)
HEADER_OPTIONS: list[Decorator] = [
    click.option(
        "--include-dir",
        "-I",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Another folder of headers, such as a library's checkout.",
    ),
    click.option(
        "--include",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="A header that is read first, as one with what the emulator lacks.",
    ),
]
OPERATOR_OPTIONS: list[Decorator] = [
    click.argument("op", required=False),
    project_option,
    _define_option,
    *REPORT_OPTIONS,
]
SOURCE_OPTIONS: list[Decorator] = [*OPERATOR_OPTIONS, *HEADER_OPTIONS, backend_option("cpu")]
CASE_OPTIONS: list[Decorator] = [
    click.option(
        "--test", metavar="TEST", help="Only this file, FILE::NAME, or the tests whose id contains this text."
    ),
    click.option(
        "--reference",
        metavar="FILE.py[:FUNCTION]",
        help="A function that computes the expected output; or the file, or a folder of files, with `class Model`.",
    ),
    click.option(
        "--input",
        multiple=True,
        metavar="[NAME=]INPUT",
        help="Call the operator with this, such as 'float16[8,1024]', 'int32[8]:0..99' or a file. One for each input.",
    ),
    click.option(
        "--attr", multiple=True, metavar="NAME=VALUE", help="With --input, an attribute or another plain argument."
    ),
    click.option("--args", metavar="WORDS", help="The arguments of a standalone program, as one string."),
    click.option(
        "--golden",
        multiple=True,
        metavar="[DTYPE:]FILE",
        help="What a standalone program should copy back: a .npy or .pt file, or a raw one with its type.",
    ),
    click.option(
        "--max-elements",
        type=click.IntRange(1),
        default=DEFAULT_MAX_ELEMENTS,
        metavar="N",
        help="A call with larger inputs is run only in part, and at a smaller size [default: 2^28].",
    ),
    *TOLERANCE_OPTIONS,
    click.option("--standard", is_flag=True, help="Also hold the output to the vendor's standard."),
    *MACHINE_OPTIONS,
]
TESTING_OPTIONS: list[Decorator] = [
    *CASE_OPTIONS,
    click.option(
        "--device",
        default=DEFAULT_DEVICE,
        metavar="DEVICE",
        help="The card, for --backend npu or a torch function [default: npu:0].",
    ),
    click.option(
        "--repeat",
        type=click.IntRange(1, 1000),
        default=DEFAULT_REPEATS,
        metavar="N",
        help="With --backend npu, how often a run must pass [default: 3].",
    ),
]
RUNNING_OPTIONS: list[Decorator] = [
    *SOURCE_OPTIONS,
    *TESTING_OPTIONS,
    click.option("--build-cmd", metavar="COMMAND", help="With --backend npu, what builds [default: bash build.sh]."),
]


case_option = click.option(
    "--case", type=click.Path(path_type=Path), metavar="FILE", help="Replay a case from `capture` on the emulator."
)


ALL_OPERATORS_OPTIONS: list[Decorator] = [
    click.option("--all", "every", is_flag=True, help="Every operator of the project. It resumes if interrupted."),
    click.option(
        "--jobs", "-j", type=click.IntRange(1), metavar="N", help="With --all, how many at once [default: 1]."
    ),
    click.option("--ray", metavar="ADDRESS", help="With --all, a Ray cluster to run on; `local` starts one."),
    click.option("--called", hidden=True),
    _output_option("--headline", hidden=True),
]


def with_options(options: list[Decorator]) -> Decorator:
    """Adds the options to a command, in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def takes_target(options: list[Decorator]) -> Decorator:
    """Adds the options, and hands those that describe the target over as one argument."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def command(**given: Any) -> Any:
            target = Target(**{field.name: given.pop(field.name) for field in fields(Target) if field.name in given})
            return function(target=target, **given)

        return with_options(options)(command)

    return decorate


def parallelism_of(every: bool, jobs: int | None, ray: str | None) -> Parallelism | None:
    """Reads the options of --all, and returns None without it."""
    if every and output_of(click.get_current_context()).form == "markdown":
        raise click.UsageError(str(say("--all saves each operator's Markdown in its folder. Leave out --format.")))
    if every:
        return Parallelism(jobs, ray)
    if jobs or ray:
        misuse = say("--jobs and --ray share out the operators of --all. Add --all, or leave them out.")
        raise click.UsageError(str(misuse))
    return None


def parse_dtype(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    """Returns the usual name of a type."""
    if name is None:
        return None
    if (dtype := dtypes.canonical(name)) is None:
        unknown = say("{name} is not one of {types}.", name=repr(name), types=listed(dtypes.NAMES))
        raise click.BadParameter(str(unknown))
    return dtype


def parse_shape(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    """Reads a shape in any usual spelling, such as `8,1024`, `[8, 1024]` or `8x1024`."""
    if text is None:
        return None
    sizes = re.split(r"[\s,x*]+", text.strip("[]() ,"))
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        malformed = say("{text} is not a list of positive sizes, such as 8,1024.", text=repr(text))
        raise click.BadParameter(str(malformed))
    return tuple(int(size) for size in sizes)
