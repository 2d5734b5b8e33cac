"""What the rest of the source says of an edit. Of several that all pass, the author meant the one that fits in.

A slip tends to leave a variable unread, an idiom broken, or a value under a name that is not its own.
"""

import re
from collections import Counter
from functools import cache, cached_property

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from .scope import LONGEST_BORROWED

_REVIVES, _ORPHANS, _IDIOM, _ECHO, _NAMESAKE = -1.0, 1.0, -0.7, -0.3, -0.7
_NAME = re.compile(r"[A-Za-z_]\w*")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TERM = r"[\w.>()*+-]+"
# In text without white space: rounding up, rounding to a multiple, and the lesser or greater of two.
_IDIOMS = [
    re.compile(pattern)
    for pattern in (
        r"\+([\w.>]+)-1\)/\1(?![\w.])",
        r"/([\w.>]+)\)?\*\1(?![\w.])",
        rf"^\(?({_TERM}?)[<>]=?({_TERM}?)\)?\?(?:\1:\2|\2:\1)$",
    )
]
# `x - x`, `x < x`, `c ? x : x`, and a factor or a term that does nothing.
_POINTLESS = re.compile(
    r"(?:^|[(?:])(\w+)(?:[-/%<>:]|[<>=!]=)\1(?:$|[)?])|[*/]1(?![\w.])|[-+*]0(?![\w.])|(?<![\w.-])1\*"
)
_LONGEST_ECHO = 2000  # bytes; the parts of a longer expression would together take the square of that
_ABSURD = 1.5
_HOUSEKEEPING = ("FreeTensor", "InitBuffer")


class Priors:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._visible = cache(program.visible)

    @cached_property
    def _reads(self) -> Counter[Variable]:
        files = (*self._program.kernel_files, *self._program.host_files)
        return Counter(used for file in files for use, used in self._program.uses(file.root) if _is_read(use, used))

    @cached_property
    def _expressions(self) -> Counter[str]:
        files = (*self._program.kernel_files, *self._program.host_files)
        kinds = ("binary_expression", "conditional_expression")
        nodes = (node for file in files for node in file.root.find(*kinds))
        return Counter(node.compact for node in nodes if node.end - node.start <= _LONGEST_ECHO)

    @cached_property
    def _displacements(self) -> set[str]:
        """What the kernel adds to its pointers. One that lacks what the others have has probably lost it."""
        sums = (node for file in self._program.kernel_files for node in file.root.find("binary_expression"))
        sums = (node for node in sums if node.end - node.start <= LONGEST_BORROWED)
        moved = (node for node in sums if node.operator == "+" and self._program.category_of(node) == "pointer")
        return {f"+{node['right'].compact}" for node in moved}

    def is_unread(self, variable: Variable | None) -> bool:
        return variable is not None and not self._reads[variable]

    def of_names(self, at: Node, before: str, after: str) -> float:
        """For the variables that an edit brings in and leaves out."""
        old, new = _NAME.findall(before), _NAME.findall(after)
        revives = any(self.is_unread(self._variable(name, at)) for name in new if name not in old)
        lost = [(self._variable(name, at), old.count(name)) for name in old if name not in new]
        orphans = any(variable and 0 < self._reads[variable] <= count for variable, count in lost)
        return _REVIVES * revives + _ORPHANS * orphans

    def _variable(self, name: str, at: Node) -> Variable | None:
        return self._visible(name, at) or self._fields.get(name)

    @cached_property
    def _fields(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self._program.variables if variable.owner}

    def of_form(self, expression: Node, after: str) -> float:
        old, new = expression.compact, "".join(after.split())
        idioms = sum(bool(idiom.search(new)) - bool(idiom.search(old)) for idiom in _IDIOMS)
        idioms *= "/" in old or "?" in old  # one that is brought in whole was not broken
        if self._program.category_of(expression) == "pointer" and expression.kind != "binary_expression":
            idioms += new.removeprefix(old) in self._displacements
        echoes = bool(self._expressions[new]) - (self._expressions[old] > 1)
        echoes += _is_in_place(expression, new) - _is_in_place(expression, old)
        echoes += self._is_usual(expression, new) - self._is_usual(expression, old)
        holder = expression.statement.parent
        if holder and holder.kind == "for_statement" and holder.get("initializer") is expression.statement:
            idioms += (new == "0") - (old == "0")
        parent = expression.parent
        is_pointless = bool(parent and parent.operator == "=" and parent["left"].compact == new) or _POINTLESS.search(
            new
        )
        return _ABSURD * bool(is_pointless) + _IDIOM * idioms + _ECHO * echoes + self.of_naming(expression, after)

    def _is_usual(self, argument: Node, text: str) -> bool:
        """Whether another call of that function has this number in that place."""
        call = argument.parent and argument.parent.parent
        if call is None or call.kind != "call_expression" or self._program.category_of(argument) != "integer":
            return False
        at = Call(call).arguments.index(argument) if argument in Call(call).arguments else 0
        return self._arguments[Call(call).name, at, text] > (text == argument.compact)

    @cached_property
    def _arguments(self) -> Counter[tuple[str, int, str]]:
        calls = self._program.kernel_calls
        return Counter((call.name, at, node.compact) for call in calls for at, node in enumerate(call.arguments))

    def of_naming(self, value: Node, after: str) -> float:
        """For a plain variable that is assigned or passed to another."""
        receiver = self._receiver(value)
        if not receiver or self._program.resolve(value.stripped()) is None:
            return 0.0
        if not re.fullmatch(r"[\w.>-]+", after):  # a value that was passed on under its own name is worked on
            return -_NAMESAKE * likeness(value.text, receiver)
        return _NAMESAKE * (likeness(after, receiver) - likeness(value.text, receiver))

    def _receiver(self, value: Node) -> str:
        parent = value.parent
        if parent is None or parent.kind != "argument_list":
            target = parent and (parent.get("declarator") or (parent.get("left") if parent.operator == "=" else None))
            return target.name if target else ""
        return self._receivers.get(value, "")

    @cached_property
    def _receivers(self) -> dict[Node, str]:
        """Of arguments: the parameter, or the member that a constructor initialises."""
        return {value: v.name for v in self._program.variables if v.is_parameter or v.owner for value in v.values}


def likeness(one: str, other: str) -> float:
    """The share of their words that two names have in common."""
    first, second = ({word.lower() for word in _WORD.findall(_NAME.findall(f"_ {t}")[-1])} for t in (one, other))
    return len(first & second) / max(len(first | second), 1)


def _is_in_place(argument: Node, text: str) -> bool:
    """Whether a vector call with this text for one of its arguments works on one tensor, as most do."""
    call = argument.parent and argument.parent.parent
    if call is None or call.kind != "call_expression" or Call(call).name not in api.VECTOR:
        return False
    texts = [text if node is argument else node.compact for node in Call(call).arguments]
    return texts[0] in texts[1:2]


def _is_read(use: Node, variable: Variable) -> bool:
    parent = use.parent
    if (
        parent is None
        or variable.declarator is use
        or parent.get("declarator") is use
        or "declarator" in parent.kind[5:]
    ):
        return parent is not None and parent.get("value") is use
    if parent.operator == "=" and parent["left"] is use:
        return False
    holder = use.enclosing("call_expression")
    if holder is None:
        return True
    call = Call(holder)
    is_target = call.arguments[:1] == [use] and call.name in (*api.VECTOR, *api.COPIES, *_HOUSEKEEPING)
    return not is_target and not (call.receiver is use and call.name == "SetGlobalBuffer")
