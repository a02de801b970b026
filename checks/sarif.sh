#!/usr/bin/env bash
# Validates the SARIF of a real run against the schema and against GitHub's own rules.
# Usage: sarif.sh PROGRAM SCHEMA HOMES.tar.gz
set -euo pipefail
program=$(realpath "$1") schema=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tar -xzf "$3" -C "$scratch"
cd "$scratch"
printf '\xFD7zXZ\0' > 'unread #1.xz'

env -i HOME="$scratch" "$program" audit . --fail-on never --format sarif -o report.sarif > /dev/null || [ $? = 3 ]
jq -e '.runs[0].results | length > 20' report.sarif > /dev/null
check-jsonschema --schemafile "$schema" report.sarif

# This validator exits 0 whatever it finds.
HOME=$scratch DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
  Sarif.Multitool validate report.sarif --rule-kind 'Sarif;Ghas' -o verdict.sarif > verdict.txt
jq -e '.runs[0].invocations[0].executionSuccessful' verdict.sarif > /dev/null
if jq -e '[.runs[0].results[] | select(.level == "error")] | length > 0' verdict.sarif > /dev/null; then
  cat verdict.txt
  exit 1
fi
echo "SARIF: $(jq '.runs[0].results | length' report.sarif) results are valid"
