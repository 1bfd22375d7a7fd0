"""Workflow runs, their artifacts, and the storage that serves those."""

import hashlib
import zlib

from ..records import iso
from ..routing import Refusal, Reply, not_found, paginate, route

READ = "actions:read"
LINK_SECONDS = 60


def _listed_pulls(github, run):
    """Empty for a fork, and once the pull request is closed."""
    pull = run.pull
    if not pull or pull.state != "open" or pull.head_repository != github.home:
        return []
    repository = {"id": github.id, "name": github.home.json["name"]}
    head = {"ref": pull.branch, "sha": pull.head_sha, "repo": repository}
    base = {"ref": pull.base, "sha": github.git.head(pull.base), "repo": repository}
    listed = {"id": pull.number, "number": pull.number, "head": head, "base": base}
    return [] if run.event == "merge_group" else [listed]


def run_json(github, run, attempt=None):
    attempt = attempt or run.attempt
    return {
        "id": run.id,
        "name": run.workflow.rsplit("/")[-1].removesuffix(".yml"),
        "workflow_id": zlib.crc32(run.workflow.encode()),
        "path": run.workflow,
        "event": run.event,
        "status": "completed" if run.conclusion else "in_progress",
        "conclusion": run.conclusion,
        "head_branch": run.branch,
        "head_sha": run.head_sha,
        "run_attempt": attempt,
        "created_at": iso(run.starts[0]),
        "run_started_at": iso(run.starts[attempt - 1]),
        "updated_at": iso(max(run.starts[attempt - 1], run.last_upload or run.starts[0])),
        "html_url": github.url(f"actions/runs/{run.id}"),
        "pull_requests": _listed_pulls(github, run),
        "repository": github.home.json,
        "head_repository": run.head_repository.json,
    }


def artifact_json(github, artifact):
    run = artifact.run
    url = f"{github.api_url}/repos/{github.repository}/actions/artifacts/{artifact.id}"
    return {
        "id": artifact.id,
        "name": artifact.name,
        "size_in_bytes": len(artifact.content),
        "url": url,
        "archive_download_url": f"{url}/zip",
        "expired": artifact.expires_at <= github.now,
        "created_at": iso(artifact.created_at),
        "updated_at": iso(artifact.created_at),
        "expires_at": iso(artifact.expires_at),
        "digest": f"sha256:{hashlib.sha256(artifact.content).hexdigest()}",
        "workflow_run": {
            "id": run.id,
            "repository_id": github.id,
            "head_repository_id": run.head_repository.id,
            "head_branch": run.branch,
            "head_sha": run.head_sha,
        },
    }


def _lookup(records, key):
    if key not in records:
        raise not_found()
    return records[key]


def _created_within(time, span):
    """GitHub's search syntax for dates: A..B, >=A, >A, <=B, <B or A."""
    if ".." in span:
        low, high = span.split("..")
        return _created_within(time, f">={low}") and _created_within(time, f"<={high}")
    bound = span.lstrip("<>=")
    sign, written = span.removesuffix(bound) or "=", iso(time)[: len(bound)]
    return bound == "*" or ("=" if written == bound else "<" if written < bound else ">") in sign


def _list_runs(github, request, runs):
    filters = {
        "branch": lambda run, value: run.branch == value,
        "event": lambda run, value: run.event == value,
        "head_sha": lambda run, value: run.head_sha == value,
        "status": lambda run, value: value in (run.conclusion, run_json(github, run)["status"]),
        "created": lambda run, value: _created_within(run.starts[0], value),
    }
    runs = sorted(runs, key=lambda run: (run.starts[0], run.id), reverse=True)
    used = [(filters[name], value) for name, value in request.query.items() if name in filters]
    if used:
        runs = [run for run in runs if all(keep(run, value) for keep, value in used)][:1000]
    return paginate(github, request, runs, lambda run: run_json(github, run), "workflow_runs")


@route("GET", "/actions/runs", needs=READ)
def list_runs(github, request):
    return _list_runs(github, request, github.runs.values())


@route("GET", "/actions/workflows/{workflow}/runs", needs=READ)
def list_workflow_runs(github, request, workflow):
    def names(run):
        return run.workflow.rsplit("/")[-1], str(zlib.crc32(run.workflow.encode()))

    return _list_runs(github, request, [r for r in github.runs.values() if workflow in names(r)])


@route("GET", "/actions/runs/{run_id}", needs=READ)
def get_run(github, request, run_id):
    return run_json(github, _lookup(github.runs, run_id))


@route("GET", "/actions/runs/{run_id}/attempts/{attempt_number}", needs=READ)
def get_attempt(github, request, run_id, attempt_number):
    run = _lookup(github.runs, run_id)
    if not 1 <= attempt_number <= run.attempt:
        raise not_found()
    return run_json(github, run, attempt_number)


@route("GET", "/actions/jobs/{job_id}", needs=READ)
def get_job(github, request, job_id):
    job = _lookup({job.id: job for job in github.jobs.values()}, job_id)
    return {"id": job.id, "run_id": job.run.id, "run_attempt": job.attempt, "name": job.name}


@route("GET", "/actions/artifacts", needs=READ)
@route("GET", "/actions/runs/{run_id}/artifacts", needs=READ)
def list_artifacts(github, request, run_id=None):
    """Last added first, unless a test has reordered them. With `id_lag`, by id as on GitHub."""
    run = run_id and _lookup(github.runs, run_id)
    name = request.query.get("name")
    found = [
        artifact
        for artifact in reversed(github.artifacts.values())
        if (not run or artifact.run is run) and name in (None, artifact.name)
    ]
    if github.id_lag:
        found.sort(key=lambda artifact: artifact.id, reverse=True)
    return paginate(github, request, found, lambda one: artifact_json(github, one), "artifacts")


@route("GET", "/actions/artifacts/{artifact_id}", needs=READ)
def get_artifact(github, request, artifact_id):
    return artifact_json(github, _lookup(github.artifacts, artifact_id))


@route("DELETE", "/actions/artifacts/{artifact_id}", needs="actions:write")
def delete_artifact(github, request, artifact_id):
    del github.artifacts[_lookup(github.artifacts, artifact_id).id]
    return Reply(204)


@route("GET", "/actions/artifacts/{artifact_id}/{archive_format}", needs=READ)
def link_to_artifact(github, request, artifact_id, archive_format):
    if not request.token:
        raise Refusal(401, "Requires authentication")
    if _lookup(github.artifacts, artifact_id).expires_at <= github.now:
        raise Refusal(410, "Artifact has expired")
    lapses = int(github.now.timestamp()) + LINK_SECONDS
    link = f"{github.storage_url}/artifacts/{artifact_id}?se={lapses}&sig=secret%2Bsignature%3D"
    return Reply(302, headers={"Location": link})


@route("GET", "/artifacts/{artifact_id}", origin="storage")
def serve_artifact(github, request, artifact_id):
    signed = request.query.get("sig") == "secret+signature="
    lapsed = int(request.query.get("se", 0)) < github.now.timestamp()
    if "authorization" in request.headers or lapsed or not signed:
        return Reply(403, b"<Error><Code>AuthenticationFailed</Code></Error>")
    return Reply(200, _lookup(github.artifacts, artifact_id).content)
