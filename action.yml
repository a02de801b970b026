name: agentlogs
description: Fail the job if coding agents' logs hold a secret, and write a SARIF report
branding:
  icon: shield
  color: gray-dark

inputs:
  paths:
    description: Files and folders to audit, one a line. Empty audits the logs of the agents that ran in this job.
    default: .
  commits:
    description: >-
      A git range whose versions of the files are audited too. `auto` is that of the pull request or push, and
      empty is none. The checkout needs `fetch-depth: 0`.
    default: auto
  fail-on:
    description: low, medium, high, critical or never
    default: high
  sarif-file:
    description: Where to write the report
    default: agentlogs.sarif
  baseline:
    description: An earlier JSON report. Give a file that a pull request cannot change.
    default: ""
  config:
    description: A configuration file. Give a file that a pull request cannot change.
    default: ""

runs:
  using: composite
  steps:
    # A tag has a released program. Any other reference is built in the action's own folder, where the checkout's
    # Cargo and toolchain settings do not apply.
    - shell: bash
      working-directory: ${{ github.action_path }}
      env:
        RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
      run: |
        bash .github/fetch-release "$RELEASE" "$RUNNER_TEMP/agentlogs/bin" ||
          cargo install --locked --path . --root "$RUNNER_TEMP/agentlogs"
    - shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        BASELINE: ${{ inputs.baseline }}
        CONFIG: ${{ inputs.config }}
        COMMITS: ${{ inputs.commits }}
        BEFORE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        # The repository's .agentlogs.toml is ignored, so that a pull request cannot switch off its own gate.
        set -- --no-config --fail-on "$FAIL_ON" --format sarif -o "$SARIF_FILE"
        if [ -n "$BASELINE" ]; then set -- "$@" --baseline "$BASELINE"; fi
        if [ -n "$CONFIG" ]; then set -- "$@" --config "$CONFIG"; fi
        if [ "$COMMITS" = auto ]; then
          COMMITS=
          while IFS= read -r path; do
            if [ -f "$path" ]; then path=$(dirname -- "$path"); fi
            has() { git -C "$path" rev-parse --quiet --verify "$1^{commit}" > /dev/null 2>&1; }
            if [ -z "$BEFORE" ] || [ -z "$path" ] || ! has HEAD; then continue; fi
            # A new branch has no earlier commit, and after a force push the clone lacks it.
            if has "$BEFORE"; then
              COMMITS=$BEFORE..HEAD
            elif [ "$GITHUB_REF" != "refs/heads/$DEFAULT_BRANCH" ] && has "refs/remotes/origin/$DEFAULT_BRANCH"; then
              COMMITS=refs/remotes/origin/$DEFAULT_BRANCH..HEAD
            else
              COMMITS=HEAD
            fi
            break
          done <<< "$PATHS"
        fi
        if [ -n "$COMMITS" ]; then set -- "$@" "--commits=$COMMITS"; fi
        if [ -n "$PATHS" ]; then set -- "$@" --transcripts-only --; else set -- "$@" --require-stores; fi
        while IFS= read -r path; do
          if [ -n "$path" ]; then set -- "$@" "$path"; fi
        done <<< "$PATHS"
        "$RUNNER_TEMP/agentlogs/bin/agentlogs" audit "$@"
