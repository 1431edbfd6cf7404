"""What a run folder remembers, and the settings that a request comes to there.

A folder remembers two things, for different lengths of time:

- the recordings, and what was said about them, until other recordings are named;
- every other setting, until a config is named.

So `ser extract wavs/` can be followed by `ser train -c X`. `resolve` gives the order of precedence.
"""

from pathlib import Path

from pydantic import BaseModel

from ser.config.load import changed_keys, merged, read_values, validate
from ser.config.schema import FEATURE_TABLE, MAPPINGS, START, Config, Values
from ser.features.imported import Imported
from ser.run.request import Request
from ser.runtime.digests import file_digest
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log
from ser.store.folder import CONFIG, RunFolder

NO_RECORDINGS = "No recordings are named. Give their folder, as in `ser run wavs/`."

_RECORDINGS = "corpus.path"
_FEATURE_SETS = "features.sets"
# These describe one label table, and so belong to its recordings even when a config states them.
_ABOUT_A_TABLE = {
    "corpus.labels",
    "corpus.encoding",
    "corpus.target",
    "corpus.votes",
    "corpus.consensus",
    "corpus.speakers",
    "corpus.missing",
    "corpus.first_channel",
    *MAPPINGS,
}


class Origin(BaseModel):
    """The user's own config file, as it was when they named it."""

    name: str
    file_digest: str | None = None
    keys: list[str] = []  # that it stated


class Memory(BaseModel):
    corpus: Values = {}  # the recordings, and what was said about those very ones
    settings: Values = {}  # all else, with a config's choices among whatever recordings it gets
    origin: Origin | None = None

    @property
    def config(self) -> Config:
        return validate(self.settings | self.corpus)

    def with_values(self, values: Values) -> "Memory":
        """The same, with these settings over its own."""
        corpus = {key: value for key, value in values.items() if key.startswith("corpus.")}
        others = {key: value for key, value in values.items() if key not in corpus}
        return Memory(
            corpus=self.corpus | corpus, settings=self.settings | others, origin=self.origin
        )

    def with_config(self, stated: Values, origin: Origin | None) -> "Memory":
        """Start again from what a config states. Only the recordings may stay as they were."""
        if stated.get(_RECORDINGS):
            return Memory(origin=origin).with_values(stated)

        replaced = set(stated)
        if origin and self.origin and origin.name == self.origin.name:
            replaced.update(self.origin.keys)  # what the file no longer says is forgotten
        replaced.discard(_RECORDINGS)
        corpus = {key: value for key, value in self.corpus.items() if key not in replaced}
        settings = {}
        for key, value in stated.items():
            if key in _ABOUT_A_TABLE:
                corpus[key] = value
            elif key != _RECORDINGS:
                settings[key] = value
        return Memory(corpus=corpus, settings=settings, origin=origin)


def resolve(request: Request, folder: RunFolder) -> Memory:
    """The settings for this request. Each of these overrides those above it:

    1. what the folder remembers;
    2. the config that the request names or, if it names none, edits to the folder's own config;
    3. the command line;
    4. what `--features` implies, where the user has said nothing else.
    """
    memory = Memory(**folder.state.memory)
    source, typed = request.config_source, request.typed()

    if source:
        from_file = read_values(source)
        memory = _forget_other_recordings(memory, typed, edited={})
        memory = memory.with_config(from_file, _origin(source, from_file, folder))
    else:
        from_file = _edits(folder, memory)
        memory = _forget_other_recordings(memory, typed, edited=from_file)
        memory = memory.with_values(from_file)
        _warn_if_changed(memory.origin)

    for key in typed.keys() & MAPPINGS:  # their entries are typed one at a time
        typed = merged(memory.config.section(key), typed)
    memory = memory.with_values(typed)

    implied: Values = {}
    if (from_file | typed).get(FEATURE_TABLE) and not memory.config.values[START]:
        implied = _implied_by_a_table(memory.config, from_file, typed)
        memory = memory.with_values(implied)

    config = memory.config
    if not config.corpus.folders and not config.values[FEATURE_TABLE]:
        raise SerError(NO_RECORDINGS)
    if recalled := sorted(changed_keys(config) - {*from_file, *typed, *implied, _RECORDINGS}):
        log.info(f"As remembered in {folder.path / CONFIG}: {some_of(recalled)}.")
    # Spelt out in full, so that the folder means the same under a release with other defaults.
    memory.settings = validate(memory.settings).values
    return memory


def _forget_other_recordings(memory: Memory, typed: Values, edited: Values) -> Memory:
    """Drop what was said of the remembered recordings, if the command line names different ones.

    A path that the user has also put into the folder's config is the same recordings, moved.
    """
    same = memory.corpus.get(_RECORDINGS), edited.get(_RECORDINGS)
    if _RECORDINGS in typed and typed[_RECORDINGS] not in same:
        return Memory(settings=memory.settings, origin=memory.origin)
    return memory


def _implied_by_a_table(config: Config, from_file: Values, typed: Values) -> Values:
    """The settings under which a feature table replaces ser's features, whole and uncopied."""
    stated = set(typed)
    if Imported.name in from_file.get(_FEATURE_SETS, ()):  # that config was written for a table
        stated.update(from_file)
    if "select.drop" in changed_keys(config):
        stated.add("select.drop")
    implied: Values = {_FEATURE_SETS: [Imported.name], "training.augment": [], "select.drop": 0}
    return {key: value for key, value in implied.items() if key not in stated}


def _edits(folder: RunFolder, memory: Memory) -> Values:
    """The settings that the user has changed in the folder's own config."""
    if not folder.edited(CONFIG):
        return {}
    before = memory.config.values
    after = validate(read_values(folder.path / CONFIG)).values
    return {key: value for key, value in after.items() if value != before[key]}


def _origin(source: str, stated: Values, folder: RunFolder) -> Origin | None:
    """What to remember of a named config. A preset and the folder's own need nothing."""
    path = Path(source).resolve()
    if not path.is_file() or path == (folder.path / CONFIG).resolve():
        return None
    return Origin(name=str(path), file_digest=file_digest(path), keys=list(stated))


def _warn_if_changed(origin: Origin | None) -> None:
    if origin and origin.file_digest:
        path = Path(origin.name)
        if path.is_file() and file_digest(path) != origin.file_digest:
            log.warning(f"{path} has changed since. To use it, name it again with -c.")
