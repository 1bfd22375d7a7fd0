"""Comments on pull requests and issues."""

from ..records import iso
from ..routing import Reply, invalid, not_found, paginate, route

READ = "issues:read|pull-requests:read"
WRITE = "issues:write|pull-requests:write"


def comment_json(github, comment):
    return {
        "id": comment.id,
        "body": comment.body,
        "user": comment.user and comment.user.json,
        "html_url": github.url(f"pull/{comment.number}#issuecomment-{comment.id}"),
        "created_at": iso(comment.created_at),
        "updated_at": iso(comment.updated_at),
    }


def _find(github, comment_id):
    for comment in github.comments:
        if comment.id == comment_id:
            return comment
    raise not_found()


def _body(request):
    if len(request.json["body"]) > 65536:
        raise invalid("IssueComment", "Body is too long (maximum is 65536 characters)")
    return request.json["body"]


@route("GET", "/issues/{issue_number}/comments", needs=READ)
def list_comments(github, request, issue_number):
    since = request.query.get("since", "")
    found = [c for c in github.comments if c.number == issue_number and iso(c.updated_at) >= since]
    return paginate(github, request, found, lambda comment: comment_json(github, comment))


@route("POST", "/issues/{issue_number}/comments", needs=WRITE)
def create_comment(github, request, issue_number):
    comment = github.add_comment(issue_number, _body(request), request.token.user)
    return Reply(201, comment_json(github, comment))


@route("GET", "/issues/comments/{comment_id}", needs=READ)
def get_comment(github, request, comment_id):
    return comment_json(github, _find(github, comment_id))


@route("PATCH", "/issues/comments/{comment_id}", needs=WRITE)
def update_comment(github, request, comment_id):
    """As on GitHub, a token that may write can edit anybody's comment."""
    comment = _find(github, comment_id)
    comment.body, comment.updated_at = _body(request), github.now
    return comment_json(github, comment)


@route("DELETE", "/issues/comments/{comment_id}", needs=WRITE)
def delete_comment(github, request, comment_id):
    github.comments.remove(_find(github, comment_id))
    return Reply(204)
