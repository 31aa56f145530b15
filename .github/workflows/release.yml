# Builds what users install without Rust, and puts it into a draft release.
# This workflow is linted, and has not yet run.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs a glibc as new as its builder's, so these are the oldest runners.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup update stable
      - name: Build the command line
        env:
          PROGRAM: simjoin${{ matrix.suffix }}
          TARGET: ${{ matrix.target }}
        run: |
          cargo build --locked --release --features cli --bin simjoin
          "target/release/$PROGRAM" strings data/towns.csv --columns name --max-distance 1 --count
          mkdir dist
          cp "target/release/$PROGRAM" .
          tar czf "dist/simjoin-$TARGET.tar.gz" "$PROGRAM" LICENSE-MIT LICENSE-APACHE
      # One wheel serves every Python from 3.10 on.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --locked --release --strip --out dist --manifest-path python/Cargo.toml --target-dir target/wheel
          manylinux: "2_28"
          target: ${{ matrix.target }}
      - name: Try the wheel
        run: |
          pip install dist/*.whl
          python -c 'import simjoin as s; assert s.Engine().self_join(["a", "b"], s.Osa.within(1)).count() == 1'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  web:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - name: Build the package and the page
        run: |
          mkdir dist
          (cd web && npm pack --pack-destination ../dist)
          tar czf dist/simjoin-page.tar.gz -C web site
      - uses: actions/upload-artifact@v4
        with:
          name: web
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: [native, web]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
