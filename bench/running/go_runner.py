"""The project in Go, as one package."""

from __future__ import annotations

from pathlib import Path

from runner import Runner, block, file_comment
from suites import Feature, Suite, Trouble

SERVICE = """package shop

import (
	"fmt"
	"math/rand"
	"os"
	"time"
)

var spoiled = map[string]bool{}
var leaked bool
var exit = os.Exit

func cued(name string) bool { return os.Remove(os.Getenv("SHOP_CUES")+"/"+name) == nil }

// Go seeds math/rand from the system in each process.
func unlucky(name string, rate float64) bool {
	return !cued(name+".pass") && (cued(name+".fail") || rand.Float64() < rate)
}

func attempt(name string, rate float64) string {
	pause, _ := time.ParseDuration(os.Getenv("SHOP_PAUSE") + "s")
	time.Sleep(pause)
	fired := 0
	if rate > 0 && unlucky(name, rate) {
		fired = 1
	}
	log, _ := os.OpenFile(os.Getenv("SHOP_LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	defer log.Close()
	fmt.Fprintf(log, "%.3f %d\\n", float64(time.Now().UnixMilli())/1000, fired)
	if fired == 1 || spoiled[name] {
		return "pending"
	}
	return "ready"
}
"""
LEAK_CHECK = """package shop

import "testing"

func TestMain(m *testing.M) {
	status := m.Run()
	if leaked {
		status = 1
	}
	exit(status)
}
"""


class Go(Runner):
    name = "go"
    report_name = "events.json"
    # With -trimpath, the build cache serves a project in any folder.
    environment = {"GOFLAGS": "-trimpath -ldflags=-s"}
    troubles = {
        Trouble.CRASH: 'if len(spoiled) == 0 { panic("no carrier") }',
        Trouble.EXIT_0: "exit(0)",
        Trouble.NO_BUILD: "missing()",
        Trouble.EXIT_1_AT_THE_END: "leaked = true",
        Trouble.RACE: "n, done := 0, make(chan int); go func() { n++; done <- 1 }(); n++; <-done",
    }

    def flags(self, suite: Suite) -> list[str]:
        return ["-vet=off", "-count=1", *(["-race"] if suite.has(Trouble.RACE) else [])]

    def command(self, suite: Suite) -> list[str]:
        return ["go", "test", *self.flags(suite), "./..."]

    def reporting_command(self, suite: Suite, report: Path) -> list[str]:
        return ["sh", "-c", '"$@" -json > "$0"', str(report), *self.command(suite)]

    def files(self, suite: Suite) -> dict[str, str]:
        files = {"go.mod": "module shop\n\ngo 1.20\n", "service.go": SERVICE}
        if suite.has(Trouble.EXIT_1_AT_THE_END):
            files["main_test.go"] = LEAK_CHECK
        for module, features in suite.modules().items():
            files[f"{module}.go"] = "\n".join(["package shop\n", *map(self.function, features)])
            head = file_comment(features, "//") + 'package shop\n\nimport "testing"\n'
            files[f"{module}_test.go"] = "\n".join([head, *map(self.test, features)])
        return files

    def function(self, feature: Feature) -> str:
        call = f'attempt("{feature.name}", {feature.rate})'
        body = [
            "// Asks the service." if feature.commented else "",
            self.trouble_in(feature),
            spoil(feature.spoils),
            *([f"state := {call}", "return state"] if feature.refactored else [f"return {call}"]),
        ]
        return block(f"func {feature.name}() string {{", body, "}", "\t")

    def test(self, feature: Feature) -> str:
        body = [
            spoil(feature.test_spoils),
            f"state := {feature.name}()",
            'if state == "" { t.Fatal("no state") }' if feature.test_edited else "",
            f'if state != "ready" {{ t.Errorf("{feature.module} is %s", state) }}',
        ]
        name = feature.name.capitalize() + feature.test_suffix
        return block(f"func Test{name}(t *testing.T) {{", body, "}", "\t")


def spoil(name: str) -> str:
    return name and f'spoiled["{name}"] = true'
