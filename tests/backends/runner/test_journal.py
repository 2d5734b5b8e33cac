"""The journal takes back changes to files."""

import os

from ascend_precision.backends.runner.journal import remember, restore


def test_files_come_back_as_they_were_before_the_first_change(tmp_path):
    changed, deleted, created = (tmp_path / name for name in ("changed", "deleted", "created"))
    for path in (changed, deleted):
        path.write_text("mine")
        os.utime(path, (1, 1))
    for text in ("first", "second"):
        for path in (changed, deleted, created):
            remember(tmp_path / "scratch", str(path))
            path.write_text(text)
    deleted.unlink()

    restore(tmp_path / "scratch")
    assert (changed.read_text(), deleted.read_text(), created.exists()) == ("mine", "mine", False)

    changed.write_text("the user's next change")
    restore(tmp_path / "scratch")
    assert changed.read_text() == "the user's next change"
