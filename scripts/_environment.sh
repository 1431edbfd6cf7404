# Sourced by demo and test: makes .venv if need be, and installs ser with the extras in $extras.
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
    echo "ser needs Python 3.11 or later. Name one with PYTHON=python3.12 $0" >&2
    exit 1
}
venv=$root/.venv
[ -x "$venv/bin/pip" ] || "$python" -m venv "$venv"
echo "Installing ser into $venv" >&2
"$venv/bin/python" -m pip install --quiet --editable "$root$extras"
