import torch
from _halves import run_halves


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return run_halves(x)
