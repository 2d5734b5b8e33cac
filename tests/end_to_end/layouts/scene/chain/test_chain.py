import torch
from simpler.task_interface import ArgDirection
from simpler_setup import Scalar, SceneTestCase, TaskArgsBuilder, TensorArg, scene_test


@scene_test(level=2, runtime="rings")
class TestChain(SceneTestCase):
    CALLABLE = {  # noqa: RUF012
        "orchestration": {
            "source": "plan.cpp",
            "function_name": "make_plan",
            "signature": [ArgDirection.IN, ArgDirection.OUT],
        },
        "incores": [{"func_id": 0, "source": "twice.cpp", "core_type": "aiv"}],
    }
    CASES = [{"name": "short", "platforms": ["a2a3"], "params": {"length": 100, "block": 64}}]  # noqa: RUF012

    def generate_args(self, params):
        x = torch.ones(params["length"])
        sizes = (Scalar(name, value) for name, value in params.items())
        return TaskArgsBuilder(TensorArg("x", x), TensorArg("y", torch.zeros_like(x)), *sizes)

    def compute_golden(self, arguments, params):
        arguments.y[:] = 4 * arguments.x
