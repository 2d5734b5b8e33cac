"""Nothing that a test writes reaches the project, and a patch is written and taken back without harm."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from ascend_precision.core.errors import NotChecked
from ascend_precision.debugger.files.applying import apply_patch, take_back
from ascend_precision.projects.project import Project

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


def _patch(project):
    """The operator, and two of its files before and after a patch."""
    before = {str(path.relative_to(project.root)): path.read_bytes() for path in (project.kernel(OP), project.host(OP))}
    after = {name: data + b"// patched\n" for name, data in before.items()}
    return Project(project.root, "Ascend910B").operator(OP), before, after


def test_a_patched_file_keeps_its_owner_and_mode(project):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(project.kernel(OP), *owner)
    project.kernel(OP).chmod(0o750)
    os.utime(project.kernel(OP), (0, 0))
    operator, before, after = _patch(project)
    for step in (lambda: apply_patch(operator, before, after), lambda: take_back(operator)):
        step()
        status = project.kernel(OP).stat()
        assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o750)
        assert status.st_mtime > 0  # or make would not rebuild it


def test_a_read_only_file_is_refused(project):
    project.host(OP).chmod(0o444)
    before = project.snapshot()
    with pytest.raises(NotChecked, match=r"op_host/leaky_gate\.cpp is read-only"):
        apply_patch(*_patch(project))
    assert project.snapshot() == before


def _killed_at_rename(number, step):
    """Runs the step in a process that dies where it would make that rename."""
    if child := os.fork():
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
        return
    renames = iter(range(1, 100))
    sys.addaudithook(lambda event, _: os._exit(9) if event == "os.rename" and next(renames) == number else None)
    try:
        step()
    finally:
        os._exit(0)


# The renames are those of .gitignore, the record and the two sources.
@pytest.mark.parametrize(("rename", "restored"), [(1, None), (2, None), (3, 0), (4, 1)])
def test_undo_after_a_kill_during_apply(project, rename, restored):
    before, (operator, *patch) = project.snapshot(), _patch(project)
    _killed_at_rename(rename, lambda: apply_patch(operator, *patch))
    if restored is not None:
        assert len(take_back(operator)[1]) == restored
    with pytest.raises(NotChecked, match="No patch"):
        take_back(operator)
    assert project.snapshot() == before
    assert not list(project.root.rglob("*.ascend-precision-*"))


@pytest.mark.parametrize("rename", [1, 2, 3])
def test_undo_after_a_kill_during_undo(project, rename):
    before, (operator, *patch) = project.snapshot(), _patch(project)
    apply_patch(operator, *patch)
    _killed_at_rename(rename, lambda: take_back(operator))
    assert len(take_back(operator)[1]) == 3 - rename
    assert project.snapshot() == before
    assert not list(project.root.rglob("*.ascend-precision-*"))
