"""The command line's options: how they are read, given back as words, and documented."""

import shlex
from pathlib import Path

import click
import pytest
from ascend_precision.core.messages import say
from ascend_precision.debugger.cli import dispatch
from ascend_precision.debugger.cli.options import parse_shape
from ascend_precision.debugger.commands.all_operators import DebugAllRequest
from ascend_precision.debugger.commands.debug.command import DebugOptions, DebugRequest
from ascend_precision.debugger.target.command_lines import next_step
from ascend_precision.debugger.target.options import Target


@pytest.fixture
def request_of(monkeypatch):
    """Returns the request that a command line makes, which is not performed."""
    asked = []
    monkeypatch.setattr(dispatch, "perform", lambda request, output, worker: asked.append(request))

    def parse(line):
        dispatch.cli(shlex.split(line), standalone_mode=False)
        return asked.pop()

    return parse


def test_without_options_a_request_has_its_own_defaults(request_of):
    assert request_of("debug") == DebugRequest(Target())


def test_a_suggested_command_line_gives_the_same_target_back(request_of):
    target = Target(
        "my op",
        Path("/a b/$HOME"),
        test="test_x.py::test_y[1; ls]",
        standard=True,
        timeout=2.5,
        input=("float16[8,4]", "int32[8]:0..9"),
        define=("A=1",),
    )
    _, *words = next_step(say("Apply it"), target, "debug", target.op, "--apply").command
    assert request_of(shlex.join(words)) == DebugRequest(target, DebugOptions(apply=True))


def test_a_suggested_inspect_leaves_out_the_options_for_a_device(request_of):
    target = Target("op", timeout=2.5, repeat=7, build_cmd="make")
    _, *words = next_step(say("Look"), target, "inspect", "op", "--at", "k.cpp:3").command
    assert request_of(shlex.join(words)).target == Target("op", timeout=2.5)


def test_each_operator_of_a_batch_gets_the_options_of_debug(request_of):
    request = request_of("debug --all --jobs 3 --apply --all-phases --search-seconds 7")
    assert (type(request), request.parallelism.jobs) == (DebugAllRequest, 3)
    assert request_of(shlex.join(["debug", *request.options.words()])).options == request.options


@pytest.mark.parametrize(
    "line",
    [
        "verify --jobs 2",
        "instrument --log x --remove",
        "compare a b --dtype float17",
        "debug --watch --apply",
        "verify --all --format markdown",
        "inspect op",
        "verify --lang fr",
    ],
)
def test_options_that_cannot_be_meant_are_refused(request_of, line):
    with pytest.raises(click.UsageError):
        request_of(line)


@pytest.mark.parametrize("text", ["8,1024", "[8, 1024]", "(8,1024,)", "8x1024", "8 * 1024"])
def test_a_shape_in_any_spelling(text):
    assert parse_shape(None, None, text) == (8, 1024)


@pytest.mark.parametrize("text", ["", "8,0", "8,-1", "eight"])
def test_a_shape_needs_positive_sizes(text):
    with pytest.raises(click.BadParameter):
        parse_shape(None, None, text)
