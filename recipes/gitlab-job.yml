# Include this in .gitlab-ci.yml. Set AGENTLOGS_GIT, the address of this repository, in the project's variables.
agentlogs:
  stage: test
  image: rust:1
  variables:
    # The commits of the merge request or push are read too.
    GIT_DEPTH: 0
    AGENTLOGS_TAG: v0.2.0
  script:
    # The released program if there is one. Otherwise it is built outside the checkout, whose Cargo and toolchain
    # settings must not apply.
    - |
      name=agentlogs-$(uname -m)-unknown-linux-gnu
      release=${AGENTLOGS_GIT%.git}/releases/download/$AGENTLOGS_TAG
      (cd /tmp && curl -fsSL -O "$release/$name.tar.gz" -O "$release/$name.sha256" && sha256sum -c "$name.sha256" &&
        tar -xzf "$name.tar.gz" -C /usr/local/bin agentlogs) ||
        (cd / && cargo install --locked --git "$AGENTLOGS_GIT" --tag "$AGENTLOGS_TAG" agentlogs)
    # A new branch has no earlier commit, and after a force push the clone lacks it.
    - |
      has() { git rev-parse --quiet --verify "$1^{commit}" > /dev/null; }
      before=${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$CI_COMMIT_BEFORE_SHA}
      if has "$before"; then
        range=$before..HEAD
      elif [ "$CI_COMMIT_BRANCH" != "$CI_DEFAULT_BRANCH" ] && has "refs/remotes/origin/$CI_DEFAULT_BRANCH"; then
        range=refs/remotes/origin/$CI_DEFAULT_BRANCH..HEAD
      else
        range=HEAD
      fi
    # The repository's .agentlogs.toml is ignored, so that a merge request cannot switch off its own gate.
    - agentlogs audit . --commits="$range" --no-config --transcripts-only --format sarif -o agentlogs.sarif && status=0 || status=$?
    # GitLab ignores the report of a job that fails, so the verdict is left to the next one.
    - echo "$status" > agentlogs.status
  artifacts:
    paths: [agentlogs.sarif, agentlogs.status]
    reports:
      sarif: agentlogs.sarif

agentlogs-gate:
  stage: test
  image: rust:1
  needs: [agentlogs]
  variables:
    GIT_STRATEGY: none
  script:
    - echo "The log of the job agentlogs lists what was found."
    - exit "$(cat agentlogs.status)"
