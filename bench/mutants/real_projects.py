"""The projects, and what makes their tests flake."""

from __future__ import annotations

from dataclasses import dataclass

from go_module import GoModule
from npm_package import NpmPackage
from processes import Pauses
from python_package import PythonPackage
from toolchain import Toolchain


@dataclass(frozen=True)
class Project:
    """Its tests flake under `pauses` or, without them, when they are shuffled."""

    toolchain: Toolchain
    mutants: int
    pauses: Pauses | None = None


PROJECTS = {
    "freezegun": Project(
        PythonPackage(
            "freezegun",
            "0.3.15",
            needs=("six==1.16.0", "python-dateutil==2.9.0.post0", "mock==5.1.0"),
        ),
        mutants=50,
    ),
    "logzero": Project(
        # That test writes to the system's log.
        PythonPackage("logzero", "1.7.0", options=("-k", "not syslog")),
        mutants=60,
    ),
    "go-cache": Project(
        GoModule("github.com/patrickmn/go-cache", "v2.1.0+incompatible"),
        mutants=50,
        pauses=Pauses(longest=0.05, longest_gap=0.1),
    ),
    "pflag": Project(GoModule("github.com/spf13/pflag", "v1.0.5"), mutants=40),
    "x-time": Project(
        GoModule(
            "golang.org/x/time",
            "v0.0.0-20191024005414-555d28b269f0",
            package="rate",
            skip="TestLongRunningQPS",  # It takes five seconds.
        ),
        mutants=60,
        pauses=Pauses(longest=0.2, longest_gap=0.3),
    ),
    "bottleneck": Project(
        NpmPackage("bottleneck", "2.19.5", files=("test/priority.js", "test/batcher.js")),
        mutants=50,
        pauses=Pauses(longest=0.08, longest_gap=0.3),
    ),
}
