# shellcheck shell=bash
# What `run` and `other-systems` have in common: timed steps, the verdict, and the tools.
# SHARED names a folder of outside data (schemas, samples, cases, fault scripts). CI_TOOLS names the folder for tools.

shared=$(realpath -m "${SHARED:-../shared}")
tools=$(realpath -m "${CI_TOOLS:-target/tools}")
mkdir -p "$tools"
# Conda's programs come last, because its environment holds libraries' programs that must not replace the system's.
PATH=$tools/python/bin:$tools/node/node_modules/.bin:$tools/node/node_modules/@microsoft/sarif-multitool-linux:$PATH
PATH+=:$tools/conda/bin

step_times=()
skipped=()

minutes() {
  printf '%d:%02d' $(($1 / 60)) $(($1 % 60))
}

# Runs one check, and prints how long it took. A check that fails ends the script.
step() {
  local start=$SECONDS
  echo "==> $*"
  "$@"
  step_times+=("$(printf '%6s  %.100s' "$(minutes $((SECONDS - start)))" "$*")")
  echo "<== ${step_times[-1]}"
}

# Whether the outside data is there. If not, the checks that the argument describes are noted as skipped.
has_shared_data_for() {
  [ -d "$shared" ] && return
  skipped+=("$1, because $shared is missing")
  return 1
}

conclude() {
  printf '%s\n' "" "${step_times[@]}"
  printf '%6s  in all\n\n' "$(minutes $SECONDS)"
  if [ ${#skipped[@]} = 0 ]; then
    echo "All checks passed."
  else
    printf 'SKIPPED: %s\n' "${skipped[@]}"
    echo "Incomplete: the checks that ran passed, but those above did not run."
  fi
}

debian_packages() {
  local root=()
  [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2> /dev/null | grep -cx installed)" = $# ] && return
  [ "$(id -u)" = 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" apt-get install -qq -y --no-install-recommends "$@" > /dev/null
}

# Usage: conda_environment NAME PACKAGE...
# The list is written last, so an environment that was cut short, or made from another list, is made again.
conda_environment() {
  local prefix=$tools/$1
  shift
  [ "$(cat "$prefix/packages.txt" 2> /dev/null)" = "$*" ] && return
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@"
  echo "$*" > "$prefix/packages.txt"
}

python_tools() {
  [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install -q --no-compile -r .ci/requirements.txt
}

conda_tools() {
  conda_environment conda actionlint cargo-deny=0.19 gitea=1.25 powershell
}

# Other systems get the oldest Rust that Cargo.toml allows, which checks that promise too.
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)

# Installs that Rust, with the standard library for one target.
rust_for() {
  conda_environment "rust-$1" "rust=$oldest_rust" "rust-std-$1=$oldest_rust"
}

# Lints for a system that this machine cannot link for. C code is not needed for that, so its compiler does nothing.
clippy_for() {
  local target=$1
  env PATH="$tools/rust-$target/bin:$PATH" CARGO_TARGET_DIR="$tools/lint-target" \
    "CC_${target//-/_}=true" "AR_${target//-/_}=$PWD/.ci/empty-archiver" \
    cargo-clippy clippy --locked --target "$target" -- -D warnings
}
