"""A registered operator whose files are strings in one Python file, as MultiKernelBench has them."""

from pathlib import Path

from ...core.operator import Operator, Unit
from ...instrument import bundles
from ...instrument.cpp.syntax import parse
from .registered import definitions_in
from .tree import Tree, bindings_in, module_in, snake_case


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    texts = [path for path in tree.files[folder] if path.suffix in (".py", ".txt")]
    return [operator for path in tree.having(texts, bundles.HOST.encode()) for operator in in_file(tree, path)]


def in_file(tree: Tree, path: Path) -> list[Operator]:
    parts, name = bundles.parts_of(tree.read(path)), tree.relative(path)
    if not {bundles.HOST, bundles.KERNEL} <= parts.keys():
        return []
    definitions = definitions_in(parse(name, parts[bundles.HOST].code))
    binding = parse(name, parts[bundles.BINDING].code if bundles.BINDING in parts else b"")
    bound = [entry.name for entry in bindings_in(binding, path)]
    operator = Operator(
        name=path.stem,
        project=tree.root,
        folder=tree.relative(path.parent),
        aliases=tuple(dict.fromkeys((*definitions, *bound))),
        torch_names=tuple(dict.fromkeys((*bound, *map(snake_case, definitions[:1])))),
        kernels=(Unit(name, part=bundles.KERNEL),),
        hosts=(Unit(name, part=bundles.HOST),),
        registrations=(Unit(name, part=bundles.BINDING),) * bool(bound),
        layout="registered",
        definitions=tuple(definitions),
        module=module_in(binding),
    )
    return [operator]
