"""The build cache mends itself and keeps within its bound."""

import os
import time

import pytest
from ascend_precision.backends.runner.cache import Cache

MB = 1 << 20


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_PRECISION_CACHE", str(tmp_path))
    monkeypatch.setenv("ASCEND_PRECISION_CACHE_MB", "3")


DAMAGES = {
    "truncated": lambda path: os.truncate(path, 10),
    "emptied": lambda path: path.write_bytes(b""),
    "overwritten": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "missing": lambda path: path.unlink(),
    "all missing": lambda path: [file.unlink() for file in path.parent.iterdir()],
    "all emptied": lambda path: [file.write_bytes(b"") for file in path.parent.iterdir()],
}


@pytest.mark.parametrize("size", [100, 17 * MB])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_made_again_and_a_whole_one_is_not(damage, size):
    made = []

    def get():
        entry = Cache().get("kernel", "1", lambda folder: made.append((folder / "unit.o").write_bytes(b"x" * size)))
        return entry / "unit.o"

    os.utime(get(), (1, 1))  # as when a cache is restored from an archive
    path = get()
    assert len(made) == 1
    DAMAGES[damage](path)
    assert (get().read_bytes() == b"x" * size, len(made)) == (True, 2)


def test_the_least_recently_used_go_but_none_that_is_in_use():
    def get(cache, key, age):
        entry = cache.get("kernel", key, lambda folder: (folder / "unit.o").write_bytes(bytes(MB - 1000)))
        if age:
            os.utime(entry, (time.time() - age,) * 2)
        return entry

    running, ending = Cache(), Cache()
    entries = {"held": get(running, "held", 900)}
    entries |= {key: get(ending, key, age) for key, age in {"used again": 800, "a": 700, "b": 600, "c": 500}.items()}
    get(ending, "used again", 0)
    ending.close()
    assert [key for key, entry in entries.items() if entry.exists()] == ["held", "used again", "c"]
    assert ending.size() <= 3 * MB
    get(running, "new", 0)
    running.close()
    assert not entries["held"].exists()


def test_under_the_default_limit_a_small_run_trims_only_if_none_has_lately(tmp_path, monkeypatch):
    monkeypatch.delenv("ASCEND_PRECISION_CACHE_MB")

    def run(key):
        cache = Cache()
        entry = cache.get("kernel", key, lambda folder: (folder / "unit.o").write_bytes(b"x"))
        cache.close()
        return entry

    expired = run("first")
    os.utime(expired, (1, 1))
    run("second")
    assert expired.exists()
    os.utime(tmp_path / "trimmed", (1, 1))
    run("third")
    assert not expired.exists()
