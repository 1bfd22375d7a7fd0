"""The service that takes artifact uploads, and the block storage behind it."""

import base64
import json
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256

from ..routing import Reply, route

SERVICE = "/twirp/github.actions.results.api.v1.ArtifactService"
SIGNATURE = "upload+signature="


@dataclass
class Upload:
    # The run's id, its attempt and the artifact's name.
    key: tuple
    life: timedelta
    blocks: dict = field(default_factory=dict)
    blob: bytes = b""
    artifact: object = None


class Uploads(list):
    def finished(self, key):
        return next((upload for upload in self if upload.key == key and upload.artifact), None)


def _refusal(status, code, message):
    return Reply(status, {"code": code, "msg": message})


def _name_taken():
    return _refusal(409, "already_exists", "an artifact with this name already exists")


def _key(github, request):
    """The upload that a call is about, if its token is for the run and job that it names."""
    claims = request.headers.get("authorization", "..").split(".")[1]
    scopes = json.loads(base64.urlsafe_b64decode(claims + "==") or "{}").get("scp", "").split()
    body = request.json
    run_id = body["workflow_run_backend_id"]
    if f"Actions.Results:{run_id}:{body['workflow_job_run_backend_id']}" not in scopes:
        return None
    return int(run_id), github.runs[int(run_id)].attempt, body["name"]


@route("POST", f"{SERVICE}/CreateArtifact", origin="storage")
def create_artifact(github, request):
    uploads, key = github.state(Uploads), _key(github, request)
    if not key:
        return _refusal(401, "unauthenticated", "The token is not for this job")
    if re.search(r'[":<>|*?\\/\r\n]', key[2]):
        return _refusal(400, "invalid_argument", "The name is not valid")
    reserved = github.names_are_reserved and any(upload.key == key for upload in uploads)
    if reserved or uploads.finished(key):
        return _name_taken()
    expiry = request.json.get("expires_at")
    life = datetime.fromisoformat(expiry) - github.now if expiry else timedelta(days=90)
    if not timedelta(0) < life <= timedelta(days=90):
        return _refusal(400, "invalid_argument", "expires_at is outside the retention period")
    uploads.append(Upload(key, life))
    link = f"{github.storage_url}/uploads/{len(uploads) - 1}?sig=upload%2Bsignature%3D"
    return {"ok": True, "signed_upload_url": link}


@route("PUT", "/uploads/{upload_id}", origin="storage")
def put_block(github, request, upload_id):
    upload = github.state(Uploads)[upload_id]
    if "authorization" in request.headers or request.query.get("sig") != SIGNATURE:
        return Reply(403, b"<Error><Code>AuthenticationFailed</Code></Error>")
    if request.query.get("comp") == "block":
        upload.blocks[request.query["blockid"]] = request.body
    elif request.query.get("comp") == "blocklist":
        names = re.findall(r"<Latest>(.*?)</Latest>", request.body.decode())
        upload.blob = b"".join(upload.blocks[name] for name in names)
    else:
        return Reply(400, b"<Error><Code>MissingRequiredHeader</Code></Error>")
    return Reply(201)


@route("POST", f"{SERVICE}/FinalizeArtifact", origin="storage")
def finalize_artifact(github, request):
    uploads, key, body = github.state(Uploads), _key(github, request), request.json
    for upload in uploads:
        found = upload.key, str(len(upload.blob))
        if (
            found == (key, body["size"])
            and body["hash"] == f"sha256:{sha256(upload.blob).hexdigest()}"
        ):
            break
    else:
        return _refusal(404, "not_found", "No such upload")
    if not uploads.finished(key):
        run, days = github.runs[key[0]], upload.life / timedelta(days=1)
        upload.artifact = github.add_artifact(run, key[2], upload.blob, at=github.now, days=days)
    return (
        {"ok": True, "artifact_id": str(upload.artifact.id)} if upload.artifact else _name_taken()
    )


@route("POST", "/stand-in/{run_id}/{name}/{path}", origin="storage")
def upload_in_one_request(github, request, run_id, name, path):
    """Not GitHub's: for ../actions/upload-artifact."""
    github.add_artifact(github.runs[run_id], name, {path: request.body}, at=github.now)
    return Reply(201)
