"""The commonest of torch_npu's own functions, computed with torch. Tests use them as references, or beside a kernel.

They are not emulated, and each call is noted for the verdict. Parameters have torch_npu's names.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ._formats import FRACTAL_NZ, get_npu_format, in_fractals
from ._vendor import used

FUNCTIONS: dict[str, Callable[..., Any]] = {}
_INT8_LIMIT = 127


def _offered(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the function to torch_npu. It is returned as it is, so that one may use another without noting that."""

    @functools.wraps(function)
    def noted(*args: Any, **kwargs: Any) -> Any:
        used.add(f"torch_npu.{function.__name__}")
        return function(*args, **kwargs)

    FUNCTIONS[function.__name__] = noted
    return function


@_offered
def npu_rms_norm(self: Tensor, gamma: Tensor, epsilon: float = 1e-6) -> tuple[Tensor, Tensor]:
    wide = self.float()
    rstd = torch.rsqrt((wide * wide).mean(tuple(range(-gamma.dim(), 0)), keepdim=True) + epsilon)
    return (wide * rstd * gamma.float()).to(self.dtype), rstd


@_offered
def npu_gemma_rms_norm(self: Tensor, gamma: Tensor, epsilon: float = 1e-6) -> tuple[Tensor, Tensor]:
    return npu_rms_norm(self, 1 + gamma.float(), epsilon)


@_offered
def npu_add_rms_norm(x1: Tensor, x2: Tensor, gamma: Tensor, epsilon: float = 1e-6) -> tuple[Tensor, Tensor, Tensor]:
    total = (x1.float() + x2.float()).to(x1.dtype)
    return *npu_rms_norm(total, gamma, epsilon), total


@_offered
def npu_layer_norm_eval(
    input: Tensor, normalized_shape: Sequence[int], weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Tensor:
    return F.layer_norm(input, normalized_shape, weight, bias, eps)


@_offered
def npu_swiglu(self: Tensor, dim: int = -1) -> Tensor:
    gate, value = self.float().chunk(2, dim)
    return (F.silu(gate) * value).to(self.dtype)


@_offered
def npu_silu(self: Tensor) -> Tensor:
    return F.silu(self)


@_offered
def npu_mish(self: Tensor) -> Tensor:
    return F.mish(self)


@_offered
def npu_gelu(self: Tensor, *, approximate: str = "none") -> Tensor:
    return F.gelu(self, approximate=approximate)


@_offered
def npu_fast_gelu(self: Tensor) -> Tensor:
    wide = self.float()
    return (wide * torch.sigmoid(1.702 * wide)).to(self.dtype)


@_offered
def fast_gelu(self: Tensor) -> Tensor:
    return npu_fast_gelu(self)


@_offered
def npu_rotary_mul(self: Tensor, r1: Tensor, r2: Tensor, rotary_mode: str = "half") -> Tensor:
    wide = self.float()
    if rotary_mode == "half":
        first, second = wide.chunk(2, -1)
        turned = torch.cat((-second, first), -1)
    elif rotary_mode == "interleave":
        turned = torch.stack((-wide[..., 1::2], wide[..., ::2]), -1).flatten(-2)
    else:
        raise NotImplementedError(f"not built for the emulator: npu_rotary_mul in the mode {rotary_mode}")
    return (wide * r1.float() + turned * r2.float()).to(self.dtype)


@_offered
def npu_dynamic_quant(
    input: Tensor, *, smooth_scales: Any = None, group_index: Any = None, dst_type: Any = None
) -> tuple[Tensor, Tensor]:
    if group_index is not None or dst_type not in (None, torch.int8):
        raise NotImplementedError("not built for the emulator: npu_dynamic_quant by groups, or to another type")
    wide = input.float() if smooth_scales is None else input.float() * smooth_scales.float()
    scale = wide.abs().amax(-1) / _INT8_LIMIT
    return torch.round(wide / scale.unsqueeze(-1)).nan_to_num(0).to(torch.int8), scale


@_offered
def npu_quantize(
    self: Tensor, scales: Tensor, zero_points: Any, dtype: torch.dtype, axis: int = 1, div_mode: bool = True
) -> Tensor:
    """Quantises along the last axis. Four bits come packed eight to an int32, and keep the format of their source."""
    is_packed, is_in_fractals = dtype == torch.quint4x2, get_npu_format(self) == FRACTAL_NZ
    is_plain = dtype in (torch.qint8, torch.int8) and not is_in_fractals
    if not (is_packed or is_plain) or (scales.numel() > 1 and axis % self.dim() != self.dim() - 1):
        raise NotImplementedError("not built for the emulator: npu_quantize to this type, or along this axis")
    wide, factors = self.to("cpu", torch.float32, copy=True), scales.cpu().float()
    wide = wide.div_(factors) if div_mode else wide.mul_(factors)
    if zero_points is not None:
        wide += zero_points.cpu().float()
    limit = 7 if is_packed else _INT8_LIMIT
    whole = wide.round_().clamp_(-limit - 1, limit).to(torch.int8)
    if is_packed:
        whole = (whole[..., ::2] & 0xF | whole[..., 1::2] << 4).view(torch.int32)
    return in_fractals(whole, self.device) if is_in_fractals else whole.to(self.device)


@_offered
def npu_anti_quant(x: Tensor, scale: Tensor, *, offset: Any = None, dst_dtype: Any = None) -> Tensor:
    shifted = x.float() if offset is None else x.float() + offset.float()
    return (shifted * scale.float()).to(dst_dtype or torch.float16)


@_offered
def npu_dtype_cast(self: Tensor, dtype: torch.dtype) -> Tensor:
    return self.to(dtype)


@_offered
def npu_transpose(self: Tensor, perm: Sequence[int], require_contiguous: bool = True) -> Tensor:
    return self.permute(tuple(perm)).contiguous()


@_offered
def npu_confusion_transpose(self: Tensor, perm: Sequence[int], shape: Sequence[int], transpose_first: bool) -> Tensor:
    if transpose_first:
        return npu_transpose(self, perm).reshape(tuple(shape))
    return npu_transpose(self.reshape(tuple(shape)), perm)


@_offered
def npu_linear(input: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    return F.linear(input, weight, bias)


@_offered
def npu_bmmV2(self: Tensor, mat2: Tensor, output_sizes: Sequence[int]) -> Tensor:
    product = torch.matmul(self, mat2)
    return product.reshape(tuple(output_sizes)) if output_sizes else product


@_offered
def npu_scatter_nd_update_(self: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return self.index_put_(indices.long().unbind(-1), updates)


@_offered
def npu_scatter_nd_update(self: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return npu_scatter_nd_update_(self.clone(), indices, updates)


@_offered
def npu_scatter_pa_kv_cache(
    key: Tensor, value: Tensor, key_cache: Tensor, value_cache: Tensor, slot_mapping: Tensor, cache_mode: str = "PA_NZ"
) -> None:
    if cache_mode != "Norm":
        raise NotImplementedError(f"not built for the emulator: npu_scatter_pa_kv_cache in the mode {cache_mode}")
    slots, block_size = slot_mapping[slot_mapping >= 0].long(), key_cache.shape[1]
    for tokens, cache in ((key, key_cache), (value, value_cache)):
        cache[slots // block_size, slots % block_size] = tokens[slot_mapping >= 0]


@_offered
def npu_gather_pa_kv_cache(
    key_cache: Tensor,
    value_cache: Tensor,
    block_tables: Tensor,
    seq_lens: Tensor,
    key: Tensor,
    value: Tensor,
    seq_offset: Any = None,
) -> None:
    block_size, first = key_cache.shape[1], 0
    for sequence, length in enumerate(seq_lens.tolist()):
        places = torch.arange(length, device=key.device)
        first_block = 0 if seq_offset is None else int(seq_offset[sequence]) // block_size
        blocks = block_tables[sequence, first_block + places // block_size].long()
        for tokens, cache in ((key, key_cache), (value, value_cache)):
            tokens[first : first + length] = cache[blocks, places % block_size]
        first += length


@_offered
def npu_moe_gating_top_k_softmax(x: Tensor, finished: Any = None, k: int = 1) -> tuple[Tensor, Tensor, Tensor]:
    weights, experts = torch.softmax(x.float(), -1).sort(dim=-1, descending=True, stable=True)
    weights, experts = weights[..., :k], experts[..., :k].int()
    if finished is not None:
        experts = experts.masked_fill(finished.unsqueeze(-1), x.shape[-1])
    rows = torch.arange(experts.numel(), dtype=torch.int32, device=x.device).reshape(k, -1).t().reshape(experts.shape)
    return weights.to(x.dtype), experts, rows
