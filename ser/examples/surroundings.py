"""The kinds of copy that a run makes, with the user's own rooms and backgrounds in them."""

from collections.abc import Mapping, Sequence

from ser.audio.degrade import Degradation, changes_in
from ser.audio.degrade.recorded import MAX_FILES, NOTHING, Recorded
from ser.audio.degrade.rooms import dies_away
from ser.audio.fingerprint import fingerprint
from ser.config.schema import BACKGROUNDS, ROOMS, SURROUNDINGS, Config
from ser.corpora import Manifest
from ser.examples.duplicates import sketches_of
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log
from ser.store.traits import Traits


def make_degradations(
    config: Config,
    manifests: Mapping[str, Manifest],
    corpus: Manifest,
    traits: Sequence[Traits] | None,
) -> tuple[Degradation, ...]:
    """`manifests` has the folder of each setting in use. `traits` are those of the corpus."""
    recorded = {key: _recorded(key, manifests[key]) for key in SURROUNDINGS if key in manifests}
    for key, sounds in recorded.items():
        # Without its files no copy can be made, and the stored ones have passed these checks.
        if all(path.exists() for path in sounds.files):
            _refuse_the_corpus(key, sounds, corpus, traits or [])
            if key == ROOMS:
                _refuse_other_sounds(sounds)

    def heard_in(copy: str, key: str) -> Recorded:
        return recorded.get(key, NOTHING) if changes_in(copy) & SURROUNDINGS[key] else NOTHING

    return tuple(
        Degradation(copy, rooms=heard_in(copy, ROOMS), backgrounds=heard_in(copy, BACKGROUNDS))
        for copy in config.augment
    )


def _recorded(key: str, manifest: Manifest) -> Recorded:
    for utterance in manifest.utterances:
        if utterance.left_out:
            raise SerError(f"{key}: {utterance.path}: {utterance.left_out}.")
    files = {str(utterance.file_digest): utterance.path for utterance in manifest.utterances}
    if len(files) > MAX_FILES:
        log.warning(f"{key}: {MAX_FILES} of its {len(files):,} files are used.")
    return Recorded.of(files)


def _refuse_other_sounds(rooms: Recorded) -> None:
    names = [
        path.name
        for path, sound in zip(rooms.files, rooms.sounds, strict=True)
        if not dies_away(sound)
    ]
    if names:
        raise SerError(
            f"{ROOMS} takes impulse responses, but some of its files do not die away as those do "
            f"({some_of(sorted(names), 3)}). Other sounds go in {BACKGROUNDS}."
        )


def _refuse_the_corpus(
    key: str, recorded: Recorded, corpus: Manifest, traits: Sequence[Traits]
) -> None:
    """Raise if a file holds the corpus's speech, and so perhaps a test speaker's."""
    in_corpus = {utterance.path.resolve() for utterance in corpus.utterances}
    sketches = sketches_of(traits)
    shared = [
        path.name
        for path, sound in zip(recorded.files, recorded.sounds, strict=True)
        if path.resolve() in in_corpus or sketches.matching(fingerprint(sound))
    ]
    if shared:
        raise SerError(
            f"{key} holds recordings of the corpus ({some_of(sorted(shared), 3)}), so "
            "training would hear the test speakers. Use other sounds, from outside the corpus."
        )
