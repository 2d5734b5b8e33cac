"""A scratch copy of the example project, driven through the installed command as a user would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .schema import validated

ROOT = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).with_name("ascend-precision"))

# By worked case: its operator, and the text of the line on which the mistake was made.
FAULTS = {
    "gm-offset-error": ("leaky_gate", "gateGm[tile]"),
    "fp16-no-upcast": ("softplus", "Adds(y, y,"),
    "tail-tile-misalign": ("clamp_scale", "DataCopy(yGm[offset], out, count)"),
    "multicore-tiling-overlap": ("row_center", "firstRow = core * baseRows;"),
    "async-sync-missing": ("squared_diff", "Sub(y, a, b, count)"),
}
CUBE_FAULTS = {
    "k-loop-tail-lost": ("stepped_matmul", "step < depth / STEP"),
    "ring-slot-overwritten": ("matmul_relu", "CrossCoreSetFlag<2, PIPE_MTE2>(SLOT_IS_FREE)"),
}


def sampled(cases, *always):
    """Returns parameters of which `make test` runs those named, and `make test-slow` the rest."""
    assert set(always) <= set(cases)
    return [pytest.param(case, marks=() if case in always else pytest.mark.slow) for case in cases]


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


class Project:
    def __init__(self, root, write=None):
        self.root = root
        if write:
            write(root)
        else:
            shutil.copytree(ROOT / "examples" / "project", root, ignore=shutil.ignore_patterns("__pycache__"))

    def kernel(self, op):
        return self.root / f"csrc/ops/{op}/op_kernel/{op}.cpp"

    def host(self, op):
        return self.root / f"csrc/ops/{op}/op_host/{op}.cpp"

    def test_file(self, op):
        return self.root / f"csrc/ops/{op}/test/test_{op}.py"

    def edit(self, path, old, new):
        text = path.read_text()
        assert text.count(old) == 1, old
        path.write_text(text.replace(old, new))

    def mended(self):
        """Makes leaky_gate correct, for tests that bring a fault of their own."""
        self.edit(self.kernel("leaky_gate"), "gateGm[tile]", "gateGm[tile * TILE_LENGTH]")
        return self

    def run(self, *words, cwd=None, **environment):
        return subprocess.run(
            [COMMAND, *map(str, words)],
            cwd=cwd or self.root,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def report(self, *words, **options):
        """Returns the JSON object, which must fit the schema, with the exit status under "exit"."""
        done = self.run(*words, "--json", **options)
        assert "Traceback" not in done.stderr
        return validated(json.loads(done.stdout, parse_constant=_refuse)) | {"exit": done.returncode}

    def line(self, place):
        return (self.root / place["file"]).read_bytes().split(b"\n")[place["line"] - 1].decode(errors="replace")

    def snapshot(self):
        files = (path for path in self.root.rglob("*") if path.is_file() and ".ascend-precision" not in path.parts)
        return {path: path.read_bytes() for path in files}
