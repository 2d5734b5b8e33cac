"""Whatever in a file could be data is compared, or the file is refused."""

import zipfile

import numpy as np
import pytest
import torch
from ascend_precision.backends.runner.capture import read_capture
from ascend_precision.core.errors import NotChecked
from ascend_precision.phases.analysis.compare import Reading, compare_files
from ascend_precision.phases.analysis.tiling import Lengths


def compared(actual, expected):
    return compare_files(actual, expected, Reading(), None, Lengths())


@pytest.fixture
def texts(tmp_path):
    def compare(actual, expected):
        (tmp_path / "a.txt").write_text(actual)
        (tmp_path / "e.txt").write_text(expected)
        (figures,) = compared(tmp_path / "a.txt", tmp_path / "e.txt").outputs
        return figures.mismatches, figures.elements

    return compare


HEADER = "DumpTensor: desc=1, addr=0x40, data_type=float32, position=UB"
FOUR_VALUES = [
    "npu result: tensor([[@, 2.5],\n        [3.5, 4.5]])",
    "the output is [[@ 2.5]\n [3.5 4.5]]",
    "y = [@,\n2.5,\n3.5,\n4.5]",
    "my result: @ 2.5\n3.5 4.5",
    "out,@,2.5\n3.5,4.5",
    "row 0: @, 2.5\nrow 1: 3.5, 4.5",
    "a;@;2.5\nb;3.5;4.5",
    "y[0] = @\ny[1] = 2.5\ny[2] = 3.5\ny[3] = 4.5",
    "2025-03-01 10:00:01,123 INFO out: [@, 2.5, 3.5, 4.5]",
    "torch.Size([4]) tensor([@, 2.5, 3.5, 4.5], requires_grad=True)",
    "(tensor([1.5, 2.5], device='npu:0'), tensor([@, 4.5], dtype=torch.float16))",
    "tensor([1.5, 2.5], dtype=torch.float16) tensor([@, 4.5],\n    dtype=torch.float16)",
    "[np.float32(@), np.float32(2.5), np.float32(3.5), np.float32(4.5)]",
    "output of run 7, shape (2, 2)\n@,2.5,\n3.5,4.5,\n",
    ",0,1\n0,@,2.5\n1,3.5,4.5\n",
    ",left,right\n0,@,2.5\n1,3.5,4.5\n",
    "\t@\n\t2.5\n\n\t3.5\n\t4.5\n",
    f"{HEADER}\n[1.5, 2.5]\n[@, 4.5]\n[INFO] done",
    f"[INFO] 10:00:01 {HEADER}, dump_size=4\n[WARN] 10:00:02 [1.5, 2.5,\n[INFO] 10:00:03 @, 4.5]",
    f"2025-03-01T10:00:01.5Z {HEADER}\n2025-03-01T10:00:02.25Z \n2025-03-01T10:00:02.25Z [@, 2.5, 3.5, 4.5]",
    f"\x1b[32mINFO\x1b[0m {HEADER}\n\x1b[32mINFO\x1b[0m [@, 2.5, 3.5, 4.5]\x1b[0m",
    f"[0] [AIV Block 0/1] {HEADER}\n[0] [@, 2.5, 3.5, 4.5]",
    f"12: {HEADER}\n13: shape is [2, 2]\n14: [[@, 2.5],\n15: [3.5, 4.5]]",
    f"[INFO] {HEADER}\n[@, 2.5,\n3.5, 4.5]",
]


@pytest.mark.parametrize("form", FOUR_VALUES)
def test_every_value_is_compared(form, texts):
    assert texts(form.replace("@", "9.5"), form.replace("@", "1.5")) == (1, 4)
    assert texts(form.replace("@", "1.5"), form.replace("@", "1.5")) == (0, 4)


@pytest.mark.parametrize(
    ("actual", "expected", "cause"),
    [
        ("1.5,2.5,\n,3.5,4.5", ",1.5,2.5\n3.5,4.5,", "line 1, has an empty field"),
        ("1.5,2.5,\n3.5,4.5,5.5", "1.5,2.5,3.5\n4.5,5.5,", "line 1, has an empty field"),
        ("1.5\t2.5\t\n3.5\t4.5\t", "\t1.5\t2.5\n\t3.5\t4.5", "line 1, has an empty field"),
        ("1.5\t\n\t2.5", "\t1.5\n2.5\t", "line 1, has an empty field"),
        ("1.5,2.5\n,\n3.5,4.5", "1.5,2.5\n3.5,4.5\n,", "line 2, is an empty row"),
        ('""\n1.5\n2.5', '1.5\n2.5\n""', "line 1, is an empty row"),
        ("1.5\n\n2.5\n3.5", "1.5\n2.5\n\n3.5", "line 2, is an empty row"),
        ("result: 9.5\n2.5\n3.5", "result: 1.5\n2.5\n3.5", "line 1, has '9.5' among words"),
        ("n/a,2.5\n3.5,4.5", "n/a,2.5\n3.5,4.5", "line 1, has 'n/a'"),
        ("1.5,2.5\n(3.5),4.5", "1.5,2.5\n3.5,4.5", "line 2, has '.3.5.'"),
        ("9.5f\n2.5", "1.5f\n2.5", "line 1, has '9.5f' among words"),
        ("mean 9.5 var 2\n1.5 2.5", "mean 1.5 var 2\n1.5 2.5", "line 1, has '9.5' among words"),
        ("y: [9.5, ..., 2.5]\n[1.5]", "y: [9.5, ..., 2.5]\n[1.5]", "line 1"),
        (f"{HEADER}\n[1.5]\nDumpTensor: desc=1, add\n[9.5]", f"{HEADER}\n[1.5]", "line 3 has a damaged header"),
    ],
)
def test_what_may_be_data_is_not_passed_over(actual, expected, cause, texts):
    with pytest.raises(NotChecked, match=cause):
        texts(actual, expected)


def test_titles_and_empty_rows_that_cannot_be_data_are_harmless(texts):
    assert texts("run 7, 2025-03-01 10:00\n1.5,2.5\n,\n3.5,4.5", "run 8\n\n1.5,2.5,\n3.5,4.5\n\n") == (0, 4)


@pytest.mark.parametrize(
    ("actual", "expected", "name"),
    [
        (0.5, 0.25, "n"),
        (3, 4, "n"),
        (True, False, "n"),
        ([[1.5, 2]], [[1.5, 3]], "n"),
        ([[1], [2, 3]], [[1], [2, 4]], "n.1"),
    ],
)
def test_numbers_in_a_torch_dictionary(actual, expected, name, tmp_path):
    for file, value in (("a.pt", actual), ("e.pt", expected)):
        torch.save({"y": torch.ones(2), "n": value, "made on": file}, tmp_path / file)
    found = compared(tmp_path / "a.pt", tmp_path / "e.pt")
    assert [figures.output for figures in found.outputs if figures.mismatches] == [name]
    assert "made on" in str(found.notes[0])


def test_torch_files_that_cannot_be_compared_whole(tmp_path):
    for content, cause in (
        ({"a.b": torch.ones(1), "a": {"b": torch.ones(1)}}, "two entries"),
        ({"y": torch.ones(1), "n": 2**70}, "n is neither"),
        (torch.ones(1).expand(1 << 40), "limit of 1 GiB"),
        ([[[0] * 2000] * 2000] * 2000, "limit of"),
    ):
        torch.save(content, tmp_path / "a.pt")
        with pytest.raises(NotChecked, match=cause):
            compared(tmp_path / "a.pt", tmp_path / "a.pt")


def test_a_torch_file_that_was_zipped_again_keeps_its_values(tmp_path):
    torch.save(torch.arange(4.0), tmp_path / "e.pt")
    with (
        zipfile.ZipFile(tmp_path / "e.pt") as old,
        zipfile.ZipFile(tmp_path / "a.pt", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name))
    assert compared(tmp_path / "a.pt", tmp_path / "e.pt").outputs[0].mismatches == 0


@pytest.mark.parametrize("name", ["a.npz", "a.pt", "case.zip"])
def test_an_archive_that_unpacks_to_gigabytes_is_refused_unread(name, tmp_path):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/0", np.zeros(8).tobytes())
        archive.getinfo("data/0").file_size = 3 << 30
    with pytest.raises(NotChecked, match=r"unpacks to 3\.0 GiB\. The limit is 1 GiB"):
        read_capture(tmp_path / name) if name == "case.zip" else compared(tmp_path / name, tmp_path / name)


def test_a_printed_tensor_has_the_shape_of_its_brackets(tmp_path):
    values = torch.arange(6.0) + 0.5
    (tmp_path / "a.txt").write_text(f"y: {values.reshape(2, 3)}")
    for shape, differences in (((2, 3), []), ((1, 2, 3), []), ((3, 2), ["the shapes differ: [2, 3] and [3, 2]"])):
        np.save(tmp_path / "e.npy", values.reshape(shape).numpy())
        found = compared(tmp_path / "a.txt", tmp_path / "e.npy")
        assert [str(difference) for difference in found.differences] == differences


def test_a_dump_of_values_below_its_last_decimal_proves_nothing(texts):
    with pytest.raises(NotChecked, match="too small"):
        texts(f"{HEADER}\n[0.000000, -0.000000]", "3e-7 4e-7")
    assert texts(f"{HEADER}\n[0.000000, 1.000000]", "3e-7 4e-7") == (1, 2)
