import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ser
from ser.features.registry import EXTRACTORS

PACKAGE = Path(ser.__file__).parent

# What each part may import, besides itself and `runtime`. Each names only parts above it here.
BELOW = {
    "runtime": set(),
    "audio": set(),
    "corpora": set(),
    "learning": set(),
    "features": {"audio", "learning"},
    "store": {"audio", "corpora", "features"},
    "pipeline": {"audio", "learning", "features"},
    "inference": {"audio", "corpora", "features", "pipeline"},
    "config": {"audio", "corpora", "learning", "features", "pipeline"},
    "examples": {
        *("audio", "corpora", "learning", "features", "store"),
        *("pipeline", "inference", "config"),
    },
    "evaluation": {"corpora", "learning", "features", "store", "pipeline", "config", "examples"},
    "report": {"audio", "corpora", "features", "pipeline", "inference", "config", "evaluation"},
    "run": {
        *("audio", "corpora", "learning", "features", "store"),
        *("pipeline", "config", "examples", "evaluation", "report"),
    },
    "batch": {"audio", "store", "pipeline", "inference", "report"},
    "commands": {
        *("audio", "corpora", "features", "store", "pipeline", "inference", "config"),
        *("examples", "evaluation", "report", "run", "batch"),
    },
    "cli": {
        *("corpora", "store", "pipeline", "inference", "config"),
        *("report", "run", "batch", "commands"),
    },
    "api": {"audio", "features", "pipeline", "inference", "config", "evaluation", "run"},
}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "ser" and name[1] != "__version__")


def test_every_part_has_a_layer():
    assert {path.stem for path in PACKAGE.iterdir() if path.name[0] != "_"} - {"py"} == set(BELOW)


@pytest.mark.parametrize("part", BELOW)
def test_imports_point_downwards(part):
    assert BELOW[part] <= set(list(BELOW)[: list(BELOW).index(part)])
    for path in [*PACKAGE.glob(f"{part}/**/*.py"), *PACKAGE.glob(f"{part}.py")]:
        assert set(imported_parts(path)) <= BELOW[part] | {part, "runtime"}, path


@pytest.mark.parametrize("name", [name for name, kind in EXTRACTORS.items() if kind.from_audio])
def test_no_code_outside_an_extractor_names_it(name):
    """Comments and help may. So may the table, and the module that draws the 408's contours."""
    home = Path(sys.modules[EXTRACTORS[name].__module__].__file__)
    allowed = {home, *(PACKAGE / "features" / file for file in ("registry.py", "tracks.py"))}
    for path in set(PACKAGE.rglob("*.py")) - allowed:
        if home.name == "__init__.py" and home.parent == path.parent:
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and id(n) not in docstrings]
        imports = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        words = {
            word for text in (*texts, *imports) for word in re.split("[._]", str(text).lower())
        }
        assert name not in words, path


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ser", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert not [name for name in ("numpy", "pydantic", "rich") if name in imported]
