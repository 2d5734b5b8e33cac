"""Where one name stands for the type that a kernel computes in, only that name needs to become float."""

from collections.abc import Iterator
from dataclasses import dataclass

from .....instrument.ascendc import api
from .....instrument.cpp.program import Program
from .....instrument.cpp.syntax import Node
from .....instrument.rewrite.edits import Edit, replace

_NARROW = "half"


@dataclass(frozen=True)
class TypeChoice:
    """The places that give a type's name a narrow meaning."""

    name: str
    places: tuple[Node, ...]

    @property
    def edits(self) -> tuple[Edit, ...]:
        return tuple(replace(place, place.text.replace(place.text.strip(), "float")) for place in self.places)


def type_choices(program: Program, calls: list[api.VectorCall]) -> Iterator[TypeChoice]:
    """Yields the choice behind each type that these calls compute in, unless a tensor in GM has that type too."""
    meanings = _meanings(program)
    stored = (variable for variable in program.variables if program.category(variable) == "global")
    in_gm = {name for variable in stored for name in _chain(api.element_type_of(program, variable), meanings)}
    elements = [api.element_type(program, tensor) for vector in calls for tensor in vector.tensors]
    for name in dict.fromkeys(name for element in elements for name in _chain(element, meanings)):
        places = meanings.get(name, [])
        if name in in_gm:
            continue
        # `using Sum = T;` follows the input's type, where float is wanted for every input.
        narrow = tuple(place for place in places if place.text.strip() == _NARROW or place.text.strip() in in_gm)
        if narrow:
            yield TypeChoice(name, narrow)


def _chain(name: str | None, meanings: dict[str, list[Node]]) -> list[str]:
    """Returns a type's name, and those that it stands for in turn."""
    names = [name] if name else []
    for known in names:  # which grows meanwhile
        names += [text for place in meanings.get(known, []) if (text := place.text.strip()) not in names]
    return names


def _meanings(program: Program) -> dict[str, list[Node]]:
    """Maps each alias, macro and template parameter of the kernel to the types that it is given."""
    found: dict[str, list[Node]] = {}
    roots = [file.root for file in program.kernel_files]
    for node in (node for root in roots for node in root.find("alias_declaration", "type_definition", "preproc_def")):
        if meaning := node.get("type") or node.get("value"):
            found.setdefault(node.name, []).append(meaning)
    uses = [node for root in roots for node in root.find("template_type", "template_function", "template_method")]
    for template in (template for file in program.kernel_files for template in file.templates):
        given = [use["arguments"].children for use in uses if use.name == template.children[-1].name]
        for position, parameter in enumerate(template["parameters"].children):
            names = parameter.find("type_identifier")
            if "type_parameter" in parameter.kind and names:
                types = [arguments[position] for arguments in given if position < len(arguments)]
                found.setdefault(names[0].text, []).extend([*parameter.fields.get("default_type", []), *types])
    return found
