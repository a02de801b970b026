#!/usr/bin/env bash
# Builds the wheel, and installs it from the file with pipx and uvx, where there is no compiler and no index.
# Then tries the action's installer on a release that holds the same program.
# Usage: wheel.sh [PROFILE]    The default is `release`. A build that Cargo has made already is reused.
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$project"
maturin build --quiet --profile "${1:-release}" --out "$scratch"
wheel=$(echo "$scratch"/*.whl)
python=$(python3 -c 'import sys; print(sys.executable)')
mkdir "$scratch/bin"
ln -s "$(command -v uv)" "$scratch/bin"

fresh() {
  env -i HOME="$scratch" TMPDIR="$scratch" PATH="$scratch/bin" PIP_NO_INDEX=1 UV_NO_INDEX=1 UV_OFFLINE=1 "$@"
}

finds_the_demo_s_leaks() {
  fresh "$@" audit --home fixtures/demo --fail-on never --format json | jq -e '.leaks | length == 4' > /dev/null
}

fresh "$python" -m pipx install --quiet "$wheel" 2> /dev/null
finds_the_demo_s_leaks "$scratch/.local/bin/agentlogs"
finds_the_demo_s_leaks uv tool run --quiet --python "$python" --from "$wheel" agentlogs

target=$(uname -m)-unknown-linux-gnu
.github/pack-release "$wheel" "$target" "$scratch/release"
.github/fetch-release "file://$scratch/release" "$scratch/fetched"
finds_the_demo_s_leaks "$scratch/fetched/agentlogs"
echo damage >> "$scratch/release/agentlogs-$target.tar.gz"
for release in release missing; do
  if .github/fetch-release "file://$scratch/$release" "$scratch/refused" 2> /dev/null; then
    echo "FAILED: a damaged or missing release was accepted"
    exit 1
  fi
done
echo "Wheel: $(basename "$wheel") installs with pipx and uvx, and its release can be fetched"
