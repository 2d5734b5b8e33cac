"""`Model` against `ModelNew`, for an operator of a torch extension."""

OP = "leaky_gate"
MODEL = """
import torch

class Model(torch.nn.Module):
    def forward(self, x, gate):
        return torch.where(x > 0, x, x / 2) * gate

def get_inputs():
    return [torch.randn(512) / 1e6, torch.rand(512)]
"""
MODEL_NEW = """
import example_ops, torch

class ModelNew(torch.nn.Module):
    def forward(self, x, gate):
        return torch.ops.npu.leaky_gate(x, gate, 0.25)
"""


def test_tiny_wrong_results_fail_and_the_projects_package_is_found(project):
    project.test_file(OP).unlink()
    for name, text in (("model.py", MODEL), ("model_new.py", MODEL_NEW)):
        (project.root / "csrc/ops" / OP / name).write_text(text)
    before = project.snapshot()
    report = project.report("verify", OP)
    assert (report["exit"], report["tests"]) == (1, {"failed": 1})
    assert project.snapshot() == before
