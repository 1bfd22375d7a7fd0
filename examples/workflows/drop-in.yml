# One step after the tests: a job summary, annotations, and a comment on the pull request.
# It changes no build's result. To keep flakes from failing the build, use run.yml.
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
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: pip install -r requirements.txt
      - run: pytest --junitxml=junit.xml
      - uses: OWNER/flaky-detector@v1
        if: ${{ !cancelled() }}
      # Only forks.yml needs this step.
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && github.event.pull_request.head.repo.fork }}
        with:
          name: junit
          path: junit.xml
