"""Small projects on disk, for the tests that only read them."""

import shutil

from ascend_precision.projects.project import Project

from .projects import ROOT

SAMPLES = ROOT / "tests/end_to_end/layouts/projects"


def write_tree(root, files):
    """Writes files that are given as text or as bytes, by their paths."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def copy_sample(name, folder):
    """Copies one of the layouts' sample projects into the folder, and returns its root."""
    return shutil.copytree(SAMPLES / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))


def open_project(root):
    return Project(root, "Ascend910B")


def only_operator(root):
    (operator,) = open_project(root).operators
    return operator


def paths_of(units):
    return [unit.path for unit in units]


def extension_files(name, folder=None):
    """Returns the files of an operator of a torch extension, which registers itself in its host file."""
    folder = folder or f"csrc/ops/{name}"
    return {
        f"{folder}/op_kernel/{name}.cpp": f'extern "C" __global__ __aicore__ void {name}(GM_ADDR x) {{}}\n',
        f"{folder}/op_host/{name}.cpp": (
            f"at::Tensor {name}(at::Tensor x) {{ EXEC_KERNEL_CMD({name}, 1, x); return x; }}\n"
            f'TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) {{ m.impl("{name}", {name}); }}\n'
        ),
    }
