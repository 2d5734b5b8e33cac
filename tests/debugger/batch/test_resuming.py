"""`--all` keeps a verdict only while nothing that it may depend on has changed."""

import pytest
from ascend_precision.core.messages import NOTHING
from ascend_precision.core.progress import Progress
from ascend_precision.debugger.batch import run as batch
from ascend_precision.debugger.target.options import Target

FILES = {
    "CMakeLists.txt": "include(cmake/flags.cmake)\n",
    "cmake/flags.cmake": "add_definitions(-DTILE=8)\n",
    "conftest.py": "",
    "tools/golden.py": "",
    "data/input_3.bin": "",
    "README.md": "",
    "run.log": "",
    "csrc/utils/common.h": "",
    "csrc/ops/left/op_host/left.cpp": "",
    "csrc/ops/left/op_kernel/left.cpp": '#include "../../right/op_kernel/lent.h"\n#include "../../../../../far.h"\n',
    "csrc/ops/left/test/test_left.py": "import os, borrowed\nos.environ.get('LEFT_SIZE'), open('../outer/x.bin')\n",
    "csrc/ops/left/test/golden.bin": "",
    "csrc/ops/right/op_host/right.cpp": "",
    "csrc/ops/right/op_kernel/right.cpp": "",
    "csrc/ops/right/op_kernel/lent.h": "",
    "csrc/ops/right/test/test_right.py": "",
    "csrc/ops/right/test/borrowed.py": "",
    "../far.h": "",
    "../outer/x.bin": "",
    "../references/reference.py": "from formulas import f\n",
    "../references/formulas.py": "",
}


@pytest.fixture
def rerun(tmp_path, monkeypatch):
    """Interrupts a batch after its last result, and returns the operators that had to run."""
    root = tmp_path / "project"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)

    def run(meanwhile=lambda: None, **options):
        ran = []

        def interrupted(tasks, *_):
            ran.extend(task.operator for task in tasks)
            meanwhile()
            yield from (task.lost(NOTHING) for task in tasks)
            raise KeyboardInterrupt

        monkeypatch.setattr(batch, "_perform_all", interrupted)
        target = Target(project=root, reference=f"{tmp_path}/references/reference.py:f", **options)
        with pytest.raises(KeyboardInterrupt):
            batch.run_all("verify", target, [], batch.Parallelism(), Progress())
        return ran

    assert run() == ["left", "right"]
    run.root = root
    return run


def test_each_file_reruns_the_operators_that_may_read_it(rerun):
    expected = dict.fromkeys(FILES, ("left", "right"))
    expected |= {name: ("left",) for name in FILES if "/left/" in name or name in ("../far.h", "../outer/x.bin")}
    expected |= {name: ("right",) for name in FILES if "right." in name}
    expected |= {"README.md": (), "run.log": ()}
    found = {}
    for name, text in FILES.items():
        (rerun.root / name).write_text(text + "\n")
        found[name] = tuple(rerun())
    assert found == expected


def test_options_and_named_variables_count(rerun, monkeypatch):
    monkeypatch.setenv("UNRELATED", "1")
    assert rerun() == []
    monkeypatch.setenv("LEFT_SIZE", "1")
    assert rerun() == ["left"]
    assert rerun(define=("A=1",)) == ["left", "right"]


def test_a_verdict_on_files_that_were_edited_meanwhile_is_not_kept(rerun):
    kernel = rerun.root / "csrc/ops/right/op_kernel/right.cpp"
    kernel.write_text("// wrong")
    assert rerun(lambda: kernel.write_text("// mended")) == ["right"]
    kernel.write_text("// wrong")
    assert rerun() == ["right"]


@pytest.mark.parametrize(("folder", "rerun_by_an_edit"), [("site-packages", []), ("helpers", ["left"])])
def test_an_installed_package_on_the_path_is_not_read(rerun, tmp_path, monkeypatch, folder, rerun_by_an_edit):
    module = tmp_path / "elsewhere" / folder / "borrowed.py"
    module.parent.mkdir(parents=True)
    module.write_text("")
    monkeypatch.syspath_prepend(module.parent)
    rerun()
    module.write_text("x = 1")
    assert rerun() == rerun_by_an_edit
