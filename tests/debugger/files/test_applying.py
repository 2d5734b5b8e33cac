"""Writing a patch, and taking it back."""

import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.operator import Operator
from ascend_precision.debugger.files import writing
from ascend_precision.debugger.files.applying import apply_patch, take_back

# One file is GBK with CRLF, so that any decoding on the way would show.
ORIGINAL = {"a.cpp": "// 注释\r\n".encode("gbk"), "b.cpp": b"b\n", "c.cpp": b"c\n"}
ONCE = ORIGINAL | {"a.cpp": ORIGINAL["a.cpp"] + b"a\r\n", "b.cpp": b"b2\n"}
TWICE = ONCE | {"b.cpp": b"b3\n"}


@pytest.fixture
def operator(tmp_path):
    for name, content in ORIGINAL.items():
        (tmp_path / name).write_bytes(content)
    return Operator("op", tmp_path, ".", (), ("op",), (), (), ())


def on_disk(operator):
    return {name: (operator.project / name).read_bytes() for name in ORIGINAL}


def test_patches_are_taken_back_one_by_one_to_the_last_byte(operator):
    assert apply_patch(operator, ORIGINAL, ONCE) == ["a.cpp", "b.cpp"]
    assert apply_patch(operator, ONCE, TWICE) == ["b.cpp"]
    assert on_disk(operator) == TWICE
    assert take_back(operator) == ({"b.cpp": b"b3\n"}, {"b.cpp": b"b2\n"})
    assert on_disk(operator) == ONCE
    take_back(operator)
    assert on_disk(operator) == ORIGINAL
    with pytest.raises(NotChecked, match="No patch"):
        take_back(operator)


def test_nothing_is_applied_if_any_source_was_edited_meanwhile(operator):
    (operator.project / "c.cpp").write_bytes(b"mine\n")
    with pytest.raises(NotChecked, match=r"c\.cpp changed while"):
        apply_patch(operator, ORIGINAL, ONCE)
    assert on_disk(operator) == ORIGINAL | {"c.cpp": b"mine\n"}


def test_nothing_is_taken_back_over_an_edit_of_the_users(operator):
    apply_patch(operator, ORIGINAL, ONCE)
    (operator.project / "b.cpp").write_bytes(b"mine\n")
    with pytest.raises(NotChecked, match=r"b\.cpp has changed since"):
        take_back(operator)
    assert on_disk(operator) == ONCE | {"b.cpp": b"mine\n"}


def test_a_disk_that_fills_halfway_leaves_no_change_and_no_record(operator, monkeypatch):
    replace = writing._replace

    def full_at_b(path, content):
        if path.name == "b.cpp":
            raise OSError(28, "No space left on device", str(path))
        replace(path, content)

    monkeypatch.setattr(writing, "_replace", full_at_b)
    with pytest.raises(NotChecked, match="No space left"):
        apply_patch(operator, ORIGINAL, ONCE)
    assert on_disk(operator) == ORIGINAL
    with pytest.raises(NotChecked, match="No patch"):
        take_back(operator)


@pytest.mark.parametrize(
    ("record", "remedy"),
    [
        ('{"format": 2}', "Upgrade ascend-precision"),
        ('{"format": 1, "patc', "Move it away"),
        ('{"format": 1, "patches": [{"before": {"a.cpp": "!"}, "after": {"a.cpp": ""}}]}', "Move it away"),
        ('{"format": 1, "patches": [{"before": {}, "after": {"a.cpp": ""}}]}', "Move it away"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(operator, record, remedy):
    apply_patch(operator, ORIGINAL, ONCE)
    (operator.project / ".ascend-precision/op/applied.json").write_text(record)
    with pytest.raises(NotChecked, match=remedy):
        take_back(operator)
    assert on_disk(operator) == ONCE
