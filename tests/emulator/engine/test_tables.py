"""The lists that the engine and the Python side each have agree. These read the engine's text, and need no compiler."""

import re
from pathlib import Path
from typing import get_args, get_type_hints

from ascend_precision import emulator
from ascend_precision.backends.cpu.launcher import schedule_options
from ascend_precision.core.pipes import VECTOR_CORE_PIPES, Pipe
from ascend_precision.core.trial import Schedule

ROOT = Path(emulator.__file__).parent


def words_in_braces(path, opening):
    """Returns the words between the first pair of braces after `opening`."""
    text = (ROOT / path).read_text()
    return re.findall(r"\w+", re.search(re.escape(opening) + r"[^{]*\{([^}]*)\}", text)[1].replace("Pipe::", ""))


def test_the_pipes_have_the_same_numbers_and_names():
    names = [pipe.name for pipe in sorted(Pipe, key=lambda pipe: pipe.number)]
    assert words_in_braces("kernel/ascend_emu/instruction.h", "enum class Pipe") == [*names, "All"]
    assert words_in_braces("engine/core/pipes.h", "kPipeNames[]") == names


def test_a_vector_core_has_the_same_pipes():
    pipes = words_in_braces("engine/core/core_kind.h", "Space::Hidden});\n    return {pipe_set(")
    assert pipes == [pipe.name for pipe in VECTOR_CORE_PIPES]


def test_the_ways_to_hold_an_instruction_have_the_same_numbers():
    in_engine = [name.lower() for name in words_in_braces("engine/options.h", "enum class Hold")]
    for hold in get_args(get_type_hints(Schedule)["hold"]):
        assert in_engine[schedule_options(Schedule(hold=hold))["hold"]] == hold
