"""What the rest of the source says of a mutation. Of several that all pass, the author meant the one that fits in.

A mistake tends to leave a variable unread, an idiom broken, or a value under a name that is not its own. Each method
returns points that are added to the mutation's rarity, so a good fit is negative.
"""

import re
from collections import Counter
from functools import cache, cached_property

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from .scope import LONGEST_BORROWED

# Ten points are one tier. A mutation that does the opposite of one of these gets the opposite points.
_READS_AN_UNREAD_VARIABLE = -30  # hardly anybody computes a value for nothing
_RESTORES_AN_IDIOM = -20
_MATCHES_A_NAME = -20  # in full if the names have all their words in common
_ECHOES_OTHER_CODE = -10
_IS_POINTLESS = 45  # enough to take the commonest rule behind the rare ones

_NAME = re.compile(r"[A-Za-z_]\w*")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TERM = r"[\w.>()*+-]+"
# These match text without white space.
_IDIOMS = (
    re.compile(r"\+([\w.>]+)-1\)/\1(?![\w.])"),  # a division that rounds up
    re.compile(r"/([\w.>]+)\)?\*\1(?![\w.])"),  # rounding to a multiple
    re.compile(rf"^\(?({_TERM}?)[<>]=?({_TERM}?)\)?\?(?:\1:\2|\2:\1)$"),  # the lesser or the greater of two
)
# `x - x`, `x < x`, `c ? x : x`, and a factor or a term that does nothing.
_POINTLESS = re.compile(
    r"(?:^|[(?:])(\w+)(?:[-/%<>:]|[<>=!]=)\1(?:$|[)?])|[*/]1(?![\w.])|[-+*]0(?![\w.])|(?<![\w.-])1\*"
)
_LONGEST_ECHO = 2000  # bytes; the parts of a longer expression would together take the square of that
_HOUSEKEEPING = ("FreeTensor", "InitBuffer")


class Priors:
    """The habits of one program's author."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._roots = [file.root for file in (*program.kernel_files, *program.host_files)]
        # Each expression has hundreds of mutations, which ask the same of it.
        self._visible, self._category_of = cache(program.visible), cache(program.category_of)
        self._own_echoes = cache(lambda expression: self._echoes(expression, expression.compact))

    def is_unread(self, variable: Variable | None) -> bool:
        return variable is not None and not self._reads[variable]

    def of_names(self, at: Node, before: str, after: str) -> int:
        """Weighs the variables that a change of text brings in and leaves out."""
        old, new = _NAME.findall(before), _NAME.findall(after)
        points = 0
        if any(self.is_unread(self._variable(name, at)) for name in new if name not in old):
            points += _READS_AN_UNREAD_VARIABLE
        if any(self._is_read_only(self._variable(name, at), old.count(name)) for name in old if name not in new):
            points -= _READS_AN_UNREAD_VARIABLE
        return points

    def of_form(self, expression: Node, after: str) -> int:
        """Weighs the new text of a whole expression against its old."""
        old, new = expression.compact, "".join(after.split())
        points = _RESTORES_AN_IDIOM * self._idioms_gained(expression, old, new)
        points += _ECHOES_OTHER_CODE * (self._echoes(expression, new) - self._own_echoes(expression))
        parent = expression.parent
        assigns_to_itself = parent is not None and parent.operator == "=" and parent["left"].compact == new
        if assigns_to_itself or _POINTLESS.search(new):
            points += _IS_POINTLESS
        if self._category_of(expression) == "pointer" and new.startswith(f"{old}+") and not self._displacements:
            points -= _ECHOES_OTHER_CODE  # this kernel puts its offsets where it uses a tensor
        return points + self.of_naming(expression, after)

    def of_naming(self, value: Node, after: str) -> int:
        """Weighs new text for a plain variable that is assigned or passed to another."""
        receiver = self._receiver(value)
        if not receiver or self._program.resolve(value.stripped()) is None:
            return 0
        is_plain = re.fullmatch(r"[\w.>-]+", after)
        new_likeness = likeness(after, receiver) if is_plain else 0
        return round(_MATCHES_A_NAME * (new_likeness - likeness(value.text, receiver)))

    def _is_read_only(self, variable: Variable | None, times: int) -> bool:
        return variable is not None and 0 < self._reads[variable] <= times

    def _variable(self, name: str, at: Node) -> Variable | None:
        return self._visible(name, at) or self._fields.get(name)

    def _idioms_gained(self, expression: Node, old: str, new: str) -> int:
        gained = 0
        # An idiom that is brought in whole was not broken.
        if "/" in old or "?" in old:
            gained += min(_count_idioms(new) - _count_idioms(old), 1)
        is_bare_pointer = self._category_of(expression) == "pointer" and expression.kind != "binary_expression"
        if is_bare_pointer and new.removeprefix(old) in self._displacements:
            gained += 1
        loop = expression.statement.parent
        starts_a_loop = loop and loop.kind == "for_statement" and loop.get("initializer") is expression.statement
        if starts_a_loop and new == "0":
            gained += 1
        if starts_a_loop and old == "0":
            gained -= 1
        return gained

    def _echoes(self, expression: Node, text: str) -> int:
        """Counts the ways in which this text, in the expression's place, is like other code."""
        own = 1 if text == expression.compact else 0  # a text is no echo of itself
        echoes = 0
        if self._expressions[text] > own:
            echoes += 1
        holder = expression.parent.parent if expression.parent else None
        if holder is None or holder.kind != "call_expression":
            return echoes
        call = Call(holder)
        if _works_in_place(call, expression, text):
            echoes += 1
        if self._category_of(expression) == "integer":
            position = call.arguments.index(expression) if expression in call.arguments else 0
            if self._arguments[call.name, position, text] > own:
                echoes += 1
        return echoes

    def _receiver(self, value: Node) -> str:
        """Returns the name of the variable, parameter or member that gets the value."""
        parent = value.parent
        if parent is None:
            return ""
        if parent.kind == "argument_list":
            return self._receivers.get(value, "")
        target = parent.get("left") if parent.operator == "=" else parent.get("declarator")
        return target.name if target else ""

    @cached_property
    def _receivers(self) -> dict[Node, str]:
        variables = (variable for variable in self._program.variables if variable.is_parameter or variable.owner)
        return {value: variable.name for variable in variables for value in variable.values}

    @cached_property
    def _fields(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self._program.variables if variable.owner}

    @cached_property
    def _reads(self) -> Counter[Variable]:
        uses = (pair for root in self._roots for pair in self._program.uses(root))
        read = [(use, variable) for use, variable in uses if _is_read(use, variable)]
        # To read a field is to read what holds it.
        holders = (self._program.resolve(use["argument"]) for use, _ in read if use.kind == "field_expression")
        return Counter([*(variable for _, variable in read), *filter(None, holders)])

    @cached_property
    def _expressions(self) -> Counter[str]:
        nodes = (node for root in self._roots for node in root.find("binary_expression", "conditional_expression"))
        return Counter(node.compact for node in nodes if node.end - node.start <= _LONGEST_ECHO)

    @cached_property
    def _arguments(self) -> Counter[tuple[str, int, str]]:
        calls = self._program.kernel_calls
        return Counter((call.name, at, node.compact) for call in calls for at, node in enumerate(call.arguments))

    @cached_property
    def _displacements(self) -> set[str]:
        """What the kernel adds to its pointers. One that lacks what the others have has probably lost it."""
        nodes = (node for file in self._program.kernel_files for node in file.root.find("binary_expression"))
        sums = (node for node in nodes if node.operator == "+" and node.end - node.start <= LONGEST_BORROWED)
        return {f"+{node['right'].compact}" for node in sums if self._program.category_of(node) == "pointer"}


def likeness(one: str, other: str) -> float:
    """Returns the share of their words that the last names in two texts have in common."""
    first, second = _words(one), _words(other)
    return len(first & second) / max(len(first | second), 1)


def _words(text: str) -> set[str]:
    names = _NAME.findall(text)
    return {word.lower() for word in _WORD.findall(names[-1])} if names else set()


def _count_idioms(text: str) -> int:
    return len([idiom for idiom in _IDIOMS if idiom.search(text)])


def _works_in_place(call: Call, argument: Node, text: str) -> bool:
    """Tells whether a vector call with this text for one of its arguments writes its first source, as most do."""
    if call.name not in api.VECTOR:
        return False
    texts = [text if node is argument else node.compact for node in call.arguments]
    return len(texts) > 1 and texts[0] == texts[1]


def _is_read(use: Node, variable: Variable) -> bool:
    parent = use.parent
    if parent is None:
        return False
    if variable.declarator is use or parent.get("declarator") is use or parent.kind.endswith("_declarator"):
        return parent.get("value") is use
    if parent.operator == "=" and parent["left"] is use:
        return False
    holder = use.enclosing("call_expression")
    if holder is None:
        return True
    call = Call(holder)
    is_target = call.arguments[:1] == [use] and call.name in (*api.VECTOR, *api.COPIES, *_HOUSEKEEPING)
    return not is_target and not (call.receiver is use and call.name == "SetGlobalBuffer")
