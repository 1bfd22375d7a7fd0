"""Requests, replies and the table of routes.

    @route("GET", "/issues/{issue_number}", needs="issues:read")
    def get_issue(github, request, issue_number): ...

A handler runs under the fake's lock. It returns a `Reply` or any JSON value, or raises `Refusal`.
"""

import json
import math
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

REPOSITORY = "/repos/{owner}/{repo}"
ROUTES = []


@dataclass
class Reply:
    status: int = 200
    # Bytes are sent as they are, and anything else but None as JSON.
    body: object = None
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status, message, *, errors=None, headers=None):
        body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        self.reply = Reply(status, body | ({"errors": errors} if errors else {}), headers or {})


def not_found():
    return Refusal(404, "Not Found")


def invalid(resource, message):
    error = {"resource": resource, "code": "custom", "message": message}
    return Refusal(422, "Validation Failed", errors=[error])


@dataclass
class Request:
    origin: str  # "api" or "storage"
    method: str
    path: str
    query: dict
    headers: dict  # with lowercase names
    body: bytes
    connection: int
    token: object = None
    route: object = None
    reply: Reply | None = None
    faulted: bool = False

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def is_write(self):
        return self.method != "GET"

    def __str__(self):
        return f"{self.method} {self.path}" + (f"?{urlencode(self.query)}" if self.query else "")


@dataclass
class Route:
    origin: str
    method: str
    template: str
    pattern: re.Pattern
    needs: str | None
    handler: object

    def arguments(self, path):
        match = self.pattern.fullmatch(path)
        return match and {
            name: int(value) if name.endswith(("_id", "_number")) else unquote(value)
            for name, value in match.groupdict().items()
        }


def _placeholder(match):
    name = match[1]
    if name in ("path", "ref", "basehead"):
        return f"(?P<{name}>.+)"
    return f"(?P<{name}>{'[0-9]+' if name.endswith(('_id', '_number')) else '[^/]+'})"


def route(method, path, *, needs=None, origin="api", in_repository=True):
    """Register a handler. `path` is spelt as in the OpenAPI description, less the repository.

    `needs` is a permission such as "contents:write", or several joined by "|". Placeholders whose
    names end in `_id` or `_number` arrive as integers. On the "storage" origin, which stands for
    every host but the API's, no token is checked.
    """
    template = REPOSITORY + path if in_repository and origin == "api" else path

    def register(handler):
        pattern = re.compile(re.sub(r"\{(\w+)\}", _placeholder, template))
        ROUTES.append(Route(origin, method, template, pattern, needs, handler))
        return handler

    return register


def paginate(github, request, items, render=lambda item: item, key=None):
    """One page of `items`, with GitHub's `Link` header; under `key`, beside `total_count`."""
    size = min(int(request.query.get("per_page", 30)), github.max_page_size)
    page = int(request.query.get("page", 1))
    last = max(1, math.ceil(len(items) / size))
    path = request.path.replace(f"/repos/{github.repository}", f"/repositories/{github.id}")
    pages = {"prev": page - 1} if page > 1 else {}
    if page < last:
        pages |= {"next": page + 1, "last": last}
    link = ", ".join(
        f'<{github.api_url}{path}?{urlencode(request.query | {"page": number})}>; rel="{name}"'
        for name, number in pages.items()
    )
    shown = [render(item) for item in items[(page - 1) * size : page * size]]
    body = {"total_count": len(items), key: shown} if key else shown
    return Reply(200, body, {"Link": link} if link else {})
