# Runs the GPU path on hosted runners, none of which has a GPU.
# To use it in a project that depends on simjoin, keep the variable and the lavapipe step.
name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # Their adapters are lavapipe, a virtual Metal device and WARP.
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      # An automatic engine would otherwise prefer the CPU to a software adapter.
      SIMJOIN_DEVICE: gpu
    steps:
      - uses: actions/checkout@v4
      - name: Install lavapipe
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y mesa-vulkan-drivers libvulkan1
      - run: rustup update stable
      - name: Check the driver
        run: cargo run --features cli -- selftest
      - run: cargo test --features cli
        env:
          # simjoin's own tests choose their devices, the automatic mode included.
          SIMJOIN_DEVICE: auto
