"""What a standalone program prints is read whatever its encoding."""

import os

import pytest
from ascend_precision.backends.cpu.worker.program_test import lines_of_failure
from ascend_precision.backends.cpu.worker.programs import captured_in


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_verdict_in_chinese_is_seen_beside_stray_bytes(tmp_path, encoding):
    printed = []
    with captured_in(tmp_path, printed):
        os.write(1, b"\xff\x80 raw\n" + "测试失败\n".encode(encoding))
    assert lines_of_failure(printed[0]) == ["测试失败"]
