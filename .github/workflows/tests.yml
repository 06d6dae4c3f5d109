name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    # Its g++ 11 is one that every nvcc in the tests accepts.
    runs-on: ubuntu-22.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - id: before
        uses: ./
        continue-on-error: true
        with: { repo: examples/torch-extension, cuda: "13.0", torch: "2.14" }
      - if: steps.before.outcome != 'failure'
        run: exit 1
      - run: |
          "$RUNNER_TEMP/archfix/bin/archfix" apply --repo examples/torch-extension --cuda 13.0 --torch 2.14
      - uses: ./
        with: { repo: examples/torch-extension, cuda: "13.0", torch: "2.14" }

  other-platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
        python: ["3.10", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -e ".[test]"
      - run: pytest -n auto -m "not slow"
