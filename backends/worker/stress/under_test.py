"""What is under stress: a function of tensors on the device, and its reference on the CPU."""

import contextlib
import os
import signal
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from ....core.case import CaseCode
from ....core.messages import Message, say, verbatim
from ....core.sample import Answer, ExampleCall, Guess, Mode, Sample
from ....core.tolerance import Tolerance
from ....core.trace import Launch
from ...runner.stress_requests import ELSEWHERE, ON_DEVICE, STAGE_FILE
from ..errors import first_line
from ..numerics.distributions import typical
from ..numerics.judging import Judge
from ..numerics.references import Function, References
from ..replay.case_code import Written
from .misreading import misread
from .modes import code_in_mode, differentiated, in_mode
from .sample_tensors import SampleTensors, placement, value_lines, variables

_ELSEWHERE_SECONDS = 20.0  # for the inputs, the references or the judging of one call
_LONGEST_ERROR = 300  # characters; torch's errors may list every backend
_SAME_SIGNS = "assert torch.equal(actual.signbit()[actual == 0], expected.signbit()[actual == 0])"


@dataclass
class DeviceResult:
    """What one call gave on the device."""

    outputs: list[torch.Tensor] = field(default_factory=list)  # on the CPU
    ending: Answer | None = None  # if the values need not be looked at
    launches: list[Launch] = field(default_factory=list)
    tile: int = 0  # as in `Answer`, and so is the next
    on_cpu: str | None = None


def short_text(error: BaseException) -> str:
    """Returns the start of an error's first line, or its type if it has no text."""
    return first_line(error)[:_LONGEST_ERROR]


class OperatorUnderTest(ABC):
    """Answers the client's requests. A subclass says how its operator is called, and what the reference is."""

    examples: list[ExampleCall]
    own_tensors: list[list[torch.Tensor]]  # of each example, on the CPU

    def __init__(self, folder: Path) -> None:
        self.seconds = _ELSEWHERE_SECONDS  # that the current call may take on the device
        self._stage_file = os.open(folder / STAGE_FILE, os.O_WRONLY | os.O_CREAT)
        self._scales: dict[tuple[int, Mode], float] = {}

    @abstractmethod
    def run(self, sample: Sample, tensors: SampleTensors, detail: bool) -> DeviceResult:
        """Makes the call on the device."""

    @abstractmethod
    def reference(self, sample: Sample) -> Function:
        """Returns the reference of the forward call, with the sample's scalars."""

    @abstractmethod
    def judge(self, sample: Sample, references: References, result: DeviceResult) -> Answer:
        """Holds the outputs against the references."""

    @abstractmethod
    def forward_code(self, sample: Sample, answer: Answer, folder: Path) -> CaseCode | None:
        """Returns the forward call and its reference as code, for a file in that folder."""

    def refusal(self, sample: Sample, references: References) -> Message | None:
        """Says why the sample is not worth running, if it is not."""
        if references.wide or references.native:
            return None
        return say("the reference raises: {error}", error=references.error)

    def tensors_of(self, sample: Sample) -> SampleTensors:
        return SampleTensors(sample, self.own_tensors[sample.example])

    @contextlib.contextmanager
    def _stage(self, name: bytes, seconds: float) -> Iterator[None]:
        """Records what is running, and limits its time.

        A call that never returns cannot be interrupted from Python, so the timer's signal ends the process.
        """
        os.pwrite(self._stage_file, name, 0)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.pwrite(self._stage_file, ELSEWHERE, 0)

    def _references(self, sample: Sample, tensors: SampleTensors) -> References:
        return References(in_mode(sample, self.reference(sample)), tensors.plain(), sample.data)

    def answer(self, sample: Sample, detail: bool) -> Answer:
        """Makes the sample's tensors, calls the reference and the operator, and judges the result."""
        with self._stage(ELSEWHERE, _ELSEWHERE_SECONDS):
            try:
                tensors = self.tensors_of(sample)
                references = self._references(sample, tensors)
            except Exception as error:
                return Answer("invalid", verbatim(short_text(error)))
            if reason := self.refusal(sample, references):
                return Answer("invalid", reason)
        with self._stage(ON_DEVICE, self.seconds):
            started = time.monotonic()
            result = self.run(sample, tensors, detail)
            seconds = time.monotonic() - started
        with self._stage(ELSEWHERE, _ELSEWHERE_SECONDS):
            answer = result.ending or self.judge(sample, references, result)
        return replace(
            answer,
            digest=_digest(result.outputs),
            launches=result.launches,
            tile=result.tile,
            on_cpu=result.on_cpu,
            seconds=seconds,
        )

    def judge_for(self, sample: Sample, references: References) -> Judge:
        """Returns a judge of values. The test's tolerances hold only for the types that it tested."""
        example = self.examples[sample.example]
        scale = self._scale(example, sample.mode)
        is_as_tested = types_of(sample) == types_of(example.sample)
        stated = (example.tolerance, *example.later_tolerances) if is_as_tested else (None,)
        is_planted = any(operand.planted for operand in sample.operands)
        return Judge(references, stated, scale, is_planted)

    def _scale(self, example: ExampleCall, mode: Mode) -> float:
        """Returns the typical size of the example's own results, which a narrowed call has too few to show."""
        key = example.sample.example, mode
        if key not in self._scales:
            self._scales[key] = 0.0
            if not example.no_reference:
                sample = replace(example.sample, mode=mode)
                results = self._references(sample, self.tensors_of(sample)).wide or []
                self._scales[key] = min((typical(result) for result in results), default=0.0)
        return self._scales[key]

    def explain(self, sample: Sample, guesses: Sequence[Guess]) -> Guess | None:
        """Returns the first guess under which the reference gives the device's result."""
        tensors = self.tensors_of(sample)
        with self._stage(ON_DEVICE, self.seconds):
            outputs = self.run(sample, tensors, detail=False).outputs
        if not outputs or not outputs[0].any():  # too many mistakes give nothing but zeros
            return None
        for guess in guesses:
            with self._stage(ELSEWHERE, _ELSEWHERE_SECONDS):
                references = References(self._guessed(sample, guess), tensors.plain(), sample.data)
                # A guess that gives mostly NaN would match anything.
                if not references.wide or not all(_is_mostly_finite(result) for result in references.wide):
                    continue
                if self.judge_for(sample, references).answer(outputs, checks_types=False).passes:
                    return guess
        return None

    def _guessed(self, sample: Sample, guess: Guess) -> Function:
        scalars = dict(sample.scalars) | dict(guess.scalars)
        reference = self.reference(replace(sample, scalars=tuple(scalars.items())))
        return in_mode(sample, misread(reference, guess, sample.data))

    def input_lines(self, sample: Sample, devices: Sequence[str], written: Written) -> list[str]:
        """Returns the code that makes the operands and puts them on their devices."""
        lines = value_lines(sample, self.own_tensors[sample.example], written)
        for at, (name, operand) in enumerate(zip(variables(sample), sample.operands, strict=True)):
            placed = placement(name, operand, '"cpu"' if devices[at] == "cpu" else "DEVICE")
            if at in differentiated(sample):
                placed += ".requires_grad_()"
            lines.append(f"{name} = {placed}")
        return lines

    def code(self, sample: Sample, answer: Answer, folder: Path) -> CaseCode | None:
        """Returns the pieces of a reproducer that fails as the answer says, or None if that cannot be written."""
        with self._stage(ELSEWHERE, _ELSEWHERE_SECONDS):
            try:
                code = self.forward_code(sample, answer, folder)
            except Exception:
                return None
        if code is None or (code.reference is None and sample.mode != "forward"):
            return None
        # An answer without a type was not judged by its values.
        held_to = answer.tolerance if answer.dtype else Tolerance.standard(sample.dtype)
        tolerance = Tolerance(rtol=float(f"{held_to.rtol:.2g}"), atol=float(f"{held_to.atol:.2g}"))
        actual = list(code.actual)
        if answer.verdict == "wrong-type":
            actual.append(f"assert actual.dtype == torch.{answer.expected_dtype}")
        if answer.passes and (answer.flushed or answer.other_zeros):
            actual.append(_SAME_SIGNS)
            tolerance = replace(tolerance, atol=0.0)
        return code_in_mode(sample, answer.output, replace(code, actual=actual, tolerance=tolerance))


def types_of(sample: Sample) -> list[str]:
    return [operand.dtype for operand in sample.operands]


def _is_mostly_finite(values: torch.Tensor) -> bool:
    return bool(values.isfinite().double().mean() > 0.5)


def _digest(outputs: list[torch.Tensor]) -> int:
    digest = 0
    for output in outputs:
        values = output.resolve_conj()
        if values.is_floating_point():
            values = values.float() + 0  # which makes -0.0 and 0.0 alike
        digest = zlib.crc32(repr(output.shape).encode() + values.numpy().tobytes(), digest)
    return digest
