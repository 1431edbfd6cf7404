"""`report.html`: one file that needs no network and runs no script."""

import shlex
from collections.abc import Mapping
from pathlib import Path

import jinja2

from ser.config.render import inline
from ser.config.schema import FEATURE_TABLE, Values
from ser.corpora.unpack import paths_of
from ser.evaluation.results import AnyResults, Clip, Results
from ser.report import players, wording
from ser.report.table import Table
from ser.runtime.text import printable

_CONFIG_FILE = "repeat.yaml"


def page(
    results: AnyResults,
    tables: Mapping[str, Table],
    figures: Mapping[str, bytes],
    place: Path,
    *,
    embed_audio: bool,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ser.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,  # not Markup
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = "labels.html" if isinstance(results, Results) else "ratings.html"
    return environment.get_template(template).render(
        results=results,
        primary=results.of_primary,
        wording=wording,
        tables=tables,
        pictures={
            Path(name).stem: players.data_uri("image/png", content)
            for name, content in figures.items()
            if name.endswith(".png")
        },
        mistakes=[
            dict(mistake) | {"sources": _sources(results, mistake, place, embed_audio)}
            for mistake in results.mistakes
        ],
        embed_audio=embed_audio,
        config_file=_CONFIG_FILE,
        **_recipe(results),
    )


def _sources(results: AnyResults, mistake: Clip, place: Path, embed_audio: bool) -> list[str]:
    recording = paths_of(Path(results.corpus.path), [mistake.file])[mistake.file]
    span = mistake.start, mistake.end
    if embed_audio:
        return list(filter(None, [players.embedded(recording, span, mistake.channel)]))
    return players.linked(recording, span, place) if results.config["corpus.path"] else []


def _recipe(results: AnyResults) -> dict[str, str | list[str]]:
    """A given model keeps its own settings, and `ser evaluate` refuses them beside it."""
    folders = results.config["corpus.path"]
    sources = folders if isinstance(folders, list) else filter(None, [folders])
    command = ["ser", "evaluate", *sources, "-c", _CONFIG_FILE]
    settings, of_model = results.config, {}
    if model := results.model:
        command += ["--model", model]
        of_model = {
            key: value
            for key, value in settings.items()
            if not key.startswith(("corpus.", "evaluation.", FEATURE_TABLE))
        }
        settings = {key: value for key, value in settings.items() if key not in of_model}
    return {
        "command": shlex.join(command),
        "settings": _yaml(settings | {"seed": results.seed}),
        "model_settings": _yaml(of_model),
    }


def _yaml(settings: Values) -> list[str]:
    return [f"{key}: {inline(value)}" for key, value in settings.items()]
