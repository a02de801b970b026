name: Release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, build: x86_64, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, build: aarch64, runner: ubuntu-24.04-arm }
          - { target: universal-apple-darwin, build: universal2-apple-darwin, runner: macos-latest }
          - { target: x86_64-pc-windows-msvc, build: x64, runner: windows-latest }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # On Linux this builds in a container with glibc 2.28, whatever the runner has.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.build }}
          manylinux: "2_28"
          args: --profile dist --out wheels
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: wheels

  release:
    needs: wheels
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: wheels
      - run: for wheel in wheels/*/*.whl; do .github/pack-release "$wheel" "$(basename "$(dirname "$wheel")")" archives; done
      - uses: taiki-e/create-gh-release-action@v1
        with:
          changelog: CHANGELOG.md
          token: ${{ secrets.GITHUB_TOKEN }}
      - run: gh release upload "$GITHUB_REF_NAME" archives/* wheels/*/*.whl
        env:
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
