# The weekly quarantine job, with your tests at hand. It also finds a command that makes each
# flaky test fail, and proposes to release the quarantined tests that it can prove fixed.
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
        with:
          persist-credentials: false # The tests need no token that can push.
      - run: pip install -r requirements.txt
      - uses: OWNER/flaky-detector/run@v1
        with:
          command: pytest
