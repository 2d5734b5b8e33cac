import torch


class Model(torch.nn.Module):
    def forward(self, x):
        left, right = x.chunk(2, dim=1)
        return left + right, left - right


def get_input_groups():
    return [[torch.randn(3, 64)], [torch.randn(50, 208)]]
