"""Install ser outside this clone, from a wheel and from a git URL, and use what was installed.

Each runs the demo, trains and predicts with every preset, and uses the built-in model. The git URL
has the last commit. This downloads every encoder, about 1.2 GB.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def check(requirement: str, home: Path) -> None:
    def run(program: str, *words: object) -> str:
        command = [home / "venv" / "bin" / program, *map(str, words)]
        return subprocess.run(
            command, cwd=home, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    venv.create(home / "venv", with_pip=True)
    run("pip", "install", "--quiet", requirement)
    assert str(home) in run("python", "-c", "import ser; print(ser.__file__)")
    run("ser", "-q", "demo")
    corpus = home / "ser-demo" / "synthetic"
    clip = min(corpus.rglob("*.wav"))
    models = {"the built-in model": "general"}
    for preset in sorted(path.stem for path in ROOT.glob("configs/*.yaml")):
        run("ser", "-q", "run", corpus, "-c", preset, "-o", f"{preset}-run")
        models[preset] = f"{preset}-run/model.ser"
    for name, model in models.items():
        row = run("ser", "-q", "predict", clip, "--model", model, "--whole", "--format", "csv")
        print(f"{requirement}, {name}: {row.splitlines()[1].split(',')[4]}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder).resolve()
        build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", work, ROOT]
        subprocess.run(build, check=True)
        check(str(next(work.glob("*.whl"))), work / "wheel")
        check(f"git+{ROOT.as_uri()}", work / "git")


if __name__ == "__main__":
    main()
