"""The commands as click sees them. Each turns its options into a request, and prints the answer.

A command's docstring is its help text.
"""

from pathlib import Path
from typing import Any

import click

from ...core.messages import say
from ...phases.analysis.compare import Reading
from ...phases.analysis.files.text import SEPARATORS
from ...phases.analysis.tiling import Lengths
from ...phases.isolation.isolate import EXPERIMENTS
from ..commands.all_operators import DebugAllRequest, VerifyAllRequest
from ..commands.analyze import AnalyzeRequest
from ..commands.capture import CaptureRequest
from ..commands.compare import CompareRequest
from ..commands.debug.command import DebugOptions, DebugRequest
from ..commands.demo import DemoRequest
from ..commands.doctor import DoctorRequest
from ..commands.instrument import InsertProbesRequest, ReadProbesRequest, RemoveProbesRequest
from ..commands.isolate import IsolateRequest
from ..commands.request import Answer, CommandRequest
from ..commands.review import ReviewRequest
from ..commands.run import RunRequest
from ..commands.stress import Plan, StressRequest
from ..commands.undo import UndoRequest
from ..commands.verify import VerifyRequest
from ..render.listings import print_case, print_cases
from ..render.review import print_rule, print_rules
from ..render.sarif import sarif_log
from ..report.model import Report
from ..report.worked_cases import find_case
from ..session import Session
from ..stress.checks import CHECKS
from ..target.options import Target
from .live import LiveProgress
from .options import (
    ALL_OPERATORS_OPTIONS,
    HEADER_OPTIONS,
    LENGTH_OPTIONS,
    MACHINE_OPTIONS,
    OPERATOR_OPTIONS,
    RUNNING_OPTIONS,
    SECONDS,
    SOURCE_OPTIONS,
    TESTING_OPTIONS,
    TOLERANCE_OPTIONS,
    backend_option,
    case_option,
    json_option,
    parallelism_of,
    parse_dtype,
    parse_shape,
    project_option,
    soc_option,
    takes_target,
    with_options,
)
from .output import print_json, show


def _ask(request: CommandRequest[Answer], note_prefix: str = "") -> Answer | Report:
    """Performs the one request of this process, with the worker that was started for it, if one was."""
    with Session(keep_warm=False, started=click.get_current_context().obj) as session:
        return session.run(request, LiveProgress(note_prefix))


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="ascend-precision")
def cli() -> None:
    """Find and repair the cause of wrong results in an AscendC operator, with no NPU.

    Exit status: 0 pass or fixed, 1 fail, 2 not checked.
    """


@cli.command()
@takes_target([*RUNNING_OPTIONS, case_option, *ALL_OPERATORS_OPTIONS])
@click.option("--apply", is_flag=True, help="Write the patch into the project, if it is verified.")
@click.option("--all-phases", is_flag=True, help="Skip no phase, even when the cause is already confirmed.")
@click.option(
    "--search-seconds",
    type=SECONDS,
    metavar="SECONDS",
    help="A round's budget for the search, in seconds of an idle machine [default: 60, and 1800 on a device].",
)
def debug(
    target: Target, as_json: bool, apply: bool, all_phases: bool, search_seconds: float | None, **sharing: Any
) -> int:
    """Run the five phases: name the line and offer a verified patch."""
    options = DebugOptions(apply=apply, all_phases=all_phases, search_seconds=search_seconds)
    if parallelism := parallelism_of(**sharing):
        return show(_ask(DebugAllRequest(target, options, parallelism)), as_json)
    return show(_ask(DebugRequest(target, options)), as_json)


@cli.command()
@takes_target(OPERATOR_OPTIONS)
def undo(target: Target, as_json: bool) -> int:
    """Take back the last patch that `debug --apply` wrote."""
    return show(_ask(UndoRequest(target)), as_json)


@cli.command()
@takes_target(RUNNING_OPTIONS)
@click.option(
    "--element",
    type=click.IntRange(0),
    metavar="INDEX",
    help="Show where this element of the output came from [default: the first wrong one].",
)
@with_options(LENGTH_OPTIONS)
@click.option("--write-script", is_flag=True, help="Write the case as test/debug_<op>_precision.py, for you to edit.")
@click.option("--force", is_flag=True, help="Let --write-script replace the script.")
def analyze(target: Target, as_json: bool, tile_length: int | None, block_length: int | None, **options: Any) -> int:
    """Phase 1: measure the error and read its pattern."""
    return show(_ask(AnalyzeRequest(target, lengths=Lengths(tile_length, block_length), **options)), as_json)


@cli.command()
@click.argument("actual", type=click.Path(path_type=Path))
@click.argument("expected", type=click.Path(path_type=Path))
@with_options([*TOLERANCE_OPTIONS, *LENGTH_OPTIONS])
@click.option("--dtype", callback=parse_dtype, help="The type of raw and text files.")
@click.option("--expected-dtype", callback=parse_dtype, help="That of EXPECTED, if it differs.")
@click.option("--shape", callback=parse_shape, metavar="N,N,...", help="Their shape [default: that of the other file].")
@click.option("--key", metavar="NAME", help="One tensor of a file that holds several; for a dump, its desc.")
@click.option("--separator", type=click.Choice(list(SEPARATORS)), help="For text in which it is ambiguous.")
@json_option
def compare(
    actual: Path,
    expected: Path,
    as_json: bool,
    rtol: float | None,
    atol: float | None,
    tile_length: int | None,
    block_length: int | None,
    **reading: Any,
) -> int:
    """Phase 1 on saved tensors: .npy, .npz, .pt, .safetensors, raw .bin, or text.

    The tolerance is the vendor's standard for the type, unless --rtol or --atol is given.
    """
    lengths = Lengths(tile_length, block_length)
    request = CompareRequest(actual, expected, rtol=rtol, atol=atol, reading=Reading(**reading), lengths=lengths)
    return show(_ask(request), as_json)


@cli.command()
@takes_target([*SOURCE_OPTIONS, soc_option])
@click.option("--explain", is_flag=True, help="Describe the rule named in place of OP, or list them all.")
@click.option("--format", "form", type=click.Choice(["text", "json", "sarif"]), help="sarif is for code scanning.")
def review(target: Target, as_json: bool, explain: bool, form: str | None) -> int:
    """Phase 2: rank suspects from the source alone."""
    if explain:
        if target.op is None:
            print_rules()
        else:
            print_rule(target.op)
        return 0
    report = _ask(ReviewRequest(target))
    if form == "sarif" and report.status != "not-checked":
        print_json(sarif_log(report))
        return report.exit_status
    return show(report, as_json or form == "json")


@cli.command()
@takes_target(RUNNING_OPTIONS)
@click.option(
    "--exp", type=click.Choice([*EXPERIMENTS, "all"]), default="all", show_default=True, help="Which experiment."
)
def isolate(target: Target, as_json: bool, exp: str) -> int:
    """Phase 3: change one thing at a time."""
    report = _ask(IsolateRequest(target) if exp == "all" else IsolateRequest(target, (exp,)))
    status = show(report, as_json)
    # A failure is what it is there to study.
    return status if report.status == "not-checked" else 0


@cli.command()
@takes_target(SOURCE_OPTIONS)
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
        raise click.UsageError(str(say("--log only reads. Give it without --remove and --dry-run.")))
    if log:
        request = ReadProbesRequest(target, log)
    elif remove:
        request = RemoveProbesRequest(target, dry_run=dry_run)
    else:
        request = InsertProbesRequest(target, core=core, tile=tile, dry_run=dry_run)
    return show(_ask(request), as_json)


@cli.command()
@takes_target([*OPERATOR_OPTIONS, backend_option("npu"), *TESTING_OPTIONS])
@click.option("--output", "-o", type=click.Path(path_type=Path, dir_okay=False), metavar="FILE", help="Where to.")
def capture(target: Target, as_json: bool, output: Path | None) -> int:
    """Save a case that fails on the device, with your installed package, for `debug --case`."""
    return show(_ask(CaptureRequest(target, output)), as_json)


@cli.command()
@takes_target([*RUNNING_OPTIONS, *ALL_OPERATORS_OPTIONS])
def verify(target: Target, as_json: bool, **sharing: Any) -> int:
    """Run the full precision test, under every schedule."""
    if parallelism := parallelism_of(**sharing):
        return show(_ask(VerifyAllRequest(target, parallelism)), as_json)
    return show(_ask(VerifyRequest(target)), as_json)


@cli.command()
@takes_target(RUNNING_OPTIONS)
@click.option("--check", "checks", type=click.Choice(list(CHECKS)), multiple=True, help="Only this; may be repeated.")
@click.option("--budget", type=SECONDS, default=60, metavar="SECONDS", help="For the checks [default: 60].")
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
    return show(_ask(StressRequest(target, Plan(**plan))), as_json)


@cli.command(context_settings={"allow_interspersed_args": False})
@takes_target([project_option, *HEADER_OPTIONS, *MACHINE_OPTIONS])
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
    answer = _ask(RunRequest(target, command, names=names, seed=seed), note_prefix="ascend-precision: ")
    if isinstance(answer, Report):
        return show(answer, as_json=False)
    return answer


@cli.command()
@click.argument("name", required=False)
def cases(name: str | None) -> int:
    """List the worked cases, or show one."""
    if name:
        print_case(find_case(name))
    else:
        print_cases()
    return 0


@cli.command()
@click.argument("name", required=False)
@json_option
def demo(name: str | None, as_json: bool) -> int:
    """Debug and repair a scratch copy of a worked case."""
    return show(_ask(DemoRequest(name)), as_json)


@cli.command()
@json_option
def doctor(as_json: bool) -> int:
    """Show what is installed, and what to do about what is not."""
    return show(_ask(DoctorRequest()), as_json)
