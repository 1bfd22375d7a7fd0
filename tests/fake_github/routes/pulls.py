"""Pull requests and their files."""

from ..records import BOT, iso
from ..routing import Refusal, Reply, invalid, not_found, paginate, route

READ = "pull-requests:read"
WRITE = "pull-requests:write"


def pull_json(github, pull):
    def end(repository, branch, sha):
        label = f"{repository.owner}:{branch}"
        return {"label": label, "ref": branch, "sha": sha, "repo": repository.json}

    return {
        "id": 900_000 + pull.number,
        "number": pull.number,
        "html_url": github.url(f"pull/{pull.number}"),
        "state": pull.state,
        "title": pull.title,
        "body": pull.body,
        "draft": pull.draft,
        "user": pull.user.json,
        "labels": [{"name": name} for name in pull.labels],
        "head": end(pull.head_repository, pull.branch, pull.head_sha),
        "base": end(github.home, pull.base, github.git.head(pull.base)),
        "created_at": iso(pull.created_at),
        "updated_at": iso(pull.updated_at),
        "closed_at": iso(pull.closed_at),
        "merged_at": iso(pull.merged_at),
        "merge_commit_sha": pull.merge_commit_sha,
    }


def _find(github, number):
    if number not in github.pulls:
        raise not_found()
    return github.pulls[number]


def _check_body(fields):
    if len(fields.get("body") or "") > 65536:
        raise invalid("PullRequest", "Body is too long (maximum is 65536 characters)")


@route("GET", "/pulls", needs=READ)
def list_pulls(github, request):
    query = request.query
    head = query.get("head", "")
    found = [
        pull
        for pull in github.pulls.values()
        if query.get("state", "open") in ("all", pull.state)
        and query.get("base", pull.base) == pull.base
        # Without its owner, GitHub ignores the filter.
        and (":" not in head or head == f"{pull.head_repository.owner}:{pull.branch}")
    ]
    by = "updated_at" if query.get("sort") == "updated" else "created_at"
    found.sort(key=lambda p: (getattr(p, by), p.number), reverse=query.get("direction") != "asc")
    return paginate(github, request, found, lambda pull: pull_json(github, pull))


@route("GET", "/pulls/{pull_number}", needs=READ)
def get_pull(github, request, pull_number):
    pull = _find(github, pull_number)
    return pull_json(github, pull) | {"merged": pull.merged_at is not None}


@route("GET", "/pulls/{pull_number}/files", needs=READ)
def list_files(github, request, pull_number):
    pull = _find(github, pull_number)
    base = f"{pull.merge_commit_sha}^" if pull.merged_at else pull.base
    return paginate(github, request, github.git.changes(base, pull.head_sha)[:3000])


@route("POST", "/pulls", needs=WRITE)
def create_pull(github, request):
    fields = request.json
    branch, base = fields["head"].split(":")[-1], fields["base"]
    if request.token.user == BOT and not github.actions_may_open_pulls:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    if fields.get("draft") and not github.drafts_allowed:
        raise invalid("PullRequest", "Draft pull requests are not supported in this repository.")
    if not github.git.head(branch) or not github.git.head(base):
        error = {"resource": "PullRequest", "field": "head", "code": "invalid"}
        raise Refusal(422, "Validation Failed", errors=[error])
    same = ("open", branch, base, github.home)
    if any((p.state, p.branch, p.base, p.head_repository) == same for p in github.pulls.values()):
        label = f"{github.home.owner}:{branch}"
        raise invalid("PullRequest", f"A pull request already exists for {label}.")
    if github.git.is_ancestor(branch, base):
        raise invalid("PullRequest", f"No commits between {base} and {branch}")
    _check_body(fields)
    given = {name: fields[name] for name in ("title", "body", "draft") if name in fields}
    pull = github.add_pull(branch, base=base, user=request.token.user, **given)
    return Reply(201, pull_json(github, pull))


@route("PATCH", "/pulls/{pull_number}", needs=WRITE)
def update_pull(github, request, pull_number):
    pull, fields = _find(github, pull_number), request.json
    _check_body(fields)
    if fields.get("state") == "closed" and pull.state == "open":
        github.close_pull(pull)
    if fields.get("state") == "open" and pull.state == "closed":
        if pull.merged_at or github.git.head(pull.branch) != pull.head_sha:
            raise invalid("PullRequest", "state cannot be changed. The branch was force-pushed.")
        pull.state, pull.closed_at = "open", None
    for name in {"title", "body", "base"} & fields.keys():
        setattr(pull, name, fields[name])
    pull.updated_at = github.now
    return pull_json(github, pull)
