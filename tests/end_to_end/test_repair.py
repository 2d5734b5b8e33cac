"""Other forms of the five faults, seeded into a correct operator."""

import pytest
from support.projects import sampled

OP = "leaky_gate"
# The edit that makes the fault, the text of the line to blame, and the kind.
KERNEL_FAULTS = {
    "offset-in-bytes": ("xGm[tile * TILE_LENGTH]", "xGm[tile * TILE_LENGTH * sizeof(float)]", "xGm[tile", "gm-offset"),
    "no-core-offset": ("(__gm__ float*)gate + start", "(__gm__ float*)gate", "gateGm.SetGlobal", None),
    "last-tile-dropped": ("(length + TILE_LENGTH - 1) / TILE_LENGTH", "length / TILE_LENGTH", "int32_t tiles", None),
    "queue-the-wrong-way": ("TPosition::VECOUT", "TPosition::VECIN", "yQueue;", "missing-sync"),
    "no-enque": ("        gateQueue.EnQue(gate);\n", "", "DataCopyPad(gate", "missing-sync"),
    "no-free": ("        yQueue.FreeTensor(y);\n", "", "DataCopyPad(yGm", "missing-sync"),
    "missing-step": ("        Mul(y, y, gate, count);\n", "", "yQueue.EnQue", "missing-step"),
    "wrong-operation": ("Mul(y, y, gate", "Add(y, y, gate", "Add(y", "logic"),
}


@pytest.mark.parametrize("fault", sampled(KERNEL_FAULTS, "no-enque"))
def test_kernel_faults_are_located_and_repaired(project, fault):
    old, new, blamed, kind = KERNEL_FAULTS[fault]
    project.mended().edit(project.kernel(OP), old, new)
    report = project.report("debug", OP)
    cause = report["findings"][0]
    assert blamed in project.line(cause)
    assert cause["kind"] == (kind or cause["kind"])
    assert (report["exit"], report["verification"]) == (1, "verified")


@pytest.mark.slow
def test_a_patch_may_not_break_the_tests_that_were_left_out(project):
    contrary = project.test_file(OP).read_text().replace("0.1) * gate", "0.1) + gate")
    (project.root / "contrary.py").write_text(contrary)
    report = project.mended().report("debug", OP, "--test", "contrary.py::test_leaky_gate[(777", "--search-seconds", 3)
    assert (report["exit"], report["verification"]) == (1, "none")
    assert any("3 tests failed too" in note for note in report["notes"])


@pytest.mark.slow
def test_an_early_free_is_moved(project):
    frees = "        xQueue.FreeTensor(x);\n        gateQueue.FreeTensor(gate);\n"
    project.mended().edit(project.kernel(OP), frees, "")
    project.edit(project.kernel(OP), "        Mul(y,", frees + "        Mul(y,")
    report = project.report("debug", OP)
    assert "gateQueue.FreeTensor" in project.line(report["findings"][0])
    assert "SetFlag" not in report["patch"]
    assert report["verification"] == "verified"


@pytest.mark.slow
def test_a_mistake_on_the_host_is_blamed_there(project):
    project.mended().edit(project.host(OP), "CeilDiv(total, share)", "std::max<int64_t>(total / share, 1)")
    report = project.report("debug", OP)
    assert "blockDim =" in project.line(report["findings"][0])
    assert (report["findings"][0]["kind"], report["verification"]) == ("core-split", "verified")


@pytest.mark.slow
def test_a_crash_of_the_host_is_repaired(project):
    project.mended().edit(project.host(OP), "CeilDiv(total, share)", "CeilDiv(total, share % 1024)")
    report = project.report("debug", OP)
    assert "+    int64_t blockDim = CeilDiv(total, share);" in report["patch"]
    assert report["verification"] == "verified"


@pytest.mark.slow
def test_a_misaligned_tile_length_is_blamed_and_not_the_copy(project):
    project.edit(project.kernel("clamp_scale"), "TILE_LENGTH = 512", "TILE_LENGTH = 500")
    project.edit(project.kernel("clamp_scale"), "xGm[offset], wholeBlocks", "xGm[offset], TILE_LENGTH")
    project.edit(
        project.kernel("clamp_scale"),
        "out, count);\n        outQueue.Free",
        "out, TILE_LENGTH);\n        outQueue.Free",
    )
    project.test_file("clamp_scale").write_text(
        "import torch\n"
        "def test_it():\n"
        "    x = torch.randn(48 * 16000)\n"
        "    assert torch.equal(torch.ops.npu.clamp_scale(x.npu(), -1, 1, 2).cpu(), x.clamp(-1, 1) * 2)\n"
    )
    cause = project.report("debug", "clamp_scale")["findings"][0]
    assert (cause["kind"], project.line(cause)) == ("tile-length", "constexpr int64_t TILE_LENGTH = 500;")
    assert "DataCopy" in project.line(cause["related"][0])


@pytest.mark.slow
def test_an_upcast_makes_room_for_its_buffers(project):
    project.edit(project.kernel("softplus"), "TILE_LENGTH = 2048", "TILE_LENGTH = 14336")
    project.edit(project.kernel("softplus"), "BUFFER_NUM = 2", "BUFFER_NUM = 3")
    project.edit(
        project.test_file("softplus"), '[torch.float32, torch.float16], ids=["fp32", "fp16"]', "[torch.float16]"
    )
    report = project.report("debug", "softplus")
    assert "+constexpr int32_t TILE_LENGTH = 7168;" in report["patch"]
    assert report["verification"] == "verified"


@pytest.mark.slow
def test_two_faults_take_two_rounds_and_keep_their_own_lines(project):
    project.edit(
        project.kernel("squared_diff"), "DataCopyPad(yGm[offset], y, params);", "DataCopy(yGm[offset], y, count);"
    )
    report = project.report("debug", "squared_diff", "--search-seconds", "0.01")  # strategies mend both
    blamed = {finding["kind"]: project.line(finding).strip() for finding in report["findings"] if finding["confirmed"]}
    assert blamed == {"tail-alignment": "DataCopy(yGm[offset], y, count);", "missing-sync": "Sub(y, a, b, count);"}
    assert (report["rounds"], report["verification"]) == (2, "verified")


@pytest.mark.slow
def test_the_loop_stops_after_three_rounds_and_applies_nothing(project):
    """Four sizes each lose their tail in a copy of their own. A strategy mends one, however little time is given."""
    sizes, store = (9, 10, 11, 12), "DataCopyPad(yGm[offset], y, params);"
    faults = "".join(f"if (count == {size}) {{\nDataCopy(yGm[offset], y, count);\n}} else " for size in sizes)
    project.edit(project.kernel("squared_diff"), store, f"{faults}{{\n{store}\n}}")
    project.test_file("squared_diff").write_text(
        "import pytest, torch\n"
        f"@pytest.mark.parametrize('size', {sizes})\n"
        "def test_it(size):\n"
        "    a, b = torch.randn(2, size)\n"
        "    torch.testing.assert_close(torch.ops.npu.squared_diff(a.npu(), b.npu()).cpu(), (a - b) ** 2)\n"
    )
    before = project.snapshot()
    report = project.report("debug", "squared_diff", "--apply", "--search-seconds", "0.01")
    assert (report["exit"], report["rounds"], report["verification"], report["applied"]) == (1, 3, "partial", False)
    note = "Stopped after 3 rounds with 1 test still failing. If the patch is right, apply it and debug again."
    assert note in report["notes"]
    assert project.snapshot() == before


@pytest.mark.slow
def test_a_fault_beyond_repair_still_fails_and_says_so(project):
    project.mended().edit(
        project.kernel(OP), "        LeakyRelu(y, x, negativeSlope, count);\n", "        Duplicate(y, 3.0f, count);\n"
    )
    report = project.report("debug", OP, "--search-seconds", "1")
    assert (report["exit"], report["patch"], report["verification"]) == (1, None, "none")
    assert any(finding["severity"] == "error" and not finding["confirmed"] for finding in report["findings"])
    assert len(report["lessons"]) >= 2


@pytest.mark.slow
def test_a_strided_input_is_made_contiguous(project):
    project.mended().edit(project.host(OP), "gate.contiguous()", "gate")
    project.edit(
        project.test_file(OP), "torch.rand(shape)", "torch.rand(shape[::-1]).permute(*reversed(range(len(shape))))"
    )
    report = project.report("debug", OP)
    assert (report["findings"][0]["kind"], report["verification"]) == ("non-contiguous", "verified")


def changed_lines(report):
    lines = report["patch"].splitlines()
    return [line[0] + line[1:].strip() for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


@pytest.mark.slow
def test_a_missing_event_is_one_call_of_the_kernels_helper(project):
    helper = (
        "template <HardEvent e>\n__aicore__ inline void Meet() {\nSetFlag<e>(EVENT_ID1);\nWaitFlag<e>(EVENT_ID1);\n}\n"
    )
    project.edit(project.kernel("squared_diff"), "class SquaredDiff", helper + "class SquaredDiff")
    report = project.report("debug", "squared_diff")
    assert (changed_lines(report), report["verification"]) == (["+Meet<HardEvent::MTE3_V>();"], "verified")


@pytest.mark.slow
def test_a_tensor_that_skips_its_queue_gets_it_back(project):
    project.mended().edit(project.kernel(OP), "        yQueue.EnQue(y);\n", "        CopyOut(y, tile, count);\n")
    for old, new in [
        ("Compute(count);\n            CopyOut(tile, count);", "Compute(tile, count);"),
        ("Compute(int32_t count)", "Compute(int32_t tile, int32_t count)"),
        ("CopyOut(int32_t tile", "CopyOut(LocalTensor<float>& y, int32_t tile"),
        ("        LocalTensor<float> y = yQueue.DeQue<float>();\n", ""),
    ]:
        project.edit(project.kernel(OP), old, new)
    report = project.report("debug", OP)
    assert changed_lines(report) == ["+yQueue.EnQue(y);", "+y = yQueue.DeQue<float>();"]
    assert report["verification"] == "verified"


@pytest.mark.slow
def test_two_wrong_steps_that_each_spoil_every_element_are_mended_together(project):
    """The test then gets as far as the example's own race."""
    project.edit(project.kernel("squared_diff"), "Sub(y, a, b,", "Add(y, a, b,")
    project.edit(project.kernel("squared_diff"), "Mul(y, y, y,", "Mul(y, y, a,")
    report = project.report("debug", "squared_diff", "--search-seconds", "5")
    blamed = {project.line(finding).strip() for finding in report["findings"] if finding["confirmed"]}
    assert (blamed, report["verification"]) == ({"Add(y, a, b, count);", "Mul(y, y, a, count);"}, "verified")
    assert {"+Sub(y, a, b, count);", "+Mul(y, y, y, count);"} < set(changed_lines(report))


NAMED_TYPE = """        LocalTensor<Work> work = workBuf.Get<Work>();
        Convert(work, x, RoundMode::CAST_NONE, count);
        Exp(work, work, count);
        Adds(work, work, static_cast<Work>(1.0f), count);
        Ln(work, work, count);
        Convert(y, work, RoundMode::CAST_RINT, count);
"""
CONVERT = """template <typename To, typename From>
__aicore__ inline void Convert(const LocalTensor<To>& to, const LocalTensor<From>& from, RoundMode mode, int32_t n) {
    if constexpr (sizeof(To) == sizeof(From)) {
        DataCopy(to, from, (n + 15) / 16 * 16);
    } else {
        Cast(to, from, mode, n);
    }
}
"""


@pytest.mark.slow
def test_the_name_of_a_type_becomes_float_and_no_buffer_is_added(project):
    steps = "        Exp(y, x, count);\n        Adds(y, y, static_cast<T>(1.0f), count);\n        Ln(y, y, count);\n"
    queue = "pipe.InitBuffer(yQueue, BUFFER_NUM, TILE_LENGTH * sizeof(T));"
    for old, new in [
        (steps, NAMED_TYPE),
        (
            "template <typename T>\nclass Softplus {",
            CONVERT + "template <typename T>\nclass Softplus {\nusing Work = T;",
        ),
        (queue, queue + "\npipe.InitBuffer(workBuf, TILE_LENGTH * sizeof(Work));"),
        ("TPipe pipe;", "TPipe pipe;\nTBuf<TPosition::VECCALC> workBuf;"),
    ]:
        project.edit(project.kernel("softplus"), old, new)
    report = project.report("debug", "softplus")
    assert (changed_lines(report), report["verification"]) == (["-using Work = T;", "+using Work = float;"], "verified")


@pytest.mark.slow
def test_what_the_patch_leaves_unused_is_removed(project):
    step = "        LeakyRelu(y, x, negativeSlope, count);\n"
    project.mended().edit(project.kernel(OP), step, step.replace("negativeSlope", "slope"))
    project.edit(project.kernel(OP), "        LeakyRelu(", "        float slope = 0.25f;\n        LeakyRelu(")
    report = project.report("debug", OP)
    assert report["verification"] == "verified"
    assert "-float slope = 0.25f;" in changed_lines(report)
