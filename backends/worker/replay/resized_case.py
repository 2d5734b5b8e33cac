"""The job that saves a case in another shape, as a case of its own."""

from collections.abc import Callable
from dataclasses import replace

import torch

from ....core.case import InputChange
from ...runner.jobs import Job
from ..cases.saved_case import SavedCase
from ..device import open_device
from .changed_inputs import changed_case


def run(job: Job, send: Callable[[object], None]) -> None:
    """Sends the new `Case`. It is about the one output that the old one is about."""
    assert job.case is not None
    assert job.resize is not None
    case, shape = job.resize
    torch.set_num_threads(1)
    open_device(job)
    saved, call = changed_case(SavedCase.read(job.case), InputChange(shape=shape))
    expected = saved.expected_for(call).detach().cpu()
    path = job.folder / "case"
    replace(saved, call=call, expected=expected, others={}, other_references={}).write(path)
    send(replace(case, inputs=call.inputs, arguments=call.outline, saved=path, digest=0, other_outputs=()))
