#!/usr/bin/env bash
# Runs agentlogs with the real tools that it is meant to work with: pre-commit, age, restic and borg.
# Usage: integrations.sh PROGRAM
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
home=$scratch/home
log=.claude/projects/-home-demo-shop/checkout-fix.jsonl
mkdir "$scratch/bin"
cp "$1" "$project/recipes/agentlogs-backup" "$scratch/bin"
cp -r "$project/fixtures/demo" "$home"

isolated() {
  env -i HOME="$home" TMPDIR="$scratch" PATH="$scratch/bin:$PATH" RESTIC_PASSWORD=made-up \
    RESTIC_REPOSITORY="$scratch/restic" BORG_REPO="$scratch/borg" "$@"
}

fail() {
  echo "FAILED: $1"
  exit 1
}

commit() {
  git add . && isolated git -c user.name=Test -c user.email=test@example.com commit -qm test
}

pre_commit_blocks_only_a_leak() {
  git init -q "$scratch/hooks"
  cd "$scratch/hooks"
  cp "$project/.pre-commit-hooks.yaml" .
  isolated pre-commit validate-manifest .pre-commit-hooks.yaml
  commit
  git init -q "$scratch/app"
  cd "$scratch/app"
  jq -n --arg repo "$scratch/hooks" --arg rev "$(git -C "$scratch/hooks" rev-parse HEAD)" \
    '{repos: [{repo: $repo, rev: $rev, hooks: [{id: "agentlogs-system"}]}]}' > .pre-commit-config.yaml
  isolated pre-commit install
  # A name that looks like an option must not be taken for one.
  cp "$home/$log" ./-chat.jsonl
  if commit > "$scratch/said" 2>&1; then fail "a leaking transcript was committed"; fi
  grep -q "Stripe live key" "$scratch/said" || fail "the commit was stopped for another reason"
  isolated agentlogs redact --apply --yes ./-chat.jsonl > /dev/null
  commit || fail "a clean transcript was stopped"
}

backups_leave_out_only_the_store_with_a_leak() {
  mkdir -p "$home/.pi/agent/sessions"
  echo '{}' > "$home/.pi/agent/sessions/clean.jsonl"
  isolated restic init -q
  isolated borg init --encryption none 2> /dev/null
  ln -s . "$scratch/link"
  local given count=0
  cd "$scratch/link/home"
  for given in "$home" "$scratch/link/home" .; do
    count=$((count + 1))
    isolated agentlogs-backup restic backup -q "$given" 2> "$scratch/said"
    isolated agentlogs-backup borg create "::$count" "$given" 2> /dev/null
    grep -q "left out.*\.claude" "$scratch/said" || fail "the user was not told"
    for listing in "$(isolated restic ls latest)" "$(isolated borg list "::$count")"; do
      [[ $listing = *clean.jsonl* && $listing != *checkout-fix* ]] || fail "the wrong stores were backed up from $given"
    done
  done
}

backups_leave_out_an_open_shell_snapshot() {
  local clean=$scratch/clean
  mkdir -p "$clean"/.claude/{sessions,shell-snapshots}
  echo '{}' > "$clean/.claude/sessions/$$.json"
  echo '{}' > "$clean/.claude/history.jsonl"
  echo 'export LANG=C' > "$clean/.claude/shell-snapshots/open.sh"
  isolated HOME="$clean" agentlogs-backup restic backup -q "$clean"
  isolated HOME="$clean" BORG_BASE_DIR="$home" agentlogs-backup borg create ::clean "$clean"
  for listing in "$(isolated restic ls latest)" "$(isolated borg list ::clean)"; do
    [[ $listing = *history.jsonl* && $listing != *open.sh* ]] || fail "an open shell snapshot was backed up"
  done
}

age_and_tar_restore_a_backup() {
  age-keygen -o "$scratch/key"
  isolated agentlogs redact --apply --yes --backup-to "$(age-keygen -y "$scratch/key")" \
    --backup-file "$scratch/backup" > /dev/null
  if cmp -s "$home/$log" "$project/fixtures/demo/$log"; then fail "nothing was redacted"; fi
  age -d -i "$scratch/key" "$scratch/backup" | tar -x -C /
  cmp "$home/$log" "$project/fixtures/demo/$log"
}

pre_commit_blocks_only_a_leak
backups_leave_out_only_the_store_with_a_leak
backups_leave_out_an_open_shell_snapshot
age_and_tar_restore_a_backup
echo "Integrations: pre-commit, restic, borg and age work"
