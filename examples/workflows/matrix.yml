# Every leg of a matrix, in one comment.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  actions: read
  pull-requests: write

jobs:
  # Each Linux leg proves its own failures, and has its own history.
  linux:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.13"]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -r requirements.txt
      - uses: OWNER/flaky-detector/run@v1
        with:
          command: pytest

  # There is no binary for these systems. Any failure is red, and the next job says whose it is.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
      - run: pip install -r requirements.txt
      - run: pytest --junitxml=junit.xml
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          # What follows "junit-" names the variant.
          name: junit-${{ matrix.os }}
          path: junit.xml

  flaky:
    needs: other-systems
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      # With the sources at hand, annotations land on the tests' lines.
      - uses: actions/checkout@v5
      - uses: OWNER/flaky-detector@v1
