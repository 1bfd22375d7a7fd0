# Container actions run on Linux only, so one Linux job reads every leg's artifact.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: pip install -r requirements.txt
      - run: pytest --junitxml=junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          # What follows "junit-" names the variant.
          name: junit-${{ matrix.os }}
          path: junit.xml

  flaky:
    needs: test
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read
      pull-requests: write
    steps:
      # With the sources at hand, annotations land on the tests' lines.
      - uses: actions/checkout@v5
      - uses: OWNER/flaky-detector@v1
