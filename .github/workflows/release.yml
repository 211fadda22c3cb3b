# Publishes a release for each tag such as v1.2.3. docs/contributing.md says how to set up its key.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  OMP_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases
  OMP_RELEASE_KEY: ${{ vars.OMP_RELEASE_KEY }}
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that there is a key
        run: ': "${OMP_RELEASE_KEY:?is not set among the variables of this repository}"'
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: packaging/build.sh omp omp-stt
      - name: Check that the tag is the version
        run: test "$(target/release/omp --version)" = "omp ${GITHUB_REF_NAME#v}"
      - name: Check that it runs on Alpine
        if: runner.os == 'Linux'
        run: docker run --rm -v "$PWD/target/release/omp:/omp:ro" alpine /omp read /etc/os-release
      - run: packaging/package.sh target/release/omp ${{ matrix.target }} dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*.tar.gz
          if-no-files-found: error

  # The only job that sees the private key. It compiles nothing, so no dependency's code runs beside the key.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Sign
        env:
          PRIVATE_KEY: ${{ secrets.OMP_RELEASE_PRIVATE_KEY }}
        run: |
          (umask 077 && printenv PRIVATE_KEY > "$RUNNER_TEMP/key.pem")
          packaging/describe.sh "${GITHUB_REF_NAME#v}" dist "$RUNNER_TEMP/key.pem"
          rm "$RUNNER_TEMP/key.pem"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file CHANGELOG.md
