"""Where probes go, what they print, and how they come out again."""

import pytest
from ascend_precision.instrument.probes.insertion import Aim, insert_probes, remove_probes
from ascend_precision.instrument.probes.plan import plan_probes
from support.scripted_backend import KERNEL
from support.snippets import Snippet, compact, kernel_with

LOAD, STORE = "DataCopy(a, x[total], n);", "DataCopy(y, b, n);"
HELPER = "void Step(LocalTensor<float> t, int32_t n) { Abs(t, t, n); }"


def plan(*lines, **frame):
    return plan_probes(Snippet(kernel_with(*lines, **frame)).program)


def outline(probes):
    return [(probe.role, probe.call.name, probe.tensor) for probe in probes]


def probed(kernel, aim=None):
    program = Snippet(kernel).program
    return insert_probes(program, plan_probes(program), aim or Aim())


def test_a_load_a_step_and_a_store_get_desc_0_1_and_2():
    load, step, store = probes = plan(LOAD, "Muls(b, a, 2.0f, n);", STORE)
    assert [(probe.desc, probe.is_after, probe.tensor) for probe in probes] == [
        (0, True, "a"),
        (1, True, "b"),
        (2, False, "b"),
    ]
    assert [(scalar.name, scalar.code) for scalar in load.scalars] == [("offset", "total"), ("count", "n")]
    assert [(scalar.name, scalar.code) for scalar in step.scalars] == [("count", "n"), ("scalar", "2.0f")]
    assert step.operands == (load,)
    assert not store.is_synchronised


@pytest.mark.parametrize(
    ("between", "is_dumped_again"),
    [("Helper(a);", True), ("a = work;", True), ("PipeBarrier<PIPE_V>();", False), ("Duplicate(work, 0, n);", False)],
)
def test_an_operand_is_dumped_again_only_if_something_may_have_changed_it(between, is_dumped_again):
    assert (("operand", "Abs", "a") in outline(plan(LOAD, between, "Abs(b, a, n);"))) == is_dumped_again


def test_a_queued_load_is_dumped_after_its_dequeue_with_no_barrier():
    probes = plan(
        "TQue<TPosition::VECIN, 1> queue;",
        "LocalTensor<float> in = queue.AllocTensor<float>();",
        "DataCopy(in, x, n);",
        "queue.EnQue(in);",
        "LocalTensor<float> ready = queue.DeQue<float>();",
    )
    assert outline(probes) == [("load", "DataCopy", None), ("load", "DeQue", "ready")]
    assert probes[1].is_synchronised


def test_nothing_with_a_side_effect_is_evaluated_twice():
    assert plan("DataCopy(a[n++], x, 8);") == []
    (load,) = plan("DataCopy(a, x[total++], 8);")
    assert [scalar.name for scalar in load.scalars] == ["count"]


def test_a_reduction_into_one_element_is_printed_since_a_dump_must_be_aligned():
    (step,) = plan("ReduceSum(b[3], a, work, n);")
    assert (step.tensor, step.scalars[-1].code) == (None, "b[3].GetValue(0)")


def test_a_scalar_store_is_printed_only_if_it_goes_to_gm():
    (store,) = plan("a.SetValue(0, 1.0f);", "y.SetValue(total, 2.0f);")
    assert [(scalar.code, scalar.is_real) for scalar in store.scalars] == [("total", False), ("2.0f", True)]


def test_code_whose_visits_cannot_be_counted_gets_no_probe():
    assert plan("auto step = [&] { Abs(a, a, n); };") == []
    assert plan("Step(a, n);", constants=f"void Step(LocalTensor<float> t, int32_t n);\n{HELPER}") == []


def test_a_helper_gets_the_counters_from_its_caller():
    text = probed(kernel_with("Step(a, n);", constants=HELPER))[KERNEL].decode()
    code = compact("".join(line for line in text.splitlines() if not line.startswith("#")))
    assert compact("int32_t n, uint32_t* precisionProbeHits)") in code
    assert compact("uint32_t precisionProbeHits[2] = {};") in code
    assert compact("Step(a, n, precisionProbeHits);") in code


def test_a_probe_is_aimed_at_one_core_and_tile_and_waits_before_it_dumps():
    code = compact(probed(kernel_with(LOAD), Aim(core=3, tile=2, offset=64))[KERNEL].decode())
    assert compact("GetBlockIdx() == 3 && precisionProbeHits[0]++ == 2) { AscendC::PipeBarrier<PIPE_ALL>();") in code
    assert compact("probeStart = probeSize >= 96 ? 64 : 0;") in code
    assert compact("DumpTensor(a[probeStart], 0, 32);") in code


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_removing_the_probes_restores_every_byte(newline):
    lines = (f"if (n > 0) {LOAD} else n = 1;  // a comment", "Step(a, n); Abs(b, a, n);", STORE)
    kernel = kernel_with(*lines, constants=HELPER).replace("\n", newline)
    sources = probed(kernel)
    assert sources[KERNEL].count(b"AscendC::DumpTensor") == 6
    assert remove_probes(sources)[KERNEL] == kernel.encode()
