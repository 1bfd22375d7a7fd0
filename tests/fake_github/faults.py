"""Trouble, injected at chosen requests."""

import re
from dataclasses import dataclass

from .routing import Refusal
from .server import Hangup


@dataclass
class Fault:
    kind: object
    at: int
    times: float
    match: str
    after: bool
    seen: int = 0
    struck: int = 0

    def strikes(self, request):
        if re.search(self.match, str(request)):
            self.seen += 1
            if self.at <= self.seen < self.at + self.times:
                self.struck += 1
                return True
        return False

    def apply(self, request, processes):
        """The reply to send in place of the true one, or None to go on."""
        if callable(self.kind):
            return self.kind(request)
        if self.kind == "kill":
            for process in list(processes):
                process.kill()
            raise Hangup("stall")
        if self.kind == 429:
            text = "You have exceeded a secondary rate limit."
            return Refusal(429, text, headers={"Retry-After": "0"}).reply
        if isinstance(self.kind, int):
            return Refusal(self.kind, "Server Error").reply
        raise Hangup(self.kind, request.reply)
