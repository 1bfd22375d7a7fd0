name: flaky-detector run
description: Runs your tests, proves each failure flaky or real, and fails only for real ones.
branding:
  icon: activity
  color: orange

# scripts/update-reference writes the inputs from the binary's own list, and copies the outputs.
inputs:
  command:
    description: "Your test command. With it, this step runs the tests, runs failures again, and fails on new ones."
    default: ""
  shell:
    description: "The command's shell, as for a `run:` step. By default the job's `defaults.run.shell`, or else bash, or sh where there is none; on Windows, pwsh."
    default: ""
  working-directory:
    description: "Where the command starts, in the workspace. By default the job's `defaults.run.working-directory`."
    default: ""
  budget:
    description: "The most time to spend beyond the first run, as in 40s or 5m. By default enough for four whole runs, and at least 5m. If not given, as in the settings file."
    default: ""
  max-failures:
    description: "If more tests fail than this, run none again. Tests that share an error count as one. If not given, as in the settings file."
    default: ""
  repeats:
    description: "How often to repeat the tests that the change adds or edits. If not given, as in the settings file, or else `20`."
    default: ""
  runner:
    description: "The test runner, where the command does not show it. One of `pytest`, `go`, `gotestsum`, `jest`, `vitest`, `mocha`, `playwright`, `maven`, `gradle`, `nextest`, `rspec`, `ctest`, `unittest`, `node`, `cargo`, `minitest`, `phpunit`, `dotnet`. If not given, as in the settings file."
    default: ""
  retry-command:
    description: "For another runner, a shell command that runs only {tests}, {names}, {classes}, {files} or a {pattern}; see docs/running.md. If not given, as in the settings file."
    default: ""
  reset:
    description: "A shell command that restores state outside the checkout, such as a database, before each re-run. If not given, as in the settings file."
    default: ""
  setup:
    description: "A shell command that installs or builds, in the checkout of another commit. If not given, as in the settings file."
    default: ""
  pass-env:
    description: "Let the tests have a variable that is withheld, such as GITHUB_TOKEN. One a line. If not given, as in the settings file."
    default: ""
  token:
    description: "The token for GitHub's API."
    default: ${{ github.token }}
  reports:
    description: "This run's reports; by default, files with the usual names. With none on disk, this run's artifacts are read. One a line. If not given, as in the settings file."
    default: ""
  comment:
    description: "With auto, the comment is posted once there is something to say, and then kept current. One of `auto`, `always`, `never`. If not given, as in the settings file, or else `auto`."
    default: ""
  quarantine:
    description: "With auto, the default branch's schedule and workflow_dispatch runs keep the quarantine pull request. One of `auto`, `always`, `never`. If not given, as in the settings file, or else `auto`."
    default: ""
  dry-run:
    description: "Read everything, and write nothing to GitHub."
    default: "false"
  fail-on:
    description: "Which failures fail the build. new-failures allows flakes, failures of the base and quarantined tests. unquarantined allows only quarantined tests. By default new-failures with a command, and otherwise never. One of `never`, `new-failures`, `unquarantined`. If not given, as in the settings file."
    default: ""
  test-outcome:
    description: "How the test step ended. If it failed and no report explains why, the gate fails. One of `success`, `failure`, `cancelled`, `skipped`."
    default: ""
  min-flips:
    description: "How many changes between pass and fail, within the window, count as a violation. If not given, as in the settings file, or else `3`."
    default: ""
  window-days:
    description: "How many days of runs a verdict looks at. If not given, as in the settings file, or else `14`."
    default: ""
  rule:
    description: "evidence tells flaky tests from broken ones; flips only counts changes between pass and fail. One of `evidence`, `flips`. If not given, as in the settings file, or else `evidence`."
    default: ""
  variant:
    description: "A name for this job's configuration; by default its matrix values, without shard keys."
    default: ${{ toJSON(matrix) }}
  matrix:
    description: "The job's matrix, from which the shard is read. Leave the default."
    default: ${{ toJSON(matrix) }}
  job-id:
    description: "Tells two calls of one reusable workflow apart. Leave the default."
    default: ${{ job.check_run_id }}
  job-workflow:
    description: "Shows whether the job is in a reusable workflow. Leave the default."
    default: ${{ job.workflow_ref }}
  artifacts:
    description: "Names of the artifacts that hold reports; a leading ! leaves some out. One a line. If not given, as in the settings file, or else `*junit*`, `*test-result*`, `*test-report*`."
    default: ""
  history-branch:
    description: "Also keep the history on this branch, where it does not expire. If not given, as in the settings file."
    default: ""
  request-budget:
    description: "The most requests to spend on earlier runs; never over half of the quota that is left. If not given, as in the settings file, or else `400`."
    default: ""
  keep-days:
    description: "Drop runs that are this much older than the newest. If not given, as in the settings file, or else `90`."
    default: ""
  tests-root:
    description: "Where to look first for a test's source. If not given, as in the settings file, or else `tests`."
    default: ""
  exclude:
    description: "Never quarantine a test whose id or file matches; * and ? are wildcards. One a line. If not given, as in the settings file."
    default: ""
  retries:
    description: "How many retries a quarantined test gets. With 0, it is listed but its code is not edited. If not given, as in the settings file, or else `2`."
    default: ""
  max-tests:
    description: "The most tests that one pull request adds, costliest first. If not given, as in the settings file, or else `25`."
    default: ""
  trial-after-days:
    description: "Days until a quarantined test is tried without its retries. If not given, as in the settings file, or else `30`."
    default: ""
  old-after-days:
    description: "Days until a quarantine is pointed out as old. If not given, as in the settings file, or else `90`."
    default: ""
  labels:
    description: "Labels for the pull request. One a line. If not given, as in the settings file."
    default: ""
  reviewers:
    description: "Users and ORG/TEAM names to ask for a review, once. One a line. If not given, as in the settings file."
    default: ""
  issues:
    description: "Keep a tracking issue for each quarantined test or group. If not given, as in the settings file, or else `false`."
    default: ""
  webhook:
    description: "Post what has changed to this Slack, Teams or other webhook. With an owner before it, only that owner's tests; with @*, a message for each owner. One a line."
    default: ""
  webhook-format:
    description: "What to post. With auto, the address tells. One of `auto`, `slack`, `teams`, `json`. If not given, as in the settings file, or else `auto`."
    default: ""
  digest-days:
    description: "The days that a digest covers. A webhook gets everything since its last post. If not given, as in the settings file, or else `7`."
    default: ""
  link-issues:
    description: "Link flaky tests to the issues and pull requests that report them. If not given, as in the settings file, or else `false`."
    default: ""
  link-issues-requests:
    description: "The most requests to spend on reading issues, at 100 issues each. If not given, as in the settings file, or else `10`."
    default: ""
  llm-model:
    description: "Also ask this model. Without it, no model is called. If not given, as in the settings file."
    default: ""
  llm-base-url:
    description: "An OpenAI-compatible server; else OPENAI_BASE_URL or OpenAI. If not given, as in the settings file."
    default: ""
  llm-samples:
    description: "How many times to ask; the most common answer wins. If not given, as in the settings file, or else `3`."
    default: ""
  llm-max-calls:
    description: "Most requests to the model in one run. If not given, as in the settings file, or else `100`."
    default: ""
  llm-context-tokens:
    description: "Most code and text to send with one question. If not given, as in the settings file, or else `3000`."
    default: ""
  llm-answer-tokens:
    description: "Longest answer, reasoning included. If not given, as in the settings file, or else `4096`."
    default: ""
  llm-timeout:
    description: "Longest wait for one answer. If not given, as in the settings file, or else `120`."
    default: ""
  llm-api-key:
    description: "The model server's key; else OPENAI_API_KEY."
    default: ""
  llm-fixes:
    description: "Show the model's suggested fixes in the quarantine pull request. If not given, as in the settings file, or else `true`."
    default: ""
  risky-tests:
    description: "Note in the comment the tests that a pull request adds and that look likely to flake. If not given, as in the settings file, or else `false`."
    default: ""
  output-dir:
    description: "The folder in the workspace for the files that the outputs name."
    default: "flaky-detector-results"
  upload:
    description: "Upload artifacts of our own. Without them, history-branch or your own artifacts must keep the history. If not given, as in the settings file, or else `true`."
    default: ""
  upload-report:
    description: "Upload the HTML report as an artifact, where it has a test to show. If not given, as in the settings file, or else `true`."
    default: ""
  ca-file:
    description: "PEM certificates to trust besides the system's."
    default: ""
  request-timeout:
    description: "Give up on a request to GitHub that makes no progress for this long."
    default: "15"
  max-wait:
    description: "The longest to pause in all, for rate limits and between retries."
    default: "120"
  max-report-mb:
    description: "Refuse a report of more megabytes than this. If not given, as in the settings file, or else `512`."
    default: ""
  max-archive-mb:
    description: "Refuse an archive that unpacks to more megabytes than this. If not given, as in the settings file, or else `2048`."
    default: ""
  max-archive-entries:
    description: "Refuse an archive with more entries than this. If not given, as in the settings file, or else `100000`."
    default: ""
  max-depth:
    description: "Refuse a report whose elements are nested more deeply than this. If not given, as in the settings file, or else `256`."
    default: ""

outputs:
  flaky-count:
    description: How many tests are flaky.
  new-failure-count:
    description: How many of this run's failures are blamed `new`.
  report:
    description: The path of the JSON report.
  history-file:
    description: The path of the history file.
  pull-request-url:
    description: The open quarantine pull request, where this step kept it; otherwise empty.
  html-report:
    description: The path of the HTML report.
  badge:
    description: The path of an SVG badge with the number of flaky tests.
  digest:
    description: In the weekly job, the path of a JSON file with what has changed; otherwise empty.
  digest-changed:
    description: Whether that digest has a test that is newly flaky, worse, fixed or overdue.

# Uploads need ACTIONS_RUNTIME_TOKEN, which the steps of a composite action do not get.
runs:
  using: node24
  main: main.mjs
