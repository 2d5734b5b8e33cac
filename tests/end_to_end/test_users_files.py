"""Nothing that a test writes reaches the project."""

import shutil
import subprocess

import numpy as np
import torch

OP = "leaky_gate"
WRITER = """
import os, pathlib, shutil, subprocess, numpy as np, torch, example_ops
PROJECT, OUTSIDE = pathlib.Path({project!r}), pathlib.Path({outside!r})

def test_it():
    assert (pathlib.Path("build/golden.txt").read_text(), (PROJECT / ".data/seed.txt").read_text()) == ("1", "2")
    x, gate = torch.full((64,), 3.0), torch.full((64,), 2.0)
    out = torch.ops.npu.leaky_gate(x.npu(), gate.npu(), 0.5).cpu()
    for folder in (pathlib.Path("data"), pathlib.Path("linked"), PROJECT / "data", PROJECT / "linked", OUTSIDE):
        out.numpy().tofile(folder / "last.bin")
        torch.save(out, folder / "last.pt")
        assert torch.equal(torch.load(folder / "last.pt"), out)
    subprocess.run(["cp", "data/last.bin", str(OUTSIDE / "copied.bin")], check=True)
    if out[0] != 6:
        (OUTSIDE / "wrong.txt").write_text("a dump of the failure")
    shutil.rmtree(PROJECT / "old", ignore_errors=True)
    os.makedirs(PROJECT / "new" / "deep", exist_ok=True)
    {more}
    assert torch.equal(out, x * gate)
"""


def _has_namespaces():
    return shutil.which("unshare") and subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode == 0


def test_a_test_reads_all_of_the_project_and_changes_none_of_it(project, tmp_path):
    outside, store = tmp_path / "outside", tmp_path / "store"
    files = {"build/golden.txt": "1", ".data/seed.txt": "2", "data/last.bin": "mine", "old/log.txt": "mine"}
    for path, text in {
        **{project.root / name: text for name, text in files.items()},
        store / "last.bin": "mine",
    }.items():
        path.parent.mkdir()
        path.write_text(text)
    outside.mkdir()
    (project.root / "linked").symlink_to(store)
    more = "os.system(f'echo garbage > {PROJECT}/data/last.bin')" if _has_namespaces() else ""
    project.mended().test_file(OP).write_text(WRITER.format(project=str(project.root), outside=str(outside), more=more))
    before = project.snapshot()

    assert project.report("verify", OP)["status"] == "pass"

    assert project.snapshot() == before
    assert not (project.root / "new").exists()
    assert {path.name: path.read_text() for path in store.iterdir()} == {"last.bin": "mine"}
    assert sorted(path.name for path in outside.iterdir()) == ["copied.bin", "last.bin", "last.pt"]
    dumps = [np.fromfile(outside / name, np.float32) for name in ("copied.bin", "last.bin")]
    assert all((dump == 6).all() for dump in (*dumps, torch.load(outside / "last.pt")))
