"""Read folders and tables into a manifest of utterances. `reading.py` has the steps."""

from ser.corpora.emodb_check import emodb_problems
from ser.corpora.files import find_audio
from ser.corpora.known import speaker_from_name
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
