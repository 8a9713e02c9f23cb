#!/usr/bin/env bash
# Install errbar outside the checkout, from a wheel and from a git URL, and run the main job.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$root/.venv/bin/python" -m build --wheel --outdir "$scratch/dist" "$root" >/dev/null
"$root/.venv/bin/python" -m venv "$scratch/env"
cp "$root/examples/digits.csv" "$root/examples/wine.csv" "$scratch"
cd "$scratch"

main_job() {
    ERRBAR_KERNELS=$1 env/bin/errbar evaluate digits.csv --truth digit --proba 'p_*' \
        --require 'accuracy>=0.8' -o report.html -o report.json >/dev/null
    env/bin/errbar fit wine.csv --truth cultivar >/dev/null
}

env/bin/pip install --quiet --constraint "$root/constraints.txt" dist/*.whl
main_job compiled
env/bin/pip install --quiet --no-deps --force-reinstall "git+file://$root"
main_job auto
echo "errbar runs from a wheel and from a git URL"
