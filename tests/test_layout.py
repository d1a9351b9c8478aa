import ast
from pathlib import Path

import pagenerator

ROOT = Path(pagenerator.__file__).parent
LAYERS = [
    *("errors", "memory", "terminal", "speakers", "responder", "corpus", "metrics", "model"),
    *("decoding", "training", "evaluation", "workflows", "study", "server", "cli", "__main__"),
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pagenerator."):
            yield node.module.split(".")[1]


def test_imports_point_only_up_the_list_of_layers():
    wrong = [
        (str(path), imported)
        for path in ROOT.rglob("*.py")
        if (layer := path.relative_to(ROOT).parts[0].removesuffix(".py")) != "__init__"
        for imported in imported_layers(path)
        if LAYERS.index(imported) > LAYERS.index(layer)
    ]
    assert wrong == []
