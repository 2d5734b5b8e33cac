"""A patch keeps a file's owner and mode, and can be taken back wherever a kill interrupts it."""

import os
import sys

import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.debugger.files.applying import apply_patch, take_back
from ascend_precision.projects.project import Project

OP = "leaky_gate"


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
