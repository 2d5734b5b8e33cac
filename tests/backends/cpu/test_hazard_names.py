"""Every hazard that is reported is in the registry and can be worded, and the registry holds no other."""

import ast
import re

from ascend_precision.backends.cpu.hazards import WORDED_FROM_SOURCE
from ascend_precision.backends.cpu.wording.host_code import ARGUMENT_WORDING
from ascend_precision.core.kinds.kind import HazardKind, all_hazards, families, hazard_named
from ascend_precision.core.kinds.run import DEVICE_EXCEPTION
from support.projects import ROOT

# But for the signatures of the vendor's operators, the emulator spells nothing else with hyphens.
# A name of one word is known by the call that reports it.
HYPHENATED = re.compile(r'"([a-z]+(?:-[a-z]+)+)"')
REPORTED = re.compile(r'\b(?:note|fault|note_host_hazard)\(\s*"([a-z]+)"')
# The engine's report of this becomes `Launch.reads_poison`, and no hazard.
NOT_HAZARDS = {"poison-read", *ARGUMENT_WORDING}


def emulator_text():
    paths = [path for suffix in ("cpp", "h", "py") for path in (ROOT / "emulator").rglob(f"*.{suffix}")]
    return "\n".join(path.read_text() for path in paths if path.name != "_vendor.py")


def reporting_python():
    """The syntax of the modules that make hazards of their own."""
    paths = [path for folder in ("backends", "instrument") for path in (ROOT / folder).rglob("*.py")]
    texts = [path.read_text() for path in paths]
    return [ast.parse(text) for text in texts if re.search(r"\bHazard\(|\breplace\(\w+, kind=", text)]


def names_in_python():
    """The hazards that those modules name, by their constants or by their names."""
    constants = {
        name: value for module in families() for name, value in vars(module).items() if isinstance(value, HazardKind)
    }
    nodes = [node for module in reporting_python() for node in ast.walk(module)]
    words = {getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes}
    words |= {node.value for node in nodes if isinstance(node, ast.Constant)}
    return {hazard.name for name, hazard in constants.items() if name in words or hazard.name in words}


def test_every_name_that_the_emulator_reports_is_registered():
    text = emulator_text()
    reported = {*HYPHENATED.findall(text), *REPORTED.findall(text)} - NOT_HAZARDS - {"utf-8"}
    assert "pipe-race" in reported
    assert reported - all_hazards().keys() == set()


def test_every_name_that_python_reports_is_registered():
    calls = [node for module in reporting_python() for node in ast.walk(module) if isinstance(node, ast.Call)]
    kinds = [call.args[0] for call in calls if getattr(call.func, "id", "") == "Hazard" and call.args]
    kinds += [keyword.value for call in calls for keyword in call.keywords if keyword.arg == "kind"]
    assert kinds
    assert {kind.value for kind in kinds if isinstance(kind, ast.Constant)} - all_hazards().keys() == set()


def test_every_registered_hazard_is_reported_by_something():
    literals = set(re.findall(r'"([a-z-]+)"', emulator_text()))
    assert all_hazards().keys() - literals - names_in_python() == set()


def test_every_hazard_has_exactly_one_wording():
    # Only a real card reports this one, and backends/npu words it from the card's error code.
    names = all_hazards().keys() - {DEVICE_EXCEPTION.name}
    from_facts = {name for name in names if hazard_named(name).wording}
    from_source = {hazard.name for hazard in WORDED_FROM_SOURCE}
    assert from_facts | from_source == names
    assert from_facts & from_source == set()


def test_every_cause_of_a_wrong_argument_is_one_that_the_framework_gives():
    text = emulator_text()
    assert [cause for cause in ARGUMENT_WORDING if f'"{cause}"' not in text] == []
