"""The presets: the YAML files of `configs/`, which a wheel carries inside the package."""

from pathlib import Path

from ser.runtime.errors import SerError, suggest

_PACKAGED = Path(__file__).with_name("configs")
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "configs"

PRESETS = {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}


def find_config(source: str | Path) -> Path:
    """The file that `source` names, by its path or as a preset."""
    if Path(source).is_file():
        return Path(source)
    if str(source) in PRESETS:
        return PRESETS[str(source)]
    raise SerError(
        f"'{source}' is neither a config file nor a preset. {suggest(Path(source).stem, PRESETS)}"
    )
