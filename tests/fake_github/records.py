"""What the fake remembers."""

from dataclasses import dataclass, field
from datetime import datetime


def iso(time):
    return time and time.strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True)
class User:
    login: str
    id: int = 7001

    @property
    def json(self):
        kind = "Bot" if self.login.endswith("[bot]") else "User"
        return {"login": self.login, "id": self.id, "type": kind}


BOT = User("github-actions[bot]", 41898282)


@dataclass(frozen=True)
class Repository:
    full_name: str
    id: int

    @property
    def owner(self):
        return self.full_name.split("/")[0]

    @property
    def json(self):
        name = self.full_name.split("/")[1]
        owner = User(self.owner, self.id + 1).json
        return {"id": self.id, "name": name, "full_name": self.full_name, "owner": owner}


@dataclass
class Token:
    user: User
    permissions: dict

    def allows(self, needs):
        wanted = (need.split(":") for need in needs.split("|"))
        return any(self.permissions.get(scope) in ("write", level) for scope, level in wanted)


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    head_repository: Repository
    head_sha: str
    created_at: datetime
    updated_at: datetime
    user: User
    title: str = "A change"
    body: str | None = None
    draft: bool = False
    state: str = "open"
    closed_at: datetime | None = None
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    labels: list = field(default_factory=list)
    # Every review request, in order; teams by their slug.
    reviewers: list = field(default_factory=list)


@dataclass
class Run:
    id: int
    event: str
    workflow: str
    branch: str
    # As the API gives it: for a pull request, its head.
    head_sha: str
    # GITHUB_SHA: for a pull request, the merge commit.
    sha: str
    head_repository: Repository
    # When each attempt began.
    starts: list
    pull: Pull | None = None
    relays: "Run | None" = None
    conclusion: str | None = "success"
    # A re-run gets the first attempt's payload, and so its base.
    base_sha: str | None = None
    last_upload: datetime | None = None

    @property
    def attempt(self):
        return len(self.starts)


@dataclass
class Job:
    id: int
    run: Run
    attempt: int
    name: str
    workflow_ref: str


@dataclass
class Artifact:
    id: int
    run: Run
    name: str
    content: bytes
    created_at: datetime
    expires_at: datetime


@dataclass
class Comment:
    id: int
    number: int
    user: User | None
    body: str
    created_at: datetime
    updated_at: datetime
