"""Audits the user's tests: what they never run, and what they would not notice."""

import ast
import math
from collections.abc import Iterator
from dataclasses import replace

from ....core import dtypes
from ....core.finding import Location
from ....core.sample import ExampleCall, Sample
from ....core.trial import Backend, Conditions, Schedule, TestResult, TestRun
from ....core.wording import counted
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ..narrowing import with_size
from ..session import StressRun

_BLOCK = 32
_MOST_LISTED = 8
_LIVELY = "torch.empty({shape}).uniform_(-1, 2)"


def check(session: StressRun) -> str:
    if session.tested is None:
        return _fallback_of_function(session)
    backend, results = session.tested.backend, [r for r in session.tested.results if r.status == "passed"]
    _fallbacks(session, backend, results)
    if backend.is_emulated:
        _lines(session, backend, results)
    _paths(session, backend, results)
    for example in session.examples:
        _tolerance(session, backend, example)
    _comparisons(session, backend, results)
    if backend.is_emulated:
        _inert(session, backend, results)
    return "fallbacks, paths, tolerances, comparisons" + ", lines, and what the inputs hide" * backend.is_emulated


def _place_of(backend: Backend, test: str) -> Location:
    path, *names = test.partition("[")[0].split("::")
    try:
        nodes = ast.walk(ast.parse((backend.operator.project / path).read_bytes()))
    except (OSError, SyntaxError, ValueError):
        return Location(backend.operator.kernels[0].path, 1)  # the test is one of our making
    return Location(
        path, next((n.lineno for n in nodes if isinstance(n, ast.FunctionDef) and [n.name] == names[-1:]), 1)
    )


def _warn(session: StressRun, kind: str, message: str, location: Location) -> None:
    if not session.has(kind):
        session.report(kind, message, severity="warning").location = location


def _listed(places: list[Location]) -> str:
    more = f" and {len(places) - _MOST_LISTED} more" * (len(places) > _MOST_LISTED)
    return (
        ", ".join(place.short if place.file != places[0].file else str(place.line) for place in places[:_MOST_LISTED])
        + more
    )


def _fallback_of_function(session: StressRun) -> str:
    for base in session.with_half_types(session.to_vary(unless_fixed=False)):
        if (operation := session.ask(base, detail=True).on_cpu) and not session.has("cpu-fallback"):
            message = f"In {base.dtype}, the result comes from a CPU fallback and not from a kernel: {operation}."
            session.report("cpu-fallback", message, severity="warning")
    return "CPU fallbacks"


def _fallbacks(session: StressRun, backend: Backend, results: list[TestResult]) -> None:
    for result in (result for result in results if result.unlaunched):
        inputs = ", ".join(map(str, result.unlaunched[0]))
        message = f"For {inputs}, no kernel is launched: the test checks the host or a CPU fallback."
        _warn(session, "cpu-fallback", message, _place_of(backend, result.test))


def _lines(session: StressRun, backend: Backend, results: list[TestResult]) -> None:
    run = {frame for result in results for launch in result.launches for site in launch.sites for frame in site.frames}
    calls = Program(backend.operator, backend.sources).kernel_calls
    # A macro's lines are all put down to its use.
    doing = [
        c.node
        for c in calls
        if c.name in (*api.VECTOR, *api.COPIES, *api.SCALAR) and backend.operator.owns(c.node.file.path)
    ]
    never = sorted({node.location for node in doing if not any(node.statement.spans(frame) for frame in run)})
    if never:
        _warn(
            session,
            "lines-never-run",
            f"No test runs {counted(len(never), 'line')} of the kernel: {_listed(never)}.",
            never[0],
        )


def _paths(session: StressRun, backend: Backend, results: list[TestResult]) -> None:
    """Only paths that the operator has: it must take such a size, and then use more cores or tiles."""
    base = next((base for base in session.bases if base.shape and not session.examples[base.example].fixed), None)
    if base is None:
        return
    place = _place_of(backend, session.examples[base.example].source)
    mains = [max(inputs, key=lambda t: math.prod(t.shape)) for result in results for inputs in result.inputs if inputs]
    if all(math.prod(main.shape[-1:]) * dtypes.itemsize(main.dtype) % _BLOCK == 0 for main in mains):
        answer = session.ask(base.resized(with_size(base.shape, -1, base.shape[-1] + 1)))
        if answer.passes or answer.fails:
            _warn(
                session, "tail-never-run", "Every test's rows are whole 32-byte blocks, so no test has a tail.", place
            )
    large = session.ask(base.resized(with_size(base.shape, 0, max(1, 2**20 // max(1, math.prod(base.shape[1:]))))))
    if max(result.blocks for result in results) == 1 < large.blocks:
        _warn(session, "one-core-only", f"Every test runs on one core, and a larger input on {large.blocks}.", place)
    if not any(result.loops for result in results) and any(launch.loops for launch in large.launches):
        _warn(session, "one-tile-only", "No test gives a core a second tile, so no buffer is ever used again.", place)


def _tolerance(session: StressRun, backend: Backend, example: ExampleCall) -> None:
    """Exact equality is right for an operator that is exact, so there it takes a miss on other values."""
    base = next((base for base in session.bases if base.example == example.sample.example), None)
    if base is None or example.tolerance is None or example.no_reference:
        return
    answer, is_exact = session.ask(base), not (example.tolerance.rtol or example.tolerance.atol)
    if answer.passes and answer.below_ulp > 0.5 and (not is_exact or answer.misses_stated):
        message = f"The tolerance, {example.tolerance}, is less than one ULP of {answer.dtype}, "
        message += "so a correct result that rounds the other way fails."
        _warn(session, "tolerance-below-ulp", message, _place_of(backend, example.source))


def _size(result: TestResult) -> int:
    return sum(math.prod(tensor.shape) for inputs in result.inputs for tensor in inputs)


def _comparisons(session: StressRun, backend: Backend, results: list[TestResult]) -> None:
    """On the largest case of each test function, where one element weighs least."""
    largest = {
        result.test.partition("[")[0]: result.test for result in sorted(results, key=_size) if result.launch_count
    }
    has_reals = any("float" in session.ask(example.sample).dtype for example in session.examples)
    session.look_at_the_clock()
    session.client.close()
    kinds = {"garbage": ("accepts-wrong-element", "a wrong value")} | (
        {"nan": ("accepts-nan", "NaN")} if has_reals else {}
    )
    runs = [TestRun(tuple(largest.values()), corrupt=how, corrupts_one=True) for how in kinds]  # type: ignore[arg-type]
    for (kind, what), reruns in zip(kinds.values(), backend.test(backend.sources, runs), strict=True):
        if blind := [result.test for result in reruns if result.status == "passed" and result.test in largest.values()]:
            message = f"{blind[0].rpartition('::')[2]} still passes with {what} in one element of the output."
            _warn(session, kind, message, _place_of(backend, blind[0]))


def _disturbed(sample: Sample, key: int) -> Sample:
    return replace(sample, conditions=Conditions(Schedule(), perturbed=key))


def _hidden_sites(session: StressRun, example: ExampleCall) -> Iterator[tuple[int, Location]]:
    """Those that matter on lively inputs and not on the test's. A softmax's maximum matters on neither."""
    lively = example.sample
    for at, spread in example.ranges.items():
        lively = lively.changed(at, values=_LIVELY if spread.low == spread.high else spread.drawn)
    own, other = session.ask(example.sample), session.ask(lively)
    uses = (
        use for launch in own.launches for use in launch.instructions if use.pipe != "MTE3" and "float" in use.dtype
    )
    for key, location in {use.site.key: use.site.location for use in uses}.items():
        if location and own.passes and session.ask(_disturbed(example.sample, key)).digest == own.digest:
            changed = session.ask(_disturbed(lively, key))
            if changed.fails if other.passes else changed.digest != other.digest:
                yield key, location


def _inert(session: StressRun, backend: Backend, results: list[TestResult]) -> None:
    hidden = dict(site for example in session.examples if not example.fixed for site in _hidden_sites(session, example))
    session.look_at_the_clock()
    session.client.close()
    keys = list(hidden)[:_MOST_LISTED]
    runs = backend.test(backend.sources, [TestRun(conditions=Conditions(Schedule(), perturbed=key)) for key in keys])
    unnoticed = (key for key, reruns in zip(keys, runs, strict=True) if not any(r.is_failure for r in reruns))
    if places := sorted({hidden[key] for key in unnoticed}):
        example = session.examples[0]
        flat = [
            f"{example.sample.operands[at].name} is all {s.low:g}"
            for at, s in example.ranges.items()
            if s.low == s.high
        ]
        message = "The tests' inputs hide part of the kernel: they still pass when the result of "
        message += f"line {_listed(places)} is disturbed."
        _warn(session, "degenerate-test", message + f" In the test, {' and '.join(flat)}." * bool(flat), places[0])
