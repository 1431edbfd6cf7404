"""Folders and tables -> a manifest of utterances."""

from ser.corpora.files import find_audio
from ser.corpora.known import emodb_problems, speaker_from_name
from ser.corpora.layouts import LAYOUTS
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.reading import read_manifest

__all__ = [
    "LAYOUTS",
    "Manifest",
    "Utterance",
    "emodb_problems",
    "find_audio",
    "read_manifest",
    "speaker_from_name",
]
