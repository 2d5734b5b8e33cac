"""Hazards as findings: their kinds, lines and words. The launches are made up, so nothing is compiled."""

import math
from pathlib import Path

import pytest
from ascend_precision.backends.cpu.hazards import explain_hazards
from ascend_precision.core.finding import Location
from ascend_precision.core.kinds import arithmetic, host, memory, ordering, run
from ascend_precision.core.operator import Operator, Unit
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.trace import Buffer, Hazard, Instruction, Launch, Site
from ascend_precision.instrument.cpp.program import Program

KERNEL, HOST = "op_kernel/scale.cpp", "op_host/scale.cpp"
TEXTS = {
    KERNEL: """__global__ __aicore__ void scale(GM_ADDR from, GM_ADDR to, int count) {
    GlobalTensor<float> xGm, yGm;
    TQue<TPosition::VECIN, 1> inQueue, outQueue;
    int length = count * 8;
    pipe.InitBuffer(inQueue, 2, length); pipe.InitBuffer(outQueue, 1, 32);
    LocalTensor<float> x = inQueue.AllocTensor<float>();
    Duplicate(x, 0.0f, 4);
    DataCopy(x, xGm, count);
    Muls(x, x, 2.0f, count);
    DataCopy(yGm, x, count);
    if (TILING_KEY_IS(1)) {}
    if (TILING_KEY_IS(WIDE)) {}
}
""",
    HOST: """void tile(Context* context, bool wide) {
    if (!wide) context->SetTilingKey(1);
    if (wide) context->SetTilingKey(2);
}
void call(at::Tensor x, at::Tensor y) {
    float factor = 2;
    EXEC_NPU_CMD(aclnnScale, x, factor, y);
    auto handler = [&]() { return 0; };
    OpCommand::RunOpApi("scale", handler);
    auto stream = getCurrentNPUStream().stream(false);
    EXEC_KERNEL_CMD(scale, 1, x, y);
}
""",
}
OPERATOR = Operator("scale", Path(), ".", (), (), (Unit(KERNEL),), (Unit(HOST),), ())
PROGRAM = Program(OPERATOR, {path: text.encode() for path, text in TEXTS.items()})


def line_of(code, path=KERNEL):
    (number,) = (number for number, line in enumerate(TEXTS[path].splitlines(), 1) if code in line)
    return Location(path, number)


def site_at(code):
    return Site(0, (), (line_of(code),))


IN_QUEUE, OUT_QUEUE = site_at("InitBuffer"), site_at("InitBuffer")
FILL, LOAD, MULS, STORE = map(site_at, ("Duplicate", "xGm, count", "Muls", "(yGm"))
USES = [(FILL, "Duplicate", Pipe.V), (LOAD, "DataCopy", Pipe.MTE2), (MULS, "Muls", Pipe.V)]


def hazard(kind, site=MULS, other=None, changed=0, fatal=False, tile=-1, times=1, **facts):
    return Hazard(kind, site, other, 3, tile, times, facts, fatal=fatal, changed_elements=changed)


def findings_of(*hazards, **more):
    buffers = [Buffer(IN_QUEUE, 0, 2, 128), Buffer(OUT_QUEUE, 256, 1, 32)]
    uses = [Instruction(site, api, pipe, "float32", 1, False, (IN_QUEUE, None, None)) for site, api, pipe in USES]
    launch = Launch("scale", 4, hazards=list(hazards), instructions=uses, buffers=buffers, **more)
    return explain_hazards(PROGRAM, [launch])


def related_of(finding):
    return [(entry.location, str(entry.message)) for entry in finding.related]


def race(source="MTE2", target="V", site=MULS, changed=5):
    facts = {"from": source, "to": target, "space": "UB", "buffer": IN_QUEUE}
    return hazard(ordering.PIPE_RACE, site, LOAD, changed, later_writes=False, earlier_writes=True, **facts)


def overrun(site):
    facts = {"api": "Muls", "write": True, "begin": 0, "bytes": 160, "size": 128, "neighbour": OUT_QUEUE}
    return hazard(memory.UB_OVERRUN, site, IN_QUEUE, **facts)


def test_the_registry_gives_the_kind_the_sentence_and_the_second_line():
    (finding,) = findings_of(hazard(ordering.EMPTY_DEQUEUE, other=OUT_QUEUE, fatal=True, tile=2, times=7))
    assert (finding.kind, finding.severity, finding.location) == (ordering.QUEUE_PROTOCOL, "error", MULS.location)
    assert "DeQue finds outQueue empty" in str(finding.message)
    assert related_of(finding) == [(OUT_QUEUE.location, "the buffer is set up here")]
    assert list(map(str, finding.evidence)) == ["First seen on core 3, tile 2; 7 times in this launch."]


@pytest.mark.parametrize(
    ("site", "write", "said"),
    [
        (STORE, True, "DataCopy writes far outside the tensor behind yGm"),
        (LOAD, False, "DataCopy reads far outside the tensor behind xGm"),
        (MULS, False, "DataCopy reads far outside its tensor"),
    ],
)
def test_an_access_to_gm_names_its_direction_and_its_tensor(site, write, said):
    (finding,) = findings_of(hazard(memory.GM_FAULT, site, api="DataCopy", write=write))
    assert str(finding.message).startswith(said)


def test_a_hazard_without_a_line_is_put_at_the_top_of_the_kernel():
    (finding,) = findings_of(hazard(run.TRAP, Site(0, ()), fatal=True))
    assert finding.location == Location(KERNEL, 1)


def test_errors_come_first_and_notes_last():
    note, warning = hazard(memory.OVERWRITTEN_RESULT), hazard(ordering.ATOMIC_LEFT_ON)
    findings = findings_of(note, warning, hazard(run.TRAP, fatal=True))
    assert [finding.severity for finding in findings] == ["error", "warning", "note"]


def test_another_sign_of_a_hazard_is_left_out_beside_it():
    leak = hazard(ordering.LEAK, IN_QUEUE, IN_QUEUE)
    assert len(findings_of(leak, hazard(ordering.LEAK, OUT_QUEUE, OUT_QUEUE))) == 2
    (finding,) = findings_of(leak, hazard(ordering.DOUBLE_FREE, other=IN_QUEUE))
    assert "already free" in str(finding.message)


def test_a_race_counts_only_if_it_changes_an_output():
    assert findings_of(race(changed=0)) == []
    (finding,) = findings_of(race(), race(site=FILL))
    assert (finding.kind, finding.confirmed) == (ordering.MISSING_SYNC, True)
    assert str(finding.message) == (
        f"Muls reads inQueue without waiting for DataCopy at line {LOAD.location.line}, which writes it. "
        "The event MTE2_V is missing between them."
    )
    assert related_of(finding) == [(LOAD.location, "writes inQueue on the MTE2 pipe")]


def test_a_race_within_one_pipe_lacks_a_barrier():
    (finding,) = findings_of(race("V", "V"), auto_sync=False)
    assert "PipeBarrier<PIPE_V> is missing" in str(finding.message)
    assert "automatic synchronisation is off" in str(finding.evidence[1])


def test_two_cores_are_both_named():
    overlap = hazard(ordering.CORE_RACE, STORE, LOAD, 9, other_writes=False, other_core=1, begin=64, bytes=32)
    (finding,) = findings_of(overlap)
    assert str(finding.message).startswith("Core 3 writes 32 bytes from byte 64 of the tensor behind yGm that core 1")
    assert related_of(finding) == [(LOAD.location, "the other core reads here")]


@pytest.mark.parametrize(("other_writes", "remedy"), [(True, "DataCopyPad"), (False, "DataCacheCleanAndInvalid")])
def test_the_remedy_for_a_shared_line_depends_on_who_writes(other_writes, remedy):
    facts = {"writes": True, "other_writes": other_writes, "other_core": 1, "other_scalar": False, "begin": 64}
    (finding,) = findings_of(hazard(ordering.SHARED_LINE, STORE, LOAD, 2, **facts))
    assert "a copy on core 1" in str(finding.message)
    assert remedy in str(finding.message)


@pytest.mark.parametrize(
    ("cores", "said"), [([2], "Core 2 waits"), ([1, 0], "Cores 0, 1 wait"), ([0, 2, 1, 3], "Cores 0 to 3 wait")]
)
def test_waiting_cores_are_listed(cores, said):
    waits = [
        {"cores": cores, "api": "SyncAll", "site": MULS},
        {"cores": [7], "api": "IBWait", "byte": 32, "site": LOAD},
    ]
    (finding,) = findings_of(hazard(ordering.CORE_HANG, fatal=True, waits=waits, ended=2, unstarted=0, cores=48))
    assert str(finding.message).startswith(f"{said} in SyncAll, and no core is left")
    assert related_of(finding) == [(LOAD.location, "core 7 waits in IBWait for byte 32 of a tensor to change")]
    assert list(map(str, finding.evidence)) == ["2 of the other cores have ended."]


def test_the_lines_that_run_into_one_buffer_make_one_finding():
    (finding,) = findings_of(overrun(MULS), overrun(STORE), overrun(STORE))
    assert str(finding.message) == "Muls writes bytes 0 to 160 of inQueue, which has 128, and runs into outQueue."
    assert related_of(finding)[1:] == [(STORE.location, "so does this")]


@pytest.mark.parametrize(
    ("allocated", "kind", "code"), [(256, memory.UB_BOUNDS, "Muls"), (288, memory.UB_BUDGET, "int length")]
)
def test_a_fault_beyond_ub_is_blamed_on_the_buffers_only_if_they_do_not_fit(allocated, kind, code):
    facts = {"api": "Muls", "begin": 256, "bytes": 32, "size": 256, "allocated": allocated, "space": "UB"}
    (finding,) = findings_of(hazard(memory.UB_FAULT, fatal=True, **facts))
    assert (finding.kind, finding.location) == (kind, line_of(code))


@pytest.mark.parametrize(("begin", "fills"), [(16, [FILL.location]), (0, [])])
def test_a_fill_is_short_if_garbage_begins_after_its_start(begin, fills):
    facts = {"api": "Muls", "space": "UB", "buffer": IN_QUEUE, "begin": begin, "elements": 1}
    (finding,) = findings_of(hazard(memory.POISON_IN_OUTPUT, changed=1, **facts))
    assert str(finding.message).endswith(
        "of inQueue, which nothing has written, and the garbage reaches 1 wrong element."
    )
    assert [entry.location for entry in finding.related if entry.is_short_fill] == fills


def test_an_unwritten_output_is_blamed_on_the_store_that_never_runs():
    (finding,) = findings_of(hazard(memory.UNWRITTEN_OUTPUT, Site(0, ()), elements=8, first=0, has_store=False))
    assert finding.location == STORE.location
    assert str(finding.message).startswith("Nothing writes 8 output elements, from number 0 on.")


@pytest.mark.parametrize(("result", "said"), [(math.nan, "NaN"), (math.inf, "Inf"), (-math.inf, "-Inf")])
def test_a_non_finite_result_is_shown_with_its_operands(result, said):
    facts = {"api": "Div", "result": result, "operands": [1.5, 0.0], "dtype": "float16", "elements": 2}
    (finding,) = findings_of(hazard(arithmetic.NON_FINITE_RESULT, changed=2, **facts))
    assert str(finding.message) == f"Div makes {said} in float16 from 1.5 and 0, and that reaches 2 wrong elements."


@pytest.mark.parametrize(
    ("ignored", "place"), [("", line_of("SetTilingKey(2)", HOST)), ("WIDE", line_of("TILING_KEY_IS(WIDE)"))]
)
def test_a_key_without_a_kernel_is_blamed_where_it_is_set_or_misspelt(ignored, place):
    (finding,) = findings_of(hazard(host.NO_KERNEL, key=2, keys=" 1 ", ignored=ignored))
    assert (finding.kind, finding.severity, finding.location) == (host.TILING_KEY, "error", place)


@pytest.mark.parametrize(("kind", "is_error"), [(host.WRONG_ARGUMENT, True), (host.IDLE_WRONG_ARGUMENT, False)])
def test_a_misread_argument_is_named_with_its_declaration(kind, is_error):
    facts = {"operator": "Scale", "cause": "float", "position": 1, "parameter": "factor", "meant": 2.0}
    facts |= {"written": "x, factor, y", "given": ["tensor", "float", "tensor"], "takes": [["double", "factor"]]}
    (finding,) = findings_of(hazard(kind, **facts))
    assert finding.location == line_of("EXEC_NPU_CMD", HOST)
    assert (finding.severity == "error", finding.confirmed) == (is_error, is_error)
    assert str(finding.message).startswith("`factor` is a float, and aclnnScaleGetWorkspaceSize takes a double")
    assert related_of(finding) == [(line_of("float factor", HOST), "its type is chosen here")]


def test_an_overtaking_launch_is_blamed_where_its_stream_is_fetched():
    fetched, launched = line_of("stream(false)", HOST), line_of("EXEC_KERNEL_CMD", HOST)
    facts = {"task": "Cast@1", "task_writes": True, "kernel": "scale"}
    (finding,) = findings_of(hazard(host.QUEUE_OVERTAKEN, file=HOST, line=fetched.line, **facts))
    assert (finding.location, related_of(finding)) == (fetched, [(launched, "the kernel is launched here")])
    (finding,) = findings_of(hazard(host.QUEUE_OVERTAKEN, **facts))
    assert (finding.location, finding.related) == (launched, ())
    assert "the queued Cast that writes" in str(finding.message)


def test_a_dead_capture_is_blamed_on_its_lambda():
    (finding,) = findings_of(hazard(host.DEAD_CAPTURE, file=HOST, line=line_of("RunOpApi", HOST).line))
    assert finding.location == line_of("[&]", HOST)


def test_what_a_matmul_object_reads_is_named_after_its_operand_and_not_its_result():
    code = """__global__ __aicore__ void scale(GM_ADDR a, GM_ADDR c) {
    GlobalTensor<half> aGm, cGm;
    aGm.SetGlobalBuffer((__gm__ half*)a); cGm.SetGlobalBuffer((__gm__ half*)c);
    mm.SetTensorA(aGm);
    mm.IterateAll(cGm);
}"""
    program, site = Program(OPERATOR, {KERNEL: code.encode(), HOST: b""}), Site(0, (), (Location(KERNEL, 5),))
    facts = {"api": "IterateAll", "begin": 0, "bytes": 999, "size": 8}
    read = hazard(memory.GM_READ_OVERRUN, site, write=False, allocation=4096, **facts)
    write = hazard(memory.GM_WRITE_OVERRUN, site, write=True, allocation=8192, **facts)
    for one, name in ((read, "aGm"), (write, "cGm")):
        (finding,) = explain_hazards(program, [Launch("scale", 1, hazards=[one], allocations=[4096, 8192])])
        assert f"the tensor behind {name}" in str(finding.message)
