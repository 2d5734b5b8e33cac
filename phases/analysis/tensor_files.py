"""Reads a saved tensor, never by running a pickle."""

import zipfile
from pathlib import Path

import numpy as np

from ...core.errors import NotChecked


def load_tensor(path: Path) -> tuple[np.ndarray, str]:
    """Returns the values and the name of their stored type."""
    readers = {".npy": _read_numpy, ".npz": _read_numpy, ".pt": _read_torch, ".pth": _read_torch}
    if not path.is_file():
        raise NotChecked(f"{path} is not a file.")
    if path.suffix not in readers:
        raise NotChecked(f"{path}: cannot read this kind of file. Save the tensor with numpy.save or torch.save.")
    values, dtype = readers[path.suffix](path)
    if values.dtype.kind not in "fiub" or values.size == 0:
        raise NotChecked(f"{path} holds {values.size} values of type {dtype}; expected real numbers to compare.")
    return values, dtype


def _read_numpy(path: Path) -> tuple[np.ndarray, str]:
    try:
        loaded = np.load(path, allow_pickle=False)
        arrays = [loaded] if isinstance(loaded, np.ndarray) else list(loaded.values())
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise NotChecked(f"{path} is not a whole numpy file of plain numbers ({error}). Save it again.") from None
    if len(arrays) != 1:
        raise NotChecked(f"{path} holds {len(arrays)} arrays. Save the one to compare by itself.")
    return arrays[0], arrays[0].dtype.name


def _read_torch(path: Path) -> tuple[np.ndarray, str]:
    import torch  # takes seconds, and only this format needs it

    from ...backends.worker.calls import as_array, dtype_name

    try:
        tensor = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:
        raise NotChecked(
            f"{path} is damaged, or holds more than plain tensors. Use torch.save(tensor.cpu(), ...)."
        ) from None
    if not isinstance(tensor, torch.Tensor):
        raise NotChecked(f"{path} holds a {type(tensor).__name__}, not a tensor. Save the one to compare by itself.")
    return as_array(tensor), dtype_name(tensor)
