"""A mistake in the call is mended in the call."""

from types import SimpleNamespace

import pytest
from ascend_precision.backends.cpu.hazards import explain_hazards
from ascend_precision.backends.cpu.reports import read_launch
from ascend_precision.core.operator import Operator, Unit
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.instrument.rewrite.edits import apply
from ascend_precision.phases.repair.candidate import Situation
from ascend_precision.phases.repair.strategies.fix_call import propose

HOST, KERNEL = "op_host/op.cpp", "op_kernel/op.cpp"
FLOAT = {"operator": "Op", "cause": "float", "position": 1, "meant": 0.5, "parameter": "rate", "written": "x, rate, y"}
FLOAT |= {"takes": [], "given": ["aclTensor*", "float", "aclTensor*"]}
AT_HOST = {"file": HOST, "line": 2}


def keys(key, built, ignored=""):
    return {"key": key, "keys": f" {built} ", "ignored": ignored}


@pytest.mark.parametrize(
    ("kind", "facts", "host", "kernel", "mended"),
    [
        ("wrong-argument", FLOAT, "float rate = 1; EXEC_NPU_CMD(aclnnOp, x, rate, y);", "", "double rate = 1;"),
        (
            "wrong-argument",
            FLOAT,
            "float rate = static_cast<float>(given); EXEC_NPU_CMD(aclnnOp, x, rate, y);",
            "",
            "double rate = given;",
        ),
        ("no-kernel", keys(2, 1), "", "if (TILING_KEY_IS(1)) a(); else b();", "else if (TILING_KEY_IS(2)) b();"),
        ("no-kernel", keys(2, 1), "c->SetTilingKey(2);", "if (TILING_KEY_IS(1)) a();", "SetTilingKey(1)"),
        ("no-kernel", keys(2, 0, "K"), "", "constexpr int K = 2; if (TILING_KEY_IS(K)) a();", "TILING_KEY_IS(2)"),
        (
            "queue-overtaken",
            AT_HOST | {"kernel": "op", "task": "aten::copy_", "task_writes": True},
            "auto s = now().stream(false);",
            "",
            "stream(true)",
        ),
        ("dead-capture", AT_HOST, 'OpCommand::RunOpApi("op", [&] { return n; });', "", "[=]"),
        ("dead-capture", AT_HOST, "auto f = [m, &n] { return n; }; c.SetCustomHandler(f);", "", "[m, n]"),
    ],
)
def test_the_first_candidate(tmp_path, kind, facts, host, kernel, mended):
    sources = {HOST: f"void host() {{\n{host}\n}}\n".encode(), KERNEL: f"void kernel() {{\n{kernel}\n}}\n".encode()}
    program = Program(Operator("op", tmp_path, ".", (), (), (Unit(KERNEL),), (Unit(HOST),), ()), sources)
    launch = read_launch({"host_hazards": [{"kind": kind, "facts": facts}]})
    evidence = SimpleNamespace(findings=explain_hazards(program, [launch]), baseline=launch)
    candidate = next(propose(Situation(program, evidence)))
    assert candidate.location.line == 2
    assert mended.encode() in b"".join(apply(sources, candidate.edits).values())
