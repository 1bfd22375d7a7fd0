# Keeps one draft pull request that quarantines flaky tests and later releases them.
# In Settings > Actions > General, allow GitHub Actions to create pull requests.
name: Quarantine

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  actions: read
  pull-requests: write

concurrency: flaky-quarantine

jobs:
  quarantine:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/flaky-detector@v1
        # To tell Slack or Teams what has changed:
        # with:
        #   webhook: ${{ secrets.FLAKY_WEBHOOK }}
