"""A layout is one module, and no other folder knows which there are."""

import ast
import sys

import pytest
from ascend_precision.projects import layouts
from support.projects import ROOT
from support.trees import only_operator, write_tree

NAMES = {path.stem for path in (ROOT / "projects/layouts").glob("[!_]*.py")}
OTHER_FOLDERS = ("backends", "core", "debugger", "emulator", "instrument", "phases")
NEW_LAYOUT = """
from ...core.messages import say
from ...core.operator import Operator
from ..layout import Layout

def operators_in(tree, folder):
    paths = [path for path in tree.files[folder] if path.suffix == ".cce"]
    return [Operator(path.stem, tree.root, ".", (), (), (tree.unit(path),), (), ()) for path in paths]

LAYOUT = Layout(order=99, known_by=say("a .cce file"), operators_in=operators_in)
"""


def mentions_in(source):
    """Yields the imports of a layout or of the format of bundles, and the comparisons with a layout's name."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            dotted = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
            words = {word for name in dotted for word in name.split(".")}
            if "projects" in words and words & {"layout", "layouts", "bundles"}:
                yield ast.unparse(node)
        elif isinstance(node, ast.Compare | ast.MatchValue):
            constants = {inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant)}
            if constants & {*NAMES, "bundle", "program"}:
                yield ast.unparse(node)


@pytest.mark.parametrize("folder", OTHER_FOLDERS)
def test_no_other_folder_names_a_layout(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    assert [(path.name, mention) for path in paths for mention in mentions_in(path.read_text())] == []


@pytest.mark.parametrize(
    "source",
    ["from ..projects.layouts.direct import x", "from ..projects import bundles", "a.kind in ('direct', 'extension')"],
)
def test_a_mention_is_noticed(source):
    assert list(mentions_in(source))


def test_the_order_of_the_layouts_is_decided():
    assert len({layout.order for layout in layouts.all_layouts()}) == len(NAMES)


def test_a_layout_is_added_by_writing_its_module(tmp_path, monkeypatch):
    write_tree(tmp_path, {"modules/cce.py": NEW_LAYOUT, "project/old.cce": ""})
    monkeypatch.setattr(layouts, "__path__", [*layouts.__path__, str(tmp_path / "modules")])
    layouts.all_layouts.cache_clear()
    try:
        assert only_operator(tmp_path / "project").name == "old"
    finally:
        layouts.all_layouts.cache_clear()
        sys.modules.pop(f"{layouts.__name__}.cce", None)
