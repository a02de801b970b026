# Copy to .github/workflows/agentlogs.yml, and put in where this repository is and which release to use.
name: agentlogs

on:
  # Name your default branch here. A push by Dependabot to any other has a token that cannot upload.
  push:
    branches: [main]
  pull_request:

permissions:
  # Uploading needs this in a private repository.
  actions: read
  contents: read
  security-events: write

jobs:
  transcripts:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The action also reads the commits of the pull request or push.
          fetch-depth: 0
      - uses: OWNER/agentlogs@v0.2.0
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: agentlogs.sarif
          category: agentlogs
