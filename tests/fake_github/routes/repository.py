from ..routing import Refusal, route


@route("GET", "")
def get_repository(github, request):
    return github.home.json | {"default_branch": github.default_branch, "has_issues": True}


@route("GET", "/user", in_repository=False)
def get_user(github, request):
    if not request.token or request.token.user.json["type"] == "Bot":
        raise Refusal(403, "Resource not accessible by integration")
    return request.token.user.json
