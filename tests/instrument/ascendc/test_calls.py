"""The table of calls, held to the emulator's headers."""

import subprocess
from collections import defaultdict

import pytest
from ascend_precision.core.pipes import Pipe
from ascend_precision.instrument.ascendc.calls import CALLS, CountUnit, Role, copy_pipe
from ascend_precision.instrument.cpp.syntax import parse
from support.projects import ROOT

TENSORS = {"LocalTensor", "GlobalTensor"}
INTEGERS = {"int32_t", "uint32_t", "uint64_t"}
TYPES = {
    Role.DESTINATION: TENSORS,
    Role.SOURCE: TENSORS,
    Role.WORK: {"LocalTensor"},
    Role.SCALAR: {"Scalar", "T"},
    Role.MODE: {"RoundMode", "CMPMODE", "SELMODE"},
    Role.COUNT: INTEGERS,
    Role.INDEX: INTEGERS,
    Role.MASK: {"Mask"},
    Role.REPEATS: {"Repeats", "int32_t"},
    Role.BURSTS: {"DataCopyParams", "DataCopyExtParams"},
    Role.PADDING: {"DataCopyPadParams", "DataCopyPadExtParams"},
}


@pytest.fixture(scope="module")
def overloads():
    """The parameters of every function in the headers, with macros expanded, by the function's name."""
    (main,) = ROOT.glob("emulator/**/kernel_operator.h")
    folders = {main.parent} | {path.parent for path in ROOT.glob("emulator/**/ascend_emu") if path.is_dir()}
    command = ["g++", "-std=c++17", "-E", *(f"-I{folder}" for folder in folders), "-x", "c++", main]
    ours, is_ours = [], False
    for line in subprocess.run(command, capture_output=True, check=True).stdout.split(b"\n"):
        if line.startswith(b"# "):
            is_ours = bytes(ROOT / "emulator") in line
        elif is_ours:
            ours.append(line)
    found = defaultdict(list)
    for declarator in parse("headers.h", b"\n".join(ours)).root.find("function_declarator"):
        found[declarator.name].append(declarator["parameters"].children)
    return found


def fits(form, parameters):
    required = [parameter for parameter in parameters if "default_value" not in parameter.fields]
    if not len(required) <= len(form) <= len(parameters):
        return False
    types = [parameter["type"].name or parameter["type"].text for parameter in parameters]
    return all(
        declared not in TENSORS if role is Role.OTHER else declared in TYPES[role]
        for role, declared in zip(form, types, strict=False)
    )


def test_every_form_is_an_overload_in_the_headers(overloads):
    missing = [
        (name, [role.name for role in form])
        for name, meaning in CALLS.items()
        for form in meaning.forms
        if not any(fits(form, parameters) for parameters in overloads[name])
    ]
    assert missing == []


def test_a_form_with_mask_and_repeats_exchanged_is_refused(overloads):
    (form,) = CALLS["BlockReduceSum"].forms
    assert not any(fits(form, parameters) for parameters in overloads["WholeReduceSum"])


def test_the_two_copies_count_their_bursts_differently():
    assert CALLS["DataCopy"].burst_unit is CountUnit.BLOCKS
    assert CALLS["DataCopyPad"].burst_unit is CountUnit.BYTES


def test_pipes():
    assert (CALLS["Add"].pipe, CALLS["GetValue"].pipe, CALLS["DataCopy"].pipe) == (Pipe.V, Pipe.S, None)
    assert copy_pipe(from_gm=True, to_gm=False) is Pipe.MTE2
    assert copy_pipe(from_gm=False, to_gm=True) is Pipe.MTE3
    assert copy_pipe(from_gm=False, to_gm=False) is Pipe.V
