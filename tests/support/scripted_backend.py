"""A backend with no compiler, whose answers are a function of the sources.

    backend = ScriptedBackend({KERNEL: "...", HOST: "..."}, lambda run: run.has("xGm[tile * length]"))

The script gets a `Run` for every trial of `replay`, and for every test of `test`. It returns an `Outcome`, or True
for a plain pass and False for plain wrong values. In a build that holds many mutations it sees the code as if the
chosen one had been written in, so one script answers for the search and for the finished patch.
"""

import re
import zlib
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from ascend_precision.core import trial as trials
from ascend_precision.core.case import Case, TensorInfo
from ascend_precision.core.chips import DEFAULT_CHIP, find_chip
from ascend_precision.core.errors import BuildError
from ascend_precision.core.messages import say
from ascend_precision.core.operator import Operator, Unit
from ascend_precision.core.trace import Hazard, Launch, Site
from ascend_precision.core.trial import Outcome, Trial
from ascend_precision.instrument.cpp.program import Program

KERNEL, HOST = "op/op_kernel/op.cpp", "op/op_host/op.cpp"
TEST = "test_op.py::test_op"
ELEMENTS = 1000
_CHOICE = "ascend_emu::choice=="


def operator_of(files):
    """Returns an operator whose kernels and hosts are the files in `op_kernel` and `op_host`."""
    kernels = tuple(Unit(path) for path in files if "op_kernel/" in path and path.endswith(".cpp"))
    hosts = tuple(Unit(path) for path in files if "op_host/" in path and path.endswith(".cpp"))
    return Operator("op", Path("project"), "op", (), ("op",), kernels, hosts, ())


def as_sources(files):
    return {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}


def program_of(files):
    return Program(operator_of(files), as_sources(files))


def case_of(test=TEST, shape=(ELEMENTS,), **fields):
    """Returns a case with one float32 input, which a replay can judge."""
    tensor = TensorInfo(shape, "float32")
    defaults = {"tolerance": None, "self_contained": True, "no_reference": None, "arguments": (tensor,)}
    return Case(test, (tensor,), Path("case"), **(defaults | fields))


def hazard_of(kind, location=None, fatal=False, changed_elements=0, **facts):
    site = Site(location.line, (), (location,)) if location else Site(0, ())
    return Hazard(kind, site, None, 0, 0, 1, facts, fatal=fatal, changed_elements=changed_elements)


def launch_of(*hazards, blocks=8, **fields):
    """Returns a launch in which every block stores its share of the output."""
    defaults = {"storing_cores": blocks, "stored_bytes": 4 * ELEMENTS}
    return Launch("op", blocks, hazards=list(hazards), **(defaults | fields))


def passing(*hazards, **fields):
    return Outcome("pass", **({"mismatches": 0, "launches": [launch_of(*hazards)]} | fields))


def failing(*hazards, **fields):
    defaults = {
        "mismatches": ELEMENTS,
        "error": 1.0,
        "departure": 1.0,
        "launches": [launch_of(*hazards)],
        "is_hazardous": any(hazard.is_error for hazard in hazards),
    }
    return Outcome("fail", **(defaults | fields))


@dataclass(frozen=True)
class Run:
    """One call of the operator."""

    code: str  # of all the files, with no white space, and with the chosen mutation written in
    case: Case
    trial: Trial = field(default_factory=Trial)
    test_run: trials.TestRun | None = None  # None in a replay

    @property
    def shape(self):
        """The shape of the largest input."""
        return self.trial.inputs.shape or self.case.main_shape

    def has(self, text):
        """Tells whether the code holds this text, white space aside."""
        return _compact(text) in self.code


class ScriptedBackend:
    """Implements `core.trial.Backend`, and keeps a log of what it was asked.

    `cases` are the operator's tests, one call each. `compiler` gets the sources of a build, and returns a compiler's
    complaints, or nothing if they build. `findings` are what `explain` says of any launch that has a hazard.
    """

    def __init__(self, files, script, cases=None, compiler=None, findings=(), is_emulated=True):
        self.operator, self.sources = operator_of(files), as_sources(files)
        self.chip = find_chip(DEFAULT_CHIP)
        self.cores = self.chip.vector_cores
        self.is_emulated = is_emulated
        self.where, self.thoroughness = say("on a script"), say("as scripted")
        self.device = {"name": self.chip.name, "torch_npu": "script"}
        self.cases = cases or [case_of()]
        self._script, self._compiler, self._findings = script, compiler, findings
        self.builds = []  # each version of the sources that was compiled, whether or not it built
        self.runs = []

    def supply(self, results):
        return False

    def build(self, sources):
        if sources not in self.builds:
            self.builds.append(sources)
        if self._compiler and (complaints := self._compiler(sources)):
            raise BuildError(say("The sources do not compile."), complaints)

    def replay(self, sources, case, trials):
        self.build(sources)
        return [self._answer(Run(_code(sources, trial.conditions.choice), case, trial)) for trial in trials]

    def test(self, sources, runs):
        self.build(sources)
        return [
            [self._result(sources, case, run) for case in self.cases if not run.only or case.test in run.only]
            for run in runs
        ]

    def explain(self, sources, launches):
        return list(self._findings) if any(launch.hazards for launch in launches) else []

    def case_code(self, case, change, folder):
        return None

    def resized(self, sources, case, shape):
        arguments = case.arguments_for(shape)
        inputs = tuple(argument for argument in arguments if isinstance(argument, TensorInfo))
        return replace(case, inputs=inputs, arguments=arguments)

    def start(self, work):
        return work

    def _answer(self, run):
        self.runs.append(run)
        answer = self._script(run)
        if isinstance(answer, Outcome):
            return answer
        return passing() if answer else failing(digest=zlib.crc32(run.code.encode()))

    def _result(self, sources, case, test_run):
        conditions = test_run.conditions
        outcome = self._answer(Run(_code(sources, conditions.choice), case, Trial(conditions), test_run))
        passed = outcome.passed and not test_run.corrupt
        return trials.TestResult(
            case.test,
            "passed" if passed else "failed",
            outcome.reason,
            launch_count=len(outcome.launches),
            blocks=outcome.blocks,
            loops=any(launch.loops for launch in outcome.launches),
            launches=outcome.launches,
            inputs=[case.inputs],
            case=case if test_run.keep_case or not passed else None,
            compared=True,
            checks_output=True,
        )


class NoSurroundings:
    """A project with no other operator, and a device compiler that takes anything."""

    def expect(self, sources):
        pass

    def with_casts(self, sources):
        return sources

    def attacks(self, sources):
        return iter(())


def _compact(text):
    return "".join(text.split())


def _code(sources, choice):
    """Undoes `with_choices`, keeping one choice."""
    pieces = _pieces(tuple(sources.values()))
    code = "".join([text for number, text in pieces if number is None or number == choice])
    return _with_statements(_with_values(_with_switches(code, choice), choice), choice)


def _with_switches(code, choice):
    """Resolves each `if (choice >> 1 & 1) { statements }`."""
    switch = re.compile(r"if\(ascend_emu::choice>>(\d+)&1\)\{([^{}]*)\}")
    return switch.sub(lambda match: match[2] if choice >> int(match[1]) & 1 else "", code)


@lru_cache(maxsize=8)
def _pieces(contents):
    """Cuts the code at each `#line`. A piece that only one choice needs comes with its number."""
    text = "\n".join(data.decode("latin-1") for data in contents)
    pieces = []
    for piece in map(_compact, re.split(r"^#line .*", text, flags=re.MULTILINE)):
        branch = re.match(rf"(if\()?{_CHOICE}(\d+)", piece)
        # The first branch of a value stays, to mark the parentheses around them all.
        is_first = branch and not branch[1] and pieces[-1][1].endswith("(")
        pieces.append((int(branch[2]) if branch and not is_first else None, piece))
    return pieces


def _with_values(code, choice):
    """Resolves each `(choice == 1 ? (type)(one) : choice == 2 ? (type)(two) : (original))`."""
    opening = re.compile(rf"\({_CHOICE}\d+\?")
    while match := opening.search(code):
        end = _end_of_group(code, match.start())
        inside = code[match.start() + 1 : end - 1]
        label = f"{_CHOICE}{choice}?"
        start = _start_of_group(inside, len(inside) - 1)  # of the original, which may hold choices of its own
        if label in inside[:start]:
            start = _end_of_group(inside, inside.index(label) + len(label))
        code = code[: match.start()] + inside[start + 1 : _end_of_group(inside, start) - 1] + code[end:]
    return code


def _with_statements(code, choice):
    """Resolves each `if (choice == 1) { statements }`, which an `else` follows if they replace the next."""
    for match in reversed(list(re.finditer(rf"if\({_CHOICE}(\d+)\)", code))):
        end = _end_of_group(code, match.end())
        statements, rest = code[match.end() + 1 : end - 1], code[end:]
        if int(match[1]) != choice:
            statements, rest = "", rest.removeprefix("else")
        elif rest.startswith("else"):
            rest = rest.partition(";")[2]
        code = code[: match.start()] + statements + rest
    return code


def _end_of_group(code, start):
    """Returns the position after the bracket that closes the one at `start`."""
    depth = 0
    for bracket in re.compile(r"[(){}]").finditer(code, start):
        depth += 1 if bracket[0] in "({" else -1
        if depth == 0:
            return bracket.end()
    raise ValueError("unbalanced brackets")


def _start_of_group(code, end):
    """Returns the position of the parenthesis that the one at `end` closes."""
    depth = 0
    for at in range(end, -1, -1):
        depth += {")": 1, "(": -1}.get(code[at], 0)
        if depth == 0:
            return at
    raise ValueError("unbalanced brackets")
