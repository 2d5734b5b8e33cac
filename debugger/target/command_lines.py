"""Turns a target back into the words of a command line."""

from dataclasses import fields, replace

from ...core.messages import Message
from ..report.model import NextStep
from .options import DEFAULT_DEVICE, DEFAULT_REPEATS, Target

# These say where the operator is, and are not among its options.
_NAMING_FIELDS = ("op", "project", "called")
_REPLAYING_COMMANDS = ("debug", "inspect")
# The commands that take every other option of a target.
_TESTING_COMMANDS = (*_REPLAYING_COMMANDS, "verify", "stress")


def option_words(target: Target) -> list[str]:
    """Returns the options that differ from their defaults, but for the operator and the project."""
    words = []
    for field in fields(target):
        value = getattr(target, field.name)
        if field.name in _NAMING_FIELDS or value == field.default:
            continue
        option = "--" + field.name.replace("_", "-")
        if value is True:
            words.append(option)
        elif isinstance(value, tuple):
            for item in value:
                words += [option, str(item)]
        else:
            words += [option, str(value)]
    return words


def next_step(reason: Message, target: Target, command: str, operator: str, *more: str) -> NextStep:
    """Returns another command on the same target."""
    words = ["ascend-precision", command, operator]
    if target.project:
        words += ["--project", str(target.project)]
    if command == "inspect":  # it runs only on the emulator, and has no options for a device
        target = replace(target, device=DEFAULT_DEVICE, build_cmd=None, repeat=DEFAULT_REPEATS)
    # A captured case is replayed on another machine, where this one's options do not hold.
    if command in _TESTING_COMMANDS and "--case" not in more:
        words += option_words(target if command in _REPLAYING_COMMANDS else replace(target, case=None))
    return NextStep((*words, *more), reason)
