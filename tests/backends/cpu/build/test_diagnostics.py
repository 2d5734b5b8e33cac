"""g++'s output, as it prints it, in the user's terms."""

import os

import pytest
from ascend_precision.backends.cpu.build.diagnostics import build_error
from ascend_precision.backends.cpu.build.strictness import refusals_in
from ascend_precision.backends.runner.output import printed_text
from ascend_precision.core.finding import Location

SOURCES = {"op/k.cpp": b'#include "k.h"\n  Second(x);\n  Third(x);\n', "op/k.h": b"First(x);\n"}


def explained(output, sources=SOURCES):
    return str(build_error([output], sources).message)


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ("expected ';' before '}' token", "compile error: expected ';'"),
        ("'DeepNorm' was not declared in this scope", "does not have DeepNorm. This is a gap in the emulator"),
        ("'aclrtFancy' was not declared in this scope", "does not have aclrtFancy"),
        ("'DataCopyPadd' was not declared in this scope", "did you mean 'DataCopyPad'?"),
        ("'sqrtf' was not declared in this scope", "Kernels have no C library"),
        ("no matching function for call to 'AscendC::Add(int)'", "No form of Add in the emulator"),
        ("static assertion failed: not emulated: this mode", "does not have this mode. This is a gap"),
        ("static assertion failed: the device has no such cast", "The device has no such cast, so the device compiler"),
        ("lib/hccl/hccl.h: No such file or directory", "does not have the header lib/hccl/hccl.h"),
        ("mine.h: No such file or directory", "mine.h was not found in the project. Give its folder to -I"),
        ("Python.h: No such file or directory", "Install Python's development headers"),
        ("cannot convert 'ascend_emu::Float16<false>' to 'int*'", "cannot convert 'half'"),
    ],
)
def test_a_mistake_is_told_from_a_gap(error, said):
    first_line, code, *_ = explained(f"op/k.cpp:2:3: error: {error}\n").split("\n")
    assert first_line.startswith("op/k.cpp:2: ")
    assert said in first_line
    assert code.strip() == "Second(x);"


@pytest.mark.parametrize(
    ("output", "place"),
    [
        ("In file included from op/k.cpp:1:\n./op/k.h:1:1: error: no\n", "op/k.h:1"),
        (
            "In file included from op/k.cpp:1:\nop/k.cpp:3:8:   required from here\n/own.h:9:1: error: no\n",
            "op/k.cpp:3",
        ),
        (
            "/own.h:9:1: error: no\nop/k.cpp:2:3: note: in expansion of macro\nop/k.cpp:3:1: error: later\n",
            "op/k.cpp:2",
        ),
    ],
)
def test_the_nearest_line_of_the_users_is_named(output, place):
    assert explained(output).startswith(f"{place}: compile error: no")


def test_all_causes_of_one_pass_are_findings_and_a_gap_goes_first():
    errors = {
        1: "expected ';'",
        2: "'DeepNorm' was not declared in this scope",
        3: "'DeepNorm' was not declared in this scope",
    }
    lines = [f"op/k.cpp:{line}:1: error: {text}\n" for line, text in errors.items()]
    error = build_error(["".join(lines)], SOURCES)
    assert [(one.kind.name, one.location.line) for one in error.findings] == [("compile-error", 1), ("unsupported", 2)]
    assert (error.kind.value, build_error(lines[:1], SOURCES).kind.value) == ("emulator-gap", "user-build")


def test_errors_without_a_line_of_the_users():
    assert "does not define as a plain function" in explained(".generated/entries.cpp:4:1: error: 'k' is unknown\n")
    assert "lack of memory" in explained("g++: Killed\n")


def test_a_file_in_gbk_is_found_and_quoted():
    name, code = "算子核函数.cpp".encode("gbk"), "Add(x);  // 把两个输入相加\n".encode("gbk")
    output = printed_text(name + b":1:1: error: no\n    1 | " + code)
    assert explained(output, {os.fsdecode(name): code}).endswith(
        ":1: compile error: no\n    Add(x);  // 把两个输入相加"
    )


def test_only_the_users_warnings_that_clang_refuses_count():
    narrowing = "narrowing conversion of 'n' from 'int' to 'uint16_t' {aka 'short unsigned int'} [-Wnarrowing]"
    output = (
        f"./op/k.cpp:2:10: warning: {narrowing}\n"
        f"/own.h:2:10: warning: {narrowing}\n"
        "op/k.cpp:3:1: warning: invalid conversion from 'int' to 'float*' [-fpermissive]\n"
        "op/k.cpp:3:5: warning: unused variable 'y' [-Wunused-variable]\n"
    )
    assert {(found.location, found.column, found.narrowed_to) for found in refusals_in(output, SOURCES)} == {
        (Location("op/k.cpp", 2), 10, "uint16_t"),
        (Location("op/k.cpp", 3), 1, None),
    }
