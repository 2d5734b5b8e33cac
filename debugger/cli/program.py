"""The command line."""

import functools
import gc
import json
import re
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from ...core import dtypes
from ...core.chips import DEFAULT_CHIP
from ...core.errors import NotChecked
from ...core.evidence import SIGNATURES
from ...instrument.probes.insertion import Aim
from ...phases.analysis.compare import Reading
from ...phases.analysis.files.text import SEPARATORS
from ...phases.analysis.tiling import Lengths
from ...phases.isolation.isolate import EXPERIMENTS
from ..batch.batch import Spread, run_all
from ..boundary import as_not_checked
from ..commands import capture as device_case
from ..commands import instrument as probing
from ..commands import run as run_command
from ..commands import simple as commands
from ..commands.doctor import examine
from ..commands.stress import Plan
from ..commands.stress import stress as run_stress
from ..render.page import Page, plain
from ..render.review import print_rules, sarif_log
from ..render.terminal import print_batch, print_report
from ..report import worked_cases
from ..report.model import EXIT_STATUSES, SCHEMA, Report
from ..stress.checks import CHECKS
from ..target.options import (
    DEFAULT_MAX_ELEMENTS,
    DEFAULT_REPEATS,
    DEFAULT_TIMEOUT,
    LONGEST_SECONDS,
    Target,
    given_tolerance,
)
from .live import LiveProgress
from .streams import guard_streams

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_POSITIVE = click.FloatRange(0, LONGEST_SECONDS, min_open=True)

_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object; progress goes to standard error.")
_project = click.option(
    "--project", type=click.Path(path_type=Path), metavar="DIR", help="The project [default: found from here]."
)
_soc = click.option("--soc", default=DEFAULT_CHIP, show_default=True, help="The chip.")
_MACHINE: list[Decorator] = [
    _soc,
    click.option(
        "--timeout",
        type=_POSITIVE,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="Processor time after which a core that gets no further counts as endless [default: 10].",
    ),
    click.option(
        "--auto-sync",
        type=click.Choice(["on", "off"]),
        help="The compiler's automatic synchronisation [default: as the project's build flags say].",
    ),
]
_BOUNDS: list[Decorator] = [
    click.option("--rtol", type=click.FloatRange(0), help="Relative tolerance."),
    click.option("--atol", type=click.FloatRange(0), help="Absolute tolerance."),
]
_LENGTHS: list[Decorator] = [
    click.option("--tile-length", type=click.IntRange(1), metavar="N", help="Elements per tile, to place errors by."),
    click.option("--block-length", type=click.IntRange(1), metavar="N", help="Elements per core, to place errors by."),
]


def _backend(default: str) -> Decorator:
    choices = click.Choice(["cpu", "npu"])
    return click.option("--backend", type=choices, default=default, show_default=True, help="cpu is the emulator.")


_define = click.option("--define", "-D", multiple=True, metavar="NAME=VALUE", help="A variable of the CMake files.")
_OPERATOR: list[Decorator] = [click.argument("op", required=False), _project, _define, _json]
_SOURCE: list[Decorator] = [*_OPERATOR, _backend("cpu")]
_TESTING: list[Decorator] = [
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
        help="Call the OpDef with this, such as 'float16[8,1024]', 'int32[8]:0..99' or a file. One for each input.",
    ),
    click.option("--attr", multiple=True, metavar="NAME=VALUE", help="With --input, an attribute."),
    click.option(
        "--max-elements",
        type=click.IntRange(1),
        default=DEFAULT_MAX_ELEMENTS,
        metavar="N",
        help="A call with larger inputs is estimated, and not run [default: 2^27].",
    ),
    *_BOUNDS,
    click.option("--standard", is_flag=True, help="Also hold the output to the vendor's standard."),
    *_MACHINE,
    click.option(
        "--device",
        default="npu:0",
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
_RUNNING: list[Decorator] = [
    *_SOURCE,
    *_TESTING,
    click.option("--build-cmd", metavar="COMMAND", help="With --backend npu, what builds [default: bash build.sh]."),
]


def _with(options: list[Decorator]) -> Decorator:
    return lambda command: functools.reduce(lambda wrapped, option: option(wrapped), reversed(options), command)


def _takes_target(options: list[Decorator]) -> Decorator:
    """Adds the options, and hands those that describe the target over as one argument."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def command(**given: Any) -> Any:
            target = Target(**{field.name: given.pop(field.name) for field in fields(Target) if field.name in given})
            return function(target=target, **given)

        return _with(options)(command)

    return decorate


def _show(report: Report, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(report.to_json(), indent=2, allow_nan=False))
    else:
        print_report(report)


def _perform(work: Callable[..., None], as_json: bool, *args: Any) -> Report:
    report = Report(None)
    try:
        work(report, LiveProgress(), *args)
    except NotChecked as error:
        report.give_up(error)
    _show(report, as_json)
    return report


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="ascend-precision")
def cli() -> None:
    """Find and repair the cause of wrong results in an AscendC operator, with no NPU.

    Exit status: 0 pass or fixed, 1 fail, 2 not checked.
    """


_case = click.option(
    "--case", type=click.Path(path_type=Path), metavar="FILE", help="Replay a case from `capture` on the emulator."
)


_MANY: list[Decorator] = [
    click.option("--all", "every", is_flag=True, help="Every operator of the project. It resumes if interrupted."),
    click.option(
        "--jobs", "-j", type=click.IntRange(1), metavar="N", help="With --all, how many at once [default: 1]."
    ),
    click.option("--ray", metavar="ADDRESS", help="With --all, a Ray cluster to run on; `local` starts one."),
    click.option("--called", hidden=True),
]


def _perform_all(command: str, target: Target, as_json: bool, spread: Spread, *more: str) -> int:
    batch = run_all(command, target, more, spread, lambda text: Page(stderr=True).verbatim(plain(text)))
    click.echo(json.dumps(batch.to_json(), indent=2)) if as_json else print_batch(batch)
    return EXIT_STATUSES[batch.status]


def _spread(every: bool, jobs: int | None, ray: str | None) -> Spread | None:
    if not every and (jobs or ray):
        raise click.UsageError("--jobs and --ray share out the operators of --all. Add --all, or leave them out.")
    return Spread(jobs, ray) if every else None


@cli.command()
@_takes_target([*_RUNNING, _case, *_MANY])
@click.option("--apply", is_flag=True, help="Write the patch into the project, if it is verified.")
@click.option("--all-phases", is_flag=True, help="Skip no phase, even when the cause is already confirmed.")
@click.option(
    "--search-seconds",
    type=_POSITIVE,
    metavar="SECONDS",
    help="How long a round may search for a repair [default: 60, and 1800 on a device].",
)
def debug(
    target: Target, as_json: bool, apply: bool, all_phases: bool, search_seconds: float | None, **many: Any
) -> int:
    """Run the five phases: name the line and offer a verified patch."""
    if not (spread := _spread(**many)):
        return _perform(commands.debug, as_json, target, apply, all_phases, search_seconds).exit_status
    if apply and spread.ray:
        raise click.UsageError("--ray works on copies. Leave out --apply; the patches are saved in the project.")
    more = ["--apply"] * apply + ["--all-phases"] * all_phases
    more += [f"--search-seconds={search_seconds}"] * bool(search_seconds)
    return _perform_all("debug", target, as_json, spread, *more)


@cli.command()
@_takes_target(_OPERATOR)
def undo(target: Target, as_json: bool) -> int:
    """Take back the last patch that `debug --apply` wrote."""
    return _perform(commands.undo, as_json, target).exit_status


@cli.command()
@_takes_target(_RUNNING)
@click.option(
    "--element",
    type=click.IntRange(0),
    metavar="INDEX",
    help="Show where this element of the output came from [default: the first wrong one].",
)
@_with(_LENGTHS)
@click.option("--write-script", is_flag=True, help="Write the case as test/debug_<op>_precision.py, for you to edit.")
@click.option("--force", is_flag=True, help="Let --write-script replace the script.")
def analyze(
    target: Target,
    as_json: bool,
    element: int | None,
    tile_length: int | None,
    block_length: int | None,
    write_script: bool,
    force: bool,
) -> int:
    """Phase 1: measure the error and read its pattern."""
    script = None if not write_script else "overwrite" if force else "write"
    return _perform(commands.analyze, as_json, target, element, Lengths(tile_length, block_length), script).exit_status


def _dtype(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    if name is not None and dtypes.canonical(name) is None:
        raise click.BadParameter(f"{name!r} is not one of {', '.join(dtypes.NAMES)}.")
    return name and dtypes.canonical(name)


def _shape(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    sizes = re.split(r"[\s,x*]+", (text or "").strip("[]() ,"))
    if text is not None and not all(size.isdecimal() and int(size) for size in sizes):
        raise click.BadParameter(f"{text!r} is not a list of positive sizes, such as 8,1024.")
    return None if text is None else tuple(map(int, sizes))


@cli.command()
@click.argument("actual", type=click.Path(path_type=Path))
@click.argument("expected", type=click.Path(path_type=Path))
@_with([*_BOUNDS, *_LENGTHS])
@click.option("--dtype", callback=_dtype, help="The type of raw and text files.")
@click.option("--expected-dtype", callback=_dtype, help="That of EXPECTED, if it differs.")
@click.option("--shape", callback=_shape, metavar="N,N,...", help="Their shape [default: that of the other file].")
@click.option("--key", metavar="NAME", help="One tensor of a file that holds several; for a dump, its desc.")
@click.option("--separator", type=click.Choice(list(SEPARATORS)), help="For text in which it is ambiguous.")
@_json
def compare(actual: Path, expected: Path, as_json: bool, **given: Any) -> int:
    """Phase 1 on saved tensors: .npy, .npz, .pt, .safetensors, raw .bin, or text.

    The tolerance is the vendor's standard for the type, unless --rtol or --atol is given.
    """
    tolerance = given_tolerance(given.pop("rtol"), given.pop("atol"))
    lengths = Lengths(given.pop("tile_length"), given.pop("block_length"))
    return _perform(commands.compare, as_json, (actual, expected), Reading(**given), tolerance, lengths).exit_status


@cli.command()
@_takes_target([*_SOURCE, _soc])
@click.option("--explain", is_flag=True, help="Describe the rule named in place of OP, or list them all.")
@click.option("--format", "layout", type=click.Choice(["text", "json", "sarif"]), help="sarif is for code scanning.")
def review(target: Target, as_json: bool, explain: bool, layout: str | None) -> int:
    """Phase 2: rank suspects from the source alone."""
    if explain:
        print_rules(target.op)
        return 0
    if layout != "sarif":
        return _perform(commands.review, as_json or layout == "json", target).exit_status
    report = Report(None)
    commands.review(report, LiveProgress(), target)
    click.echo(json.dumps(sarif_log(report), indent=2))
    return report.exit_status


@cli.command()
@_takes_target(_RUNNING)
@click.option(
    "--exp", type=click.Choice([*EXPERIMENTS, "all"]), default="all", show_default=True, help="Which experiment."
)
def isolate(target: Target, as_json: bool, exp: str) -> int:
    """Phase 3: change one thing at a time."""
    report = _perform(commands.isolate, as_json, target, list(EXPERIMENTS) if exp == "all" else [exp])
    return report.exit_status if report.status == "not-checked" else 0


@cli.command()
@_takes_target(_SOURCE)
@click.option("--remove", is_flag=True, help="Take the probes out again.")
@click.option("--core", type=click.IntRange(0), default=0, show_default=True, help="The core that prints.")
@click.option("--tile", type=click.IntRange(0), default=0, show_default=True, help="The tile that is printed.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
@click.option("--log", type=click.Path(path_type=Path), metavar="FILE", help="Read what the probes printed.")
def instrument(
    target: Target, as_json: bool, remove: bool, core: int, tile: int, dry_run: bool, log: Path | None
) -> int:
    """Phase 4: write printf and DumpTensor probes into the kernel, or read their output."""
    if log and (remove or dry_run):
        raise click.UsageError("--log only reads. Give it without --remove and --dry-run.")
    if log:
        return _perform(probing.read_log, as_json, target, log).exit_status
    return _perform(probing.instrument, as_json, target, remove, Aim(core, tile), dry_run).exit_status


@cli.command()
@_takes_target([*_OPERATOR, _backend("npu"), *_TESTING])
@click.option("--output", "-o", type=click.Path(path_type=Path, dir_okay=False), metavar="FILE", help="Where to.")
def capture(target: Target, as_json: bool, output: Path | None) -> int:
    """Save a case that fails on the device, with your installed package, for `debug --case`."""
    return _perform(device_case.capture, as_json, target, output).exit_status


@cli.command()
@_takes_target([*_RUNNING, *_MANY])
def verify(target: Target, as_json: bool, **many: Any) -> int:
    """Run the full precision test, under every schedule."""
    if spread := _spread(**many):
        return _perform_all("verify", target, as_json, spread)
    return _perform(commands.verify, as_json, target).exit_status


@cli.command()
@_takes_target(_RUNNING)
@click.option("--check", "checks", type=click.Choice(list(CHECKS)), multiple=True, help="Only this; may be repeated.")
@click.option("--budget", type=_POSITIVE, default=60, metavar="SECONDS", help="For the checks [default: 60].")
@click.option("--seed", type=click.IntRange(0, 2**24), default=0, metavar="N", help="Picks the random inputs.")
@click.option(
    "--runs", type=click.IntRange(2, 1000), default=8, metavar="N", help="Of each size, for stability [default: 8]."
)
@click.option("--import", "imports", multiple=True, metavar="MODULE", help="With a torch function: brings its device.")
def stress(target: Target, as_json: bool, **plan: Any) -> int:
    """Look for failures that the tests never trigger.

    OP may also be a torch function, such as torch.nn.functional.softplus, which is run on --device and held against
    the CPU.
    """
    return _perform(run_stress, as_json, target, Plan(**plan)).exit_status


@cli.command(context_settings={"allow_interspersed_args": False})
@_takes_target([_project, *_MACHINE])
@click.option(
    "--op", "names", multiple=True, metavar="OP", help="Build only this operator; may be repeated [default: all]."
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**31),
    default=1,
    show_default=True,
    help="Picks a legal schedule of the pipes; 0 is program order, with no scalar cache.",
)
@click.argument("command", nargs=-1, required=True)
def run(target: Target, names: tuple[str, ...], seed: int, command: tuple[str, ...]) -> int:
    """Run any command with the emulator as its NPU.

    The exit status is the command's own, or 1 if that is 0 and a kernel has an error finding.
    """
    page = Page(stderr=True)
    return run_command.run(
        command, target, names, seed, LiveProgress(), lambda text: page.verbatim(plain(f"ascend-precision: {text}"))
    )


@cli.command()
@click.argument("name", required=False)
def cases(name: str | None) -> int:
    """List the worked cases, or show one."""
    page = Page()
    if name:
        from rich.markdown import Markdown  # slow to import, and only this needs it

        write_up = worked_cases.find_case(name).write_up()
        page.console.print(Markdown(write_up)) if page.console.is_terminal else click.echo(write_up, nl=False)
        return 0
    listed = worked_cases.all_cases().values()
    page.table(
        (case.name, f"{case.title}. Signature: {'; '.join(SIGNATURES[mark] for mark in case.signatures[0])}.")
        for case in listed
    )
    page.console.print()
    page.paragraph(
        "Read one with `ascend-precision cases NAME`, or watch it repaired with `ascend-precision demo NAME`.", 0
    )
    return 0


@cli.command()
@click.argument("name", required=False)
@_json
def demo(name: str | None, as_json: bool) -> int:
    """Debug and repair a scratch copy of a worked case."""
    return _perform(commands.demo, as_json, name).exit_status


@cli.command()
@_json
def doctor(as_json: bool) -> int:
    """Show what is installed, and what to do about what is not."""
    items = examine()
    is_ready = all(item.state != "missing" for item in items)
    if as_json:
        click.echo(
            json.dumps(
                {
                    "schema": SCHEMA,
                    "status": "pass" if is_ready else "not-checked",
                    "items": [asdict(item) for item in items],
                },
                indent=2,
            )
        )
    else:
        styles = {"ok": "green", "missing": "red", "absent": "dim"}
        Page().table(
            (Text.assemble(f"{item.name:<10}", (item.state, styles[item.state])), item.detail) for item in items
        )
    return 0 if is_ready else 2


def _give_up(reason: str) -> int:
    own_arguments = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
    _show(Report(None, reason=reason), "--json" in own_arguments)
    return 2


def _run_cli() -> int:
    try:
        return cli(standalone_mode=False) or 0
    except click.UsageError as error:
        if "--json" in sys.argv:
            return _give_up(error.format_message())
        error.show()
        return 2
    except click.Abort:
        click.echo("Interrupted.", err=True)
        return 128 + signal.SIGINT
    except Exception as error:
        return _give_up(str(as_not_checked(error)))


def main() -> None:
    gc.freeze()  # what the imports made is not walked again, at exit least of all
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    outlet = guard_streams()
    status = _run_cli()
    sys.stdout.flush()
    if outlet.error:
        click.echo(f"The output could not be written: {outlet.error.strerror}.", err=True)
    sys.exit(status or (2 if outlet.error else 0))
