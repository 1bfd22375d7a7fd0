# A gate from history alone, for tests that cannot be run again: the build stays green when its only
# failures look like known flakes or the base branch's. A bug that fails a flaky test with that
# test's usual error passes too, so prefer run.yml.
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
      # Keep coverage thresholds and linters out of this step: a flake would hide their failure.
      - id: tests
        run: pytest --junitxml=junit.xml
        continue-on-error: true
      - uses: OWNER/flaky-detector@v1
        if: ${{ !cancelled() }}
        with:
          fail-on: new-failures
          test-outcome: ${{ steps.tests.outcome }}
