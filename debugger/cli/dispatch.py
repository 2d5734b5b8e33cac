"""The commands as click sees them. Each turns its options into a request, which the program or the server performs.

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
from ...projects.project import find_root
from ..commands.all_operators import DebugAllRequest, VerifyAllRequest
from ..commands.analyze import AnalyzeRequest
from ..commands.capture import CaptureRequest
from ..commands.compare import CompareRequest
from ..commands.debug.command import DebugOptions, DebugRequest
from ..commands.demo import DemoRequest
from ..commands.doctor import DoctorRequest
from ..commands.inspect import InspectRequest
from ..commands.instrument import InsertProbesRequest, ReadProbesRequest, RemoveProbesRequest
from ..commands.isolate import IsolateRequest
from ..commands.request import CommandRequest
from ..commands.review import ReviewRequest
from ..commands.run import RunRequest
from ..commands.skill import SkillRequest, skill_text
from ..commands.stress import LARGEST_SEED, Plan, StressRequest
from ..commands.undo import UndoRequest
from ..commands.verify import VerifyRequest
from ..render.listings import print_case, print_cases
from ..render.review import print_rule, print_rules
from ..report.worked_cases import find_case
from ..stress.checks import CHECKS
from ..target.options import Target
from .localised import Group
from .options import (
    ALL_OPERATORS_OPTIONS,
    CASE_OPTIONS,
    HEADER_OPTIONS,
    INDEX,
    LENGTH_OPTIONS,
    MACHINE_OPTIONS,
    OPERATOR_OPTIONS,
    REPORT_OPTIONS,
    RUNNING_OPTIONS,
    SECONDS,
    SOURCE_OPTIONS,
    TESTING_OPTIONS,
    TOLERANCE_OPTIONS,
    VERDICT_OPTIONS,
    backend_option,
    case_option,
    format_option,
    json_option,
    output_of,
    parallelism_of,
    parse_dtype,
    parse_shape,
    project_option,
    soc_option,
    takes_target,
    with_options,
)
from .performing import perform


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="ascend-precision", help="Show the version and exit.")
def cli() -> None:
    """Find and repair the cause of wrong results in an AscendC operator, with no NPU.

    Exit status: 0 pass or fixed, 1 fail, 2 not checked.
    """


@cli.result_callback()
@click.pass_context
def _perform(context: click.Context, request: CommandRequest[Any] | None) -> int:
    """Performs what a command has asked for. One that asks for nothing has done its work by itself."""
    if request is None:
        return 0
    output = output_of(context)
    output.command = context.invoked_subcommand or ""
    return perform(request, output, worker=context.obj)


@cli.command()
@takes_target([*RUNNING_OPTIONS, case_option, *ALL_OPERATORS_OPTIONS, *VERDICT_OPTIONS])
@click.option("--apply", is_flag=True, help="Write the patch into the project, if it is verified.")
@click.option("--all-phases", is_flag=True, help="Skip no phase, even when the cause is already confirmed.")
@click.option(
    "--search-seconds",
    type=SECONDS,
    metavar="SECONDS",
    help="A round's budget for the search, in seconds of an idle machine [default: 60, and 1800 on a device].",
)
def debug(
    target: Target, apply: bool, all_phases: bool, search_seconds: float | None, **sharing: Any
) -> CommandRequest[Any]:
    """Run the five phases: name the line and offer a verified patch."""
    if apply and output_of(click.get_current_context()).watch:
        raise click.UsageError(str(say("--apply would write into files while you edit them. Give it without --watch.")))
    options = DebugOptions(apply=apply, all_phases=all_phases, search_seconds=search_seconds)
    if parallelism := parallelism_of(**sharing):
        return DebugAllRequest(target, options, parallelism)
    return DebugRequest(target, options)


@cli.command()
@takes_target(OPERATOR_OPTIONS)
def undo(target: Target) -> CommandRequest[Any]:
    """Take back the last patch that `debug --apply` wrote."""
    return UndoRequest(target)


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
def analyze(target: Target, tile_length: int | None, block_length: int | None, **options: Any) -> CommandRequest[Any]:
    """Phase 1: measure the error and read its pattern."""
    return AnalyzeRequest(target, lengths=Lengths(tile_length, block_length), **options)


@cli.command()
@click.argument("actual", type=click.Path(path_type=Path))
@click.argument("expected", type=click.Path(path_type=Path))
@with_options([*TOLERANCE_OPTIONS, *LENGTH_OPTIONS])
@click.option("--dtype", callback=parse_dtype, help="The type of raw and text files.")
@click.option("--expected-dtype", callback=parse_dtype, help="That of EXPECTED, if it differs.")
@click.option("--shape", callback=parse_shape, metavar="N,N,...", help="Their shape [default: that of the other file].")
@click.option("--key", metavar="NAME", help="One tensor of a file that holds several; for a dump, its desc.")
@click.option("--separator", type=click.Choice(list(SEPARATORS)), help="For text in which it is ambiguous.")
@with_options(REPORT_OPTIONS)
def compare(
    actual: Path,
    expected: Path,
    rtol: float | None,
    atol: float | None,
    tile_length: int | None,
    block_length: int | None,
    **reading: Any,
) -> CommandRequest[Any]:
    """Phase 1 on saved tensors: .npy, .npz, .pt, .safetensors, raw .bin, or text.

    The tolerance is the vendor's standard for the type, unless --rtol or --atol is given.
    """
    lengths = Lengths(tile_length, block_length)
    return CompareRequest(actual, expected, rtol=rtol, atol=atol, reading=Reading(**reading), lengths=lengths)


@cli.command()
@takes_target([*SOURCE_OPTIONS, soc_option])
@click.option("--explain", is_flag=True, help="Describe the rule named in place of OP, or list them all.")
@format_option("text", "json", "sarif", help="sarif is for code scanning.")
def review(target: Target, explain: bool) -> CommandRequest[Any] | None:
    """Phase 2: rank suspects from the source alone."""
    if not explain:
        return ReviewRequest(target)
    if target.op is None:
        print_rules()
    else:
        print_rule(target.op)
    return None


@cli.command()
@takes_target(RUNNING_OPTIONS)
@click.option(
    "--exp", type=click.Choice([*EXPERIMENTS, "all"]), default="all", show_default=True, help="Which experiment."
)
def isolate(target: Target, exp: str) -> CommandRequest[Any]:
    """Phase 3: change one thing at a time."""
    return IsolateRequest(target) if exp == "all" else IsolateRequest(target, (exp,))


@cli.command()
@takes_target([*OPERATOR_OPTIONS, *HEADER_OPTIONS, *CASE_OPTIONS, case_option])
@click.option("--at", required=True, metavar="FILE:LINE", help="The line. FILE may be any unique end of a path.")
@click.option(
    "--show",
    multiple=True,
    metavar="NAME",
    help="A variable, such as x, tiling.rows or x[64]; may be repeated [default: those on the line].",
)
@click.option("--core", type=INDEX, metavar="N", help="Its GetBlockIdx [default: the first that comes to the line].")
@click.option("--visit", type=INDEX, default=0, metavar="N", help="Which time it comes there, from 0 [default: 0].")
@click.option("--save", type=click.Path(path_type=Path), metavar="DIR", help="Write each value there as a .npy file.")
def inspect(target: Target, **options: Any) -> CommandRequest[Any]:
    """Phase 4: show tensors, registers and scalars at any line, beside the reference's.

    The values are read after the line's statement, in kernel or host code, in the failing case. Nothing is edited.
    """
    return InspectRequest(target, **options)


@cli.command()
@takes_target(SOURCE_OPTIONS)
@click.option("--remove", is_flag=True, help="Take the probes out again.")
@click.option("--core", type=click.IntRange(0), default=0, show_default=True, help="The core that prints.")
@click.option("--tile", type=click.IntRange(0), default=0, show_default=True, help="The tile that is printed.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
@click.option("--log", type=click.Path(path_type=Path), metavar="FILE", help="Read what the probes printed.")
def instrument(
    target: Target, remove: bool, core: int, tile: int, dry_run: bool, log: Path | None
) -> CommandRequest[Any]:
    """Phase 4: write printf and DumpTensor probes into the kernel, or read their output."""
    if log and (remove or dry_run):
        raise click.UsageError(str(say("--log only reads. Give it without --remove and --dry-run.")))
    if log:
        return ReadProbesRequest(target, log)
    if remove:
        return RemoveProbesRequest(target, dry_run=dry_run)
    return InsertProbesRequest(target, core=core, tile=tile, dry_run=dry_run)


@cli.command()
@takes_target([*OPERATOR_OPTIONS, backend_option("npu"), *TESTING_OPTIONS])
@click.option("--output", "-o", type=click.Path(path_type=Path, dir_okay=False), metavar="FILE", help="Where to.")
def capture(target: Target, output: Path | None) -> CommandRequest[Any]:
    """Save a case that fails on the device, with your installed package, for `debug --case`."""
    return CaptureRequest(target, output)


@cli.command()
@takes_target([*RUNNING_OPTIONS, *ALL_OPERATORS_OPTIONS, *VERDICT_OPTIONS])
def verify(target: Target, **sharing: Any) -> CommandRequest[Any]:
    """Run the full precision test, under every schedule."""
    if parallelism := parallelism_of(**sharing):
        return VerifyAllRequest(target, parallelism)
    return VerifyRequest(target)


@cli.command()
@takes_target(RUNNING_OPTIONS)
@click.option("--check", "checks", type=click.Choice(list(CHECKS)), multiple=True, help="Only this; may be repeated.")
@click.option("--budget", type=SECONDS, default=Plan.budget, metavar="SECONDS", help="For the checks [default: 60].")
@click.option("--seed", type=click.IntRange(0, LARGEST_SEED), default=0, metavar="N", help="Picks the random inputs.")
@click.option(
    "--runs",
    type=click.IntRange(2, 1000),
    default=Plan.runs,
    metavar="N",
    help="Of each size, for stability [default: 8].",
)
@click.option("--import", "imports", multiple=True, metavar="MODULE", help="With a torch function: brings its device.")
def stress(target: Target, **plan: Any) -> CommandRequest[Any]:
    """Look for failures that the tests never trigger.

    OP may also be a torch function, such as torch.nn.functional.softplus, which is run on --device and held against
    the CPU.
    """
    return StressRequest(target, Plan(**plan))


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
def run(target: Target, names: tuple[str, ...], seed: int, command: tuple[str, ...]) -> CommandRequest[Any]:
    """Run any command with the emulator as its NPU.

    The exit status is the command's own, or 1 if that is 0 and a kernel has an error finding.
    """
    return RunRequest(target, command, names=names, seed=seed)


@cli.command()
@click.argument("name", required=False)
def cases(name: str | None) -> None:
    """List the worked cases, or show one."""
    if name:
        print_case(find_case(name))
    else:
        print_cases()


@cli.command()
@click.argument("name", required=False)
@with_options(REPORT_OPTIONS)
def demo(name: str | None) -> CommandRequest[Any]:
    """Debug and repair a scratch copy of a worked case."""
    return DemoRequest(name)


@cli.command()
@json_option
def doctor() -> CommandRequest[Any]:
    """Show what is installed, and what to do about what is not."""
    return DoctorRequest()


@cli.command()
@with_options([project_option, *HEADER_OPTIONS, soc_option])
def serve(project: Path | None, include_dir: tuple[Path, ...], include: tuple[Path, ...], soc: str | None) -> None:
    """Offer the commands to a coding agent, as an MCP server on standard input and output.

    It keeps to one project. The options given here hold for every call.
    """
    from ..server import serving  # the SDK takes a second to import

    defaults = {"include_dir": [*map(Path.resolve, include_dir)], "include": [*map(Path.resolve, include)], "soc": soc}
    serving.serve(find_root(project), cli.commands, {name: value for name, value in defaults.items() if value})


@cli.command()
@click.option("--write", "folder", type=click.Path(path_type=Path), metavar="DIR", help="Save them as DIR/SKILL.md.")
def skill(folder: Path | None) -> CommandRequest[Any] | None:
    """Print instructions that take a coding agent through the five phases."""
    if folder:
        return SkillRequest(folder)
    click.echo(skill_text(), nl=False)
    return None
