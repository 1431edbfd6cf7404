"""Find the speakers of recordings whose labels came without them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ser.corpora.folder_names import GUESS, MIN_LABELS_PER_SPEAKER, Tree, with_guessed_speakers
from ser.corpora.labels import respell
from ser.corpora.layouts import read_layout
from ser.corpora.manifest import Manifest, Utterance

NO_SPEAKER = "speaker unknown"

_UNKNOWN_SPEAKER = re.compile(
    r"(?i)\W*(?:(?:speaker|spk)[ _-]?)?(?:unknown|unk|unidentified|none|anon(?:ymous)?|n/a)"
    r"(?:[ _-]?speaker)?\W*|[?-]+|-1"
)
_INITIALS = re.compile("[A-Z]{2,3}")


def without_unknown_speakers(manifest: Manifest) -> Manifest:
    """Remove the speakers that are no one person, such as `Unknown`.

    R's `NA` is among them, unless all the speakers go by their initials.
    """
    names = {utterance.speaker for utterance in manifest.utterances if utterance.speaker}
    unknown = set(filter(_UNKNOWN_SPEAKER.fullmatch, names))
    if not all(map(_INITIALS.fullmatch, names - unknown)):
        unknown.add("NA")
    utterances = tuple(
        replace(utterance, speaker=None) if utterance.speaker in unknown else utterance
        for utterance in manifest.utterances
    )
    return replace(manifest, utterances=utterances)


def with_pattern_groups(manifest: Manifest, by_pattern: Manifest) -> Manifest:
    """Add the speakers and folds from a pattern that gives no labels."""
    matches = {utterance.file: utterance for utterance in by_pattern.utterances}

    def grouped(utterance: Utterance) -> Utterance:
        match = matches.get(utterance.file)
        if match is None:
            return utterance
        return replace(
            utterance,
            speaker=match.speaker or utterance.speaker,
            fold=match.fold or utterance.fold,
            left_out=utterance.left_out or match.left_out,
        )

    manifest = replace(manifest, utterances=tuple(map(grouped, manifest.utterances)))
    if not any(utterance.speaker for utterance in by_pattern.utterances):
        return manifest
    return replace(
        manifest,
        caveats=tuple(caveat for caveat in manifest.caveats if GUESS not in caveat),
        speakers_from=by_pattern.speakers_from,
        speakers_guessed=False,
    )


def with_speakers_from_paths(
    manifest: Manifest, files: Sequence[str], layout: str, known: Manifest | None
) -> Manifest:
    """Seek speakers in the paths if the manifest has none: they must be held out where known.

    `known` is the same files read as a public corpus, if they are one.
    """
    if layout == "unlabelled" or any(utterance.speaker for utterance in manifest.utterances):
        return manifest
    if manifest.layout == "table" and layout != "auto":
        return _with_speakers_of(manifest, read_layout(manifest.root, files, layout))
    if known:
        return _with_speakers_of(manifest, known)
    if manifest.layout not in ("table", "pattern"):
        return manifest
    by_folders = _read_speaker_folders(manifest)
    if by_folders is None:
        return manifest
    manifest = _with_speakers_of(manifest, by_folders)
    return with_guessed_speakers(manifest, remedy="name the speakers in a label table")


def _speaker_of_each_file(manifest: Manifest) -> dict[str, str | None]:
    return {utterance.file: utterance.speaker for utterance in manifest.utterances}


def _with_speakers_of(manifest: Manifest, source: Manifest) -> Manifest:
    """Take each file's speaker from `source`, and leave out the files that it has none for."""
    speaker_of = _speaker_of_each_file(source)
    if not any(speaker_of.get(utterance.file) for utterance in manifest.usable):
        return manifest

    def with_speaker(utterance: Utterance) -> Utterance:
        if speaker := speaker_of.get(utterance.file):
            return replace(utterance, speaker=speaker)
        return replace(utterance, left_out=utterance.left_out or NO_SPEAKER)

    utterances = tuple(map(with_speaker, manifest.utterances))
    return replace(manifest, utterances=utterances, speakers_from=source.speakers_from)


def _read_speaker_folders(manifest: Manifest) -> Manifest | None:
    """Read the outermost level of folders that cuts across the labels as speakers, if any does."""
    labelled = [utterance for utterance in respell(manifest.usable) if utterance.targets]
    if not labelled:
        return None
    tree = Tree(manifest.root, sorted({utterance.file for utterance in labelled}))
    for level in tree.dividing_levels():
        if level == tree.emotion_level():
            continue
        by_folders = tree.read({"speaker": level})
        speaker_of = _speaker_of_each_file(by_folders)
        speakers = set(speaker_of.values())
        pairs = {(speaker_of[u.file], u.label or u.truth) for u in labelled}
        if all(speakers) and len(pairs) >= MIN_LABELS_PER_SPEAKER * len(speakers):
            return by_folders
    return None
