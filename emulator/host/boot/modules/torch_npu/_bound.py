"""Lets Python import a pybind11 module that was built for the emulator. Its functions are operators of torch."""

import importlib.abc
import importlib.machinery
from types import ModuleType
from typing import Any

import torch


def _functions_of(module: str) -> list[str]:
    names = torch._C._dispatch_get_all_op_names()
    return [name.partition("::")[2].partition(".")[0] for name in names if name.startswith(f"{module}::")]


class BoundModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """The finder of such modules. It goes first, so that a build for the device is never loaded."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        name = fullname.rpartition(".")[2]
        is_bound = name.isascii() and name.isidentifier() and torch._C._dispatch_has_kernel(f"{name}::is_bound")
        return importlib.machinery.ModuleSpec(fullname, self) if is_bound else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.rpartition(".")[2]
        vars(module).update({function: getattr(getattr(torch.ops, name), function) for function in _functions_of(name)})
