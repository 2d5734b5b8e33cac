"""Writes the table of options in commands.md from the command line's own definitions. `make docs` runs it."""

import re
from collections import defaultdict

import click
from ascend_precision.debugger.cli.dispatch import cli
from pages import write_section


def options_table() -> str:
    """Returns a row for each option, with the commands that take it. Those of the most commands come first."""
    commands_of: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, command in cli.commands.items():
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                commands_of[_usage(option), _meaning(option)].append(name)
    rows = ["| Option | Meaning | Commands |", "|---|---|---|"]
    for (usage, meaning), commands in sorted(commands_of.items(), key=lambda entry: -len(entry[1])):
        cells = f"`{usage}`", meaning, ", ".join(commands)
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(rows)


def _usage(option: click.Option) -> str:
    names = ", ".join(sorted(option.opts, key=len))
    if option.is_flag:
        return names
    if isinstance(option.type, click.Choice):
        return f"{names} {'|'.join(option.type.choices)}"
    return f"{names} {option.metavar or option.type.name.removesuffix(' range').upper()}"


def _meaning(option: click.Option) -> str:
    text = option.help or ""
    if option.show_default:
        text = f"{text.removesuffix('.')} [default: {option.default}]."
    return re.sub(r"([<*])", r"\\\1", text)


if __name__ == "__main__":
    write_section("commands.md", options_table())
