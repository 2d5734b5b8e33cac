"""The test that stands for a captured case."""

from pathlib import Path

import torch

from ....core.messages import say
from ...runner.capture import read_capture
from ..cases.captures import from_capture
from ..cases.tensors import as_array


def replay(path: str) -> None:
    """Makes the captured call, and holds its output to what the original test expected."""
    capture = read_capture(Path(path))
    call, expected = from_capture(capture)
    tensors = call.invoke()
    tolerance = capture.tolerance
    if capture.output is None or expected is None or tolerance is None:
        return
    actual = tensors[capture.output].cpu().reshape(expected.shape)
    torch.testing.assert_close(
        actual, expected, rtol=tolerance.rtol, atol=tolerance.atol, equal_nan=True, check_dtype=False
    )
    assert not tolerance.mismatches(as_array(actual), as_array(expected)).any(), say("the mean error is too large")
