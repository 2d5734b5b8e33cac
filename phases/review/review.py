"""Phase 2: runs every rule over the source and ranks the suspects."""

import importlib
import pkgutil
from collections.abc import Set

from ...core.finding import Finding, Location
from ...instrument.program import Program
from . import rules
from .rule import Rule

_SIGNATURE_BONUS = 5


def all_rules() -> dict[str, Rule]:
    names = [module.name for module in pkgutil.iter_modules(rules.__path__)]
    return {name.replace("_", "-"): importlib.import_module(f"{rules.__name__}.{name}").RULE for name in names}


def review(program: Program, signature: Set[str] = frozenset()) -> list[Finding]:
    """A match is a suspect and never a verdict, so every finding is a warning."""
    ranked: dict[tuple[str, Location], tuple[int, Finding]] = {}
    for name, rule in all_rules().items():
        score = rule.likelihood + _SIGNATURE_BONUS * bool(rule.signatures & signature)
        for node, message in rule.check(program):
            finding = Finding(rule.kind, "warning", node.location, message, (f"From the source alone (rule {name}).",))
            ranked.setdefault((name, node.location), (score, finding))
    return [finding for _, finding in sorted(ranked.values(), key=lambda entry: (-entry[0], entry[1].location))]
