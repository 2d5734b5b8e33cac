"""Mutations that supply what the Cube's calls take a default for: a field, an option of a Matmul, or its tail."""

import dataclasses
import re
from collections.abc import Iterator
from functools import partial

from ....core.kinds.cube import CUBE_ACCUMULATE, CUBE_CONTRACT, FRACTAL_LAYOUT, MATMUL_CONTRACT, MATMUL_TAIL
from ....core.kinds.kind import Kind
from ....core.messages import say
from ....instrument.ascendc import api, cube
from ....instrument.cpp.flow import BLOCK_INDEX, backward_slice
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import replace
from .context import MutationContext
from .mutation import Mutation, ValueEdit, Wording, inserting, rewriting, shown
from .rules import MutationRule
from .scope import Scope

# The fields whose default is often not what was meant, by structure.
_FORGOTTEN = {
    "Nd2NzParams": ("ndNum", "srcDValue", "dstNzC0Stride", "dstNzNStride"),
    "LoadData2DParams": ("srcStride", "ifTranspose"),
    "LoadData2dParams": ("srcStride", "ifTranspose"),
    "LoadData2dTransposeParams": ("srcStride", "dstGap", "dstFracGap"),
    "LoadData3DParamsV2": ("enTranspose",),
    "MmadParams": ("cmatrixInitVal", "cmatrixSource"),
    "FixpipeParamsV220": ("srcStride", "dstStride", "quantPre", "reluEn"),
}
# The arguments that may follow a method's first.
_OPTIONS = {
    "SetTensorA": (("true",),),
    "SetTensorB": (("true",),),
    "GetTensorC": (("0", "true"), ("1",)),
    "IterateAll": (("0", "true"), ("1",)),
}
# For the rows and the columns of a product: its size, a core's share, and the words by which kernels call that side.
_SIDES = (("M", "singleCoreM", re.compile(r"(?i:row)|M|\bm")), ("N", "singleCoreN", re.compile(r"(?i:col)|N|\bn")))
_MOST_STARTS = 6  # variables that may hold where a core's share begins

# Penalties.
_PER_LATER_VALUE = 1
_OF_THE_OTHER_SIDE = 15


def mutations(context: MutationContext) -> Iterator[Mutation]:
    program = context.program
    for call in (*cube.calls_in(program), *(copy.call for copy in context.situation.copies)):
        yield from _missing_fields(context, call)
    for call in cube.methods_in(program, *_OPTIONS):
        yield from _missing_options(call)
    extents = cube.methods_in(program, *cube.OBJECT_EXTENTS)
    for call in extents:
        yield from _missing_sides(context, call)
    if not extents:
        for call in cube.methods_in(program, "SetTensorA"):
            yield from _missing_tail(context, call)


def _missing_fields(context: MutationContext, call: Call) -> Iterator[Mutation]:
    """Yields an assignment to each field that is never set, after the last one to another field."""
    parameters = cube.parameters_of(context.program, call)
    if parameters is None or parameters.structure not in _FORGOTTEN:
        return
    given = [value for name in cube.STRUCTURES[parameters.structure] for value in parameters.values_of(name)]
    assignments = [value.parent for value in given if value.parent and value.parent.operator == "="]
    last = max((node for node in assignments if node.statement.in_block), key=lambda node: node.start, default=None)
    if last is None:
        return
    for name in _FORGOTTEN[parameters.structure]:
        if parameters.values_of(name):
            continue
        target = last["left"].text.removesuffix(last["left"].name) + name
        kind, values = _values_for(name, context.scope(last.statement))
        for place, value in enumerate(values):
            penalty = _PER_LATER_VALUE * place + context.priors.of_names(last, "", value)
            line = f"{target} = {value};"
            added = inserting(MutationRule.MISSING_FIELD, last.statement, [line], is_after=True, kind=kind)
            describe = partial(_describe_field, name, line)
            yield dataclasses.replace(added, node=call.node, describe=describe, penalty=penalty)


def _describe_field(name: str, line: str) -> Wording:
    mistake = say("`{name}` keeps its default in this call's parameters", name=name)
    return Wording(mistake, say("Add `{statement}`", statement=shown(line)))


def _values_for(field: str, scope: Scope) -> tuple[Kind, list[str]]:
    """Returns what the lack of a field is called, and the values that it may have been meant to get."""
    if field in ("cmatrixInitVal", "cmatrixSource"):
        return CUBE_ACCUMULATE, [*scope.conditions, "false", "true"]
    if field == "quantPre":
        return CUBE_CONTRACT, [f"QuantMode_t::{mode}" for mode in cube.QUANT_MODES]
    if field == "reluEn":
        return CUBE_CONTRACT, ["true"]
    if field.endswith("Transpose"):
        return FRACTAL_LAYOUT, ["true"]
    rounded = [f"({name} + 15) / 16{factor}" for name in scope.integers for factor in ("", " * 16")]
    return FRACTAL_LAYOUT, ["1", *scope.helper_results, *scope.integers, *rounded]


def _missing_options(call: Call) -> Iterator[Mutation]:
    if not call.arguments or api.called_by(call.node.statement) != call.name:
        return
    for options in _OPTIONS[call.name]:
        if lacking := options[len(call.arguments) - 1 :]:
            yield _with_arguments(call, lacking, MutationRule.MISSING_OPTION, MATMUL_CONTRACT)


def _with_arguments(call: Call, more: tuple[str, ...], rule: MutationRule, kind: Kind, penalty: int = 0) -> Mutation:
    edit = replace(call.arguments[-1], ", ".join((call.arguments[-1].text, *more)))
    return rewriting(rule, call.node, [ValueEdit(call.node, [edit])], kind=kind, penalty=penalty)


def _missing_sides(context: MutationContext, call: Call) -> Iterator[Mutation]:
    if len(call.arguments) == 1 and api.called_by(call.node.statement) == call.name:
        for columns, penalty in _lengths(context, call.node, side=1):
            yield _with_arguments(call, (columns,), MutationRule.MISSING_TAIL, MATMUL_TAIL, penalty)


def _missing_tail(context: MutationContext, operand: Call) -> Iterator[Mutation]:
    statement = operand.node.statement
    if not statement.in_block:
        return
    method = operand.function.text.removesuffix(operand.name) + "SetTail"
    for rows, of_rows in _lengths(context, statement, side=0):
        for columns, of_columns in _lengths(context, statement, side=1):
            line, penalty = f"{method}({rows}, {columns});", of_rows + of_columns
            yield inserting(
                MutationRule.MISSING_TAIL, statement, [line], is_after=False, kind=MATMUL_TAIL, penalty=penalty
            )


def _lengths(context: MutationContext, at: Node, side: int) -> list[tuple[str, int]]:
    """Returns what this core's share of one side may be, each with a penalty."""
    scope, (size, share, words) = context.scope(at), _SIDES[side]
    if not scope.matmul_tiling:
        return []
    size, share = scope.matmul_tiling + size, scope.matmul_tiling + share
    found = [("-1", _OF_THE_OTHER_SIDE)]
    for name in sorted(_differing_by_core(context, scope), key=lambda name: not words.search(name))[:_MOST_STARTS]:
        penalty = 0 if words.search(name) else _OF_THE_OTHER_SIDE
        found.append((name, penalty + context.priors.of_names(at, "", name)))
        for left in (f"{size} - {name}", f"{size} - {name} * {share}"):
            found.append((f"{left} < {share} ? {left} : {share}", penalty))
    return found


def _differing_by_core(context: MutationContext, scope: Scope) -> list[str]:
    program = context.program
    integers = [variable for variable in scope.variables if program.category(variable) == "integer"]
    return [
        variable.name
        for variable in integers
        if any(call.name in BLOCK_INDEX for node in backward_slice(program, variable.values) for call in node.calls())
    ]
