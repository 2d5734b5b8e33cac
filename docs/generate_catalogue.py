"""Brings the Chinese catalogue up to date with the sources, and compiles it. `make docs` runs it.

A new message gets an empty translation, which the tests refuse. Fill it in, and run this again.
"""

import ast
import inspect
import io
import re
from collections.abc import Iterator
from pathlib import Path

import click
from ascend_precision.core.language import CHINESE, DOMAIN, paragraphs_of
from ascend_precision.core.messages import SEPARATORS
from ascend_precision.debugger.cli.dispatch import cli
from ascend_precision.debugger.commands import skill
from ascend_precision.debugger.report.words import WORDS
from ascend_precision.debugger.report.worked_cases import all_cases
from ascend_precision.phases.review.review import rule_modules
from babel.messages import Catalog, mofile, pofile

ROOT = Path(__file__).parents[1]
PO_FILE = ROOT / "core" / "locale" / CHINESE / "LC_MESSAGES" / f"{DOMAIN}.po"
MO_FILE = PO_FILE.with_suffix(".mo")

Id = str | tuple[str, str]  # the latter is a singular and a plural

_FOLDERS = ("backends", "core", "debugger", "instrument", "phases", "projects")
_STRING = r'"(?:[^"\\\n]|\\.)*"'
# The engine's calls that take words for a finding.
_ENGINE_CALL = re.compile(
    r"(?:\b(unsupported|refuse|never_answered|broke_contract|require\w*|narrowed|overlapped)\((?!const )"
    rf'|\.add\("wh(?:at|y)",)((?:{_STRING}|[^;"])*);'
)
# Those of click's messages that our commands can lead to. A version of click that words one otherwise stays English.
_OF_CLICK: tuple[Id, ...] = (
    *("Usage:", "Options", "Commands", "Show this message and exit.", "default: {default}", "required"),
    *("Error: {message}", "Try '{command} {option}' for help.", "Missing command.", "Missing argument"),
    *("Missing option", "No such command {name!r}.", "No such option {name!r}.", "No such option: {name}"),
    *("Invalid value for {param_hint}: {message}", "Invalid value: {message}"),
    *("Option {name!r} does not take a value.", "{value!r} is not a valid {number_type}."),
    "{value} is not in the range {range}.",
    ("Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})"),
    ("Option {name!r} requires an argument.", "Option {name!r} requires {nargs} arguments."),
    ("{value!r} is not {choice}.", "{value!r} is not one of {choices}."),
    ("Did you mean {possibility}?", "(Did you mean one of: {possibilities}?)"),
)


def messages() -> dict[Id, str]:
    """Returns every text that is shown through gettext, with the file in which it is first met."""
    found: dict[Id, str] = {}
    for source in (_of_python, _of_templates, _of_the_engine, _of_tables, _of_help, _of_documents):
        for text, path in source():
            found.setdefault(text, path)
    # gettext files a plural under its singular, and then answers for that singular too.
    singulars = {text[0] for text in found if isinstance(text, tuple)}
    return {text: path for text, path in found.items() if text not in singulars}


def _files(pattern: str, folders: tuple[str, ...] = _FOLDERS) -> Iterator[tuple[str, str]]:
    for path in sorted(path for folder in folders for path in (ROOT / folder).rglob(pattern)):
        yield path.read_text(encoding="utf-8"), str(path.relative_to(ROOT))


def _of_python() -> Iterator[tuple[Id, str]]:
    for code, path in _files("*.py"):
        calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            name = getattr(call.func, "id", "")
            if name in ("say", "Template"):
                yield ast.literal_eval(call.args[0]), path
            elif name == "say_count":
                yield (ast.literal_eval(call.args[0]), ast.literal_eval(call.args[1])), path


def _of_templates() -> Iterator[tuple[Id, str]]:
    for text, path in _files("*.jinja"):
        yield from ((ast.literal_eval(literal), path) for literal in re.findall(rf"\bsay\(({_STRING})", text))


def _of_the_engine() -> Iterator[tuple[Id, str]]:
    for code, path in (*_files("*.h", ("emulator/kernel",)), *_files("*.cpp", ("emulator/engine",))):
        for call, arguments in _ENGINE_CALL.findall(code.replace("\\\n", "\n")):
            for literals in re.findall(rf"{_STRING}(?:\s*{_STRING})*", arguments):
                text = ast.literal_eval(f"({literals})")
                # Single words are mostly names, and others are pieces that a macro joins.
                if (" " in text or call == "overlapped") and text == text.strip():
                    yield text, path


def _of_tables() -> Iterator[tuple[Id, str]]:
    yield from ((text, "debugger/report/words.py") for text in WORDS.values())
    yield from ((f"[{separator}]", "core/messages.py") for separator in SEPARATORS)


def _of_help() -> Iterator[tuple[Id, str]]:
    for command in (cli, *cli.commands.values()):
        texts = paragraphs_of(inspect.cleandoc(command.help or ""))
        texts += [option.help for option in command.params if isinstance(option, click.Option) and option.help]
        yield from ((text, "debugger/cli") for text in texts)
    yield from ((text, "click") for text in _OF_CLICK)


def _of_documents() -> Iterator[tuple[Id, str]]:
    for name, module in rule_modules().items():
        yield from ((text, f"the rule {name}") for text in paragraphs_of((module.__doc__ or "").strip()))
    for name, case in all_cases().items():
        texts = [str(case.title), *paragraphs_of(case.write_up())]
        yield from ((text, f"examples/cases/{name}.md") for text in texts)
    texts = [skill.DESCRIPTION, *paragraphs_of(skill.SKILL.read_text(encoding="utf-8"))]
    yield from ((text, "debugger/commands/skill.md") for text in texts)


def read_catalogue() -> Catalog:
    with PO_FILE.open("rb") as stream:
        return pofile.read_po(stream)


def compiled(catalogue: Catalog) -> bytes:
    mofile.write_mo(stream := io.BytesIO(), catalogue)
    return stream.getvalue()


def update() -> None:
    """Adds the new messages, drops those that are gone, and writes both files."""
    catalogue = read_catalogue()
    translations = {message.id: message.string for message in catalogue if message.id}
    for text in translations:
        catalogue.delete(text if isinstance(text, str) else text[0])
    for text, path in messages().items():
        translation = translations.get(text, "" if isinstance(text, str) else ("",))
        message = catalogue.add(text, translation, auto_comments=[path])
        message.flags.clear()  # Babel takes "100% of" for a format of printf
    with PO_FILE.open("wb") as stream:
        pofile.write_po(stream, catalogue, width=None)
    MO_FILE.write_bytes(compiled(read_catalogue()))


if __name__ == "__main__":
    update()
