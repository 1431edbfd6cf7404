"""Fetch EMO-DB. Mirrors pack it differently, so the recordings are verified, not the archive."""

import hashlib
import io
import re
import tempfile
import wave
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from ser.corpora.emodb_check import EMODB_FILES
from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError
from ser.runtime.limits import MEGABYTE
from ser.runtime.progress import log, progress

URLS = (
    "https://zenodo.org/records/7447302/files/emodb.zip",
    "http://emodb.bilderbar.info/download/download.zip",
)
_DIGEST = "079b1534722080c5ef78d9cd981850978fc609c7d3bc5651518ffd9cd8491321"
_NAME = re.compile(r"\d\d[ab]\d\d[A-Z][a-z]\.wav")
_USUAL_BYTES = 40 * MEGABYTE
_MAX_BYTES = 200 * MEGABYTE  # packed or unpacked; the recordings take 48 MB


def download_emodb(target: Path, url: str | None = None) -> Path:
    """Put the verified recordings in `target/wav`, all or none, and return that folder."""
    folder = target / "wav"
    try:
        if folder.exists() and any(folder.iterdir()):
            _check_existing(folder)
        else:
            urls = URLS if url is None else (url,)
            _save(_from_first_good_mirror(urls), folder)
    except OSError as error:
        raise SerError(f"Cannot put EMO-DB in {folder}: {error.strerror}.") from None
    return folder


def _check_existing(folder: Path) -> None:
    paths = [path for path in folder.iterdir() if _NAME.fullmatch(path.name)]
    try:
        _verify({path.name: path.read_bytes() for path in paths})
    except SerError as error:
        raise SerError(
            f"{folder} exists and is not a complete EMO-DB: {error}. "
            "It was left as it is. Move it away, or choose another folder."
        ) from None
    log.info(f"EMO-DB is already in {folder}.")


def _from_first_good_mirror(urls: tuple[str, ...]) -> dict[str, bytes]:
    """Return the verified recordings, by name, from the first of the `urls` that has them."""
    failures = []
    for url in urls:
        try:
            recordings = _unpack(_fetch(url))
            _verify(recordings)
            return recordings
        except SerError as error:
            failures.append(f"{url}: {error}.")
    raise SerError(f"Cannot get EMO-DB. {' '.join(failures)} Try again, or give another --url.")


def _fetch(url: str) -> io.BytesIO:
    from ser.runtime.http import Session, blocks

    archive = io.BytesIO()
    with closing(Session()) as session, session.get(url) as response:
        stated_bytes = int(response.headers.get("Content-Length", 0))
        with progress("Downloading EMO-DB", stated_bytes or _USUAL_BYTES) as advance:
            for block in blocks(response):
                archive.write(block)
                advance(len(block))
                _check_size(max(stated_bytes, archive.tell()))
    return archive


def _unpack(archive: io.BytesIO) -> dict[str, bytes]:
    """Return the recordings by their bare names: no path from the archive ever reaches the disk."""
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(archive) as zipped:
            named = [m for m in zipped.infolist() if _NAME.fullmatch(Path(m.filename).name)]
            # Where the laryngograms come too, under the same names, the speech is in `wav`.
            members = [m for m in named if Path(m.filename).parent.name == "wav"] or named
            _check_size(sum(member.file_size for member in members))
            return {Path(m.filename).name: zipped.open(m).read(m.file_size) for m in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise SerError("not a readable ZIP archive") from None


def _check_size(size_bytes: int) -> None:
    if size_bytes > _MAX_BYTES:
        raise SerError("far larger than EMO-DB")


def _verify(recordings: Mapping[str, bytes]) -> None:
    """Compare names and samples with the release's; headers may differ."""
    if len(recordings) != EMODB_FILES:
        raise SerError(f"it has {len(recordings)} recordings, and EMO-DB has {EMODB_FILES}")
    digest = hashlib.sha256()
    for name, content in sorted(recordings.items()):
        try:
            with wave.open(io.BytesIO(content)) as sound:
                is_mono_16_bit = sound.getnchannels() == 1 and sound.getsampwidth() == 2
                if not is_mono_16_bit or sound.getframerate() != 16_000:
                    raise wave.Error
                digest.update(name.encode() + sound.readframes(sound.getnframes()))
        except (wave.Error, EOFError, RuntimeError):
            raise SerError(f"{name} is not a mono 16-bit WAV file at 16 kHz") from None
    if digest.hexdigest() != _DIGEST:
        raise SerError("its recordings differ from the released ones, and may be cropped")


def _save(recordings: Mapping[str, bytes], folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        partial = Path(scratch) / folder.name
        for name, content in recordings.items():
            write_atomically(partial / name, content)
        if folder.exists():
            folder.rmdir()  # fails, as it should, if files have appeared there since
        partial.rename(folder)
