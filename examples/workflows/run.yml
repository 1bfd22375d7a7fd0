# One step runs the tests, runs failures again, comments, keeps the history, and decides the build.
name: Tests

on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions:
  contents: read
  actions: read
  pull-requests: write

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: pip install -r requirements.txt
      - uses: OWNER/flaky-detector/run@v1
        with:
          command: pytest
