"""The copy of a project that its tests run in."""

import os
import shutil
from types import SimpleNamespace

import pytest
from ascend_precision.backends.runner.scratch import copy_project
from ascend_precision.core.errors import NotChecked


def test_the_copy_shares_no_file_with_the_project(tmp_path):
    root, copy = tmp_path / "project", tmp_path / "scratch" / "project"
    for name in ("data/large.bin", ".git/HEAD", "env/pyvenv.cfg", "build/CMakeCache.txt"):
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text("mine")
    os.truncate(root / "data/large.bin", 513 << 20)
    (root / "alias").symlink_to(root / "data")
    (root / "data" / "up").symlink_to(tmp_path)

    copy_project(root, copy, "empty")
    assert sorted(path.name for path in copy.iterdir()) == ["alias", "build", "data"]
    (copy / "alias/large.bin").write_text("garbage")
    assert ((copy / "data/large.bin").read_text(), (root / "data/large.bin").stat().st_size) == ("garbage", 513 << 20)

    (root / "data/large.bin").unlink()
    copy_project(root, tmp_path / "scratch" / "for-a-build", "keep", for_building=True)
    assert not (tmp_path / "scratch/for-a-build/build").exists()


def test_a_project_that_does_not_fit_is_refused_with_its_largest_folder(tmp_path, monkeypatch):
    (tmp_path / "project/weights").mkdir(parents=True)
    (tmp_path / "project/weights/w.bin").write_bytes(bytes(4096))
    monkeypatch.setattr("ascend_precision.backends.runner.scratch._reflink", lambda *paths: False)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(NotChecked, match=r"for weights.*TMPDIR"):
        copy_project(tmp_path / "project", tmp_path / "scratch/project", "empty")
