import csv

import pytest

from ser.corpora import read_manifest


@pytest.fixture
def read_rows(tmp_path):
    """Read a table whose rows are about 0.wav, 1.wav and so on, unless it names its files."""

    def reading(header, rows, **settings):
        rows = [row if isinstance(row, tuple | list) else [row] for row in rows]
        if not header.startswith("file,"):
            header, rows = f"file,{header}", [[f"{n}.wav", *row] for n, row in enumerate(rows)]
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *rows])
        files = sorted({row[0] for row in rows})
        return read_manifest(
            tmp_path, tables=[tmp_path / "t.csv"], list_files=lambda _: files, **settings
        )

    return reading
