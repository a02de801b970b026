#!/usr/bin/env bash
# Installs the program in the two ways that need a compiler, from the packaged crate and from a git URL, and audits the
# demo with each. Both use the project's target folder, so only the crate itself is compiled. The URL gives the last commit.
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$project"

# Usage: installs_and_finds_the_demo_s_leaks NAME SOURCE_OPTION...
installs_and_finds_the_demo_s_leaks() {
  local root=$scratch/$1
  cargo install --quiet --locked --target-dir "$project/target" --root "$root" "${@:2}"
  env -i HOME="$scratch" TMPDIR="$scratch" "$root/bin/agentlogs" audit --home fixtures/demo --fail-on never --format json |
    jq -e '.leaks | length == 4' > /dev/null
  echo "Installed from $1: it finds the demo's leaks"
}

cargo package --quiet --locked --allow-dirty --no-verify --target-dir "$scratch/packed"
mkdir "$scratch/unpacked"
tar -C "$scratch/unpacked" --strip-components 1 -xf "$scratch"/packed/package/agentlogs-*.crate
installs_and_finds_the_demo_s_leaks crate --path "$scratch/unpacked"
installs_and_finds_the_demo_s_leaks git --git "file://$project" --rev "$(git rev-parse HEAD)"
