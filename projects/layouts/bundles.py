"""A registered operator whose files are strings in one Python file, as MultiKernelBench has them."""

from pathlib import Path

from ...core.messages import say
from ...core.operator import KernelEntry, ModelTest, Operator, Unit
from ...instrument.cpp.syntax import parse
from ..bindings import bindings_in, definitions_in, module_in
from ..bundles import BINDING, HOST, KERNEL, MODEL, Bundle, files_in
from ..layout import Layout
from ..names import snake_case
from ..tree import Tree


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """Returns an operator for each bundle in the folder."""
    texts = [path for path in tree.files[folder] if path.suffix in (".py", ".txt")]
    return [operator for path in tree.containing(texts, HOST.encode()) for operator in operators_in_file(tree, path)]


def operators_in_file(tree: Tree, path: Path) -> list[Operator]:
    """Returns the file's operator, if it is a bundle."""
    files = files_in(tree.read(path))
    if HOST not in files or KERNEL not in files:
        return []
    real_path = tree.relative(path)
    definitions = definitions_in(parse(real_path, files[HOST].code))
    binding_file = parse(real_path, files[BINDING].code if BINDING in files else b"")
    bound_names = [binding.name for binding in bindings_in(binding_file, path)]

    def unit(name: str) -> Unit:
        return Unit(real_path, container=Bundle(), virtual_name=name)

    operator = Operator(
        name=path.stem,
        project=tree.root,
        folder=tree.relative(path.parent),
        aliases=tuple(dict.fromkeys((*definitions, *bound_names))),
        torch_names=tuple(dict.fromkeys((*bound_names, *map(snake_case, definitions[:1])))),
        kernels=(unit(KERNEL),),
        hosts=(unit(HOST),),
        registrations=(unit(BINDING),) if bound_names else (),
        definitions=tuple(definitions),
        module=module_in(binding_file),
        entry=KernelEntry.OP_DEF,
        default_test=ModelTest(path.stem, searches_folder=False, model_new=real_path if MODEL in files else None),
    )
    return [operator]


LAYOUT = Layout(
    order=50,
    known_by=say("a source bundle"),
    operators_in=operators_in,
    operators_in_file=operators_in_file,
)
