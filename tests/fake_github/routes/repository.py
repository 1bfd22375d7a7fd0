from ..routing import Refusal, not_found, paginate, route


@route("GET", "")
def get_repository(github, request):
    return github.home.json | {"default_branch": github.default_branch, "has_issues": True}


@route("GET", "/user", in_repository=False)
def get_user(github, request):
    if not request.token or request.token.user.json["type"] == "Bot":
        raise Refusal(403, "Resource not accessible by integration")
    return request.token.user.json


@route("GET", "/orgs/{org}/repos", in_repository=False)
def list_repositories(github, request, org):
    if not (owned := [one for one in github.repositories.values() if one.home.owner == org]):
        raise not_found()
    return paginate(
        github,
        request,
        owned,
        lambda one: get_repository(one, request) | {"archived": one.archived},
    )


@route("GET", "/users/{username}/repos", in_repository=False)
def list_repositories_of_user(github, request, username):
    raise not_found()
