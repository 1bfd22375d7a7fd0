# One weekly report and digest for every repository of an organisation. Put it in any one of them.
# The secret FLAKY_REPORT_TOKEN must be able to read Actions and Contents in all of them.
# The secret FLAKY_WEBHOOK, a Slack or Teams address, may be left out.
name: Flaky tests

on:
  schedule:
    - cron: "43 6 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: flaky-report

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - name: Install flaky-detector
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --repo OWNER/flaky-detector --pattern flaky-detector-linux-amd64
          sudo install flaky-detector-linux-amd64 /usr/local/bin/flaky-detector
      - name: Go on from last week
        uses: actions/cache@v5
        with:
          path: |
            histories
            flaky-detector-results
          key: flaky-report-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: flaky-report-
      - name: Fetch
        env:
          GH_TOKEN: ${{ secrets.FLAKY_REPORT_TOKEN }}
        run: flaky-detector fetch --org "$GITHUB_REPOSITORY_OWNER" -o histories
      - name: Report
        run: |
          mkdir -p report
          flaky-detector histories --since 30d --format html > report/index.html
          flaky-detector histories --since 30d --format csv --table owners > report/owners.csv
          flaky-detector histories --since 30d --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: flaky-tests-${{ github.run_attempt }}
          path: report
      - name: Post what has changed
        if: github.run_attempt == 1 # A run that fails saves no cache, and so no record of its post.
        env:
          FLAKY_DETECTOR_WEBHOOK: ${{ secrets.FLAKY_WEBHOOK }}
        run: flaky-detector digest histories --link "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
