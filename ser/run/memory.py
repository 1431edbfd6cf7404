"""What a run folder remembers, and the config that a request comes to there.

It remembers the recordings and what was said about them until other recordings are named, and the
other settings until a config is named. So `ser extract wavs/` can be followed by `ser train -c X`.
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

_PATH = "corpus.path"
_ABOUT_A_TABLE = {  # and so about these recordings
    *(
        f"corpus.{key}"
        for key in ("labels", "encoding", "target", "votes", "consensus", "speakers")
    ),
    "corpus.missing",
    "corpus.first_channel",
    *MAPPINGS,
}
_SETS = "features.sets"


class Origin(BaseModel):
    """The user's own config file, as it was when they named it."""

    name: str
    file_digest: str | None = None
    keys: list[str] = []


class Memory(BaseModel):
    corpus: Values = {}  # the recordings, and what was said about those very ones
    settings: Values = {}  # all else, with a preset's choices among whatever recordings it gets
    origin: Origin | None = None

    @property
    def config(self) -> Config:
        return validate(self.settings | self.corpus)

    def with_values(self, values: Values) -> "Memory":
        corpus = {key: value for key, value in values.items() if key.startswith("corpus.")}
        others = {key: value for key, value in values.items() if key not in corpus}
        return Memory(
            corpus=self.corpus | corpus, settings=self.settings | others, origin=self.origin
        )

    def with_config(self, stated: Values, origin: Origin | None) -> "Memory":
        """The config counts as it is written now: what it no longer says is forgotten."""
        if stated.get(_PATH):
            return Memory(origin=origin).with_values(stated)
        again = origin and self.origin and origin.name == self.origin.name
        withdrawn = {*stated, *(self.origin.keys if again and self.origin else ())} - {_PATH}
        corpus = {key: value for key, value in self.corpus.items() if key not in withdrawn}
        settings = {key: value for key, value in stated.items() if key != _PATH}
        for key in settings.keys() & _ABOUT_A_TABLE:
            corpus[key] = settings.pop(key)
        return Memory(corpus=corpus, settings=settings, origin=origin)


def resolve(request: Request, folder: RunFolder) -> Memory:
    """The folder's memory, then a named config or else the user's edits, then the command line."""
    memory = Memory(**folder.state.memory)
    source, typed = request.config_source, request.typed()
    given = read_values(source) if source else _edits(folder, memory)

    recordings = memory.corpus.get(_PATH)
    if typed.get(_PATH, recordings) not in (recordings, None if source else given.get(_PATH)):
        memory.corpus = {}
    if source:
        memory = memory.with_config(given, _origin(source, given, folder))
    else:
        memory = memory.with_values(given)
        _warn_if_changed(memory.origin)
    for key in typed.keys() & MAPPINGS:
        typed = merged(memory.config.section(key), typed)
    memory = memory.with_values(typed)
    if (given | typed).get(FEATURE_TABLE) and not memory.config.values[START]:
        typed |= (implied := _for_a_table(memory.config, given, typed))
        memory = memory.with_values(implied)

    if not memory.config.corpus.folders and not memory.config.values[FEATURE_TABLE]:
        raise SerError(NO_RECORDINGS)
    if recalled := sorted(changed_keys(memory.config) - {*typed, *given, _PATH}):
        log.info(f"As remembered in {folder.path / CONFIG}: {some_of(recalled)}.")
    # Spelt out in full, so that the folder means the same under a release with other defaults.
    memory.settings = validate(memory.settings).values
    return memory


def _for_a_table(config: Config, given: Values, typed: Values) -> Values:
    """It replaces the other features, whole and without copies, unless the user says otherwise."""
    meant = typed | (given if Imported.name in given.get(_SETS, ()) else {})
    implied: Values = {_SETS: [Imported.name], "training.augment": [], "select.drop": 0}
    if "select.drop" in changed_keys(config):
        del implied["select.drop"]
    return {key: value for key, value in implied.items() if key not in meant}


def _edits(folder: RunFolder, memory: Memory) -> Values:
    """What the user has changed in the folder's own config."""
    if not folder.edited(CONFIG):
        return {}
    before, after = memory.config.values, validate(read_values(folder.path / CONFIG)).values
    return {key: value for key, value in after.items() if value != before[key]}


def _origin(source: str, stated: Values, folder: RunFolder) -> Origin | None:
    path = Path(source).resolve()
    if not path.is_file() or path == (folder.path / CONFIG).resolve():
        return None
    return Origin(name=str(path), file_digest=file_digest(path), keys=list(stated))


def _warn_if_changed(origin: Origin | None) -> None:
    if origin and origin.file_digest:
        path = Path(origin.name)
        if path.is_file() and file_digest(path) != origin.file_digest:
            log.warning(f"{path} has changed since. To use it, name it again with -c.")
