"""A folder or a table -> recordings with labels and speakers."""

from ser.corpora.files import find_audio
from ser.corpora.known import emodb_problems, speaker_from_name
from ser.corpora.layouts import LAYOUTS
from ser.corpora.read import read_corpus
from ser.corpora.recording import Corpus, Recording

__all__ = [
    "LAYOUTS",
    "Corpus",
    "Recording",
    "emodb_problems",
    "find_audio",
    "read_corpus",
    "speaker_from_name",
]
