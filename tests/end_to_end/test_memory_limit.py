"""A machine that is short of memory says nothing about the operator."""

from ascend_precision.backends.runner.memory import SHARES_VARIABLE, usable_memory

OP = "leaky_gate"
TESTS = """
import example_ops, pytest, torch

@pytest.mark.parametrize(("device", "bits"), [("cpu", 36), ("npu", 36), ("cpu", 40), ("npu", 40)])
def test_gate(device, bits):
    x = torch.ones(64).npu()
    torch.ops.npu.leaky_gate(x, x, 0.1)
    torch.empty(2**bits, dtype=torch.uint8, device=device)
"""


def test_only_a_request_that_no_card_could_meet_is_a_failure(project):
    project.mended().test_file(OP).write_text(TESTS)
    under_8_gb = {SHARES_VARIABLE: str(max(2, usable_memory() >> 32))}
    report = project.report("verify", OP, **under_8_gb)
    assert report["tests"] == {"unsupported": 3, "failed": 1}
    assert report["failing_case"]["test"].endswith("[npu-40]")
    project.edit(project.test_file(OP), ', ("npu", 40)', "")
    report = project.report("verify", OP, **under_8_gb)
    assert report["status"] == "not-checked"
    assert "Use smaller inputs, or fewer --jobs" in report["reason"]
