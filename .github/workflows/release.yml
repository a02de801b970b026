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
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          persist-credentials: false
      # On Linux this builds in a container with glibc 2.28, whatever the runner has.
      - uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          target: ${{ matrix.build }}
          manylinux: "2_28"
          args: --profile dist --out wheels
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ${{ matrix.target }}
          path: wheels

  release:
    needs: wheels
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@634f93cb2916e3fdff6788551b99b062d0335ce0 # v5.0.0
        with:
          path: wheels
      - run: for wheel in wheels/*/*.whl; do .github/pack-release "$wheel" "$(basename "$(dirname "$wheel")")" archives; done
      - uses: taiki-e/create-gh-release-action@eba8ea96c86cca8a37f1b56e94b4d13301fba651 # v1.11.0
        with:
          changelog: CHANGELOG.md
          token: ${{ secrets.GITHUB_TOKEN }}
      - run: gh release upload "$GITHUB_REF_NAME" archives/* wheels/*/*.whl
        env:
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
