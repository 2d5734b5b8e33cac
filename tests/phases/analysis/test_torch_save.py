"""Files of torch.save are read without torch. What torch wrote is the reference."""

import collections
import os
import pickle
import random
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from ascend_precision.core import dtypes
from ascend_precision.core.errors import NotChecked
from ascend_precision.phases.analysis.files.torch_save import read_torch


@pytest.fixture(params=["zip", "legacy"])
def saved(request, tmp_path):
    def save(content, **options):
        torch.save(content, tmp_path / "a.pt", _use_new_zipfile_serialization=request.param == "zip", **options)
        return tmp_path / "a.pt"

    return save


def plain(path):
    return {name: entry.values.tolist() for name, entry in read_torch(path).items()}


def rezipped(path, changes, method=zipfile.ZIP_STORED):
    """Returns a copy of the archive in which each member named in `changes` has passed through its function."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_name("b.pt"), "w", method) as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name.partition("/")[2], bytes)(old.read(name)))
    return path.with_name("b.pt")


@pytest.mark.parametrize("dtype", dtypes.NAMES)
def test_every_type_keeps_its_bits(dtype, saved):
    data = torch.randint(0, 2 if dtype == "bool" else 256, (3, 16), dtype=torch.uint8)
    tensor = data.view(getattr(torch, dtype))
    contents = read_torch(saved({"before": torch.ones(3), "y": tensor, "after": torch.arange(2)}))
    entry = contents["y"]
    assert (entry.dtype, entry.values.dtype.name, entry.values.shape) == (dtype, dtype, tuple(tensor.shape))
    assert entry.values.tobytes() == data.numpy().tobytes()
    assert contents["after"].values.tolist() == [0, 1]


VIEWS = {
    "transposed": lambda x: x.permute(2, 0, 1),
    "sliced": lambda x: x[1:, ::2, 1:4],
    "expanded": lambda x: x[:, 2:3].expand(3, 7, 5),
    "overlapping": lambda x: x.flatten().unfold(0, 6, 2),
    "scalar": lambda x: x[2, 3, 4],
    "empty": lambda x: x[3:],
    "negated": lambda x: x[1]._neg_view(),
    "parameter": torch.nn.Parameter,
    "in a graph": lambda x: x.requires_grad_() * 2,
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_has_its_own_elements(view, dtype, saved):
    tensor = VIEWS[view](torch.arange(60).reshape(3, 4, 5).to(dtype))
    values = read_torch(saved(tensor))[""].values
    assert values.shape == tuple(tensor.shape)
    assert values.astype(np.float64).tolist() == tensor.tolist()


def test_views_share_one_storage(saved):
    whole = torch.arange(6)
    assert plain(saved([whole[:2], whole[4:], whole.flip(0)[:1]])) == {"0": [0, 1], "1": [4, 5], "2": [5]}


def test_attributes_of_tensors_and_of_a_state_dict_are_passed_over(saved):
    layer, tagged = torch.nn.Linear(2, 1), torch.ones(1)
    layer.bias.origin = tagged.origin = "test"
    assert plain(saved({"layer": layer.state_dict(), "bias": layer.bias, "tagged": tagged})) == {
        "layer.weight": layer.weight.tolist(),
        "layer.bias": layer.bias.tolist(),
        "bias": layer.bias.tolist(),
        "tagged": [1.0],
    }


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_containers_numbers_and_descriptions(protocol, saved):
    content = {
        "out": (torch.ones(1), [{"mean": 0.5}, torch.zeros(1)]),
        "table": [[1, 2], [3, 2**40]],
        "ragged": [[1], [True, False]],
        "size": torch.Size([2, 3]),
        "counts": collections.Counter("aab"),
        torch.float16: 3,
        "about": {"name": "输出", "type": torch.bfloat16, "device": torch.device("cuda:1"), "mask": None},
    }
    path = saved(content, pickle_protocol=protocol)
    assert plain(path) == {
        "out.0": [1.0],
        "out.1.0.mean": 0.5,
        "out.1.1": [0.0],
        "table": [[1, 2], [3, 2**40]],
        "ragged.0": [1],
        "ragged.1": [True, False],
        "size": [2, 3],
        "counts.a": 2,
        "counts.b": 1,
        "torch.float16": 3,
    }
    (note,) = read_torch(path)["table"].notes
    assert str(note).endswith("not compared: about.name, about.type, about.device, about.mask.")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.ones(2, dtype=torch.complex64), r"type torch\.complex64; expected dense reals"),
        (lambda: torch.ones(2).to(torch.float8_e5m2fnuz), r"type torch\.float8_e5m2fnuz; expected dense reals"),
        (lambda: torch.eye(2).to_sparse(), "a sparse tensor"),
        (lambda: torch.eye(2).to_sparse_csr(), "a sparse tensor"),
        (lambda: torch.quantize_per_tensor(torch.ones(2), 0.5, 0, torch.qint8), "a quantized tensor"),
        (lambda: torch.ones(2, device="meta"), "a meta tensor"),
        (lambda: {1, 2}, "y is neither"),
        (lambda: b"bytes", "y is neither"),
        (lambda: 1j, "y is neither"),
        (lambda: np.ones(2), "more than plain tensors"),
        (lambda: torch.nn.ReLU(), "more than plain tensors"),
    ],
)
def test_what_is_no_array_of_reals_is_refused(make, cause, saved):
    with pytest.raises(NotChecked, match=cause):
        read_torch(saved({"x": torch.ones(1), "y": make()}))


def test_no_code_of_a_pickle_is_run(saved, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(NotChecked, match="no pickle is run"):
        read_torch(saved([torch.ones(1), MakesAFolder()]))
    assert not (tmp_path / "ran").exists()


def test_a_list_that_holds_itself_is_refused(saved):
    content = [0] * 4096
    content.append(content)
    with pytest.raises(NotChecked, match="limit of"):
        read_torch(saved(content))


def test_a_truncated_file_is_refused(saved):
    path = saved(torch.arange(100.0))
    data = path.read_bytes()
    for length in (1, 20, len(data) // 2, len(data) - 1):
        path.write_bytes(data[:length])
        with pytest.raises(NotChecked, match=r"truncated|damaged"):
            read_torch(path)


def test_damage_anywhere_is_refused_or_read_without_a_traceback(saved):
    path = saved({"y": torch.arange(6.0).reshape(2, 3).t(), "n": [1, 2]})
    data, chance, refusals = path.read_bytes(), random.Random(0), 0
    for place in range(min(len(data), 500)):
        path.write_bytes(data[:place] + bytes([chance.randrange(256)]) + data[place + 1 :])
        try:
            plain(path)
        except NotChecked:
            refusals += 1
    assert refusals > 100


@pytest.fixture
def archive(tmp_path):
    torch.save(torch.tensor([1.5, -2.0, 3.0]), tmp_path / "a.pt")
    return tmp_path / "a.pt"


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_tensor_never_reaches_past_its_storage(method, archive):
    assert plain(rezipped(archive, {}, method)) == {"": [1.5, -2.0, 3.0]}
    with pytest.raises(NotChecked, match="damaged"):
        read_torch(rezipped(archive, {"data/0": lambda data: data[:-1]}, method))


def test_a_file_from_a_big_endian_machine(archive):
    changes = {"byteorder": lambda _: b"big", "data/0": lambda _: np.array([1.5, -2.0, 3.0], ">f4").tobytes()}
    assert plain(rezipped(archive, changes)) == {"": [1.5, -2.0, 3.0]}


@pytest.mark.parametrize(
    "data",
    [
        pickle.NONE + pickle.LONG_BINPUT + (2**30).to_bytes(4, "little") + pickle.STOP,
        pickle.BYTEARRAY8 + (2**40).to_bytes(8, "little") + pickle.STOP,
    ],
    ids=["index", "length"],
)
def test_a_size_that_a_pickle_only_states_is_not_allocated(data, archive):
    with pytest.raises(NotChecked, match="damaged"):
        read_torch(rezipped(archive, {"data.pkl": lambda _: data}))


def test_a_file_saved_without_checksums(tmp_path):
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(torch.ones(2), tmp_path / "a.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert plain(tmp_path / "a.pt") == {"": [1.0, 1.0]}


def test_torch_is_not_imported(archive):
    code = (
        "import pathlib, sys\n"
        "from ascend_precision.phases.analysis.files.torch_save import read_torch\n"
        "print(read_torch(pathlib.Path(sys.argv[1]))[''].values.tolist(), 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, archive], capture_output=True, text=True)
    assert done.stdout == "[1.5, -2.0, 3.0] False\n", done.stderr
