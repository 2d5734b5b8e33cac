"""A run of `stress` whose calls are answered by a function of the sample, with no worker and no tensors."""

import math
from pathlib import Path
from types import SimpleNamespace

from ascend_precision.core.chips import find_chip
from ascend_precision.core.finding import Location
from ascend_precision.core.messages import verbatim
from ascend_precision.core.operator import Operator, Unit
from ascend_precision.core.progress import Progress
from ascend_precision.core.sample import Answer, ExampleCall, Operand, Sample, ValueRange
from ascend_precision.debugger.report.stress import Stress
from ascend_precision.debugger.stress.checks import run_checks
from ascend_precision.debugger.stress.run import OperatorTests, StressRun

TEST = "test_op.py::test_op"
KERNEL = "op/kernel.cpp"


def example(shape=(4, 64), dtype="float32", names=("x", "y"), low=-2.0, high=2.0, scalars=(), **fields):
    operands = tuple(Operand(shape, dtype, name=name, role="data") for name in names)
    ranges = dict.fromkeys(range(len(names)), ValueRange(low, high, "torch.randn({shape})"))
    return ExampleCall(verbatim(TEST), Sample(0, operands), ranges, scalars, test=TEST, **fields)


def right(sample, **fields):
    return Answer("right", **{"dtype": sample.dtype} | fields)


def wrong(sample, **fields):
    detail = verbatim(f"{math.prod(sample.shape)} elements are wrong")
    return Answer("wrong", detail, **{"dtype": sample.dtype, "is_garbage": True} | fields)


class ScriptedClient:
    """`script` returns an answer, or whether the call is wrong. `fits` tells whether a guess explains a failure."""

    def __init__(self, script, examples, fits):
        self.examples, self.asked = examples, []
        self._script, self._fits = script, fits

    def run(self, sample, seconds, detail=False):
        self.asked.append(sample)
        answer = self._script(sample)
        if isinstance(answer, Answer):
            return answer
        return wrong(sample) if answer else right(sample)

    def explain(self, sample, seconds, guesses):
        return next(filter(self._fits, guesses), None)

    def close(self):
        pass


def project(results=(), rerun=None, kernel="", is_emulated=True):
    """Returns an operator's tests. `rerun` gives the results of one further run of them."""
    backend = SimpleNamespace(
        operator=Operator("op", Path("missing"), "op", (), (), kernels=(Unit(KERNEL),), hosts=(), registrations=()),
        sources={KERNEL: kernel.encode()},
        chip=find_chip("910B"),
        cores=48,
        is_emulated=is_emulated,
        where=verbatim("on the emulator"),
        test=lambda sources, runs: [rerun(run) for run in runs],
    )
    return OperatorTests(backend, list(results))


def new_run(script, call=None, tests=None, fits=lambda guess: False, budget=3600):
    """Without `tests`, the operator is a torch function."""
    client = ScriptedClient(script, [call or example()], fits)
    return StressRun(client, Stress(0, budget), tests, timeout=10, repeats=4, default_location=Location("op", 0))


def stressed(checks, script, call=None, **options):
    run = new_run(script, call, **options)
    run_checks(run, checks.split(), Progress())
    return run


def found(run):
    """Returns the severity of each kind that was reported, by its name."""
    assert len({failure.kind for failure in run.stress.failures}) == len(run.stress.failures)
    return {failure.kind.name: failure.severity for failure in run.stress.failures}


def only_failure(run):
    (failure,) = run.stress.failures
    return failure
