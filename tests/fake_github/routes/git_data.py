"""Git objects, refs, contents and comparisons, over the real repository."""

import base64
import subprocess
from datetime import UTC, datetime

from ..records import iso
from ..routing import Refusal, Reply, not_found, route

READ = "contents:read"
WRITE = "contents:write"
LARGEST_INLINE_FILE = 1 << 20


def _object(github, name, kind):
    if sha := github.git.resolve(f"{name}^{{{kind}}}"):
        return sha
    raise not_found()


def _ref_json(branch, sha):
    return {"ref": f"refs/heads/{branch}", "object": {"type": "commit", "sha": sha}}


def commit_json(github, sha):
    shown = github.git("show", "--no-patch", "--format=%T%n%P%n%an%n%ae%n%at%n%B", sha)
    tree, parents, name, email, seconds, message = (shown + "\n").split("\n", 5)
    person = {"name": name, "email": email, "date": iso(datetime.fromtimestamp(int(seconds), UTC))}
    return {
        "sha": sha,
        "tree": {"sha": tree},
        "parents": [{"sha": parent} for parent in parents.split()],
        "author": person,
        "committer": person,
        "message": message.strip(),
    }


def listed_commit_json(github, sha):
    """A commit as the endpoints outside /git give it."""
    commit = commit_json(github, sha)
    return {"sha": commit.pop("sha"), "parents": commit.pop("parents"), "commit": commit}


def _tree_json(github, sha, *flags):
    entries = [
        {"path": path, "mode": mode, "type": kind, "sha": entry}
        | ({"size": int(size)} if kind == "blob" else {})
        for mode, kind, entry, size, path in github.git.entries(sha, *flags)
    ]
    most = github.max_tree_entries if flags else len(entries)
    return {"sha": sha, "tree": entries[:most], "truncated": len(entries) > most}


def _blob_reply(github, request, sha, fields):
    content = github.git.raw("cat-file", "blob", sha)
    if "raw" in request.headers.get("accept", ""):
        return Reply(200, content, {"Content-Type": "application/vnd.github.raw"})
    encoded = {"encoding": "base64", "content": base64.encodebytes(content).decode()}
    if fields and len(content) > LARGEST_INLINE_FILE:
        encoded = {"encoding": "none", "content": ""}
    return {"sha": sha, "size": len(content)} | encoded | fields


@route("GET", "/git/ref/{ref}", needs=READ)
def get_ref(github, request, ref):
    branch = ref.removeprefix("heads/")
    if not ref.startswith("heads/") or not github.git.head(branch):
        raise not_found()
    return _ref_json(branch, github.git.head(branch))


@route("POST", "/git/refs", needs=WRITE)
def create_ref(github, request):
    branch = request.json["ref"].removeprefix("refs/heads/")
    if github.git.head(branch):
        raise Refusal(422, "Reference already exists")
    github.move_branch(branch, _object(github, request.json["sha"], "commit"))
    return Reply(201, _ref_json(branch, request.json["sha"]))


@route("PATCH", "/git/refs/{ref}", needs=WRITE)
@route("DELETE", "/git/refs/{ref}", needs=WRITE)
def move_ref(github, request, ref):
    branch = ref.removeprefix("heads/")
    if not github.git.head(branch):
        raise Refusal(422, "Reference does not exist")
    if request.method == "DELETE":
        github.move_branch(branch, None)
        return Reply(204)
    sha = request.json["sha"]
    if not request.json.get("force") and not github.git.is_ancestor(github.git.head(branch), sha):
        raise Refusal(422, "Update is not a fast forward")
    github.move_branch(branch, sha)
    return _ref_json(branch, sha)


@route("GET", "/git/commits/{commit_sha}", needs=READ)
def get_commit(github, request, commit_sha):
    return commit_json(github, _object(github, commit_sha, "commit"))


@route("POST", "/git/commits", needs=WRITE)
def create_commit(github, request):
    fields = request.json
    author = fields.get("author", {}).get("name", request.token.user.login)
    try:
        parents = fields.get("parents", [])
        sha = github.git.write_commit(fields["tree"], parents, fields["message"], author)
    except subprocess.CalledProcessError:
        raise Refusal(422, "Tree or parent SHA does not exist") from None
    return Reply(201, commit_json(github, sha))


@route("GET", "/git/trees/{tree_sha}", needs=READ)
def get_tree(github, request, tree_sha):
    flags = ("-r", "-t") if "recursive" in request.query else ()
    return _tree_json(github, _object(github, tree_sha, "tree"), *flags)


@route("POST", "/git/trees", needs=WRITE)
def create_tree(github, request):
    base, entries = request.json.get("base_tree"), []
    if not request.json["tree"]:
        raise Refusal(422, "Invalid tree info")
    for item in request.json["tree"]:
        if (
            item["path"].startswith(".github/workflows/")
            and request.token.user.json["type"] == "Bot"
        ):
            raise Refusal(403, "Resource not accessible by integration")
        sha = github.git.write_blob(item["content"]) if "content" in item else item["sha"]
        if sha is None and not github.git.resolve(f"{base}:{item['path']}"):
            raise Refusal(422, "GitRPC::BadObjectState")
        entries.append((item["mode"], sha, item["path"]))
    return Reply(201, _tree_json(github, github.git.write_tree(base, entries)))


@route("GET", "/git/blobs/{file_sha}", needs=READ)
def get_blob(github, request, file_sha):
    return _blob_reply(github, request, _object(github, file_sha, "blob"), {})


@route("POST", "/git/blobs", needs=WRITE)
def create_blob(github, request):
    content = request.json["content"]
    if request.json.get("encoding") == "base64":
        content = base64.b64decode(content, validate=True)
    return Reply(201, {"sha": github.git.write_blob(content)})


@route("GET", "/contents/{path}", needs=READ)
def get_contents(github, request, path):
    ref = request.query.get("ref", github.default_branch)
    sha = github.git.resolve(f"{ref}:{path}")
    if not sha and not github.git.resolve(ref):
        raise Refusal(404, f"No commit found for the ref {ref}")
    if not sha:
        raise not_found()
    if github.git("cat-file", "-t", sha) == "blob":
        fields = {"type": "file", "name": path.rsplit("/")[-1], "path": path}
        return _blob_reply(github, request, sha, fields)
    kinds = {"blob": "file", "tree": "dir", "commit": "submodule"}
    return [
        {"type": kinds[kind], "name": name, "path": f"{path}/{name}", "sha": entry}
        for _, kind, entry, _, name in github.git.entries(sha)
    ]


@route("GET", "/commits", needs=READ)
def list_commits(github, request):
    tip = _object(github, request.query.get("sha", github.default_branch), "commit")
    most = request.query.get("per_page", 30)
    lines = github.git("rev-list", "--parents", f"--max-count={most}", tip).splitlines()
    return [
        {"sha": sha, "parents": [{"sha": parent} for parent in parents]}
        for sha, *parents in map(str.split, lines)
    ]


@route("GET", "/compare/{basehead}", needs=READ)
def compare(github, request, basehead):
    base, head = (_object(github, name, "commit") for name in basehead.split("..."))
    common = github.git.attempt("merge-base", base, head)
    if not common:
        raise Refusal(404, "No common ancestor")
    ahead = github.git("rev-list", "--reverse", f"{base}..{head}").split()
    behind = int(github.git("rev-list", "--count", f"{head}..{base}"))
    statuses = [["identical", "behind"], ["ahead", "diverged"]]
    return {
        "status": statuses[bool(ahead)][bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": behind,
        "total_commits": len(ahead),
        "base_commit": listed_commit_json(github, base),
        "merge_base_commit": listed_commit_json(github, common),
        "commits": [listed_commit_json(github, sha) for sha in ahead[-250:]],
        "files": github.git.changes(base, head)[:300],
    }
