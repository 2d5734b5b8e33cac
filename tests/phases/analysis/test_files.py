"""One pair of tensors, saved in every way that `compare` reads; and files that it must refuse."""

import os
import pickle

import ml_dtypes
import numpy as np
import pytest
import safetensors.torch
import torch
from ascend_precision.core.errors import NotChecked
from ascend_precision.phases.analysis.compare import Reading, compare_files
from ascend_precision.phases.analysis.tiling import Lengths

EXPECTED = (np.arange(48).reshape(6, 8) / 8 - 2).astype(np.float16)
ACTUAL = EXPECTED.copy()
ACTUAL[2, 3] = 7.5
HEADER = "DumpTensor: desc={}, addr=0x40, data_type=float16, position=UB, dump_size={}\n"


@pytest.fixture
def compared(tmp_path):
    np.save(tmp_path / "expected.npy", EXPECTED)

    def compare(name, content=None, expected="expected.npy", **reading):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return compare_files(tmp_path / name, tmp_path / expected, Reading(**reading), None, Lengths())

    return compare


def finds_the_error(comparison):
    (figures,) = comparison.outputs
    return (figures.mismatches, figures.first_error.coord, figures.first_error.actual) == (1, (2, 3), 7.5)


def table(separator, values=ACTUAL, form="{}"):
    return "".join(separator.join(map(form.format, row)) + "\n" for row in values.tolist())


TEXTS = {
    "lines": table("\n"),
    "commas": table(","),
    "commas and spaces": table(", ").replace("\n", ",\n"),
    "semicolons": table(";"),
    "decimal commas": table(";").replace(".", ","),
    "tabs": table("\t"),
    "savetxt": table(" ", form="{:.18e}"),
    "quoted": table(",", form='"{}"'),
    "printed": f"tensor({ACTUAL.tolist()}, device='npu:0', dtype=torch.float16)",
    "dump": HEADER.format(2, 48) + "[" + table(", ", form="{:f}").replace("\n", ",\n")[:-2] + "]\n",
    "shaped dump": "opType=X, DumpHead: AIV-0, CoreType=AIV, block dim=1\nCANN Version: 8.0, TimeStamp: 1\n"
    + HEADER.format(2, 48)
    + "shape is [7, 8], dumpSize is 48, data is not enough.\n[["
    + table(",", form="{:f}").replace("\n", "],\n[")
    + "-,-,-,-,-,-,-,-]]\n",
    "dumps of two cores": "".join(
        f"[AIV Block {core}/2] {HEADER.format(0, 24)}{ACTUAL[3 * core :][:3].ravel().tolist()}\n" for core in (1, 0)
    ),
}
SAVINGS = {
    "plain": lambda text: text.encode(),
    "crlf and bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "title": lambda text: f"输出 of run 7\n\n{text}\n\n".encode("gbk"),
    "utf-16": lambda text: text.encode("utf-16"),
    "big-endian utf-16": lambda text: f"\ufeff输出\n{text}".encode("utf-16-be"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("layout", TEXTS)
def test_text(layout, saving, compared):
    assert finds_the_error(compared("actual.txt", SAVINGS[saving](TEXTS[layout])))


def test_binary_formats(compared, tmp_path):
    np.save(tmp_path / "fortran.npy", np.asfortranarray(ACTUAL).astype(">f2"))
    np.savez_compressed(tmp_path / "a.npz", y=ACTUAL)
    torch.save({"y": torch.tensor(ACTUAL).t().contiguous().t().requires_grad_()}, tmp_path / "a.pt")
    safetensors.torch.save_file({"y": torch.tensor(ACTUAL)}, tmp_path / "a.safetensors")
    for name in ("fortran.npy", "a.npz", "a.pt", "a.safetensors"):
        assert finds_the_error(compared(name))
    assert finds_the_error(compared("a.bin", ACTUAL.tobytes(), dtype="float16"))
    (tmp_path / "e.bin").write_bytes(EXPECTED.tobytes())
    assert finds_the_error(compared("a.bin", expected="e.bin", dtype="float16", shape=(6, 8)))


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "int64", "uint8", "bool"])
def test_torch_and_safetensors_agree_on_each_type(dtype, compared, tmp_path):
    values = torch.tensor([0.0, 1, 2, 4]).to(getattr(torch, dtype))
    torch.save(values, tmp_path / "a.pt")
    safetensors.torch.save_file({"y": values}, tmp_path / "same.safetensors")
    np.save(tmp_path / "other.npy", np.array([1.0, 1, 2, 4]))
    assert compared("a.pt", expected="same.safetensors").outputs[0].mismatches == 0
    differing = compared("a.pt", expected="other.npy")
    assert (differing.outputs[0].dtype, differing.outputs[0].first_error.index) == (dtype, 0)
    assert [str(note) for note in differing.notes] == [f"The types differ: {dtype} against float64."]


def test_bfloat16_in_a_numpy_file_needs_its_name(compared, tmp_path):
    np.save(tmp_path / "a.npy", ACTUAL.astype(ml_dtypes.bfloat16))
    with pytest.raises(NotChecked, match="--dtype"):
        compared("a.npy")
    assert finds_the_error(compared("a.npy", dtype="bfloat16"))


def test_several_tensors_are_paired_by_name(compared, tmp_path):
    np.savez(tmp_path / "a.npz", mean=EXPECTED[0], y=ACTUAL)
    np.savez(tmp_path / "e.npz", y=EXPECTED, mean=EXPECTED[0], spare=EXPECTED)
    found = compared("a.npz", expected="e.npz")
    assert {figures.output: figures.mismatches for figures in found.outputs} == {"mean": 0, "y": 1}
    assert [str(difference) for difference in found.differences] == ["only e.npz has spare"]
    assert finds_the_error(compared("a.npz", key="y"))
    with pytest.raises(NotChecked, match=r"mean, y\. Choose"):
        compared("a.npz")


def test_shapes_are_never_broadcast(compared, tmp_path):
    for shape in ((1, 6, 8), (48,)):
        np.save(tmp_path / "a.npy", EXPECTED.reshape(shape))
        (difference,) = compared("a.npy").differences
        assert str(difference) == f"the shapes differ: {list(shape)} and [6, 8]"


def test_large_integers_in_text_are_exact(compared, tmp_path):
    (tmp_path / "e.txt").write_text(f"{2**62}\n3\n")
    assert compared("a.txt", f"{2**62 + 1}\n3\n", expected="e.txt").outputs[0].mismatches == 1


def test_a_dump_is_not_blamed_for_its_six_decimals(compared, tmp_path):
    np.save(tmp_path / "e.npy", np.array([1.2345e-5, 2.5e-7], np.float32))
    dump = HEADER.format(0, 2).replace("float16", "float32")
    assert compared("a.log", dump + "[0.000012, 0.000000]", expected="e.npy").outputs[0].mismatches == 0
    assert compared("a.log", dump + "[0.000014, 0.000000]", expected="e.npy").outputs[0].mismatches == 1


@pytest.mark.parametrize(
    ("name", "content", "reading", "cause"),
    [
        ("a.txt", b"", {}, "is empty"),
        ("a.txt", "title\n", {}, "holds no numbers"),
        ("a.txt", table("\n").replace(".", ","), {}, "separator is ambiguous"),
        ("a.txt", table(",")[:-12], {}, "has 46 values.*truncated"),
        ("a.txt", table(",").replace("7.5", ""), {}, "line 3, has an empty field"),
        ("a.txt", table(",").replace("7.5", "7.5x"), {}, "line 3, has '7.5x'"),
        ("a.txt", "[1.0, 2.0, ..., 3.0]", {}, "shortened"),
        ("a.txt", TEXTS["dump"][:-30], {}, "dump at line 1 is truncated"),
        ("a.txt", table(","), {"dtype": "int32"}, "no int32"),
        ("a.dat", ACTUAL.tobytes(), {}, "not text"),
        ("a.txt", table(",").encode("utf-16")[:-1], {}, "not text"),
        ("a.bin", ACTUAL.tobytes(), {}, "Give --dtype"),
        ("a.bin", ACTUAL.tobytes()[:-1], {"dtype": "float16"}, "no whole number"),
        ("a.bin", ACTUAL.tobytes(), {"dtype": "float32"}, "has 24 values.*wrong type"),
        ("a.bin", ACTUAL.tobytes()[:-2], {"dtype": "float16", "shape": (6, 8)}, "takes 96.*truncated"),
        ("a.safetensors", safetensors.torch.save({"y": torch.tensor(ACTUAL)})[:-2], {}, "is truncated"),
        ("a.safetensors", b"nonsense", {}, "header"),
        ("a.npz", b"PK\3\4 and no more", {}, "not a whole numpy file"),
        ("a.pt", b"PK\3\4 and no more", {}, "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_file_is_refused_with_its_cause(name, content, reading, cause, compared):
    with pytest.raises(NotChecked, match=cause):
        compared(name, content, **reading)


def test_an_ambiguous_separator_can_be_settled(compared):
    assert finds_the_error(compared("a.txt", table("\n").replace(".", ","), separator="line"))


def test_no_pickle_is_run(compared, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(MakesAFolder(), tmp_path / "a.pt")
    np.save(tmp_path / "a.npy", np.array([MakesAFolder()], object))
    (tmp_path / "bare.pt").write_bytes(pickle.dumps(MakesAFolder()))
    for name in ("a.pt", "a.npy", "bare.pt"):
        with pytest.raises(NotChecked):
            compared(name)
    assert not (tmp_path / "ran").exists()
