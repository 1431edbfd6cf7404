"""What a command was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ser.config.load import merged
from ser.config.schema import MAPPINGS, Values
from ser.runtime.errors import SerError
from ser.runtime.workers import Workers

_CONFIG_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Request:
    sources: tuple[Path, ...] = ()  # folders of recordings, and perhaps a config
    config: str | None = None
    out: Path = Path("ser-run")
    labels: tuple[Path, ...] = ()
    overrides: tuple[Values, ...] = ()
    workers: Workers = field(default_factory=Workers)
    weights: str | None = None  # the folder of a given model's encoder

    @property
    def config_source(self) -> str | None:
        """The file or the preset that is named, as a source or with -c."""
        named = [str(path) for path in self.sources if _is_config(path)]
        if self.config:
            named.append(self.config)
        if len(named) > 1:
            raise SerError(f"Both {named[0]} and {named[1]} are configs. Give one.")
        return named[0] if named else None

    @property
    def recording(self) -> Path | None:
        """The source, if it is a single file of audio."""
        files = [path for path in self.sources if path.is_file() and not _is_config(path)]
        return files[0] if files and len(self.sources) == 1 else None

    def typed(self) -> Values:
        """The settings given on the command line itself."""
        folders = [path for path in self.sources if not _is_config(path)]
        for folder in folders:
            if folder.exists() and not folder.is_dir():
                raise SerError(f"{folder} is not a folder. Give the folder of recordings.")
        values = _paths("corpus.path", folders) | _paths("corpus.labels", self.labels)
        for override in self.overrides:
            for key, value in override.items():
                if key in MAPPINGS:
                    values = merged(values, {key: value})
                elif values.setdefault(key, value) != value:
                    raise SerError(f"{key} is given twice on the command line. Keep one.")
        return values


def _is_config(path: Path) -> bool:
    return path.suffix.lower() in _CONFIG_SUFFIXES and not path.is_dir()


def _paths(key: str, paths: Sequence[Path]) -> Values:
    """The setting for these paths: none, one as text, or several as a list."""
    texts = [str(path.resolve()) for path in paths]
    if not texts:
        return {}
    return {key: texts if len(texts) > 1 else texts[0]}
