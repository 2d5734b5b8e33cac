"""Edits by byte span, and the patches that they give."""

import subprocess

import pytest
from ascend_precision.core.finding import Location
from ascend_precision.instrument.cpp.syntax import parse
from ascend_precision.instrument.rewrite.edits import (
    Edit,
    apply,
    insert_beside,
    merged,
    original_location,
    remove,
    unified_diff,
)


@pytest.mark.parametrize("before", [b"a\nb\nc\n", b"a\r\nb\r\nc", "注\nb\n释\n".encode("gbk")])
def test_patch_accepts_our_diffs(tmp_path, before):
    name, after = "my file.cpp", before.replace(b"b", b"changed", 1)
    (tmp_path / name).write_bytes(before)
    diff = unified_diff({name: before}, {name: after}).decode()
    subprocess.run(["patch", "-p1", "--binary"], input=diff.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / name).read_bytes() == after


def statement_in(body, encoding="utf-8", newline="\n"):
    """Returns sources with this body in a function, and the statement that calls `f` there."""
    data = f"void g() {{\n{body}\n}}\n".replace("\n", newline).encode(encoding)
    (call,) = (call for call in parse("k.cpp", data).root.calls() if call.name == "f")
    return {"k.cpp": data}, call.node.statement


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_insertion_keeps_the_encoding_the_line_ends_and_the_comment(encoding, newline):
    sources, statement = statement_in("  // 之前\n  f();  // 之后", encoding, newline)
    expected, _ = statement_in("  // 之前\n  a();\n  f();  // 之后\n  b();", encoding, newline)
    assert apply(sources, insert_beside(statement, ["a();"], ["b();"])) == expected


def test_an_unbraced_body_gains_one_pair_of_braces():
    sources, statement = statement_in("if (c) f();")
    edited = apply(sources, insert_beside(statement, ["a();"], ["b();"]))
    assert edited["k.cpp"].split() == b"void g() { if (c) { a(); f(); b(); } }".split()


@pytest.mark.parametrize(
    ("body", "left"), [("a();\n  f();  // why", "a();"), ("a(); f();", "a(); "), ("if (c) f();", "if (c) {}")]
)
def test_removal(body, left):
    sources, statement = statement_in(body)
    assert apply(sources, [remove(statement)]) == {"k.cpp": f"void g() {{\n{left}\n}}\n".encode()}


def test_overlapping_edits_are_refused():
    with pytest.raises(ValueError, match="overlapping"):
        apply({"k.cpp": b"abcd"}, [Edit("k.cpp", 0, 2, ""), Edit("k.cpp", 1, 3, "")])


def test_a_line_is_traced_back_past_an_insertion():
    before, after = {"k.cpp": b"a\nb\n"}, {"k.cpp": b"new\na\nb\n"}
    assert original_location(Location("k.cpp", 3), before, after) == Location("k.cpp", 2)


def test_two_versions_merge_unless_they_change_the_same_line():
    base, ours = {"a": b"1\n2\n3\n"}, {"a": b"one\n2\n3\n4\n"}
    assert merged(base, ours, {"a": b"1\n3\n"}) == {"a": b"one\n3\n4\n"}
    assert merged(base, ours, {"a": b"uno\n2\n3\n"}) is None
