"""Takes back what a test wrote outside its copy of the project during an experiment.

Experiments run the tests on garbage and on edited kernels. A test that dumps its output to some folder of the user's
must leave there what the real run gave. The worker notes each file before its first change, and the command restores
it when the jobs have ended, however they ended.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
from pathlib import Path

_FOLDER = "journal"


def remember(scratch: Path, path: str) -> None:
    """Keeps the file as it is now, or the fact that it does not exist. Of jobs side by side, the first counts."""
    entry = scratch / _FOLDER / hashlib.sha256(os.fsencode(path)).hexdigest()
    entry.mkdir(parents=True, exist_ok=True)
    with (entry / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (entry / "path").exists():
            return
        if os.path.exists(path):
            shutil.copy2(path, entry / "content")
        (entry / "path").write_bytes(os.fsencode(path))


def restore(scratch: Path) -> None:
    """Puts every remembered file back as it was, and empties the journal."""
    for record in (scratch / _FOLDER).glob("*/path"):
        path = Path(os.fsdecode(record.read_bytes()))
        content = record.with_name("content")
        # If the file cannot be changed now, the test could not change it either.
        with contextlib.suppress(OSError):
            if not content.exists():
                path.unlink(missing_ok=True)
            elif not path.exists() or path.stat().st_mtime_ns != content.stat().st_mtime_ns:
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(content, path)
    shutil.rmtree(scratch / _FOLDER, ignore_errors=True)
