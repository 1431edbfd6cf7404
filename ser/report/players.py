"""Where the page's audio players find their sound: in the local files, or in the page itself."""

import base64
import io
import os
from pathlib import Path
from urllib.parse import quote

import soundfile

from ser.audio import RATE
from ser.audio.read import Span, read_spans
from ser.runtime.errors import AudioError


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def linked(recording: Path, span: Span, place: Path) -> list[str]:
    """URLs for a browser to try in turn. The first survives moving the folder `place`, and the
    second moving it together with the recordings."""
    place, (start, end), urls = place.resolve(), span, [recording.absolute().as_uri()]
    if recording.drive == place.drive:
        urls.append(quote(os.fsencode(Path(os.path.relpath(recording, place)).as_posix())))
    times = f"#t={start or 0},{end}" if end is not None else f"#t={start}" if start else ""
    return [url + times for url in urls]


def embedded(recording: Path, span: Span, channel: int | None) -> str | None:
    """What was analysed, as a WAV. None if it can no longer be read, which is no reason to fail."""
    [signal] = read_spans(recording, [span], channel)
    if isinstance(signal, AudioError):
        return None
    wav = io.BytesIO()
    soundfile.write(wav, signal.clip(-1, 1), RATE, "PCM_16", format="WAV")
    return data_uri("audio/wav", wav.getvalue())
