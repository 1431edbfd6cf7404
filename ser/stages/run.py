"""One command's work in a run folder: the config, the recordings, and what is out of date."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from ser import __version__
from ser.config.load import as_values, idle_settings
from ser.config.render import render
from ser.config.schema import Config, CorpusSettings
from ser.corpora import Corpus, read_corpus
from ser.runtime.errors import SerError
from ser.runtime.progress import log
from ser.runtime.workers import Workers
from ser.stages.cache import digest
from ser.stages.clips import OK, Clip, identify, report_left_out
from ser.stages.folder import CONFIG, Content, RunFolder, is_run_folder, open_folder
from ser.stages.measure import Measurer
from ser.stages.request import Request, resolve

_HEADING = "The settings behind the results in this folder. Edit them, and the next command obeys."


class Run:
    def __init__(
        self, folder: RunFolder, config: Config, workers: Workers, memory: dict[str, Any]
    ) -> None:
        self.folder, self.config, self.workers, self._memory = folder, config, workers, memory
        self.written: list[str] = []

    @cached_property
    def corpus(self) -> Corpus:
        corpus = load_corpus(self.config.corpus)
        for note in corpus.notes:
            log.warning(note)
        return corpus

    @cached_property
    def measurer(self) -> Measurer:
        return Measurer(self.config.features.analysis.pinned(), self.folder.cache, self.workers)

    @cached_property
    def clips(self) -> list[Clip]:
        """Every recording found. The features of the usable ones are in the cache."""
        clips = identify(self.corpus, self.workers)
        clips = self.measurer.measure(clips)
        report_left_out(clips)
        return clips

    @cached_property
    def background(self) -> list[Clip]:
        """The usable recordings of the folder that the UBM is to be fitted on, if there is one."""
        folder = self.config.supervector.background
        if not folder or "supervector" not in self.config.features.sets:
            return []
        corpus = read_corpus(Path(folder), layout="unlabelled")
        clips = self.measurer.measure(identify(corpus, self.workers))
        report_left_out(clips)
        return [clip for clip in clips if clip.status == OK]

    @cached_property
    def keys(self) -> dict[str, str]:
        """For each stage, a digest of everything that its files depend on."""
        values = as_values(self.config)

        def section(*prefixes: str) -> dict[str, Any]:
            return {key: value for key, value in values.items() if key.startswith(prefixes)}

        clips = [(repr(clip.recording), clip.content, clip.status) for clip in self.clips]
        extract = digest(clips, self.measurer.analysis.identities)
        select = digest(
            extract,
            __version__,
            section("supervector.", "select.", "training.", "seed"),
            [clip.content for clip in self.background],
        )
        reduce = digest(select, section("reduce.", "classifier."))
        return {
            "extract": extract,
            "select": select,
            "reduce": reduce,
            "train": digest(reduce, section("features.")),
            "evaluate": digest(reduce, section("evaluation.", "corpus.path")),
        }

    def fresh(self, stage: str, including: Iterable[str] = ()) -> bool:
        return self.folder.fresh(stage, self.keys[stage], including)

    def deliver(self, stage: str, files: Mapping[str, Content], *, precious: bool = False) -> None:
        """Publish a stage's files now or, if that would displace other results, at the end."""
        self.folder.stage(stage, self.keys[stage], files, precious=precious)
        if not self.folder.outdated(self.keys):
            self.publish()

    def publish(self) -> None:
        self.written += self.folder.publish(self.keys, render(self.config, _HEADING), self._memory)


@contextmanager
def open_run(request: Request, outputs: Sequence[str]) -> Iterator[Run]:
    """`outputs` are checked at once, so that a user's file in their way costs no work."""
    if not is_run_folder(request.out):  # a mistake should not leave an empty one behind
        resolve(request, unused := RunFolder(request.out))
        unused.refuse_foreign([CONFIG, *outputs])
    with open_folder(request.out) as folder:
        folder.refuse_foreign([CONFIG, *outputs])
        config, memory = resolve(request, folder)
        if config.corpus.labels == str((folder.path / "manifest.csv").resolve()):
            raise SerError("ser rewrites this folder's manifest.csv. Copy it, and name the copy.")
        for sentence in idle_settings(config):
            log.warning(sentence)
        run = Run(folder, config, request.workers, memory)
        yield run
        run.publish()


def load_corpus(settings: CorpusSettings) -> Corpus:
    return read_corpus(
        Path(settings.path or ""),
        table=Path(settings.labels) if settings.labels else None,
        **settings.model_dump(exclude={"path", "labels"}),
    )
