# Builds the command and the Python packages, and fits a model with each. A version's tag also drafts a release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUST: "1.95"

defaults:
  run:
    shell: bash

jobs:
  platform:
    strategy:
      fail-fast: false
      matrix:
        product: [command, wheel]
        # The oldest Linux on offer, as the command needs at least the glibc that it was built with.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Build and check the command
        if: matrix.product == 'command'
        run: |
          rustup toolchain install "$RUST" --profile minimal
          cargo "+$RUST" test --release --locked --test backends
          cargo "+$RUST" install --locked --path crates/ergode --root installed --config profile.release.strip=true
          cargo "+$RUST" build --release --locked --package ergode-c --config profile.release.strip=true
          find target/release -maxdepth 1 \( -name 'libergode_c.so' -o -name 'libergode_c.dylib' -o -name 'ergode_c.dll' \) \
            -exec cp {} installed/bin \;
          python .ci/smoke.py installed/bin/ergode
          ERGODE_ISA=portable python .ci/smoke.py installed/bin/ergode
          name=ergode-$(rustc "+$RUST" --print host-tuple)
          mkdir dist "$name"
          cp installed/bin/* README.md LICENSE-* "$name"
          tar -czf "dist/$name.tar.gz" "$name"

      - name: Build the wheel
        if: matrix.product == 'wheel'
        uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: ${{ env.RUST }}
          manylinux: "2_28"
          args: --release --out dist
      - name: Check the wheel
        if: matrix.product == 'wheel'
        run: |
          python -m pip install dist/*.whl
          python .ci/smoke.py

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.product }}-${{ matrix.os }}
          path: dist
          if-no-files-found: error

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          # Cargo can't install from a shallow clone.
          fetch-depth: 0
      - run: rustup default "$RUST"
      - run: .ci/installs git crates sdist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [platform, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Draft a release, if the tag is the packages' version
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          test -e "dist/ergode-${GITHUB_REF_NAME#v}.tar.gz"
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes-file CHANGELOG.md
