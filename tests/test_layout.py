import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pagenerator

ROOT = Path(pagenerator.__file__).parent
LAYERS = [
    *("errors", "memory", "terminal", "speakers", "responder", "corpus", "metrics", "model"),
    *("decoding", "training", "evaluation", "workflows", "study", "server", "cli", "__main__"),
]


def imported_modules(path):
    """The files that a file imports from, anywhere in it."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pagenerator."):
            place = ROOT.joinpath(*node.module.split(".")[1:])
            for alias in node.names:
                files = place / f"{alias.name}.py", place / "__init__.py", place.with_suffix(".py")
                yield next(filter(Path.exists, files))


def layer_of(path):
    return LAYERS.index(path.relative_to(ROOT).parts[0].removesuffix(".py"))


def test_imports_point_only_up_the_list_of_layers():
    wrong = [
        (str(path), str(imported))
        for path in ROOT.rglob("*.py")
        if path != ROOT / "__init__.py"
        for imported in imported_modules(path)
        if layer_of(imported) > layer_of(path)
    ]
    assert wrong == []


def test_no_modules_import_each_other_even_lazily():
    graph = {path: set(imported_modules(path)) for path in ROOT.rglob("*.py")}
    assert set(TopologicalSorter(graph).static_order()) == graph.keys()
