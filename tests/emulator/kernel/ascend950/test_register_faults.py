"""The mistakes that are particular to vector functions, each beside code that looks like it and is right."""

import pytest
import torch

LANES = 64

FRAME = """__VEC_SCOPE__ {{
    Reg::RegTensor<float> u, v, w; Reg::UnalignReg carry;
    Reg::MaskReg all = Reg::CreateMask<float>(), some = Reg::CreateMask<float, Reg::MaskPattern::VL16>();
    __ubuf__ float* from = at<float>(a); __ubuf__ float* to = at<float>(y); __ubuf__ float* spare = at<float>(work);
    Reg::LoadAlign(u, from);
    {}
}}"""
BARRIER = "Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_{}>();"
RELOAD = "Reg::StoreAlign(spare, u, all);\n{}\nReg::LoadAlign(v, spare); // here\nReg::StoreAlign(to, v, all);"
OVERWRITE = "Reg::Duplicate(v, 0.0f); Reg::StoreAlign(to, v, all);\n{}\nReg::StoreAlign(to, u, all); // here"
COUNTED = "uint32_t count = 32;\nall = Reg::UpdateMask<{}>(count); // here\nReg::StoreAlign(to, u, all);"
SUMMED = """Reg::Duplicate(w, 0.0f); Reg::Add(w, w, u, all);
    Reg::Add<float, Reg::MaskMergeMode::{}>(w, w, u, some); // here
    Reg::Reduce<ReduceType::SUM>(v, w, all); Reg::StoreAlign(to, v, all);"""
UNALIGNED = "Reg::StoreUnAlign(to, u, carry, 21); // here\n{}"
PRIMED = "{}\nReg::LoadUnAlign(v, carry, from + 1); // here\nReg::StoreAlign(to, v, all);"
STALE = "Reg::LoadAlign(v, spare); Reg::Select(w, u, v, some); Reg::StoreAlign(to, w, {});"
# By name: the kind, the frame, and what goes into it to be wrong and to be right.
CASES = {
    "load after store": ("missing-membar", RELOAD, BARRIER.format("STORE"), BARRIER.format("LOAD")),
    "store after store": ("missing-membar", OVERWRITE, "", BARRIER.format("STORE")),
    "mask": ("mask-width", COUNTED, "half", "float"),
    "accumulator": ("zeroed-lanes", SUMMED, "ZEROING", "MERGING"),
    "flush": ("unaligned-protocol", UNALIGNED, "", "Reg::StoreUnAlignPost(to, carry, 0);"),
    "priming": ("unaligned-protocol", PRIMED, "", "Reg::LoadUnAlignPre(carry, from + 1);"),
}
BODIES = {
    **{(name, False): FRAME.format(frame.format(wrong)) for name, (_, frame, wrong, _) in CASES.items()},
    **{(name, True): FRAME.format(frame.format(right)) for name, (_, frame, _, right) in CASES.items()},
    **{mask: FRAME.format(STALE.format(mask)) for mask in ("all", "some")},
}


@pytest.mark.parametrize("name", CASES)
def test_the_mistake_changes_the_output_and_is_named_at_its_line(lab_950, name):
    a = torch.arange(1.0, 2 * LANES)
    right, wrong = (lab_950.run_named(BODIES, (name, is_right), a) for is_right in (True, False))
    assert right.remarks == []
    assert not torch.equal(wrong.output, right.output)
    lines = [wrong.line(remark.location) for remark in wrong.remarks if remark.kind.name == CASES[name][0]]
    assert [line.endswith("// here") for line in lines] == [True]


def test_stale_lanes_matter_only_if_they_are_stored(lab_950):
    a = torch.arange(1.0, LANES + 1)
    masked, stored = (lab_950.run_named(BODIES, mask, a) for mask in ("some", "all"))
    assert masked.findings == [] and torch.equal(masked.output, a * (a <= 16))
    assert stored.from_poison.tolist() == list(range(16 * a.itemsize, a.nbytes))
