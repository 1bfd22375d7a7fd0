"""A GitHub on loopback, and a runner that starts the Action against it.

    with FakeGitHub() as github:
        github.add_artifact(github.add_run("push"), "junit", {"junit.xml": text})
        pull = github.add_pull("feature", {"app.py": "x = 2\n"})
        runner = Runner(github, workspace, local(binary))
        step = runner.step(github.add_run("pull_request", pull=pull))

Under pytest, the `github` and `runner` fixtures do this, and check the traffic against GitHub's
OpenAPI description. Every module in routes/ is loaded; see routing.py for how to write one.
"""

from . import routes
from .github import FakeGitHub
from .records import BOT, Artifact, Comment, Pull, Run, User
from .runner import RUN_ACTION, Runner, Step, local, on_host

__all__ = [
    "BOT",
    "RUN_ACTION",
    "Artifact",
    "Comment",
    "FakeGitHub",
    "Pull",
    "Run",
    "Runner",
    "Step",
    "User",
    "local",
    "on_host",
    "routes",
]
