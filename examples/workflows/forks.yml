# A fork's run may not comment. This workflow does it afterwards, from that run's junit artifact.
# It takes effect once it is on the default branch. Never check out or run the fork's code here.
# drop-in.yml uploads that artifact. The comment is from history alone: nothing is run again.
name: Flaky tests in forks

on:
  workflow_run:
    workflows: [Tests]
    types: [completed]

permissions:
  contents: read
  actions: read
  pull-requests: write

jobs:
  comment:
    if: ${{ github.event.workflow_run.head_repository.full_name != github.repository }}
    runs-on: ubuntu-latest
    steps:
      # The default branch's sources, for finding the tests.
      - uses: actions/checkout@v5
      - uses: OWNER/flaky-detector@v1
