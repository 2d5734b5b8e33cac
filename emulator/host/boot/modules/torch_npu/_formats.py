"""The formats of tensors on the device. Of those that change the order of elements, there is only FRACTAL_NZ."""

import ctypes

import torch
import torch.nn.functional as F

FRACTAL_NZ = 29
# NCHW, NHWC, ND, NDHWC and NCDHW, which only name the axes.
_PLAIN_FORMATS = (0, 1, 2, 27, 30)
_FRACTAL_ROWS = 16
# An int32 is taken for packed weights, of which a line holds 32 bytes.
_FRACTAL_COLUMNS = {torch.float16: 16, torch.bfloat16: 16, torch.float32: 16, torch.int8: 32, torch.int32: 8}
_PROCESS = ctypes.CDLL(None)  # in which the device's library is loaded for all to see


def get_npu_format(tensor: torch.Tensor) -> int:
    """Returns FRACTAL_NZ, or else the format that torch_npu gives a new tensor of this rank."""
    if _PROCESS.ascend_emu_is_in_fractals(ctypes.c_void_p(tensor._cdata)) & 0xFF:
        return FRACTAL_NZ
    return {4: 0, 5: 30}.get(tensor.dim(), 2)


def npu_format_cast(tensor: torch.Tensor, acl_format: int) -> torch.Tensor:
    is_in_fractals = get_npu_format(tensor) == FRACTAL_NZ
    if acl_format in _PLAIN_FORMATS:
        return tensor.cpu().to(tensor.device) if is_in_fractals else tensor
    if acl_format != FRACTAL_NZ or tensor.dim() < 2 or tensor.dtype not in _FRACTAL_COLUMNS:
        raise NotImplementedError(f"not built for the emulator: such a tensor in the format {int(acl_format)}")
    return tensor if is_in_fractals else in_fractals(tensor.cpu(), tensor.device)


def npu_format_cast_in_place(tensor: torch.Tensor, acl_format: int) -> torch.Tensor:
    cast = npu_format_cast(tensor, acl_format)
    if cast is not tensor:
        tensor.data = cast
    return tensor


def in_fractals(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Returns these matrices on the device, stored as columns of fractals and padded with zeros."""
    width, (rows, columns) = _FRACTAL_COLUMNS[values.dtype], values.shape[-2:]
    padding = (0, -columns % width, 0, -rows % _FRACTAL_ROWS)
    padded = F.pad(values, padding) if any(padding) else values
    tiled = padded.unflatten(-1, (-1, width)).unflatten(-3, (-1, _FRACTAL_ROWS)).movedim(-2, -4)
    fractals = torch.empty(tiled.shape, dtype=values.dtype, device=device).copy_(tiled)
    matrices = fractals.view(-1)[: values.numel()].view(values.shape)
    _PROCESS.ascend_emu_describe_fractals(ctypes.c_void_p(matrices._cdata), ctypes.c_void_p(fractals._cdata))
    return matrices
