"""The fake's state, and the ways in which a test sets it up."""

import functools
import hashlib
import io
import itertools
import tempfile
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from . import tls
from .gateway import Gateway
from .git import Git
from .records import BOT, Artifact, Comment, Job, Pull, Repository, Run, Token, User
from .server import http_listener

SCOPES = ("actions", "contents", "issues", "pull-requests")
DEVELOPER = User("developer")


def streamed_zip(files):
    """As upload-artifact writes it: sizes follow each entry, and are zero in its header."""

    class Unseekable(io.BytesIO):
        def seek(self, *_):
            raise OSError

    stream = Unseekable()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


class FakeGitHub:
    def __init__(self, *, secure=True, api_prefix="", repository="octo/shop"):
        """With `api_prefix="/api/v3"` it is addressed like an Enterprise Server."""
        self.home = Repository(repository, 5001)
        self.fork = Repository(f"stranger/{repository.split('/')[1]}", 6001)
        self.repository, self.id, self.api_prefix = repository, self.home.id, api_prefix
        self.default_branch = "main"
        self.server_url = "https://github.example"

        # Settings that a test may change at any time.
        self.now = datetime(2026, 3, 20, 12, tzinfo=UTC)
        self.latency = 0
        self.quota = self.quota_limit = 1000  # None for a server with no limit
        self.max_page_size = 100
        self.max_tree_entries = 100_000
        self.actions_may_open_pulls = True
        self.drafts_allowed = True
        self.upload_service = True
        # Whether an upload holds its name from the first call on, even if it is never finished.
        self.names_are_reserved = False
        # A function that gives the seconds by which an artifact's id lags the clock.
        self.id_lag = None

        self.runs, self.artifacts, self.pulls, self.tokens = {}, {}, {}, {}
        self.comments, self.jobs = [], {}
        self.repositories = {repository: self}
        self.archived = False
        self._states = {}
        self._ids = itertools.count(20_000_000_001)
        self._numbers = itertools.count(1)

        self.gateway = Gateway(self)
        self.requests, self.fail = self.gateway.requests, self.gateway.fail
        self.heal = self.gateway.heal
        self.token = self.add_token()

        self._temporary = tempfile.TemporaryDirectory(prefix="fake-github-")
        self.folder = Path(self._temporary.name)
        self.ca_file = self.folder / "authority.pem"
        self.ca_file.write_bytes(tls.authority_pem())
        self.tls = None
        if secure:
            self.certify("127.0.0.1", "localhost")
        self.api, self.storage = (
            http_listener(origin, self.gateway.answer, lambda: self.tls)
            for origin in ("api", "storage")
        )
        scheme = "https" if secure else "http"
        self.api_url = f"{scheme}://127.0.0.1:{self.api.port}{api_prefix}"
        self.storage_url = f"{scheme}://127.0.0.1:{self.storage.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for other in list(self.repositories.values())[1:]:
            other.__exit__()
        self.api.close()
        self.storage.close()
        self._temporary.cleanup()

    def certify(self, *names, days=1):
        self.tls = tls.server_context(self.folder, names, days)

    @property
    def env(self):
        """What points a command at this server."""
        return {
            "GITHUB_API_URL": self.api_url,
            "GITHUB_SERVER_URL": self.server_url,
            "GITHUB_REPOSITORY": self.repository,
            "GH_TOKEN": self.token,
            "SSL_CERT_FILE": str(self.ca_file),
            "FLAKY_DETECTOR_NOW": self.now.isoformat(),
        }

    def add_repository(self, name):
        """Another one behind this API, with the same tokens and quota."""
        other = self.repositories[name] = FakeGitHub(repository=name)
        other.now, other._ids = self.now, self._ids
        return other

    def advance(self, **span):
        self.now += timedelta(**span)

    def next_id(self):
        return next(self._ids)

    def next_number(self):
        """Issues and pull requests share one sequence."""
        return next(self._numbers)

    def state(self, kind):
        """This fake's one instance of `kind`, in which a route module keeps what it needs."""
        if kind not in self._states:
            self._states[kind] = kind()
        return self._states[kind]

    def url(self, path):
        return f"{self.server_url}/{self.repository}/{path}"

    def add_token(self, permissions=None, user=BOT):
        """Permissions are as in a workflow, such as {"contents": "read"}; by default, all."""
        secret = f"ghs_{self.next_id()}.{'x' * 480}"
        granted = dict.fromkeys(SCOPES, "write") if permissions is None else permissions
        self.tokens[secret] = Token(user, granted)
        return secret

    def token_for(self, run, permissions=None):
        """The token of a job that asks for these permissions. A fork's may only read."""
        if run.event == "pull_request" and run.head_repository != self.home:
            permissions = dict.fromkeys(SCOPES if permissions is None else permissions, "read")
        return self.add_token(permissions)

    # Git and pull requests

    @functools.cached_property
    def git(self):
        git = Git(self.folder / "repository.git", lambda: self.now)
        first = git.commit({"README.md": "A project.\n"}, None, "Start")
        git("update-ref", f"refs/heads/{self.default_branch}", first)
        return git

    def push(self, files, branch=None, *, message="Change", author="Developer"):
        """Commit {path: text, bytes or None}; a new branch starts from the default one."""
        with self.gateway.lock:
            branch = branch or self.default_branch
            parent = self.git.head(branch) or self.git.head(self.default_branch)
            sha = self.git.commit(files, parent, message, author)
            self.move_branch(branch, sha)
            return sha

    def move_branch(self, branch, sha):
        """With None, delete it. Open pull requests follow, or close as on GitHub."""
        self.git(
            "update-ref", *([] if sha else ["-d"]), f"refs/heads/{branch}", *filter(None, [sha])
        )
        for pull in self.pulls.values():
            if (pull.state, pull.branch, pull.head_repository) == ("open", branch, self.home):
                pull.head_sha, pull.updated_at = sha or pull.head_sha, self.now
                if not sha or self.git.is_ancestor(sha, pull.base):
                    self.close_pull(pull)

    def add_pull(self, branch="feature", files=None, *, fork=False, base=None, **fields):
        """Open a pull request. A branch that does not exist is made, with `files` changed."""
        base = base or self.default_branch
        head = None if fork else self.git.head(branch)
        if files or not head:
            changes = files or {"notes.txt": f"{branch}\n"}
            head = self.git.commit(changes, head or self.git.head(base), "Change")
            if not fork:
                self.move_branch(branch, head)
        source = self.fork if fork else self.home
        fields.setdefault("user", DEVELOPER)
        pull = Pull(self.next_number(), branch, base, source, head, self.now, self.now, **fields)
        self.pulls[pull.number] = pull
        return pull

    def close_pull(self, pull):
        pull.state, pull.closed_at, pull.updated_at = "closed", self.now, self.now

    def merge_pull(self, pull):
        self.close_pull(pull)
        base = self.git.head(pull.base)
        pull.merge_commit_sha = self.git.merge(base, pull.head_sha, f"Merge #{pull.number}")
        pull.merged_at = self.now
        self.move_branch(pull.base, pull.merge_commit_sha)

    def add_comment(self, number, body, user=DEVELOPER):
        self.comments.append(Comment(self.next_id(), number, user, body, self.now, self.now))
        return self.comments[-1]

    # Runs and artifacts

    def add_run(self, event="push", *, pull=None, relays=None, at=None, fork=False, **fields):
        """Start a run. Unless `sha` is given, it tests a commit that no other run has tested.

        `pull` goes with pull request events and `merge_group`, `relays` with `workflow_run`.
        """
        run_id = self.next_id()
        sha = fields.pop("sha", None) or hashlib.sha1(str(run_id).encode()).hexdigest()
        usual = {
            "workflow": f".github/workflows/{'relay' if relays else 'ci'}.yml",
            "branch": self.default_branch,
            "head_sha": sha,
            "head_repository": self.fork if fork else self.home,
        }
        if event == "merge_group":
            base = self.git.head(pull.base)
            sha = self.git.merge(base, pull.head_sha, f"Queue {run_id}")
            queue = f"gh-readonly-queue/{pull.base}/pr-{pull.number}-{base}"
            self.move_branch(queue, sha)
            usual |= {"branch": queue, "head_sha": sha}
        elif pull:
            usual |= {"branch": pull.branch, "head_sha": pull.head_sha}
            usual["head_repository"] = pull.head_repository
            usual["base_sha"] = self.git.head(pull.base)
        starts = [at or self.now]
        run = Run(run_id, event, sha=sha, starts=starts, pull=pull, relays=relays, **usual | fields)
        self.runs[run_id] = run
        return run

    def rerun(self, run, *, all_jobs=False):
        """Start another attempt, ten minutes on. Re-running all jobs hides earlier artifacts."""
        self.advance(minutes=10)
        run.starts.append(self.now)
        if all_jobs:
            self.artifacts = {key: a for key, a in self.artifacts.items() if a.run is not run}

    def job_of(self, run, key, matrix, called_by):
        """Each attempt of a job has an id of its own, and a called one has its caller's name."""
        name = f"{called_by} / {key}" if called_by else key
        if matrix:
            name += f" ({', '.join(map(str, matrix.values()))})"
        file = ".github/workflows/reusable.yml" if called_by else run.workflow
        reference = f"{self.repository}/{file}@refs/heads/{run.branch}"
        job = Job(70_000_000_001 + len(self.jobs), run, run.attempt, name, reference)
        return self.jobs.setdefault((run.id, run.attempt, name), job)

    def add_artifact(self, run, name, content, *, at=None, days=90):
        """`content` is {file name: text}, or the bytes to serve."""
        data = content if isinstance(content, bytes) else streamed_zip(content)
        at = at or run.starts[-1]
        artifact = Artifact(self.next_id(), run, name, data, at, at + timedelta(days=days))
        if self.id_lag:
            artifact.id = (int(at.timestamp()) - self.id_lag()) * 100_000 + artifact.id % 100_000
        run.last_upload = max(at, run.last_upload or at)
        self.artifacts[artifact.id] = artifact
        return artifact
