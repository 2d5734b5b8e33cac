"""The host's Matmul tiler, against the limits in the vendor's reference and against runs of the vendor's tiler."""

import random
import re
import subprocess
from dataclasses import astuple, dataclass, replace
from types import SimpleNamespace

import pytest
from ascend_precision.backends.cpu.stand_ins import HOST_INCLUDE, INCLUDE, ROOT

FLOAT, HALF, INT8, BFLOAT16, FLOAT8 = 0, 1, 2, 27, 35
BYTES = {FLOAT: 4, HALF: 2, INT8: 1, BFLOAT16: 2}
FIRST_M, FIRST_N = 1, 2
L1, L0_OPERAND, L0C, BIAS_TABLE = 512 * 1024 - 256, 64 * 1024, 128 * 1024, 1024
DECIDING = ("usedCoreNum", "singleCoreM", "singleCoreN", "baseM", "baseN", "stepM", "stepN", "iterateOrder")

# Reads one `Settings` a line, and prints the answer through the host's class of tiling data.
DRIVER = """
#include <iostream>
#include "ascend_emu_host/matmul_tiling.h"
using namespace matmul_tiling;

int chosen, times_asked, was_certain;
uint64_t ascend_emu::usable_ub_bytes() { return 192 * 1024 - 256; }
uint64_t ascend_emu::l0c_bytes() { return 128 * 1024; }
uint32_t ascend_emu::npu_arch() { return 2201; }
void ascend_emu::not_built(const char* what) { std::cerr << what; std::exit(1); }
void ascend_emu::note_host_hazard(const char*, const Json&) {}
int64_t ascend_emu::tiling_choice(bool certain) { ++times_asked; was_certain = certain; return chosen; }

int main() {
    int m, n, k, cores, type, turns_a, turns_b, bias, shaped, base_m, base_n, share_m, share_n, order, unit, batches;
    while (std::cin >> m >> n >> k >> cores >> type >> turns_a >> turns_b >> bias >> shaped >> base_m >> base_n >>
           share_m >> share_n >> order >> unit >> batches >> chosen) {
        MultiCoreMatmulTiling tiler(*platform_ascendc::PlatformAscendCManager::GetInstance());
        const DataType sum = DataType(type) == DataType::DT_INT8 ? DataType::DT_INT32 : DataType::DT_FLOAT;
        tiler.SetDim(cores);
        tiler.SetAType(TPosition::GM, CubeFormat::ND, DataType(type), turns_a);
        tiler.SetBType(TPosition::GM, CubeFormat::ND, DataType(type), turns_b);
        tiler.SetCType(TPosition::GM, CubeFormat::ND, sum);
        tiler.SetBiasType(TPosition::GM, CubeFormat::ND, sum);
        tiler.EnableBias(bias);
        tiler.SetOrgShape(m, n, k);
        if (shaped) tiler.SetShape(m, n, k);
        tiler.SetFixSplit(base_m, base_n);
        tiler.SetSingleShape(share_m, share_n);
        tiler.SetTraverse(MatrixTraverse(order));
        tiler.SetAlignSplit(unit, unit, -1);
        if (batches) {
            tiler.SetBatchInfoForNormal(batches, 1, m, n, k);
            tiler.SetBatchNum(batches);
        }
        optiling::TCubeTiling tiling;
        times_asked = 0;
        std::cout << tiler.GetTiling(tiling);
        int32_t used, down, across, words[50];
        tiler.GetCoreNum(used, down, across);
        tiling.SaveToBuffer(words, sizeof(words));
        for (int value : {times_asked, was_certain, down, across}) std::cout << ' ' << value;
        for (int word : words) std::cout << ' ' << word;
        std::cout << '\\n';
    }
}
"""


@dataclass(frozen=True)
class Settings:
    m: int
    n: int
    k: int
    cores: int = 2
    type: int = HALF
    turns_a: bool = False
    turns_b: bool = False
    bias: bool = False
    shaped: bool = True  # whether SetShape is called, and not just SetOrgShape
    base_m: int = -1
    base_n: int = -1
    share_m: int = -1
    share_n: int = -1
    order: int = 0
    unit: int = -1
    batches: int = 0
    choice: int = 0


def ceil_div(whole, part):
    return -(-whole // part)


def deciding(tiling):
    return tuple(getattr(tiling, name) for name in DECIDING)


@pytest.fixture(scope="module")
def tile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiler")
    sources = "".join(f'#include "{path}"\n' for path in sorted((ROOT / "host" / "tiler").glob("*.cpp")))
    (folder / "driver.cpp").write_text(sources + DRIVER, encoding="utf-8")
    flags = ["-std=c++17", "-D_GLIBCXX_ASSERTIONS", f"-I{INCLUDE}", f"-I{HOST_INCLUDE}"]
    subprocess.run(["g++", *flags, folder / "driver.cpp", "-o", folder / "driver"], check=True)
    # The names come from the kernel's structure and the values from the host's class, so the two have to agree.
    header = (INCLUDE / "kernel_tiling" / "kernel_tiling.h").read_text(encoding="utf-8")
    fields = re.findall(r"(\w+) = 0", header.partition("struct TCubeTiling {")[2].partition("};")[0])
    names = ["status", "times_asked", "certain", "down", "across", *fields]

    def run(*requests):
        lines = "\n".join(" ".join(str(int(value)) for value in astuple(request)) for request in requests)
        output = subprocess.run([folder / "driver"], input=lines, text=True, capture_output=True, check=True).stdout
        return [
            SimpleNamespace(**dict(zip(names, map(int, line.split()), strict=True))) for line in output.splitlines()
        ]

    return run


def random_settings(generator):
    def length():
        return generator.choice(
            [
                generator.randint(1, 40),
                generator.randint(17, 900),
                generator.randint(900, 20000),
                2 ** generator.randint(4, 14),
            ]
        )

    def sometimes(*values):
        return generator.choice(values) if generator.random() < 0.25 else -1

    settings = Settings(
        m=length(),
        n=length(),
        k=length(),
        cores=generator.choice([1, 2, 8, 20, 24, 40, 48]),
        type=generator.choice(list(BYTES)),
        turns_a=generator.random() < 0.3,
        turns_b=generator.random() < 0.3,
        bias=generator.random() < 0.3,
        order=generator.choice([0, 0, FIRST_M, FIRST_N]),
    )
    if generator.random() < 0.25:
        return replace(settings, shaped=False)
    settings = replace(settings, base_m=sometimes(16, 64, 128), base_n=sometimes(32, 128, 256))
    if generator.random() < 0.2:
        return replace(settings, share_m=min(settings.m, length()), share_n=min(settings.n, length()))
    return settings


def check_limits(settings, tiling):
    size = BYTES[settings.type]
    assert tiling.baseM % 16 == tiling.baseN % 16 == 0
    c0 = 32 // size
    assert tiling.baseK % (c0 if settings.turns_b and not settings.turns_a else max(c0, 16)) == 0
    assert {tiling.dbL0A, tiling.dbL0B, tiling.dbL0C} <= {1, 2}
    assert 0 < tiling.baseM * tiling.baseK * size * tiling.dbL0A <= L0_OPERAND
    assert 0 < tiling.baseN * tiling.baseK * size * tiling.dbL0B <= L0_OPERAND
    assert tiling.baseM * tiling.baseN * 4 * tiling.dbL0C <= L0C
    bias = 4 * tiling.baseN if settings.bias else 0
    assert bias <= BIAS_TABLE
    assert (tiling.baseM * tiling.depthA1 + tiling.baseN * tiling.depthB1) * tiling.baseK * size + bias <= L1
    windows = []
    for step, step_k, depth in (
        (tiling.stepM, tiling.stepKa, tiling.depthA1),
        (tiling.stepN, tiling.stepKb, tiling.depthB1),
    ):
        assert min(step, step_k) > 0
        assert depth in (step * step_k, 2 * step * step_k)
        windows.append(ceil_div(tiling.singleCoreK, tiling.baseK * step_k))
        assert step == 1 or windows[-1] == 1
    assert max(windows) % min(windows) == 0


def check_settings(settings, tiling):
    assert (settings.m, settings.n, settings.k, settings.k) == (tiling.M, tiling.N, tiling.Ka, tiling.Kb)
    assert tiling.singleCoreK == settings.k
    assert tiling.isBias == settings.bias
    assert settings.base_m in (-1, tiling.baseM)
    assert settings.base_n in (-1, tiling.baseN)
    assert tiling.iterateOrder in {0: (0, 1), FIRST_M: (0,), FIRST_N: (1,)}[settings.order]
    if settings.share_m == -1:
        parts = ceil_div(settings.m, tiling.singleCoreM) * ceil_div(settings.n, tiling.singleCoreN)
        assert parts <= tiling.usedCoreNum <= settings.cores
    else:
        assert (tiling.singleCoreM, tiling.singleCoreN) == (settings.share_m, settings.share_n)
        assert tiling.usedCoreNum == settings.cores


@pytest.mark.parametrize("choice", [0, 1, 2])
def test_every_tiling_is_legal_covers_the_matrix_and_honours_the_settings(tile, choice):
    generator = random.Random(choice)
    requests = [replace(random_settings(generator), choice=choice) for _ in range(1500)]
    for settings, tiling in zip(requests, tile(*requests), strict=True):
        assert tiling.times_asked == 1
        if tiling.status == -1:
            assert (settings.base_m, settings.base_n) != (-1, -1), settings
            continue
        check_limits(settings, tiling)
        check_settings(settings, tiling)


def test_the_three_choices_differ_where_there_is_freedom(tile):
    tilings = tile(*(Settings(1000, 3000, 512, cores=24, choice=choice) for choice in range(3)))
    assert len(set(map(deciding, tilings))) == 3
    assert len({(tiling.singleCoreM, tiling.singleCoreN) for tiling in tilings}) > 1
    assert len({(tiling.baseM, tiling.baseN) for tiling in tilings}) > 1


def test_settings_that_leave_no_freedom_get_one_tiling(tile):
    fixed = Settings(128, 128, 64, base_m=64, base_n=128, share_m=64, share_n=128, order=FIRST_N)
    tilings = tile(*(replace(fixed, choice=choice) for choice in range(3)))
    assert {deciding(tiling) for tiling in tilings} == {(2, 64, 128, 64, 128, 1, 1, 1)}
    assert all(tiling.certain for tiling in tilings)


def test_an_alignment_that_the_usual_tiling_misses_is_honoured_by_the_others(tile):
    usual, *others = tile(*(Settings(8205, 5921, 2949, unit=64, choice=choice) for choice in range(3)))
    assert not usual.certain
    assert all(tiling.singleCoreM % 64 == tiling.singleCoreN % 64 == 0 for tiling in others)


def test_batches_are_passed_on(tile):
    (tiling,) = tile(Settings(32, 48, 64, cores=1, batches=3))
    assert (tiling.ALayoutInfoB, tiling.BLayoutInfoB, tiling.CLayoutInfoB, tiling.BatchNum) == (3, 1, 3, 3)
    assert (tiling.ALayoutInfoS, tiling.BLayoutInfoS, tiling.ALayoutInfoD, tiling.CLayoutInfoS2) == (32, 48, 64, 48)


def test_a_type_of_another_chip_is_refused(tile):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        tile(Settings(64, 64, 64, type=FLOAT8))
    assert "data type" in refusal.value.stderr


# The expected values from here on are what the vendor's tiler gave.
@pytest.mark.parametrize(
    "settings",
    [
        Settings(128, 128, 256, base_m=128, base_n=128),
        Settings(384, 128, 256, base_m=128, base_n=128),
        Settings(4096, 4096, 256, base_m=256, base_n=256),
    ],
)
def test_a_base_block_beyond_a_share_or_beyond_l0c_fails_and_leaves_zeros(tile, settings):
    (tiling,) = tile(settings)
    assert tiling.status == -1
    assert not any(deciding(tiling))


def test_shares_can_add_up_to_more_than_the_matrix(tile):
    ragged, one_row = tile(Settings(8205, 5921, 2949, base_m=128, base_n=128), Settings(1, 4096, 256))
    assert (ragged.singleCoreN, ragged.down, ragged.across) == (2968, 1, 2)
    assert one_row.singleCoreM == 16


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (Settings(1000, 3000, 512, cores=24), (24, 126, 1003, 128, 256, 1, 1, 1)),
        (Settings(1896, 384, 512, cores=20, type=FLOAT, bias=True), (15, 127, 384, 128, 256, 1, 1, 0)),
        (Settings(259, 2048, 896, cores=20), (16, 136, 256, 128, 256, 1, 1, 0)),
        (Settings(100, 100, 100, cores=48), (28, 28, 16, 32, 16, 1, 1, 0)),
        (Settings(2000, 600, 96, cores=8, type=INT8, turns_b=True), (8, 1000, 152, 256, 128, 4, 2, 0)),
        (Settings(512, 1024, 128, cores=1, base_m=64, base_n=64), (1, 512, 1024, 64, 64, 8, 16, 0)),
        (Settings(1024, 640, 256, base_m=128, base_n=128, type=BFLOAT16), (2, 512, 640, 128, 128, 1, 5, 0)),
        (Settings(700, 5000, 4096, cores=40, turns_a=True, turns_b=True), (40, 704, 126, 256, 128, 1, 1, 0)),
        (Settings(7296, 28926, 735, cores=4), (4, 7296, 7232, 128, 256, 1, 1, 0)),
        (Settings(4096, 7168, 1024, cores=24, shaped=False), (24, 1024, 1280, 128, 256, 1, 1, 0)),
        (Settings(150, 111, 552, cores=48, turns_b=True, shaped=False), (36, 40, 13, 48, 16, 1, 1, 0)),
    ],
)
def test_the_fields_that_decide_results_are_the_vendors(tile, settings, expected):
    (tiling,) = tile(settings)
    assert deciding(tiling) == expected


def test_a_small_product_without_set_shape_is_not_certain(tile):
    with_shape, without = tile(*(Settings(291, 68, 448, cores=29, shaped=shaped) for shaped in (True, False)))
    assert with_shape.certain
    assert not without.certain
