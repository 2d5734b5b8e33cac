"""A value that does not fit its variable or its field gets a wider one."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, replace
from ..candidate import Candidate, Situation

_WIDER = {"uint8_t": "uint32_t", "uint16_t": "uint32_t", "int8_t": "int32_t", "int16_t": "int32_t", "short": "int"}
_WIDEST = {"int32_t": "int64_t", "uint32_t": "uint64_t", "int": "int64_t"}
_MOST = 5


def propose(situation: Situation) -> Iterator[Candidate]:
    program, suspects = situation.program, situation.evidence.suspects
    found = [*_short_fields(program), *_narrow_variables(program), *_overflows(situation)]
    found.sort(key=lambda entry: not any(entry[0].statement.spans(suspect.location) for suspect in suspects))
    every = [(*found[0][:2], [edit for *_, edits in found for edit in edits])] if len(found) > 1 else []
    for node, message, edits in found[:_MOST] + every:
        change = f"Use {edits[0].text}."
        yield Candidate("narrow-field", node.location, message, change, tuple(dict.fromkeys(edits)), is_large=True)


def _retyped(root: Node, types: dict[str, str]) -> list[Edit]:
    """Leaves pointers and tensors of such elements as they are."""
    named = [node for node in root.walk() if not node.children and node.text in types]
    return [replace(node, types[node.text]) for node in named if not (node.parent and "*" in node.parent.text[-2:])]


def _short_fields(program: Program) -> Iterator[tuple[Node, str, list[Edit]]]:
    for call in (call for call in program.kernel_calls if call.name == "DataCopyPad" and len(call.arguments) > 2):
        homes = [v.declaration if (v := program.resolve(argument)) else argument for argument in call.arguments[2:]]
        edits = _retyped(homes[0], {"DataCopyParams": "DataCopyExtParams"})
        if not edits:
            continue
        # The first field, the number of blocks, stays as it is.
        values = [
            value for held in homes[0].find("initializer_list", "argument_list")[:1] for value in held.children[1:]
        ]
        held = program.resolve(call.arguments[2])
        values += [v for v in (held.values if held else []) if v.parent and v.parent.operator == "="]
        edits += [edit for value in values for edit in _retyped(value, {"uint16_t": "uint32_t"})]
        element = api.element_type(program, call.arguments[0])
        edits += [
            e for home in homes[1:] for e in _retyped(home, {"DataCopyPadParams": f"DataCopyPadExtParams<{element}>"})
        ]
        yield homes[0], "The fields of DataCopyParams have 16 bits, and a length or a gap here needs more.", edits


def _narrow_variables(program: Program) -> Iterator[tuple[Node, str, list[Edit]]]:
    for variable in program.variables:
        if variable.type.text in _WIDER and program.category(variable) == "integer" and not variable.is_constant:
            casts = [
                value.get("type") or value.get("function") for value in variable.values if value.stripped() != value
            ]
            edits = [edit for node in (variable.type, *casts) if node for edit in _retyped(node, _WIDER)]
            yield (
                variable.declarator,
                f"`{variable.name}` is a {variable.type.text}, which cannot hold its value.",
                edits,
            )


def _overflows(situation: Situation) -> Iterator[tuple[Node, str, list[Edit]]]:
    places = [suspect.location for suspect in situation.evidence.suspects if suspect.rule == "int32-overflow"]
    for variable in situation.program.variables:
        products = [n for n in variable.declarator.find("binary_expression") if n.operator == "*"]
        if products and variable.type.text in _WIDEST and any(map(variable.declarator.spans, places)):
            wider, first = _WIDEST[variable.type.text], products[-1]["left"]
            edits = [replace(variable.type, wider), replace(first, f"static_cast<{wider}>({first.text})")]
            yield variable.declarator, f"`{products[0].code}` overflows 32 bits.", edits
