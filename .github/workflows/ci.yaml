name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule: [{cron: "0 4 * * 1"}]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - run: PATH="$RUNNER_TEMP/bin:$PATH" .ci/run

  # The library alone, as the workflow needs a POSIX shell. These jobs have not been run yet.
  systems:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: macos-latest, tests: tests}
          - {os: windows-latest, tests: tests/test_package.py tests/plus}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --editable ".[cluster,dev]"
      - run: python -m pytest -m "not workflow" ${{ matrix.tests }}

  versions:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      matrix:
        include: [{kind: floors, python: "3.11"}, {kind: newest, python: "3.x"}]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: scripts/test_versions ${{ matrix.kind }}
