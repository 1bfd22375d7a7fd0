#!/usr/bin/env python3
"""Run `evaluate` and `diagnose` against a real llama.cpp server on loopback.

Usage: real_model.py BINARY MODEL.gguf DATA SUITE_WORK [--sample 12] [--server llama-server]
DATA is what convert.py wrote, and SUITE_WORK what run_suite.py wrote.
"""

import argparse
import contextlib
import http.client
import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SUITE = Path(__file__).resolve().parent / "suite"
LONGEST_CODE = 700


@contextlib.contextmanager
def serving(program: str, model: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "-m", str(model), "--host", "127.0.0.1", "--port", str(port)]
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", "4096"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                if server.poll() is not None:
                    sys.exit(f"The server stopped; run it to see why: {' '.join(command)}")
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_ready(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except OSError:
            return False


def sample(source: Path, count: int, target: Path) -> Path:
    """Short tests, and as many flaky ones as others where the set has both."""
    records = [json.loads(line) for line in source.read_text().splitlines()]
    records = [record for record in records if 0 < len(record["code"]) < LONGEST_CODE]
    labels = sorted({record.get("flaky", True) for record in records})
    chosen = []
    for label in labels:
        group = [record for record in records if record.get("flaky", True) == label]
        chosen += random.Random(1).sample(group, count // len(labels))
    target.write_text("".join(json.dumps(record) + "\n" for record in chosen))
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "model", "data", "suite_work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--sample", type=int, default=12)
    parser.add_argument("--server", default="llama-server")
    given = parser.parse_args()

    with serving(given.server, given.model) as url, tempfile.TemporaryDirectory() as folder:
        asking = ["--llm-model", given.model.stem, "--llm-base-url", url, "--llm-cache", "none"]
        asking += ["--llm-samples", "1", "--llm-answer-tokens", "160", "--llm-timeout", "900"]
        asking += ["--llm-context-tokens", "400"]

        def run(title: str, *arguments: str | Path) -> None:
            print(f"\n== {title}", flush=True)
            subprocess.run([given.binary, *arguments], check=True)

        flaky = sample(given.data / "flakebench-scoring.jsonl", given.sample, Path(folder, "flaky"))
        cause = sample(given.data / "flakycat-scoring.jsonl", given.sample, Path(folder, "cause"))
        run("flaky, offline", "evaluate", flaky)
        run("flaky, zero-shot", "evaluate", flaky, *asking, "--prompt=zero-shot", "--repeats=2")
        run("cause, offline", "evaluate", cause)
        run("cause", "evaluate", cause, *asking)
        tree = ["--repo-root", str(SUITE / "python"), "--test", "test_p01"]
        run("diagnose and fix", "diagnose", given.suite_work / "python", *tree, *asking)
        for prompt in ("few-shot", "reasoning"):
            run(f"flaky, {prompt}", "evaluate", flaky, *asking, "--prompt", prompt)


if __name__ == "__main__":
    main()
