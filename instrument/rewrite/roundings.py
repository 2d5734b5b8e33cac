"""Writes a rounding that a patch has spelled out with the file's own helper, and with its own name for the grain."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...core.operator import Operator, Sources
from ..ascendc.calls import BLOCK_BYTES, ELEMENT_BYTES
from ..cpp.program import Program
from ..cpp.syntax import Node
from .edits import Edit, apply, replace

# The forms that a helper's result may have, without white space, where `n` is rounded by `k`.
_FORMS = {
    "up": ("(n+k-1)/k*k", "((n+k-1)/k)*k", "(n+(k-1))/k*k", "(n+k-1)&~(k-1)"),
    "down": ("n/k*k", "(n/k)*k", "n-n%k", "n&~(k-1)"),
    "pieces": ("(n+k-1)/k", "(n+(k-1))/k"),
}
_ELEMENTS_IN_A_BLOCK = (8, 16, 32)


@dataclass(frozen=True)
class _Rounding:
    """An expression of one of the forms."""

    node: Node
    form: str
    value: str
    grain: Node


def respellings(operator: Operator, original: Sources, patched: Sources) -> Iterator[Sources]:
    """Yields the patched sources with helpers and names, and then with names alone, if either makes a difference.

    A helper may not take the types at hand, which only a compiler can tell.
    """
    known = _Vocabulary(Program(operator, original))
    old = {rounding.node.compact for rounding in known.roundings}
    vocabulary = _Vocabulary(Program(operator, patched))
    added = [rounding for rounding in vocabulary.roundings if rounding.node.compact not in old]
    added = [one for one in added if not any(other is not one and other.node.contains(one.node) for other in added)]
    versions = []
    for by_helper in (True, False):
        edits = [edit for rounding in added if (edit := vocabulary.respelled(rounding, by_helper))]
        if edits and edits not in versions:
            versions.append(edits)
            yield apply(patched, edits)


def _bare(node: Node) -> Node:
    return _bare(node.children[0]) if node.kind == "parenthesized_expression" and node.children else node


def _rounding(node: Node) -> _Rounding | None:
    if node.operator == "/":
        value = _before_adding(_bare(node["left"]), node["right"])
        return _Rounding(node, "pieces", value, node["right"]) if value else None
    quotient = _bare(node["left"])
    if node.operator != "*" or quotient.operator != "/" or quotient["right"].compact != node["right"].compact:
        return None
    if value := _before_adding(_bare(quotient["left"]), node["right"]):
        return _Rounding(node, "up", value, node["right"])
    return _Rounding(node, "down", _bare(quotient["left"]).text, node["right"])


def _before_adding(total: Node, grain: Node) -> str:
    """Returns the `n` of `n + k - 1`, or of `n + 7` where the grain is 8, and otherwise nothing."""
    if total.operator == "-" and total["right"].text == "1" and total["left"].operator == "+":
        return total["left"]["left"].text if total["left"]["right"].compact == grain.compact else ""
    if total.operator == "+" and grain.text.isdigit() and total["right"].text == str(int(grain.text) - 1):
        return total["left"].text
    return ""


def _form_of(result: str, parameters: list[str]) -> str | None:
    """Returns which rounding a helper of two parameters returns, perhaps unless the grain is zero."""
    if len(parameters) != 2:
        return None
    letters = dict(zip(parameters, "nk", strict=True))
    code = "".join(re.sub(r"\w+", lambda word: letters.get(word[0], word[0].rstrip("uU")), result).split())
    code = re.sub(r"(?<!\w)\(([nk])\)", r"\1", code)
    code = re.sub(r"^\(?k==0\)?\?\w+:", "", code)
    return next((form for form, texts in _FORMS.items() if any(code in (text, f"({text})") for text in texts)), None)


class _Vocabulary:
    """The helpers and the names of grains that one version of the sources has."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._roots = [file.root for file in (*program.kernel_files, *program.host_files)]

    @cached_property
    def roundings(self) -> list[_Rounding]:
        operations = (node for root in self._roots for node in root.find("binary_expression"))
        return [rounding for node in operations if (rounding := _rounding(node))]

    def respelled(self, rounding: _Rounding, by_helper: bool) -> Edit | None:
        node, value = rounding.node, rounding.value
        name = self._name_of(rounding.grain)
        if by_helper and (helper := self._helper(rounding.form, node)):
            return replace(node, f"{helper}({value}, {name or _bare(rounding.grain).text})")
        if name is None:
            return None
        grain = name if name.isidentifier() else f"({name})"
        if rounding.form == "down":
            return replace(node, f"{_bare(node['left'])['left'].text} / {grain} * {grain}")
        pieces = f"({value} + {name} - 1) / {grain}"
        return replace(node, pieces if rounding.form == "pieces" else f"{pieces} * {grain}")

    @cached_property
    def _helpers(self) -> list[tuple[str, Node, str]]:
        """The name, definition and form of each function or macro that rounds."""
        found = []
        for function in self._program.functions.values():
            names = [parameter.name if parameter else "" for parameter in function.parameters]
            is_plain = function.results and not function.nodes["assignment_expression"]
            if is_plain and (form := _form_of(function.results[-1].text, names)):
                found.append((function.name, function.node, form))
        for macro in (macro for root in self._roots for macro in root.find("preproc_function_def")):
            names = [node.text for node in macro["parameters"].children]
            if "value" in macro.fields and (form := _form_of(macro["value"].text, names)):
                found.append((macro.name, macro, form))
        return found

    def _helper(self, form: str, at: Node) -> str | None:
        program, caller = self._program, self._program.function_of(at)
        for name, definition, own_form in self._helpers:
            if own_form != form or definition.contains(at) or program.is_host(definition) != program.is_host(at):
                continue
            function = program.functions.get(definition)
            if function and function.owner:
                if caller and caller.owner == function.owner:
                    return name
            elif definition.end <= at.start if definition.file is at.file else definition.file.path.endswith(".h"):
                return name
        return None

    def _name_of(self, grain: Node) -> str | None:
        """Returns what the file writes for this number where it is a grain. A count of cores may be 8 as well."""
        if not grain.text.isdigit():
            return None
        program, number = self._program, int(grain.text)
        aligning = {name for name, _, form in self._helpers if form != "pieces"}
        grains = [rounding.grain for rounding in self.roundings if rounding.form != "pieces"]
        grains += [call.arguments[-1] for root in self._roots for call in root.calls() if call.name in aligning]
        used = {_bare(node).text for node in grains}
        for variable in program.in_scope(grain):
            value = variable.initialiser
            if value is None or not (variable.is_constant or "const" in variable.qualifiers):
                continue
            if self._is_a_block_of(value, number) or (variable.name in used and value.text.rstrip("uU") == grain.text):
                return variable.name
        for name, macro in program.integer_macros.items():
            if name in used and macro.file is grain.file and macro["value"].text.strip() == grain.text:
                return name
        quotients = grain.file.root.find("binary_expression")
        return next((node.text for node in quotients if self._is_a_block_of(node, number)), None)

    def _is_a_block_of(self, expression: Node, number: int) -> bool:
        """Tells whether it is `32 / sizeof(T)`, with a type of which so many may fill a block."""
        expression = _bare(expression)
        if expression.operator != "/" or expression["right"].kind != "sizeof_expression":
            return False
        constant = self._program.resolve(expression["left"])
        size = constant.initialiser if constant and constant.is_constant else expression["left"]
        if size is None or size.text.rstrip("uU") != str(BLOCK_BYTES):
            return False
        element = expression["right"].compact.removeprefix("sizeof(").removesuffix(")")
        if element in ELEMENT_BYTES:
            return number * ELEMENT_BYTES[element] == BLOCK_BYTES
        return number in _ELEMENTS_IN_A_BLOCK
