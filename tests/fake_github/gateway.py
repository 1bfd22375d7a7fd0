"""What happens to a request on its way to a route: faults, tokens, rate limits, the log."""

import re
import threading
import time
import traceback
from datetime import timedelta
from email.utils import format_datetime

from .faults import Fault
from .routing import ROUTES, Refusal, Reply, not_found


class Gateway:
    def __init__(self, github):
        self._github = github
        self._faults = []
        self._in_flight = 0
        self._quota_reset = None
        self.lock = threading.RLock()
        self.requests = []
        self.most_in_flight = 0
        self.processes = set()
        self.crashes = []

    def fail(self, kind, *, at=1, times=1, match="", after=False):
        """Strike the `at`-th request from now, on either origin, whose "METHOD path?query" matches.

        `kind` is a status, "stall", "cut", "truncate", "kill" (of the runner's processes), or a
        function of the request that may change the fake and may return a `Reply`. With `after`,
        the request takes effect first and only its reply is lost.
        """
        self._faults.append(Fault(kind, at, times, match, after or kind == "truncate"))
        return self._faults[-1]

    def heal(self):
        self._faults.clear()

    def answer(self, request):
        github = self._github
        request.path = re.sub(
            rf"^/repositories/{github.id}\b",
            f"/repos/{github.repository}",
            request.path.removeprefix(github.api_prefix),
        )
        with self.lock:
            self.requests.append(request)
            faults = [fault for fault in self._faults if fault.strikes(request)]
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            time.sleep(github.latency)
            if not self._strike(request, faults, after=False):
                with self.lock:
                    request.reply = self._serve(request)
                self._strike(request, faults, after=True)
            return request.reply
        finally:
            with self.lock:
                self._in_flight -= 1

    def _strike(self, request, faults, after):
        for fault in faults:
            if fault.after == after and (reply := fault.apply(request, self.processes)):
                request.reply, request.faulted = reply, True
        return request.faulted

    def _serve(self, request):
        headers = {"Date": format_datetime(self._github.now, usegmt=True)}
        try:
            if request.origin == "api":
                self._admit(request, headers)
            result = self._dispatch(request)
            reply = result if isinstance(result, Reply) else Reply(200, result)
        except Refusal as refusal:
            reply = refusal.reply
        except Exception:
            self.crashes.append(f"{request}: {traceback.format_exc()}")
            reply = Refusal(500, "The fake failed").reply
        reply.headers = headers | reply.headers
        return reply

    def _admit(self, request, headers):
        github = self._github
        if "user-agent" not in request.headers:
            raise Refusal(403, "Request forbidden by administrative rules.")
        if request.headers.get("x-github-api-version", "2022-11-28") != "2022-11-28":
            raise Refusal(400, "Unsupported 'X-GitHub-Api-Version'")
        if secret := request.headers.get("authorization"):
            request.token = github.tokens.get(secret.removeprefix("Bearer "))
            if not request.token:
                raise Refusal(401, "Bad credentials")
        if github.quota is None:
            return
        if self._quota_reset and github.now >= self._quota_reset:
            github.quota, self._quota_reset = github.quota_limit, None
        self._quota_reset = self._quota_reset or github.now + timedelta(hours=1)
        spent = github.quota == 0
        github.quota = max(0, github.quota - 1)
        headers |= {
            "X-RateLimit-Limit": github.quota_limit,
            "X-RateLimit-Remaining": github.quota,
            "X-RateLimit-Used": github.quota_limit - github.quota,
            "X-RateLimit-Reset": int(self._quota_reset.timestamp()),
            "X-RateLimit-Resource": "core",
        }
        if spent:
            raise Refusal(403, "API rate limit exceeded for installation.")

    def _dispatch(self, request):
        for route in ROUTES:
            if (route.origin, route.method) != (request.origin, request.method):
                continue
            if (arguments := route.arguments(request.path)) is None:
                continue
            request.route = route
            github = self._github
            if "repo" in arguments:
                name = f"{arguments.pop('owner')}/{arguments.pop('repo')}"
                if not (github := github.repositories.get(name)):
                    raise not_found()
            self._authorise(request, route.needs)
            return route.handler(github, request, **arguments)
        raise not_found()

    @staticmethod
    def _authorise(request, needs):
        if not request.token and request.origin == "api" and request.is_write:
            raise Refusal(401, "Requires authentication")
        if needs and request.token and not request.token.allows(needs):
            accepted = needs.replace("-", "_").replace(":", "=").replace("|", "; ")
            headers = {"X-Accepted-GitHub-Permissions": accepted}
            raise Refusal(403, "Resource not accessible by integration", headers=headers)
