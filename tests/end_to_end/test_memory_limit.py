"""A machine that is short of memory says nothing about the operator."""

import pytest
from ascend_precision.backends.runner.memory import SHARES_VARIABLE, group_limits, usable_memory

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


@pytest.mark.parametrize(
    ("membership", "files", "limits"),
    [
        ("0::/pod/job", {"pod/job/memory.max": "max", "pod/memory.max": "4096", "other/memory.max": "1"}, [4096]),
        ("5:cpu:/a\n4:memory:/docker/id", {"memory/memory.limit_in_bytes": "8192", "a/memory.max": "1"}, [8192]),
        ("0::/", {}, []),
    ],
)
def test_a_containers_limit_is_found(tmp_path, membership, files, limits):
    for name, text in {"self": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(group_limits(tmp_path / "self", tmp_path)) == limits
