"""The extractors that a config or a model file can name. The first is the default."""

from ser.features.extractor import Extractor
from ser.features.imported import Imported
from ser.features.prosodic import Prosodic
from ser.features.supervector import Supervector
from ser.features.voice import Voice
from ser.features.whisper import Whisper

EXTRACTORS: dict[str, type[Extractor]] = {
    Prosodic.name: Prosodic,
    Supervector.name: Supervector,
    Voice.name: Voice,
    Whisper.name: Whisper,
    Imported.name: Imported,
}
