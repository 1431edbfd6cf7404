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
    """URLs of a span of a local file, for a page in the folder `place` to try in turn.

    The first survives moving that folder, and the second moving it together with the recordings.
    """
    place = place.resolve()
    urls = [recording.absolute().as_uri()]
    if recording.drive == place.drive:
        relative = Path(os.path.relpath(recording, place))
        urls.append(quote(os.fsencode(relative.as_posix())))
    return [url + _time_fragment(span) for url in urls]


def _time_fragment(span: Span) -> str:
    start, end = span
    if end is not None:
        return f"#t={start or 0},{end}"
    return f"#t={start}" if start else ""


def embedded(recording: Path, span: Span, channel: int | None) -> str | None:
    """A data URL of what was analysed, or None if that can no longer be read."""
    [signal] = read_spans(recording, [span], channel)
    if isinstance(signal, AudioError):
        return None
    wav = io.BytesIO()
    soundfile.write(wav, signal.clip(-1, 1), RATE, "PCM_16", format="WAV")
    return data_uri("audio/wav", wav.getvalue())
