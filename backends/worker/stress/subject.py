"""What is under stress: a function of tensors on the device, and its reference on the CPU."""

import contextlib
import inspect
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
from ....core.sample import Answer, ExampleCall, Guess, Sample
from ....core.tolerance import Tolerance
from ....core.trace import Launch
from ...runner.stress_requests import ELSEWHERE, ON_DEVICE
from ..numerics.distributions import typical
from ..numerics.judging import Judge
from ..numerics.references import Function, References
from ..replay.case_code import Written
from ..replay.recipe_code import literal
from . import training
from .making import Tensors, placement, value_lines, variables

_ELSEWHERE_SECONDS = 20.0
_CLIPS = {"min": torch.clamp_min, "max": torch.clamp_max}


@dataclass
class Ran:
    outputs: list[torch.Tensor] = field(default_factory=list)  # on the CPU
    ending: Answer | None = None  # if the values need not be looked at
    launches: list[Launch] = field(default_factory=list)
    tile: int = 0
    on_cpu: str | None = None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


def _bytes(tensor: torch.Tensor) -> bytes:
    """Adding 0 makes -0.0 and 0.0 alike."""
    values = tensor.resolve_conj().float() + 0 if tensor.is_floating_point() else tensor.resolve_conj()
    return values.numpy().tobytes()


class Subject(ABC):
    examples: list[ExampleCall]
    own: list[list[torch.Tensor]]  # each example's tensors, on the CPU

    def __init__(self, folder: Path) -> None:
        self.seconds = _ELSEWHERE_SECONDS
        self._stage = os.open(folder / "stage", os.O_WRONLY | os.O_CREAT)
        self._scales: dict[tuple[int, str], float] = {}

    @abstractmethod
    def run(self, sample: Sample, tensors: Tensors, detail: bool) -> Ran: ...

    @abstractmethod
    def reference(self, sample: Sample) -> Function:
        """Of the forward call."""

    @abstractmethod
    def judge(self, sample: Sample, references: References, ran: Ran) -> Answer: ...

    @abstractmethod
    def forward_code(self, sample: Sample, answer: Answer, folder: Path) -> CaseCode | None: ...

    def refusal(self, sample: Sample, references: References) -> str | None:
        """Why the sample is not worth running."""
        return None if references.wide or references.native else f"the reference raises: {references.error}"

    @contextlib.contextmanager
    def stage(self, name: bytes, seconds: float) -> Iterator[None]:
        """A call that never returns cannot be interrupted from Python, so the timer's signal ends the process."""
        os.pwrite(self._stage, name, 0)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.pwrite(self._stage, ELSEWHERE, 0)

    def observed(self, sample: Sample, function: Function) -> Function:
        """What the sample's mode looks at."""

        def observe(*tensors: torch.Tensor) -> list[torch.Tensor]:
            if sample.mode == "copy":
                return [tensors[sample.data[0]]]
            chosen = [tensors[at].requires_grad_() for at in _differentiable(sample)]
            if sample.mode == "gradients":
                return training.gradients(function(*tensors), chosen)
            with torch.autocast(tensors[sample.data[0]].device.type, torch.float16):
                results = function(*tensors)
            return [training.skips_step(results, chosen[0], *sample.poison)] if chosen else results

        return function if sample.mode == "forward" else observe

    def _references(self, sample: Sample, tensors: Tensors) -> References:
        return References(self.observed(sample, self.reference(sample)), tensors.plain(), sample.data)

    def answer(self, sample: Sample, detail: bool) -> Answer:
        with self.stage(ELSEWHERE, _ELSEWHERE_SECONDS):
            try:
                tensors = Tensors(sample, self.own[sample.example])
                references = self._references(sample, tensors)
            except Exception as error:
                return Answer("invalid", first_line(error))
            if reason := self.refusal(sample, references):
                return Answer("invalid", reason)
        with self.stage(ON_DEVICE, self.seconds):
            started = time.monotonic()
            ran = self.run(sample, tensors, detail)
            seconds = time.monotonic() - started
        with self.stage(ELSEWHERE, _ELSEWHERE_SECONDS):
            answer = ran.ending or self.judge(sample, references, ran)
        digest = zlib.crc32(b"".join(repr(output.shape).encode() + _bytes(output) for output in ran.outputs))
        return replace(answer, digest=digest, launches=ran.launches, tile=ran.tile, on_cpu=ran.on_cpu, seconds=seconds)

    def judge_for(self, sample: Sample, references: References) -> Judge:
        example = self.examples[sample.example]
        if (key := (sample.example, sample.mode)) not in self._scales:
            self._scales[key] = 0.0
            own = replace(example.sample, mode=sample.mode)
            results = [] if example.no_reference else self._references(own, Tensors(own, self.own[own.example])).wide
            self._scales[key] = min(map(typical, results or []), default=0.0)
        is_as_tested = [o.dtype for o in sample.operands] == [o.dtype for o in example.sample.operands]
        is_planted = any(operand.planted for operand in sample.operands)
        stated = (example.tolerance, *example.later_tolerances) if is_as_tested else (None,)
        return Judge(references, stated, self._scales[key], is_planted)

    def explain(self, sample: Sample, guesses: Sequence[Guess]) -> Guess | None:
        tensors = Tensors(sample, self.own[sample.example])
        with self.stage(ON_DEVICE, self.seconds):
            ran = self.run(sample, tensors, False)
        for guess in guesses if ran.outputs and ran.outputs[0].any() else ():
            with self.stage(ELSEWHERE, _ELSEWHERE_SECONDS):
                references = References(self._guessed(sample, guess), tensors.plain(), sample.data)
                # A guess that gives mostly NaN would match anything.
                is_telling = references.wide and all(r.isfinite().double().mean() > 0.5 for r in references.wide)
                if is_telling and self.judge_for(sample, references).answer(ran.outputs, False).passes:
                    return guess
        return None

    def _guessed(self, sample: Sample, guess: Guess) -> Function:
        reference = self.reference(replace(sample, scalars=tuple((dict(sample.scalars) | dict(guess.scalars)).items())))

        def guessed(*given: torch.Tensor) -> list[torch.Tensor]:
            tensors = [given[at] for at in guess.order or range(len(given))]
            if guess.through:
                tensors[guess.through[0]] = getattr(torch, guess.through[1])(tensors[guess.through[0]])
            with _saving(guess, reference, tensors, sample.data[0]) if guess.saved else contextlib.nullcontext():
                results = reference(*tensors)
            return [_CLIPS[guess.clip](results[0], 0), *results[1:]] if guess.clip else results

        return self.observed(sample, guessed)

    def input_lines(self, sample: Sample, devices: Sequence[str], written: Written) -> list[str]:
        lines = value_lines(sample, self.own[sample.example], written)
        for at, (name, operand) in enumerate(zip(variables(sample), sample.operands, strict=True)):
            placed = placement(name, operand, '"cpu"' if devices[at] == "cpu" else "DEVICE")
            lines.append(f"{name} = {placed}" + ".requires_grad_()" * (at in _differentiable(sample)))
        return lines

    def code(self, sample: Sample, answer: Answer, folder: Path) -> CaseCode | None:
        with self.stage(ELSEWHERE, _ELSEWHERE_SECONDS):
            try:
                code = self.forward_code(sample, answer, folder)
            except Exception:
                return None
        if code is None or (code.reference is None and sample.mode != "forward"):
            return None
        tolerance = answer.tolerance if answer.dtype else Tolerance.standard(sample.dtype)
        code = replace(code, tolerance=Tolerance(*(float(f"{x:.2g}") for x in (tolerance.rtol, tolerance.atol))))
        if answer.verdict == "wrong-type":
            code = replace(code, actual=[*code.actual, f"assert actual.dtype == torch.{answer.expected_dtype}"])
        if answer.passes and (answer.flushed or answer.other_zeros):
            signs = "assert torch.equal(actual.signbit()[actual == 0], expected.signbit()[actual == 0])"
            code = replace(code, actual=[*code.actual, signs], tolerance=replace(code.tolerance, atol=0.0))
        return _in_mode(sample, answer, code)


def _differentiable(sample: Sample) -> list[int]:
    return sample.data[: {"gradients": len(sample.data), "scaler": 1}.get(sample.mode, 0)]


def _saving(
    guess: Guess, function: Function, tensors: list[torch.Tensor], at: int
) -> contextlib.AbstractContextManager:
    """Hands the backward pass another tensor than the forward pass saved."""
    with torch.no_grad():
        given, output = tensors[at].detach(), function(*tensors)[0]
        twice = function(*tensors[:at], output, *tensors[at + 1 :])[0]
    old, new = {"input": (output, given), "output": (given, output)}.get(guess.saved or "", (output, twice))
    return torch.autograd.graph.saved_tensors_hooks(
        lambda saved: saved.detach(),
        lambda saved: new if saved.shape == old.shape and torch.equal(saved, old) else saved,
    )


def _in_mode(sample: Sample, answer: Answer, code: CaseCode) -> CaseCode:
    names = variables(sample)
    if sample.mode == "copy":
        return replace(code, call=names[sample.data[0]], reference=[f"return {names[sample.data[0]]}"])
    if sample.mode in ("autocast", "scaler"):
        code = replace(code, call=f"torch.autocast(torch.device(DEVICE).type, torch.float16)(lambda: {code.call})()")
    if not (chosen := ", ".join(names[at] for at in _differentiable(sample))):
        return code
    if sample.mode == "scaler":
        call = f"skips_step({code.call}, {chosen}, {sample.poison[0]}, {literal(sample.poison[1])})"
        function, reference = training.skips_step, ["return torch.tensor([False, False])"]
    else:
        *steps, last = code.reference or []
        function, call = training.gradients, f"gradients({code.call}, [{chosen}])[{answer.output}]"
        reference = [*steps, f"return gradients({last.removeprefix('return ')}, [{chosen}])[{answer.output}]"]
    helper = "from typing import Any\n\n\n" + inspect.getsource(function)
    return replace(
        code, call=call, reference=reference, actual=["actual = returned[0].cpu()"], helpers=[*code.helpers, helper]
    )
