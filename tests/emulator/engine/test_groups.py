"""A cube core and its vector cores: their pipes, their flags, and what goes wrong between them."""

from string import Template

import pytest
import torch

# The cube core sends four products through a ring of two slots. Each lane copies out half of each.
RING = Template("""
constexpr int BANDS = 4, AREA = 16 * 16, FULL = 0, FREE = 1;
auto ring = gm<float>(result)[BANDS * AREA];
if ASCEND_IS_AIC {
    DataCopy(l1<half>(), gm<half>(first), BANDS * AREA);
    DataCopy(l1<half>(4096), gm<half>(second), AREA);
    settle();
    LoadData(l0a<half>(), l1<half>(), LoadData2DParams(0, BANDS, 1, 0, 0, false, 0));
    LoadData(l0b<half>(), l1<half>(4096), LoadData2DParams(0, 1, 1, 0, 0, true, 0));
    for (int band = 0; band < BANDS; ++band) {
        settle();
        Mmad(l0c<float>(), l0a<half>()[band * AREA], l0b<half>(), MmadParams(16, 16, 16, 0, false, true));
        settle();
        if (band >= 2) CrossCoreWaitFlag(FREE);
        Fixpipe(ring[band % 2 * AREA], l0c<float>(), FixpipeParamsV220(16, 16, 16, 16, false));
        CrossCoreSetFlag<2, $pipe>(FULL);
    }
}
if ASCEND_IS_AIV {
    const int lane = GetSubBlockIdx();
    auto part = in<float>(TPosition::VECCALC);
    for (int band = 0; band < BANDS; ++band) {
        CrossCoreWaitFlag(FULL);
        if (band < 2 && ($early)) CrossCoreSetFlag<2, PIPE_MTE2>(FREE);
        DataCopy(part, ring[band % 2 * AREA + lane * AREA / 2], AREA / 2 + $beyond);
        if (band < 2 && ($late)) CrossCoreSetFlag<2, PIPE_MTE2>(FREE);
        settle();
        DataCopy(gm<float>(result)[band * AREA + lane * AREA / 2], part, AREA / 2);
        settle();
    }
}
settle();
""")
RIGHT_RING = {"pipe": "PIPE_FIX", "early": "false", "late": "true", "beyond": "0"}
RINGS = {
    "right": {},
    "reads too much": {"beyond": "16"},
    "wrong pipe": {"pipe": "PIPE_MTE2"},
    "released early": {"early": "true", "late": "false"},
    "released early, and reads too much": {"early": "true", "late": "false", "beyond": "16"},
    "one lane is silent": {"late": "lane == 0"},
}
RING_BODIES = [RING.substitute(RIGHT_RING | change) for change in RINGS.values()]


def factors(rows):
    generator = torch.Generator().manual_seed(1)
    return torch.randn(rows, 16, generator=generator).half(), torch.randn(16, 16, generator=generator).half()


def ring(lab, name):
    return lab.run_cube(RING_BODIES, list(RINGS).index(name), *factors(64), torch.zeros(112, 16), "MIX_AIC_1_2")


@pytest.mark.parametrize("name", ["right", "reads too much"])
def test_a_ring_with_both_flags_gives_the_product(lab, name):
    a, b = factors(64)
    run = ring(lab, name)
    torch.testing.assert_close(run.output[:64], a.float() @ b.float())
    assert run.findings == []


def test_a_flag_on_another_pipe_does_not_cover_the_store(lab):
    run = ring(lab, "wrong pipe")
    (finding,) = run.findings
    assert (finding.kind.name, finding.severity) == ("cross-core-sync", "error")
    assert "CrossCoreSetFlag<2, PIPE_MTE2>(FULL)" in run.line(finding.location)
    assert "Set it on PIPE_FIX" in str(finding.message)


@pytest.mark.parametrize("name", ["released early", "released early, and reads too much"])
def test_a_slot_that_is_released_before_it_is_read_is_overwritten(lab, name):
    run = ring(lab, name)
    (finding,) = run.findings
    assert (finding.kind.name, finding.severity) == ("cross-core-sync", "error")
    assert "Fixpipe" in run.line(finding.location)
    assert "DataCopy(part" in run.line(finding.related[0].location)


def test_a_hang_names_the_flag_and_the_lane_that_owes_it(lab):
    run = ring(lab, "one lane is silent")
    (finding,) = [finding for finding in run.findings if finding.severity == "error"]
    words = " ".join(map(str, (finding.message, *finding.evidence)))
    assert "CrossCoreWaitFlag(FREE)" in run.line(finding.location)
    assert "cross-core flag 1" in words
    assert "of cube core 0 is for vector core 1 (lane 1 of block 0)" in words


# One core makes two products, from one buffer in L0A and in one place in L0C.
STEPS = Template("""
DataCopy(l1<half>(), gm<half>(first), 512);
DataCopy(l1<half>(4096), gm<half>(second), 256);
settle();
LoadData(l0b<half>(), l1<half>(4096), LoadData2DParams(0, 1, 1, 0, 0, true, 0));
for (int band = 0; band < 2; ++band) {
    LoadData(l0a<half>(), l1<half>(), LoadData2DParams(band, 1, 1, 0, 0, false, 0));
    $loaded
    Mmad(l0c<float>(), l0a<half>(), l0b<half>(), MmadParams(16, 16, 16, $product_flag, false, true));
    $used
    $summed
    FixpipeParamsV220 store(16, 16, 16, 16, false);
    store.unitFlag = $store_flag;
    Fixpipe(gm<float>(result)[band * 256], l0c<float>(), store);
    $stored
}
settle();
""")
EVENTS = {"loaded": "MTE1_M", "used": "M_MTE1", "summed": "M_FIX", "stored": "FIX_M"}
RIGHT_STEPS = {
    place: f"SetFlag<HardEvent::{event}>(EVENT_ID3); WaitFlag<HardEvent::{event}>(EVENT_ID3);"
    for place, event in EVENTS.items()
} | {"product_flag": 0, "store_flag": 0}
BY_UNIT_FLAG = {"summed": "", "stored": "", "product_flag": 3, "store_flag": 3}
ORDERS = {
    "events": {},
    "unit flags": BY_UNIT_FLAG,
    "sum is not released": BY_UNIT_FLAG | {"product_flag": 2},
    "store does not release": BY_UNIT_FLAG | {"store_flag": 2},
    **{event: {place: ""} for place, event in EVENTS.items()},
}
STEP_BODIES = [STEPS.substitute(RIGHT_STEPS | change) for change in ORDERS.values()]


def steps(lab, name):
    return lab.run_cube(STEP_BODIES, list(ORDERS).index(name), *factors(32), torch.zeros(32, 16))


@pytest.mark.parametrize("name", ["events", "unit flags"])
def test_events_or_unit_flags_order_the_pipes(lab, name):
    a, b = factors(32)
    run = steps(lab, name)
    torch.testing.assert_close(run.output, a.float() @ b.float())
    assert run.findings == []


@pytest.mark.parametrize("event", EVENTS.values())
def test_a_missing_event_of_the_cube_is_named(lab, event):
    errors = [finding for finding in steps(lab, event).findings if finding.severity == "error"]
    assert {finding.kind.name for finding in errors} == {"missing-sync"}
    assert f"The event {event} is missing" in str(errors[0].message)


@pytest.mark.parametrize(("name", "call"), [("sum is not released", "Fixpipe("), ("store does not release", "Mmad(")])
def test_a_unit_flag_that_is_never_answered_hangs(lab, name, call):
    run = steps(lab, name)
    (finding,) = [finding for finding in run.findings if finding.severity == "error"]
    assert finding.kind.name == "hang"
    assert call in run.line(finding.location)


LONG_SUM = Template("""
constexpr int K = 512, STEP = $step;
DataCopy(l1<half>(), gm<half>(first), Nd2NzParams(1, 16, K, 0, K, 16, 1, 0));
DataCopy(l1<half>(16384), gm<half>(second), K * 16);
settle();
LoadData(l0a<half>(), l1<half>(), LoadData2DParams(0, K / 16, 1, 0, 0, false, 0));
LoadData(l0b<half>(), l1<half>(16384), LoadData2DParams(0, K / 16, 1, 0, 0, true, 0));
for (int done = 0; done < K; done += STEP) {
    settle();
    Mmad(l0c<float>(), l0a<half>()[done * 16], l0b<half>()[done * 16], MmadParams(16, 16, STEP, 0, false, done == 0));
}
settle();
Fixpipe(gm<float>(result), l0c<float>(), FixpipeParamsV220(16, 16, 16, 16, false));
settle();
""")
LONG_SUMS = [LONG_SUM.substitute(step=step) for step in (512, 32)]


def test_a_sum_has_the_same_bits_on_every_host_for_every_split_and_in_torch(lab):
    generator = torch.Generator().manual_seed(2)
    a, b = torch.randn(16, 512, generator=generator).half(), torch.randn(512, 16, generator=generator).half()
    expected = torch.zeros(16, 16)
    for fractal in range(0, 512, 16):
        chain = torch.zeros(16, 16)
        for k in range(fractal, fractal + 16):
            chain += a[:, k, None].float() * b[k].float()
        expected += chain

    for number, portable in ((0, 0), (0, 1), (1, 0)):
        assert torch.equal(lab.run_cube(LONG_SUMS, number, a, b, expected * 0, portable=portable).output, expected)
    assert torch.equal((a.npu() @ b.npu()).cpu(), expected.half())
    assert torch.equal(torch.bmm(a.npu().expand(2, -1, -1), b.npu().expand(2, -1, -1)).cpu()[1], expected.half())
    exactly = lab.run_cube(LONG_SUMS, 0, a, b, expected * 0, summation=1).output
    assert torch.equal(exactly, (a.double() @ b.double()).float())
    assert not torch.equal(exactly, expected)
