import ast
import subprocess
import sys
from pathlib import Path

import pytest

import ser

PACKAGE = Path(ser.__file__).parent

# What each part may import, besides itself and `runtime`. Each names only parts above it here.
BELOW = {
    "runtime": set(),
    "audio": set(),
    "corpora": set(),
    "learning": set(),
    "features": {"audio"},
    "config": {"audio", "corpora", "features", "learning"},
    "model": {"audio", "features", "learning", "config"},
    "evaluation": {"learning", "config", "model"},
    "report": {"audio", "features", "config", "model"},
    "stages": {
        "audio",
        "corpora",
        "features",
        "learning",
        "config",
        "model",
        "evaluation",
        "report",
    },
    "cli": {"corpora", "config", "model", "report", "stages"},
    "api": {"audio", "features", "config", "model"},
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
    for path in [*PACKAGE.glob(f"{part}/*.py"), *PACKAGE.glob(f"{part}.py")]:
        assert set(imported_parts(path)) <= BELOW[part] | {part, "runtime"}, path


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ser", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert not [name for name in ("numpy", "pydantic", "rich") if name in imported]
