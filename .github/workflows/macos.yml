name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  selftest:
    # GitHub's Macs are virtual machines. Their GPU may be absent or lack the Apple7 family, and
    # then the self-test fails or skips cases. `devices` shows what there was.
    strategy:
      fail-fast: false
      matrix:
        os: [macos-14, macos-15, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo run --locked -- devices
      - run: cargo run --locked -- selftest --device cpu
      - run: cargo run --locked -- selftest --device metal
        env:
          MTL_DEBUG_LAYER: "1"
      - run: cargo test --locked
