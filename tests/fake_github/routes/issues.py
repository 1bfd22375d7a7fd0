"""Issues, labels and review requests. `github.state(Tracker)` holds the issues."""

from dataclasses import dataclass, field
from datetime import datetime

from ..records import User, iso
from ..routing import Refusal, Reply, invalid, not_found, paginate, route
from .pulls import pull_json

WRITE = "issues:write"


@dataclass
class Issue:
    number: int
    user: User
    title: str
    body: str | None
    created_at: datetime
    updated_at: datetime
    labels: list = field(default_factory=list)
    state: str = "open"
    state_reason: str | None = None
    closed_at: datetime | None = None


@dataclass
class Tracker:
    issues: dict = field(default_factory=dict)
    enabled: bool = True
    # Users who cannot be asked for a review.
    outsiders: set = field(default_factory=set)


def add_issue(github, user, title, body=None, labels=()):
    issue = Issue(github.next_number(), user, title, body, github.now, github.now, list(labels))
    github.state(Tracker).issues[issue.number] = issue
    return issue


def set_state(github, issue, state, reason=None):
    if state != issue.state:
        closed = state == "closed"
        issue.state, issue.closed_at = state, github.now if closed else None
        issue.state_reason = (reason or "completed") if closed else "reopened"


def issue_json(github, item):
    """An issue, or a pull request as the list of issues shows it."""
    is_issue = isinstance(item, Issue)
    url = github.url(f"{'issues' if is_issue else 'pull'}/{item.number}")
    shown = {
        "id": 800_000 + item.number,
        "number": item.number,
        "html_url": url,
        "state": item.state,
        "title": item.title,
        "body": item.body,
        "user": item.user.json,
        "author_association": "NONE",
        "labels": [{"name": name} for name in item.labels],
        "comments": sum(comment.number == item.number for comment in github.comments),
        "created_at": iso(item.created_at),
        "updated_at": iso(item.updated_at),
        "closed_at": iso(item.closed_at),
    }
    if is_issue:
        return shown | {"state_reason": item.state_reason}
    return shown | {"pull_request": {"html_url": url, "merged_at": iso(item.merged_at)}}


def _check_body(fields):
    if len(fields.get("body") or "") > 65536:
        raise invalid("Issue", "body is too long (maximum is 65536 characters)")


@route("GET", "/issues", needs="issues:read")
def list_issues(github, request):
    query = request.query
    labels = set(filter(None, query.get("labels", "").split(",")))
    found = [
        item
        for item in (github.state(Tracker).issues | github.pulls).values()
        if query.get("state", "open") in ("all", item.state)
        and labels <= set(item.labels)
        and iso(item.updated_at) >= query.get("since", "")
    ]
    by = "updated_at" if query.get("sort") == "updated" else "created_at"
    found.sort(key=lambda i: (getattr(i, by), i.number), reverse=query.get("direction") != "asc")
    return paginate(github, request, found, lambda item: issue_json(github, item))


@route("POST", "/issues", needs=WRITE)
def create_issue(github, request):
    fields = request.json
    if not github.state(Tracker).enabled:
        raise Refusal(410, "Issues has been disabled in this repository.")
    _check_body(fields)
    given = fields["title"], fields.get("body"), fields.get("labels", ())
    return Reply(201, issue_json(github, add_issue(github, request.token.user, *given)))


@route("PATCH", "/issues/{issue_number}", needs=WRITE)
def update_issue(github, request, issue_number):
    issue, fields = github.state(Tracker).issues.get(issue_number), request.json
    if not issue:
        raise not_found()
    _check_body(fields)
    set_state(github, issue, fields.get("state", issue.state), fields.get("state_reason"))
    for name in {"title", "body"} & fields.keys():
        setattr(issue, name, fields[name])
    issue.updated_at = github.now
    return issue_json(github, issue)


@route("POST", "/issues/{issue_number}/labels", needs=f"{WRITE}|pull-requests:write")
def add_labels(github, request, issue_number):
    item = (github.state(Tracker).issues | github.pulls).get(issue_number)
    if not item:
        raise not_found()
    item.labels += [name for name in request.json["labels"] if name not in item.labels]
    return [{"name": name} for name in item.labels]


@route("POST", "/pulls/{pull_number}/requested_reviewers", needs="pull-requests:write")
def request_reviewers(github, request, pull_number):
    pull, fields = github.pulls[pull_number], request.json
    users = fields.get("reviewers", [])
    if github.state(Tracker).outsiders.intersection(users):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.reviewers += users + fields.get("team_reviewers", [])
    return Reply(201, pull_json(github, pull))
