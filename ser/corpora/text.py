"""A label file's bytes and text, within the stated limits."""

from pathlib import Path

from ser.runtime import limits
from ser.runtime.errors import SerError

BLANKS = frozenset({"", "[]", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null"})

# On a few accented words, a choice among every code page is a lottery.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "gb18030", "cp1251"]


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(limits.TABLE_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise SerError(f"Cannot read the table {path}: {error.strerror}.") from None
    check_size(path, len(content))
    return content


def decoded(path: Path, content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was guessed."""
    from charset_normalizer import from_bytes

    # Tables look like noise beside prose, so no reading is rejected for that, least of all UTF-8.
    matches = () if encoding else from_bytes(content, cp_isolation=_ENCODINGS, threshold=10.0)
    guess = min((match.encoding for match in matches), key=lambda n: n != "utf_8", default="utf_8")
    try:
        text = content.decode(encoding or guess).lstrip("\ufeff")
    except UnicodeError:
        raise SerError(
            f"{path} is not text in {encoding or 'a usual encoding'}. Save it as CSV UTF-8 or as "
            "XLSX, or name its encoding, as in --set corpus.encoding=shift_jis."
        ) from None
    note = f"{path.name} was read as {guess}. If it looks garbled, set corpus.encoding."
    return text, [note] * (not guess.startswith(("utf", "ascii")))


def check_size(path: Path, size: int) -> None:
    if size > limits.TABLE_BYTES:
        most = limits.TABLE_BYTES // limits.MEGABYTE
        raise SerError(f"{path} holds more than {most} MB, the limit for a table.")


def check_rows(path: Path, rows: int) -> None:
    if rows > limits.TABLE_ROWS + 1:
        raise SerError(f"{path} has more than {limits.TABLE_ROWS:,} rows, the limit for a table.")
