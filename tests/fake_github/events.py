"""The payload and `GITHUB_*` variables that the runner gives a run's steps."""

import base64
import json

from .routes.actions import run_json
from .routes.pulls import pull_json


def payload(github, run):
    body = {"repository": github.home.json | {"default_branch": github.default_branch}}
    if run.event.startswith("pull_request"):
        pull = pull_json(github, run.pull)
        pull["head"]["sha"], pull["base"]["sha"] = run.head_sha, run.base_sha
        pull["head"]["repo"]["fork"] = run.head_repository != github.home
        return body | {"action": "synchronize", "number": run.pull.number, "pull_request": pull}
    if run.event == "merge_group":
        group = {
            "head_sha": run.sha,
            "head_ref": f"refs/heads/{run.branch}",
            "base_sha": run.branch[-40:],
            "base_ref": f"refs/heads/{run.pull.base}",
        }
        return body | {"action": "checks_requested", "merge_group": group}
    if run.event == "workflow_run":
        return body | {"action": "completed", "workflow_run": run_json(github, run.relays)}
    if run.event == "schedule":
        return {"schedule": "0 5 * * 1"}
    return body | {"ref": f"refs/heads/{run.branch}"}


def _runtime_token(run, job):
    claims = {"scp": f"Actions.ExampleScope Actions.Results:{run.id}:{job}"}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "signature"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def variables(github, run, job):
    for_pull = run.event.startswith("pull_request")
    ref = f"refs/heads/{github.default_branch if for_pull else run.branch}"
    if run.event == "pull_request":
        ref = f"refs/pull/{run.pull.number}/merge"
    found = {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_API_URL": github.api_url,
        "GITHUB_SERVER_URL": github.server_url,
        "GITHUB_REPOSITORY": github.repository,
        "GITHUB_REPOSITORY_ID": str(github.id),
        "GITHUB_REPOSITORY_OWNER": github.home.owner,
        "GITHUB_EVENT_NAME": run.event,
        "GITHUB_RUN_ID": str(run.id),
        "GITHUB_RUN_ATTEMPT": str(run.attempt),
        "GITHUB_JOB": job,
        "GITHUB_SHA": run.sha,
        "GITHUB_REF": ref,
        "GITHUB_REF_NAME": ref.split("/", 2)[2],
        "GITHUB_REF_TYPE": "branch",
        "GITHUB_HEAD_REF": run.branch if for_pull else "",
        "GITHUB_BASE_REF": run.pull.base if for_pull else "",
        "GITHUB_WORKFLOW": run_json(github, run)["name"],
        "GITHUB_WORKFLOW_REF": f"{github.repository}/{run.workflow}@{ref}",
    }
    if github.upload_service:
        found["ACTIONS_RESULTS_URL"] = f"{github.storage_url}/"
        found["ACTIONS_RUNTIME_TOKEN"] = _runtime_token(run, job)
    return found
