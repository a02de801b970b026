#!/usr/bin/env bash
# Has systemd judge the unit that `setup` writes, for a program whose path holds a space, a % and a $.
#
# Usage: checks/systemd.sh PROGRAM [--run]
#
# With --run, a real `systemd --user` also runs the unit. That needs root, for a control group and for namespaces in
# which the scratch home is the account's own, and the real home, /tmp and /run are out of sight.
set -euo pipefail

unit=agentlogs-watch.service
tools="100% my \$tools"

# Usage: wait_until WHAT COMMAND...
wait_until() {
  local what=$1
  shift
  for _ in $(seq 600); do
    if "$@" > /dev/null 2>&1; then
      echo "ok: $what"
      return
    fi
    sleep 0.2
  done
  echo "FAILED: $what" >&2
  return 1
}

is_stopped() {
  [ "$(systemctl --user show --value --property MainPID "$unit")" = 0 ]
}

log_in() {
  /lib/systemd/systemd --user &
  manager=$!
  wait_until "systemd has started" systemctl --user is-active default.target
}

log_out() {
  kill "$manager"
  wait "$manager"
}

# This is the first process of new namespaces, so all that it starts ends with it.
run_under_systemd() {
  local program="$HOME/$tools/agentlogs" real_home=$1 token
  # A first process ignores any signal that it does not handle.
  trap 'exit 1' INT TERM
  echo "root:x:0:0::$HOME:/bin/sh" > "$HOME/passwd"
  mount --bind "$HOME/passwd" /etc/passwd
  for folder in "$real_home" /tmp /run /sys/fs/cgroup; do
    mount -t tmpfs none "$folder"
  done
  mount -t cgroup2 none /sys/fs/cgroup
  export XDG_RUNTIME_DIR=/run/user/0
  mkdir -p /run/systemd/system "$XDG_RUNTIME_DIR" "$HOME/.config/systemd/user/$unit.d" "$HOME/my codex 5%/sessions"
  # There is no journal here.
  printf '[Service]\nStandardOutput=append:%s\nStandardError=inherit\n' "$HOME/watch.log" \
    > "$HOME/.config/systemd/user/$unit.d/log.conf"

  log_in
  # Only the unit can tell `watch` of this store. Codex will not trust its new hooks yet, which is exit 1.
  CODEX_HOME="$HOME/my codex 5%" "$program" setup --apply --yes || [ $? = 1 ]
  systemctl --user is-enabled "$unit"
  wait_until "setup has started watch" grep Watching "$HOME/watch.log"
  token=sk_live_$(head -c 300 /dev/urandom | tr -dc A-Za-z0-9 | cut -c 1-24)
  echo "{\"type\":\"event_msg\",\"payload\":{\"type\":\"user_message\",\"message\":\"use $token\"}}" \
    > "$HOME/my codex 5%/sessions/rollout-1.jsonl"
  wait_until "watch has reported a new key in a moved store" grep Stripe "$HOME/watch.log"
  if grep -qF "$token" "$HOME/watch.log"; then
    echo "FAILED: the service's output holds the key" >&2
    return 1
  fi

  log_out
  log_in
  wait_until "watch has started at the next login" grep "already hold 1 secret" "$HOME/watch.log"
  "$program" audit --all > "$HOME/report" || [ $? = 1 ]
  grep "watch is set to start at login" "$HOME/report"
  "$program" setup --undo --apply --yes
  wait_until "--undo has stopped watch" is_stopped
  [ "$(systemctl --user show --value --property LoadState "$unit")" = not-found ]
  log_out
}

if [ "$1" = --inside ]; then
  run_under_systemd "$2"
  exit
fi

scratch=$(mktemp -d /var/tmp/agentlogs-systemd.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/$tools"
cp "$1" "$scratch/$tools/agentlogs"
cp "$0" "$scratch/check.sh"
cd "$scratch"
in_scratch=(env -i HOME="$scratch" TMPDIR="$scratch" PATH=/usr/bin:/bin XDG_RUNTIME_DIR="$scratch")

"${in_scratch[@]}" CODEX_HOME="$scratch/a \"b\" 5%" "$scratch/$tools/agentlogs" setup --apply --yes > /dev/null
# A line that systemd ignores is only a warning, so any output is a failure.
complaints=$("${in_scratch[@]}" systemd-analyze --user verify ".config/systemd/user/$unit" 2>&1) || complaints+=" (failed)"
if [ -n "$complaints" ]; then
  echo "FAILED: $complaints" >&2
  exit 1
fi
echo "ok: systemd-analyze verify"
[ "${2-}" = --run ] || exit 0

rm -r .config
# systemd takes over every process of the control group that it starts in, so it gets an empty one.
group=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/${scratch##*/}
mkdir "$group"
trap 'rm -rf "$scratch"; find "$group" -depth -type d -delete' EXIT
(
  echo "$BASHPID" > "$group/cgroup.procs"
  exec unshare --cgroup --mount --net --pid --fork --kill-child --mount-proc \
    "${in_scratch[@]}" bash check.sh --inside "$(getent passwd 0 | cut -d : -f 6)"
)
