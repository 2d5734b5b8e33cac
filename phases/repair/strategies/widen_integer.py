"""A value that does not fit its variable or its field gets a wider one."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....core.kinds.tiling import NARROW_FIELD
from ....core.messages import Message, say
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import Edit, replace
from ..candidate import Candidate, Situation, together

_TO_32_BITS = {"uint8_t": "uint32_t", "uint16_t": "uint32_t", "int8_t": "int32_t", "int16_t": "int32_t", "short": "int"}
_TO_64_BITS = {"int32_t": "int64_t", "uint32_t": "uint64_t", "int": "int64_t"}
_MOST_ALONE = 5  # places that are tried one at a time


@dataclass(frozen=True)
class _Widening:
    """One place that may be too narrow. The first of its edits writes the new type."""

    node: Node
    message: Message
    edits: list[Edit]


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields a wider type for each narrow place, those that are suspected first, and then for all of them."""
    program, evidence = situation.program, situation.evidence
    suspects = [*(finding for finding in evidence.findings if finding.kind is NARROW_FIELD), *evidence.suspects]
    widenings = [*_short_fields(program), *_narrow_variables(program), *_overflowing_products(situation)]
    widenings.sort(key=lambda found: not any(found.node.statement.spans(suspect.location) for suspect in suspects))
    candidates = [_candidate(widening) for widening in widenings]
    yield from candidates[:_MOST_ALONE]
    if len(candidates) > 1:
        yield together(candidates)


def _candidate(widening: _Widening) -> Candidate:
    change, distinct = say("Use {type}.", type=widening.edits[0].text), tuple(dict.fromkeys(widening.edits))
    return Candidate(NARROW_FIELD, widening.node.location, widening.message, change, distinct, is_large=True)


def _retype(root: Node, types: dict[str, str]) -> list[Edit]:
    """Replaces these names of types within a node, but leaves pointers to them as they are."""
    edits = []
    for node in root.walk():
        if node.children or node.text not in types:
            continue
        is_pointer = node.parent is not None and "*" in node.parent.text[-2:]
        if not is_pointer:
            edits.append(replace(node, types[node.text]))
    return edits


def _short_fields(program: Program) -> Iterator[_Widening]:
    """Finds each DataCopyPad that takes the structures with 16-bit fields."""
    for call in program.kernel_calls:
        if call.name == "DataCopyPad" and len(call.arguments) > 2 and (widening := _extend_structures(program, call)):
            yield widening


def _extend_structures(program: Program, call: Call) -> _Widening | None:
    bursts, *paddings = (_where_typed(program, argument) for argument in call.arguments[2:])
    edits = _retype(bursts, {"DataCopyParams": "DataCopyExtParams"})
    if not edits:
        return None
    # The casts of the fields' values widen too. The first field, the number of blocks, stays as it is.
    values = []
    if lists := bursts.find("initializer_list", "argument_list"):
        values += lists[0].children[1:]
    if variable := program.resolve(call.arguments[2]):
        values += [value for value in variable.values if value.parent and value.parent.operator == "="]
    for value in values:
        edits += _retype(value, {"uint16_t": "uint32_t"})
    element = api.element_type(program, call.arguments[0])
    for padding in paddings:
        edits += _retype(padding, {"DataCopyPadParams": f"DataCopyPadExtParams<{element}>"})
    return _Widening(
        bursts, say("The fields of DataCopyParams have 16 bits, and a length or a gap here needs more."), edits
    )


def _where_typed(program: Program, argument: Node) -> Node:
    """Returns the declaration of a variable, or else the argument itself, which then names its type."""
    variable = program.resolve(argument)
    return variable.declaration if variable else argument


def _narrow_variables(program: Program) -> Iterator[_Widening]:
    """Finds each variable of 8 or 16 bits. The casts of what is assigned to it widen with it."""
    for variable in program.variables:
        if variable.type.text not in _TO_32_BITS or variable.is_constant or program.category(variable) != "integer":
            continue
        edits = _retype(variable.type, _TO_32_BITS)
        for value in variable.values:
            cast = value.get("type") or value.get("function")
            if cast and value.stripped() is not value:
                edits += _retype(cast, _TO_32_BITS)
        message = say("`{name}` is a {type}, which cannot hold its value.", name=variable.name, type=variable.type.text)
        yield _Widening(variable.declarator, message, edits)


def _overflowing_products(situation: Situation) -> Iterator[_Widening]:
    """Finds the 32-bit variables whose product the review expects to overflow. The product is made in 64 bits too."""
    places = [suspect.location for suspect in situation.evidence.suspects if suspect.rule == "int32-overflow"]
    for variable in situation.program.variables:
        products = [node for node in variable.declarator.find("binary_expression") if node.operator == "*"]
        if not products or variable.type.text not in _TO_64_BITS or not any(map(variable.declarator.spans, places)):
            continue
        wider, factor = _TO_64_BITS[variable.type.text], products[-1]["left"]
        edits = [replace(variable.type, wider), replace(factor, f"static_cast<{wider}>({factor.text})")]
        yield _Widening(variable.declarator, say("`{product}` overflows 32 bits.", product=products[0].code), edits)
