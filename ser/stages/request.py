"""What a command was asked to do, and the config that it comes to in a given run folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ser.config.load import Values, as_values, parse_override, read_values, validate
from ser.config.presets import PRESETS
from ser.config.schema import Config
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log
from ser.runtime.workers import Workers
from ser.stages.cache import digest

_CONFIG_SUFFIXES = (".yaml", ".yml")

NO_CORPUS = "No recordings are named. Give their folder, as in `ser run wavs/`, or set corpus.path."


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
        if (
            self.source
            and self.source.suffix.lower() in _CONFIG_SUFFIXES
            and not self.source.is_dir()
        ):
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
                problem = (
                    "is neither a folder nor a YAML config"
                    if self.source.exists()
                    else "does not exist"
                )
                raise SerError(f"{self.source} {problem}. Give the folder of recordings.")
            values["corpus.path"] = str(self.source.resolve())
        if self.labels:
            values["corpus.labels"] = str(self.labels.resolve())
        for override in self.overrides:
            for key, value in parse_override(override).items():
                if values.setdefault(key, value) != value:
                    raise SerError(f"{key} is given twice on the command line. Keep one.")
        return values


def resolve(request: Request, memory: dict[str, Any]) -> tuple[Config, dict[str, Any]]:
    """The config, and what the run folder should remember for the next command.

    A new config replaces the remembered one, but what was said about the corpus stays until
    another corpus is named. That lets `ser extract wavs/` be followed by `ser train -c my.yaml`.
    """
    settings: Values = memory.get("settings", {})
    corpus: Values = memory.get("corpus", {})
    origin, stated = memory.get("origin"), {}
    if source := request.config_source:
        settings = stated = read_values(source)
        named = (
            source if source in PRESETS and not Path(source).is_file() else Path(source).resolve()
        )
        origin = {"name": str(named), "digest": digest(settings)}
        if settings.get("corpus.path"):
            corpus = {key: value for key, value in settings.items() if key.startswith("corpus.")}
        settings = {k: v for k, v in settings.items() if v or not k.startswith("corpus.")}
        corpus |= {key: settings.pop(key) for key in corpus.keys() & settings.keys()}
    elif origin and _has_changed(origin):
        log.warning(f"{origin['name']} has changed since. To use it, name it again with -c.")

    typed = request.typed()
    if typed.get("corpus.path", corpus.get("corpus.path")) != corpus.get("corpus.path"):
        # What a config named in this very command says about the corpus still holds.
        corpus = {key: value for key, value in stated.items() if key in corpus}
    corpus = corpus | {key: value for key, value in typed.items() if key.startswith("corpus.")}
    settings = settings | {k: v for k, v in typed.items() if not k.startswith("corpus.")}
    config = validate(settings | corpus)
    if not config.corpus.path:
        raise SerError(NO_CORPUS)
    defaults = as_values(Config())
    recalled = [
        key
        for key, value in as_values(config).items()
        if value != defaults[key] and key not in typed | stated and key != "corpus.path"
    ]
    if recalled:
        log.info(f"As remembered in {request.out / 'config.yaml'}: {some_of(recalled)}.")
    # Spelt out in full, so that the folder means the same under a release with other defaults.
    settings = as_values(validate(settings))
    return config, {"settings": settings, "corpus": corpus, "origin": origin}


def _has_changed(origin: dict[str, str]) -> bool:
    try:
        return (
            Path(origin["name"]).is_file()
            and digest(read_values(origin["name"])) != origin["digest"]
        )
    except SerError:
        return True
