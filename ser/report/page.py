"""`report.html`: one file that needs no network and runs no script."""

import shlex
from collections.abc import Mapping
from pathlib import Path

import jinja2

from ser.config.render import inline
from ser.config.schema import FEATURE_TABLE, Values
from ser.corpora.unpack import paths_of
from ser.evaluation.results import AnyResults, Clip
from ser.report import players, wording
from ser.report.presentation import presentation_of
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
    """The page's HTML. `figures` are files by name, and `place` is the page's folder."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ser.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,  # not Markup
        trim_blocks=True,
        lstrip_blocks=True,
    )
    presentation = presentation_of(results)
    return environment.get_template(presentation.TEMPLATE).render(
        results=results,
        corpus_size=presentation.corpus_size,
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
        **_how_to_repeat(results),
    )


def _sources(results: AnyResults, mistake: Clip, place: Path, embed_audio: bool) -> list[str]:
    """The URLs for a mistake's player. There are none if its audio is not at hand."""
    recording = paths_of(Path(results.corpus.path), [mistake.file])[mistake.file]
    span = mistake.start, mistake.end
    if embed_audio:
        url = players.embedded(recording, span, mistake.channel)
        return [url] if url else []
    return players.linked(recording, span, place) if results.config["corpus.path"] else []


def _how_to_repeat(results: AnyResults) -> dict[str, str | list[str]]:
    """The command and the settings that give these results again."""
    folders = results.config["corpus.path"] or []
    if not isinstance(folders, list):
        folders = [folders]
    command = ["ser", "evaluate", *folders, "-c", _CONFIG_FILE]
    if results.model:
        command += ["--model", results.model]

    # A given model keeps its own settings, and `ser evaluate` refuses them beside it.
    settings, model_settings = {}, {}
    for key, value in results.config.items():
        if results.model and not key.startswith(("corpus.", "evaluation.", FEATURE_TABLE)):
            model_settings[key] = value
        else:
            settings[key] = value
    return {
        "command": shlex.join(command),
        "settings": _yaml(settings | {"seed": results.seed}),
        "model_settings": _yaml(model_settings),
    }


def _yaml(settings: Values) -> list[str]:
    return [f"{key}: {inline(value)}" for key, value in settings.items()]
