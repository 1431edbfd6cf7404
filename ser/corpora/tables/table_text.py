"""A label file's bytes and text, within the stated limits."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path

from ser.runtime import limits
from ser.runtime.errors import SerError

BLANKS = frozenset({"", "[]", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null"})

# On a few accented words, a choice among every code page is a lottery.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "gb18030", "cp1251"]


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is compressed."""
    try:
        check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(limits.TABLE_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise SerError(f"Cannot read the table {path}: {error.strerror}.") from None
    check_size(path, len(content))
    try:
        content = _unpacked(path, content)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise SerError(f"{path} is compressed, but is damaged or has a password.") from None
    check_size(path, len(content))
    return content


def _unpacked(path: Path, content: bytes) -> bytes:
    """The content, decompressed if need be, up to one byte past the limit."""
    packed = io.BytesIO(content)
    max_bytes = limits.TABLE_BYTES + 1
    if content.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=packed).read(max_bytes)
    if content.startswith(b"BZh") and content[4:10] == b"1AY&SY":
        return bz2.BZ2File(packed).read(max_bytes)
    if content.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(packed).read(max_bytes)
    if content.startswith(b"\x28\xb5\x2f\xfd"):
        raise SerError(f"{path} is compressed with Zstandard. Unpack it with `zstd -d`.")
    if content.startswith(b"PK\x03\x04") and zipfile.is_zipfile(packed):
        archive = zipfile.ZipFile(packed)
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) == 1:
            return archive.open(names[0]).read(max_bytes)
        if path.suffix.lower() == ".zip":
            raise SerError(f"{path} holds {len(names)} files. Unpack it, and name the table.")
    return content


def decoded(path: Path, content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was guessed."""
    from charset_normalizer import from_bytes

    guess = "utf_8"
    if not encoding:
        # Tables look like noise beside prose, so no reading is rejected for that.
        matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10.0)
        possible = [match.encoding for match in matches]
        if possible and "utf_8" not in possible:
            guess = possible[0]
    try:
        text = content.decode(encoding or guess).lstrip("\ufeff")
    except UnicodeError:
        raise SerError(
            f"{path} is not text in {encoding or 'a usual encoding'}. Save it as CSV UTF-8 or as "
            "XLSX, or name its encoding, as in --set corpus.encoding=shift_jis."
        ) from None
    if guess.startswith(("utf", "ascii")):
        return text, []
    return text, [f"{path.name} was read as {guess}. If it looks garbled, set corpus.encoding."]


def check_size(path: Path, size: int) -> None:
    """Refuse a table of this many bytes if that is past the limit."""
    if size > limits.TABLE_BYTES:
        megabytes = limits.TABLE_BYTES // limits.MEGABYTE
        raise SerError(f"{path} holds more than {megabytes} MB, the limit for a table.")


def check_rows(path: Path, rows: int) -> None:
    """Refuse a table of this many rows if that is past the limit. One may be the header."""
    if rows > limits.TABLE_ROWS + 1:
        raise SerError(f"{path} has more than {limits.TABLE_ROWS:,} rows, the limit for a table.")
