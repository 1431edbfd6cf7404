#!/usr/bin/env bash
# Install the lowest versions that pyproject.toml admits, in a temporary folder, and use them.
# It needs uv, and Python 3.11, for which those versions have wheels.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
export SER_CACHE=$work/cache

uv venv --quiet --python "${PYTHON:-python3}" venv
uv pip install --quiet --python venv --resolution lowest-direct --only-binary :all: \
    --requirements "$root/pyproject.toml"
uv pip install --quiet --python venv --no-deps "$root"
PATH=$work/venv/bin:$PATH

ser demo
clip=$(find ser-demo/synthetic -name '*.wav' | sort | sed -n 1p)
python - "$clip" <<'END'
import sys

import av

with av.open(sys.argv[1]) as source, av.open("clip.m4a", "w") as target:
    stream = target.add_stream("aac", rate=16_000)
    for frame in [*source.decode(audio=0), None]:
        target.mux(stream.encode(frame))
END
ser predict "$clip" clip.m4a --model general --whole --format csv | tee rows.csv
# Each file has a row, and each row a confidence.
python - <<'END'
import csv

with open("rows.csv", newline="") as file:
    assert [float(row["confidence"]) > 0 for row in csv.DictReader(file)] == [True, True]
END
