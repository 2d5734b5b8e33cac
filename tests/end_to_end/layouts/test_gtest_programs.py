"""A program of GoogleTest cases, whose kernel is for Ascend 950 and calls a library of intrinsics."""

from support.projects import Project
from support.trees import write_tree

LIBRARY = """#pragma once
__aicore__ inline void fetch(__ubuf__ float* to, __gm__ float* from) { copy_gm_to_ubuf(to, from, 0, 1, 8, 0, 0); }
__aicore__ inline void put(__gm__ float* to, __ubuf__ float* from) { copy_ubuf_to_gm(to, from, 0, 1, 8, 0, 0); }
"""
PROGRAM = """#include <gtest/gtest.h>
#include <pto/moves.hpp>
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC::Reg;

__simd_vf__ void negate_twice(__ubuf__ float* values, __ubuf__ float* between, __ubuf__ float* result) {
    RegTensor<float> first, second;
    MaskReg all = CreateMask<float>();
    LoadAlign(first, values);
    Neg(first, first, all);
    StoreAlign(between, first, all);
    LoadAlign(second, between);
    Neg(second, second, all);
    StoreAlign(result, second, all);
}

__global__ __vector__ void same(__gm__ float* x, __gm__ float* y) {
    fetch((__ubuf__ float*)0, x);
    pipe_barrier(PIPE_ALL);
    asc_vf_call<negate_twice>((__ubuf__ float*)0, (__ubuf__ float*)256, (__ubuf__ float*)512);
    pipe_barrier(PIPE_ALL);
    put(y, (__ubuf__ float*)512);
}

void check(float value) {
    std::vector<float> given(64, value), back(64);
    float *x, *y;
    aclrtMalloc((void**)&x, 256, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&y, 256, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, 256, given.data(), 256, ACL_MEMCPY_HOST_TO_DEVICE);
    same<<<1, nullptr, nullptr>>>(x, y);
    aclrtSynchronizeStream(nullptr);
    aclrtMemcpy(back.data(), 256, y, 256, ACL_MEMCPY_DEVICE_TO_HOST);
    EXPECT_TRUE(back == given);
}

TEST(Same, positive) { check(2); }
TEST(Same, negative) { check(-3); }
TEST(Same, DISABLED_broken) { FAIL(); }
"""


def test_a_missing_barrier_is_found_and_repaired_with_no_soc(tmp_path):
    write_tree(tmp_path, {"tiles/pto/moves.hpp": LIBRARY})
    project = Project(tmp_path / "same", lambda root: write_tree(root, {"main.cpp": PROGRAM}))
    report = project.report("debug", "-I", tmp_path / "tiles")
    finding = report["findings"][0]
    assert (report["exit"], report["tests"], finding["kind"]) == (1, {"failed": 2}, "missing-membar")
    assert project.line(finding).strip() == "LoadAlign(second, between);"

    barrier = "    {0}LocalMemBar<{0}MemType::VEC_STORE, {0}MemType::VEC_LOAD>();\n".format("AscendC::Reg::")
    assert f"+{barrier}" in report["patch"]
    project.edit(project.root / "main.cpp", "    LoadAlign(second", f"{barrier}    LoadAlign(second")
    assert project.report("verify", "-I", tmp_path / "tiles")["tests"] == {"passed": 2}

    project.edit(project.root / "main.cpp", "    pipe_barrier(PIPE_ALL);\n    put(", "    put(")
    finding = project.report("verify", "-I", tmp_path / "tiles")["findings"][0]
    assert (finding["kind"], finding["file"]) == ("missing-sync", "main.cpp")


def test_the_tile_library_s_auto_mode_is_not_checked(tmp_path):
    build = "project(same)\nadd_executable(same main.cpp)\ntarget_compile_options(same PRIVATE --cce-pto-auto-enable)"
    files = {"main.cpp": PROGRAM, "include/pto/moves.hpp": LIBRARY, "CMakeLists.txt": build}
    report = Project(tmp_path / "same", lambda root: write_tree(root, files)).report("verify")
    assert report["exit"] == 2 and "auto mode" in report["reason"]


TILE = """
enum class TileType { Vec, Mat, Left, Right, Acc };
struct Tile {
    static constexpr TileType Loc = TileType::Vec;
    static constexpr int Rows = 4, Cols = 16, RowStride = 16;
    static constexpr bool isBoxedLayout = false;
    float* data() const { return reinterpret_cast<float*>(256); }
};
"""


def test_inspect_shows_registers_masks_and_tiles(tmp_path):
    write_tree(tmp_path, {"tiles/pto/moves.hpp": LIBRARY + TILE})
    program = PROGRAM.replace("    put(y,", "    Tile between; put(y,")
    project = Project(tmp_path / "same", lambda root: write_tree(root, {"main.cpp": program}))

    def shown(text, *more):
        at = f"main.cpp:{program[: program.index(text)].count(chr(10)) + 1}"
        report = project.report("inspect", "--at", at, "--test", "positive", "-I", tmp_path / "tiles", *more)
        return [(value["name"], value["place"], value["shape"], set(value["values"])) for value in report["values"]]

    assert shown("Neg(first") == [("first", "register", [64], {-2}), ("all", "register", [64], {1})]
    assert shown("put(y", "--show", "between") == [("between", "UB", [4, 16], {-2})]
