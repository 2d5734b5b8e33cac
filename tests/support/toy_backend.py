"""A backend whose one operator is a few lines of Python, for testing the runner and the worker with no compiler.

The operator is `torch.ops.toy.scale(x, factor)`. Its source defines `kernel`, which should return `x * factor`.
"""

import contextlib
import runpy
from pathlib import Path

import torch
from ascend_precision.backends.runner.backend import WorkerBackend
from ascend_precision.backends.runner.client import Worker
from ascend_precision.backends.runner.jobs import JobContext, Judging
from ascend_precision.backends.runner.worker_process import environment
from ascend_precision.backends.runner.workspace import open_workspace
from ascend_precision.backends.worker.device import Device
from ascend_precision.backends.worker.recording.recorder import Recorder
from ascend_precision.core.operator import Operator
from ascend_precision.core.progress import Progress
from ascend_precision.core.trace import Launch
from ascend_precision.core.trial import TestRun
from ascend_precision.projects.discovery import Selection, TestFile

RIGHT = {"kernel.py": b"def kernel(x, factor): return x * factor"}
# Each element from number 64 on is 1 too large.
WRONG_TAIL = {
    "kernel.py": b"import torch\n"
    b"def kernel(x, factor): return x * factor + (torch.arange(x.numel()) >= 64).reshape(x.shape)"
}
TEST_FILE = "test_scale.py"


class ToyDevice(Device):
    """Runs `kernel` for the operator, as one launch."""

    seconds = 1.0
    kernel = None
    launches = 0

    def __init__(self, kernel):
        ToyDevice.kernel = kernel
        ToyDevice.launches = 0

    @classmethod
    def for_job(cls, job):
        device = cls(runpy.run_path(str(job.libraries[0]))["kernel"])
        device.seconds = job.context.seconds
        return device

    def configure(self, conditions, trace=False, allocation_limit=None):
        pass

    def take_launches(self):
        count, ToyDevice.launches = ToyDevice.launches, 0
        return [Launch("scale", blocks=1) for _ in range(count)]


def _launch(x, factor):
    result = ToyDevice.kernel(x, factor)
    ToyDevice.launches += 1
    return result


_LIBRARY = torch.library.Library("toy", "FRAGMENT")
_LIBRARY.define("scale(Tensor x, float factor) -> Tensor")
_LIBRARY.impl("scale", _launch, "CPU")


class ToyBackend(WorkerBackend):
    is_emulated = True
    device_class = f"{__name__}:ToyDevice"

    def __init__(self, workspace, project, sources):
        self.sources = sources
        worker = Worker(workspace.children, workspace.scratch, environment(str(Path(__file__).parents[1])))
        operator = Operator("scale", project, ".", (), ("scale",), (), (), ())
        selection = Selection((TestFile(TEST_FILE, is_script=False, is_own=True),))
        super().__init__(workspace, worker, operator, selection, Judging(), seconds=10.0)
        worker.attach(None, [__name__])

    def explain(self, sources, launches):
        return []

    def _libraries(self, sources):
        path = self._new_folder() / "kernel.py"
        path.write_bytes(sources["kernel.py"])
        return (path,)


@contextlib.contextmanager
def toy_backend(project, tests, sources=WRONG_TAIL, progress=None):
    """Yields the backend for a project with this text as its test file."""
    (project / TEST_FILE).write_text(tests)
    with open_workspace(progress or Progress()) as workspace:
        yield ToyBackend(workspace, project, sources)


def context_in(folder, **fields):
    """Returns the context of a job for the toy operator, whose user's code lies in that folder."""
    return JobContext(folder, frozenset(), ("scale",), (), Selection(()), None, 10.0, folder, **fields)


def record(body, kernel=torch.mul, run=None, **fields):
    """Runs a test's body in this process, and returns its recording. Only torch's own comparisons are seen."""
    context = context_in(Path(body.__code__.co_filename).parent, **fields)
    device = ToyDevice(kernel)
    device.limit = lambda conditions: contextlib.nullcontext()  # its signal would end pytest
    with Recorder(device, context, run or TestRun(), before_call=lambda: None) as recorder:
        body()
    recorder.recording.settle()
    return recorder.recording
