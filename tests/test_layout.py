"""The source's structure. The order of its folders is checked by `make lint`."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import mien


def test_no_files_import_each_other_even_in_a_long_circle_or_inside_a_function():
    graph = grimp.build_graph("mien", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # a circle raises


def test_a_public_class_name_stands_for_one_thing():
    names = Counter(
        node.name
        for path in Path(mien.__file__).parent.rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
