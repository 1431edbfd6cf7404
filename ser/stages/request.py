"""What a command was asked to do, and the config that it comes to in a given run folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ser.config.load import Values, as_values, changed_keys, parse_override, read_values, validate
from ser.config.schema import Config
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log
from ser.runtime.workers import Workers
from ser.stages.cache import digest
from ser.stages.folder import CONFIG, RunFolder

_CONFIG_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Request:
    source: Path | None = None
    config: str | None = None
    out: Path = Path("ser-run")
    labels: Path | None = None
    overrides: tuple[str, ...] = ()
    workers: Workers = field(default_factory=Workers)

    @property
    def config_source(self) -> str | None:
        source = self.source
        if source and source.suffix.lower() in _CONFIG_SUFFIXES and not source.is_dir():
            if self.config:
                raise SerError(f"Both {self.source} and -c {self.config} are configs. Give one.")
            return str(self.source)
        return self.config

    @property
    def names_one_recording(self) -> bool:
        return bool(
            self.source and self.source.is_file() and str(self.source) != self.config_source
        )

    def typed(self) -> Values:
        """The settings given on the command line itself."""
        values: Values = {}
        if self.source and str(self.source) != self.config_source:
            if not self.source.is_dir():
                problem = "is not a folder" if self.source.exists() else "does not exist"
                raise SerError(f"{self.source} {problem}. Give the folder of recordings.")
            values["corpus.path"] = str(self.source.resolve())
        if self.labels:
            values["corpus.labels"] = str(self.labels.resolve())
        for override in self.overrides:
            for key, value in parse_override(override).items():
                if values.setdefault(key, value) != value:
                    raise SerError(f"{key} is given twice on the command line. Keep one.")
        return values


def resolve(request: Request, folder: RunFolder) -> tuple[Config, dict[str, Any]]:
    """The config, and what the run folder should remember for the next command.

    It remembers two things apart. The `settings` last until another config is named. What was
    said about the `corpus` lasts until another corpus is, so that `ser extract wavs/` can be
    followed by `ser train -c my.yaml`.
    """
    settings: Values = folder.memory.get("settings", {})
    corpus: Values = folder.memory.get("corpus", {})
    origin, stated = folder.memory.get("origin"), {}
    source, typed = request.config_source, request.typed()
    if source:
        stated = read_values(source)
        origin = _origin(source, stated, folder)
        settings = {key: value for key, value in stated.items() if key != "corpus.path"}
        if stated.get("corpus.path"):
            corpus = _about_corpus(stated)
        corpus = corpus | {k: v for k, v in settings.items() if k in (*corpus, "corpus.labels")}
        settings = {key: value for key, value in settings.items() if key not in corpus}
    elif folder.edited(CONFIG):
        before = as_values(validate(settings | corpus))
        after = as_values(validate(read_values(folder.path / CONFIG)))
        typed = {key: value for key, value in after.items() if value != before[key]} | typed
    elif origin and _has_changed(origin):
        log.warning(f"{origin['name']} has changed since. To use it, name it again with -c.")

    if typed.get("corpus.path", corpus.get("corpus.path")) != corpus.get("corpus.path"):
        corpus = {key: value for key, value in stated.items() if key in corpus}
    corpus = corpus | _about_corpus(typed)
    settings = settings | {key: value for key, value in typed.items() if key not in corpus}
    config = validate(settings | corpus)
    if not config.corpus.path:
        raise SerError("No recordings are named. Give their folder, as in `ser run wavs/`.")
    # Spelt out in full, so that the folder means the same under a release with other defaults.
    memory = {"settings": as_values(validate(settings)), "corpus": corpus, "origin": origin}
    if recalled := sorted(changed_keys(config) - {*typed, *stated, "corpus.path"}):
        log.info(f"As remembered in {folder.path / CONFIG}: {some_of(recalled)}.")
    return config, memory


def _about_corpus(values: Values) -> Values:
    return {key: value for key, value in values.items() if key.startswith("corpus.")}


def _origin(source: str, stated: Values, folder: RunFolder) -> dict[str, str] | None:
    """The user's own config file, to tell them later if it has changed."""
    path = Path(source).resolve()
    theirs = path.is_file() and path != (folder.path / CONFIG).resolve()
    return {"name": str(path), "digest": digest(stated)} if theirs else None


def _has_changed(origin: dict[str, str]) -> bool:
    try:
        return (
            Path(origin["name"]).is_file()
            and digest(read_values(origin["name"])) != origin["digest"]
        )
    except SerError:
        return True
