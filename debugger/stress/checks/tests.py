"""Audits the user's tests: what they never run, and what they would not notice. All that it finds are warnings."""

import ast
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ....core.case import short_name
from ....core.finding import Location
from ....core.kinds.kind import Kind
from ....core.kinds.stress import (
    ACCEPTS_NAN,
    ACCEPTS_WRONG_ELEMENT,
    CPU_FALLBACK,
    DEGENERATE_TEST,
    LINES_NEVER_RUN,
    ONE_CORE_ONLY,
    ONE_TILE_ONLY,
    TAIL_NEVER_RUN,
    TOLERANCE_BELOW_ULP,
)
from ....core.messages import Message, Template, listed, say, say_count, sentences
from ....core.pipes import Pipe
from ....core.sample import ExampleCall, Sample
from ....core.shrinking import with_size
from ....core.trial import Backend, Conditions, Schedule, TestResult, TestRun
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ..run import StressRun
from ..sizes import has_tail, with_elements

_MOST_LISTED = 8
_MOST_PERTURBED = 8  # sites; each costs a run of all the tests
_LARGE = 2**20  # elements, which any kernel spreads over several cores and tiles if it can
_VARIED = "torch.empty({shape}).uniform_(-1, 2)"
_Corruption = Literal["garbage", "nan"]
_BLIND_SPOTS: dict[_Corruption, tuple[Kind, Template]] = {
    "garbage": (
        ACCEPTS_WRONG_ELEMENT,
        Template("{test} still passes with a wrong value in one element of the output."),
    ),
    "nan": (ACCEPTS_NAN, Template("{test} still passes with NaN in one element of the output.")),
}


def check(run: StressRun) -> Message:
    """Audits the tests that passed. A torch function has none, and is only checked for falling back to the CPU."""
    if run.tests is None:
        _fallback_of_function(run)
        return say("CPU fallbacks")
    backend = run.tests.backend
    passed = [result for result in run.tests.results if result.status == "passed"]
    _calls_without_a_kernel(run, backend, passed)
    if backend.is_emulated:
        _lines_never_run(run, backend, passed)
    _paths_never_run(run, backend, passed)
    for example in run.examples:
        _tolerance(run, backend, example)
    _comparisons(run, backend, passed)
    if not backend.is_emulated:
        return say("fallbacks, paths, tolerances, comparisons")
    _hidden_steps(run, backend)
    return say("fallbacks, paths, tolerances, comparisons, lines, and what the inputs hide")


def _place_of(backend: Backend, test: str) -> Location:
    """Returns the line at which a test is defined."""
    path, *names = test.partition("[")[0].split("::")
    try:
        tree = ast.parse((backend.operator.project / path).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return Location(backend.operator.kernels[0].path, 1)  # the test is one of our making
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and names and node.name == names[-1]:
            return Location(path, node.lineno)
    return Location(path, 1)


def _warn(run: StressRun, kind: Kind, message: Message, location: Location | None) -> None:
    if not run.found(kind):
        run.report(kind, message, severity="warning", location=location)


def _lines(places: list[Location]) -> Message:
    """Lists lines. Those in the file of the first, where the finding is, need only their number."""
    shown = listed(place.line if place.file == places[0].file else place.short for place in places[:_MOST_LISTED])
    if len(places) <= _MOST_LISTED:
        return shown
    return say("{lines} and {more} more", lines=shown, more=len(places) - _MOST_LISTED)


def _free_the_worker(run: StressRun) -> None:
    """Makes way for runs of the tests. They cannot be cut short, so the clock is looked at first."""
    run.raise_if_out_of_time()
    run.client.close()


def _fallback_of_function(run: StressRun) -> None:
    for base in run.with_half_types(run.bases_to_vary(allows_fixed=True)):
        if operation := run.ask(base, detail=True).on_cpu:
            message = say(
                "In {dtype}, the result comes from a CPU fallback and not from a kernel: {operation}.",
                dtype=base.dtype,
                operation=operation,
            )
            _warn(run, CPU_FALLBACK, message, location=None)


def _calls_without_a_kernel(run: StressRun, backend: Backend, results: list[TestResult]) -> None:
    for result in results:
        if result.unlaunched:
            message = say(
                "For {inputs}, no kernel is launched: the test checks the host or a CPU fallback.",
                inputs=listed(result.unlaunched[0]),
            )
            _warn(run, CPU_FALLBACK, message, _place_of(backend, result.test))


def _lines_never_run(run: StressRun, backend: Backend, results: list[TestResult]) -> None:
    launches = [launch for result in results for launch in result.launches]
    frames = {frame for launch in launches for site in launch.sites for frame in site.frames}
    never = set()
    for call in Program(backend.operator, backend.sources).kernel_calls:
        does_work = call.name in api.INSTRUCTIONS or call.name in api.SCALAR
        if not does_work or not backend.operator.owns(call.node.file.path):
            continue
        # A macro's lines are all put down to its use, so any line of the statement counts.
        if not any(call.node.statement.spans(frame) for frame in frames):
            never.add(call.node.location)
    if places := sorted(never):
        message = say_count(
            "No test runs {count} line of the kernel: {lines}.",
            "No test runs {count} lines of the kernel: {lines}.",
            len(places),
            lines=_lines(places),
        )
        _warn(run, LINES_NEVER_RUN, message, places[0])


def _paths_never_run(run: StressRun, backend: Backend, results: list[TestResult]) -> None:
    """Warns only of paths that the operator has: it must take such a size, and then use more cores or tiles."""
    base = next((base for base in run.bases if base.shape and not run.example_of(base).fixed), None)
    if base is None:
        return
    place = _place_of(backend, run.example_of(base).test)
    calls = [inputs for result in results for inputs in result.inputs if inputs]
    largest_inputs = [max(inputs, key=lambda tensor: math.prod(tensor.shape)) for inputs in calls]
    if not any(has_tail(tensor.shape, tensor.dtype) for tensor in largest_inputs):
        ragged = base.resized(with_size(base.shape, -1, base.shape[-1] + 1))
        if run.ask(ragged).is_decided:
            _warn(run, TAIL_NEVER_RUN, say("Every test's rows are whole 32-byte blocks, so no test has a tail."), place)
    large = run.ask(base.resized(with_elements(base.shape, _LARGE)))
    if max(result.blocks for result in results) == 1 and large.blocks > 1:
        message = say("Every test runs on one core, and a larger input on {cores}.", cores=large.blocks)
        _warn(run, ONE_CORE_ONLY, message, place)
    if not any(result.loops for result in results) and any(launch.loops for launch in large.launches):
        _warn(run, ONE_TILE_ONLY, say("No test gives a core a second tile, so no buffer is ever used again."), place)


def _tolerance(run: StressRun, backend: Backend, example: ExampleCall) -> None:
    base = next((base for base in run.bases if run.example_of(base) is example), None)
    if base is None or example.tolerance is None or example.no_reference:
        return
    answer = run.ask(base)
    # Exact equality is right for an operator that is exact, so there it takes a miss on other values.
    if example.tolerance.is_exact and not answer.misses_stated:
        return
    if answer.passes and answer.below_ulp > 0.5:  # for most elements
        message = say(
            "The tolerance, {tolerance}, is less than one ULP of {dtype}, "
            "so a correct result that rounds the other way fails.",
            tolerance=example.tolerance.description,
            dtype=answer.dtype,
        )
        _warn(run, TOLERANCE_BELOW_ULP, message, _place_of(backend, example.test))


def _size(result: TestResult) -> int:
    return sum(math.prod(tensor.shape) for inputs in result.inputs for tensor in inputs)


def _comparisons(run: StressRun, backend: Backend, results: list[TestResult]) -> None:
    """Spoils one element of the output, in the largest case of each test function, where it weighs least."""
    by_function = {}
    for result in sorted(results, key=_size):
        if result.launch_count:
            by_function[result.test.partition("[")[0]] = result.test
    tests = tuple(by_function.values())
    corruptions: list[_Corruption] = ["garbage"]
    if any("float" in run.ask(example.sample).dtype for example in run.examples):
        corruptions.append("nan")
    _free_the_worker(run)
    runs = [TestRun(tests, corrupt=corruption, corrupts_one=True) for corruption in corruptions]
    for corruption, reruns in zip(corruptions, backend.test(backend.sources, runs), strict=True):
        blind = next((result.test for result in reruns if result.status == "passed" and result.test in tests), None)
        if blind:
            kind, wording = _BLIND_SPOTS[corruption]
            _warn(run, kind, wording(test=short_name(blind)), _place_of(backend, blind))


def _perturbing(site: int) -> Conditions:
    return Conditions(Schedule(), perturbed=site)


def _hidden_sites(run: StressRun, example: ExampleCall) -> Iterator[tuple[int, Location]]:
    """Yields the sites that matter on varied inputs and not on the test's. A softmax's maximum matters on neither."""
    varied = example.sample
    for at, values in example.ranges.items():
        varied = varied.changed(at, values=_VARIED if values.is_constant else values.drawn)
    on_own, on_varied = run.ask(example.sample), run.ask(varied)
    if not on_own.passes:
        return

    def perturbed(sample: Sample, site: int) -> Sample:
        return replace(sample, conditions=_perturbing(site))

    steps = [step for launch in on_own.launches for step in launch.instructions]
    sites = {
        step.site.key: step.site.location for step in steps if step.pipe is not Pipe.MTE3 and "float" in step.dtype
    }
    for site, location in sites.items():
        if location is None or run.ask(perturbed(example.sample, site)).digest != on_own.digest:
            continue
        answer = run.ask(perturbed(varied, site))
        matters = answer.fails if on_varied.passes else answer.digest != on_varied.digest
        if matters:
            yield site, location


def _hidden_steps(run: StressRun, backend: Backend) -> None:
    """Finds steps that an example's inputs hide, and warns of those that no other test notices either."""
    hidden: dict[int, Location] = {}
    for example in run.examples:
        if not example.fixed:
            hidden.update(_hidden_sites(run, example))
    _free_the_worker(run)
    sites = list(hidden)[:_MOST_PERTURBED]
    reruns = backend.test(backend.sources, [TestRun(conditions=_perturbing(site)) for site in sites])
    unnoticed = set()
    for site, results in zip(sites, reruns, strict=True):
        if not any(result.is_failure for result in results):
            unnoticed.add(hidden[site])
    if not unnoticed:
        return
    places, example = sorted(unnoticed), run.examples[0]
    message = say(
        "The tests' inputs hide part of the kernel: they still pass when the result of line {lines} is disturbed.",
        lines=_lines(places),
    )
    constants = [
        say("{name} is all {value:g}", name=example.sample.operands[at].name, value=values.low)
        for at, values in example.ranges.items()
        if values.is_constant
    ]
    if constants:
        message = sentences(message, say("In the test, {constants}.", constants=listed(constants, " and ")))
    _warn(run, DEGENERATE_TEST, message, places[0])
