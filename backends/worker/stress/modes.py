"""What a call looks at in each mode, both as a function and as the code of a reproducer."""

import inspect
from dataclasses import replace

import torch

from ....core.case import CaseCode
from ....core.sample import Sample
from ..numerics.references import Function
from ..replay.recipe_code import literal
from . import training
from .sample_tensors import variables


def differentiated(sample: Sample) -> list[int]:
    """Returns the positions of the operands whose gradients the sample's mode takes."""
    if sample.mode == "gradients":
        return sample.data
    if sample.mode == "scaler":
        return sample.data[:1]
    return []


def in_mode(sample: Sample, forward: Function) -> Function:
    """Returns a function that gives what the sample's mode looks at."""
    if sample.mode == "forward":
        return forward

    def observe(*tensors: torch.Tensor) -> list[torch.Tensor]:
        first = tensors[sample.data[0]]
        if sample.mode == "copy":
            return [first]
        parameters = [tensors[at].requires_grad_() for at in differentiated(sample)]
        if sample.mode == "gradients":
            return training.gradients(forward(*tensors), parameters)
        with torch.autocast(first.device.type, torch.float16):
            results = forward(*tensors)
        if sample.mode == "scaler":
            return [training.skips_step(results, first, *sample.poison)]
        return results

    return observe


def code_in_mode(sample: Sample, output: int, forward: CaseCode) -> CaseCode:
    """Turns the code of a forward call into that of the sample's mode. `output` is the gradient to compare."""
    if sample.mode == "forward":
        return forward
    names = variables(sample)
    if sample.mode == "copy":
        first = names[sample.data[0]]
        return replace(forward, call=first, reference=[f"return {first}"])
    under_autocast = f"torch.autocast(torch.device(DEVICE).type, torch.float16)(lambda: {forward.call})()"
    if sample.mode == "autocast":
        return replace(forward, call=under_autocast)

    parameters = ", ".join(names[at] for at in differentiated(sample))
    if sample.mode == "scaler":
        element, poison = sample.poison
        helper = training.skips_step
        call = f"skips_step({under_autocast}, {parameters}, {element}, {literal(poison)})"
        reference = ["return torch.tensor([False, False])"]
    else:
        *steps, last = forward.reference or []
        helper = training.gradients
        call = f"gradients({forward.call}, [{parameters}])[{output}]"
        reference = [*steps, f"return gradients({last.removeprefix('return ')}, [{parameters}])[{output}]"]
    return replace(
        forward,
        call=call,
        reference=reference,
        actual=["actual = returned[0].cpu()"],
        helpers=[*forward.helpers, "from typing import Any\n\n\n" + inspect.getsource(helper)],
    )
