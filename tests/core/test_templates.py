"""Every template in the product is a literal that a translator can be given, and gets the values that it names."""

import ast
import string

import pytest
from support.projects import ROOT

FOLDERS = ("backends", "core", "debugger", "instrument", "phases", "projects")
# By function: how many of its first arguments are templates.
TEMPLATES = {"say": 1, "say_count": 2, "Template": 1}


def placeholders(template):
    return {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}


def mistake_in(call):
    templates = call.args[: TEMPLATES[call.func.id]]
    if not all(isinstance(template, ast.Constant) for template in templates):
        return "not a literal"
    named = set().union(*(placeholders(template.value) for template in templates))
    if not all(name.isidentifier() for name in named):
        return "not a plain name"
    given = {keyword.arg for keyword in call.keywords}
    if call.func.id == "Template" or None in given:
        return None
    if call.func.id == "say_count":
        named.discard("count")
    if named != given:
        return f"named or given, but not both: {sorted(named ^ given)}"
    return None


def mistakes_in(source):
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    ours = [call for call in calls if isinstance(call.func, ast.Name) and call.func.id in TEMPLATES]
    return [(call.lineno, mistake) for call in ours if (mistake := mistake_in(call))]


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_templates_of_a_folder(folder):
    found = {str(path.relative_to(ROOT)): mistakes_in(path.read_text()) for path in (ROOT / folder).rglob("*.py")}
    assert found
    assert {path: mistakes for path, mistakes in found.items() if mistakes} == {}


@pytest.mark.parametrize(
    "source",
    [
        'say(f"Core {core} hangs.")',
        'say("Core " + name)',
        'say("Core {core} hangs.")',
        'say("It hangs.", core=1)',
        'say("Core {} hangs.", **facts)',
        'Template("Core {hazard.core} hangs.")',
        'say_count("One {what}", "{count} {whats}", 2, what="a")',
    ],
)
def test_a_mistake_is_noticed(source):
    assert mistakes_in(source)


@pytest.mark.parametrize(
    "source",
    [
        'say("Core {core} takes {seconds:.1f} s in {{braces}}.", core=1, seconds=2.0)',
        'say_count("One {what}", "{count} of {what}", 2, what="a")',
        'Template("Core {core} hangs.")',
    ],
)
def test_a_look_alike_is_accepted(source):
    assert not mistakes_in(source)
