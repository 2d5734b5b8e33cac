"""The compiler's own functions, on both chips, with the bare addresses that tile libraries give them."""

import pytest
import torch

COUNT = 128

FRAME = """
    pipe.Destroy();
    __ubuf__ float* u = (__ubuf__ float*)0; __ubuf__ float* v = (__ubuf__ float*)512;
    __ubuf__ float* w = (__ubuf__ float*)1024;
    copy_gm_to_ubuf(u, (__gm__ float*)first, 0, 1, 16, 0, 0); copy_gm_to_ubuf(v, (__gm__ float*)second, 0, 1, 16, 0, 0);
    if (ascend_emu::tiling_key() < 100) {{
        set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0); wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
    }}
    switch (ascend_emu::tiling_key() % 100) {{
    {}
    }}
    set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0); wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
    copy_ubuf_to_gm((__gm__ float*)result, w, 0, 1, 16, 0, 0);
"""
WITHOUT_THE_EVENT = 100
ON_A2 = {
    "vadd(w, u, v, 2, 1, 1, 1, 8, 8, 8);": torch.add,
    "vexp(w, u, 2, 1, 1, 8, 8);": lambda u, v: u.exp(),
    "vmuls(w, u, 3.0f, 2, 1, 1, 8, 0);": lambda u, v: 3 * u[:64].repeat(2),
    "set_mask_count(); set_vector_mask(0, 128); vmax(w, u, v, 1, 1, 1, 1, 8, 8, 8); set_mask_norm();": torch.maximum,
    "vconv_f322f32f(w, u, 2, 1, 1, 8, 8);": lambda u, v: u.floor(),
}
BY_REGISTERS = """__VEC_SCOPE__ {{
    vector_f32 p, q; uint32_t left = 128;
    for (uint16_t turn = 0; turn < 2; ++turn) {{
        vector_bool mask = plt_b32(left, POST_UPDATE);
        vlds(p, u, turn * 64, NORM); vlds(q, v, turn * 64, NORM);
        {}
        vsts(p, w, turn * 64, NORM_B32, mask);
    }}
}}"""
ON_950 = {
    BY_REGISTERS.format("vadd(p, p, q, mask, MODE_ZEROING);"): torch.add,
    BY_REGISTERS.format("vexpdif(p, p, q, mask, PART_EVEN);"): lambda u, v: (u - v).exp(),
    BY_REGISTERS.format("vector_bool less; vcmp_lt(less, p, q, mask); vsel(p, p, q, less);"): torch.minimum,
    BY_REGISTERS.format("vtrc(p, p, ROUND_C, mask);"): lambda u, v: u.ceil(),
    BY_REGISTERS.format("vcmax(q, p, mask); vdup(p, q, mask, POS_LOWEST, MODE_ZEROING);"): (
        lambda u, v: u.view(2, 64).amax(1).repeat_interleave(64)
    ),
}
NOT_EMULATED = "vadd(w);"
CASES = [("lab", ON_A2, code) for code in ON_A2] + [("lab_950", ON_950, code) for code in ON_950]


def run(lab, table, key, u, v):
    cases = "".join(f"case {number}: {{\n{code}\nbreak; }}\n" for number, code in enumerate([*table, NOT_EMULATED]))
    return lab.run(FRAME.format(cases), u, v, tiling_key=key)


@pytest.mark.parametrize(("chip", "table", "code"), CASES, ids=range(len(CASES)))
def test_what_they_compute(request, chip, table, code):
    u, v = 3 * torch.randn(2, COUNT)
    done = run(request.getfixturevalue(chip), table, list(table).index(code), u, v)
    assert done.findings == []
    torch.testing.assert_close(done.output, table[code](u, v))


@pytest.mark.parametrize(("chip", "table"), [("lab", ON_A2), ("lab_950", ON_950)], ids=["A2", "950"])
def test_they_are_checked_like_any_call_and_a_missing_form_is_named(request, chip, table):
    lab, (u, v) = request.getfixturevalue(chip), torch.randn(2, COUNT)
    assert ("missing-sync", "error") in run(lab, table, WITHOUT_THE_EVENT, u, v).kinds
    (gap,) = run(lab, table, len(table), u, v).findings
    assert gap.kind.name == "unsupported" and "the intrinsic vadd" in str(gap.message)
