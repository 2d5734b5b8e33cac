"""How much memory there is, and which errors mean that it has run out."""

import pytest
from ascend_precision.backends.runner.memory import group_limits, is_shortage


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


@pytest.mark.parametrize(("gigabytes", "is_ours"), [(64, True), (1024, False)])
def test_a_request_that_no_card_could_meet_is_no_shortage(gigabytes, is_ours):
    error = RuntimeError(f"the emulated NPU is out of memory ({gigabytes << 30} bytes requested)")
    assert is_shortage(error) == is_ours
