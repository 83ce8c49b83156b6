name: wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.10", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run
      - run: make compat

  wheel:
    name: ${{ matrix.platform.target }}, ${{ matrix.python }}
    runs-on: ${{ matrix.platform.runner }}
    strategy:
      fail-fast: false
      matrix:
        # One abi3 wheel serves every Python with a GIL. A free-threaded one needs its own.
        python: ["3.10", "3.14t"]
        platform:
          - { runner: ubuntu-latest, target: x86_64-unknown-linux-gnu, libc: "2014" }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, libc: "2014" }
          - { runner: ubuntu-latest, target: x86_64-unknown-linux-musl, libc: musllinux_1_2 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, libc: musllinux_1_2 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, libc: "off" }
          - { runner: macos-latest, target: aarch64-apple-darwin, libc: "off" }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, libc: "off" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.platform.target }}
          manylinux: ${{ matrix.platform.libc }}
          args: --release --locked --out dist --interpreter ${{ matrix.python }}
      - name: Run the demo from the wheel
        if: ${{ !endsWith(matrix.platform.target, 'musl') }}
        shell: bash
        run: |
          python -m pip install openai dist/*.whl
          python -m tooladapter demo
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.platform.target }}-${{ matrix.python }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
