"""The fractal layouts as the vendor's reference defines them, made with torch."""

import torch


def whole(*shape, dtype=torch.float16):
    """Returns small whole numbers, whose sums are exact in any order."""
    return torch.randint(-4, 5, shape).to(dtype)


def in_nz(matrix, line=16):
    """Returns the matrix by column of fractals, row and element of a line, padded with zeros."""
    rows, columns = matrix.shape
    padded = torch.nn.functional.pad(matrix, (0, -columns % line, 0, -rows % 16))
    return padded.unflatten(1, (-1, line)).transpose(0, 1)


def in_zz(matrix, line=16):
    return in_nz(matrix, line).unflatten(1, (-1, 16)).transpose(0, 1)


def in_zn(matrix, line=16):
    return in_nz(matrix.T, line)
