import torch


class Model(torch.nn.Module):
    def __init__(self, slope):
        super().__init__()
        self.weight, self.slope = torch.nn.Parameter(torch.rand(())), slope

    def forward(self, x):
        return torch.nn.functional.leaky_relu(x, self.slope) * self.weight


def get_inputs():
    return [torch.randn(6, 96)]


def get_init_inputs():
    return [0.25]
