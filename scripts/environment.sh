# Sourced by run and test. Makes .venv when it is missing, half made, or older than pyproject.toml.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# ensure_environment [EXTRA]
ensure_environment() {
  local stamp=$venv/installed${1:+-$1}.toml
  cmp -s "$root/pyproject.toml" "$stamp" && return
  echo "Installing mottrack into $venv. This takes a few minutes, once." >&2
  [ -x "$venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$venv"
  (cd "$root" && "$venv/bin/python" -m pip install --quiet --editable ".${1:+[$1]}") >&2
  cp "$root/pyproject.toml" "$stamp"
  cp "$root/pyproject.toml" "$venv/installed.toml"
}
