# Sourced by the other scripts. Changes to the project root, creates or updates the virtual environment
# from requirements.lock, and prepends it to PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

venv="${HIERARULES_VENV:-.venv}"
python="python$(<.python-version)"

if ! "$python" -V >/dev/null 2>&1; then
    echo "These scripts need $python, and it is not on the PATH." >&2
    exit 2
fi
if ! "${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>/dev/null; then
    echo "Spark needs Java. Install Java 25, or point JAVA_HOME at it." >&2
    exit 2
fi

fingerprint="$PWD $(cat requirements.lock pyproject.toml | cksum)"
if [[ "$(cat "$venv/installed" 2>/dev/null)" != "$fingerprint" ]]; then
    echo "Installing into $venv. The first time, this takes a few minutes." >&2
    [[ -x "$venv/bin/pip" ]] || "$python" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --requirement requirements.lock >&2
    "$venv/bin/python" -m pip install --quiet --no-deps --editable . >&2
    echo "$fingerprint" >"$venv/installed"
fi
PATH="$(cd "$venv/bin" && pwd):$PATH"
